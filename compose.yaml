# See docs/deploying.md.
name: web-analytics

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s  # The collector waits up to 20 s for a run to finish.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    WEB_ANALYTICS_CONFIG_DIR: /config
    WEB_ANALYTICS_TOKEN: ${WEB_ANALYTICS_TOKEN:?set it in .env}
    WEB_ANALYTICS_WRITE_KEYS: ${WEB_ANALYTICS_WRITE_KEYS:?set it in .env}
    DAGSTER_HOME: /data/dagster
  volumes:
    - data:/data
    - ./deploy/config:/config:ro
    # The webserver terminates a run through a Unix socket that the daemon creates in /tmp.
    - temp:/tmp

services:
  collector:
    <<: *service  # With the image's command and health check.
    ports: ["4318:4318"]

  dashboard:
    <<: *service
    command: [web-analytics, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/static/icon.svg')

  webserver:
    <<: *service
    command: [web-analytics, ui, --service, webserver, --host, 0.0.0.0, --port, "3000"]
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen('http://127.0.0.1:3000/server_info')

  daemon:
    <<: *service
    command: [web-analytics, ui, --service, daemon]
    depends_on:
      webserver:
        condition: service_healthy  # It creates Dagster's SQLite databases first.
    healthcheck:
      test: [CMD, dagster-daemon, liveness-check]
      interval: 2m
      timeout: 30s

volumes:
  data:
  temp:
