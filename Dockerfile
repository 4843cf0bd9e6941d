FROM python:3.14-slim-trixie AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/uv \
    && /opt/uv/bin/pip install --no-cache-dir --constraint requirements.lock uv \
    && python -m venv /opt/venv \
    && /opt/uv/bin/uv pip install --no-cache --compile-bytecode --python /opt/venv/bin/python \
        --constraint requirements.lock '.[postgres]'

FROM python:3.14-slim-trixie
COPY --from=build /opt/venv /opt/venv
# The package caches its compiled models in __pycache__, so the user must be able to write there.
RUN useradd --uid 10001 --user-group --create-home analytics \
    && install --directory --owner analytics --group analytics /data \
        /opt/venv/lib/python3.14/site-packages/web_analytics_assets/__pycache__
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    WEB_ANALYTICS_DATA_DIR=/data
USER 10001:10001
WORKDIR /home/analytics
EXPOSE 4318
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:4318/healthz')"]
CMD ["web-analytics", "collect", "--host", "0.0.0.0", "--port", "4318"]
