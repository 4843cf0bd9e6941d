"""The collector's HTTP application."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Lifespan

from web_analytics_assets.collector import limits, segment
from web_analytics_assets.collector.access import RateLimiter, WriteKeys, validate_origin
from web_analytics_assets.collector.errors import RequestError
from web_analytics_assets.collector.event_batch import EventBatch
from web_analytics_assets.collector.otlp import OtlpCodec
from web_analytics_assets.collector.protocol import Codec
from web_analytics_assets.collector.request_body import BodyReader, decompress_body
from web_analytics_assets.collector.spool_writer import SpoolWriter
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.ingest.discovery import spool

TRACKER_SCRIPT = Path(__file__).with_name("script.js").read_bytes()


class Receiver:
    def __init__(
        self, data_directory: DataDirectory, settings: Settings, write_keys: Iterable[str]
    ) -> None:
        self._allowed_origins, self._write_keys = settings.allowed_origins, WriteKeys(write_keys)
        self._rate_limiter = RateLimiter(settings.max_requests_per_second)
        self._body_reader = BodyReader()
        # One thread for each protocol, which bounds the large bodies that are expanded in memory.
        self._decoders = {name: ThreadPoolExecutor(1) for name in spool.FORMATS}
        self._writers = {name: SpoolWriter(data_directory, name) for name in spool.FORMATS}

    async def receive_logs(self, request: Request) -> Response:
        return await self.receive_events(
            OtlpCodec(request.headers.get("content-type", "")), request
        )

    async def receive_events(self, codec: Codec, request: Request) -> Response:
        try:
            self._rate_limiter.count_request(request)
            validate_origin(request, self._allowed_origins)
            has_key = self._write_keys.matches_header(request.headers.get("authorization", ""))
            if not (has_key or codec.accepts_key_in_body):
                self._write_keys.validate_key(None)
            async with self._body_reader.buffer_body(request) as body:
                encoding = request.headers.get("content-encoding", "").lower()
                batch = await self._decode_body(codec, body, encoding, has_key)
                if lines := batch.join_lines():
                    await self._writers[codec.spool_format].append_lines(lines)
        except RequestError as error:
            return codec.create_error_response(error)
        return codec.create_response(batch)

    async def _decode_body(
        self, codec: Codec, body: bytes, encoding: str, has_key: bool
    ) -> EventBatch:
        def decode_body() -> EventBatch:
            validate_key = (lambda _: None) if has_key else self._write_keys.validate_key
            return codec.decode_events(decompress_body(body, encoding), validate_key)

        if not encoding and len(body) <= codec.max_inline_bytes:
            return decode_body()
        future = asyncio.wrap_future(self._decoders[codec.spool_format].submit(decode_body))
        try:  # The timeout cancels a queued body, so abandoned requests cannot accumulate.
            return await asyncio.wait_for(future, limits.MAX_DECODING_SECONDS)
        except TimeoutError:
            raise RequestError(503, "Requests arrive faster than they are decoded.") from None

    async def check_health(self, request: Request) -> Response:
        try:
            self._rate_limiter.count_request(request)
            for writer in self._writers.values():
                await writer.append_lines(b"")
        except RequestError as error:
            return PlainTextResponse(str(error), error.status_code, error.headers)
        return PlainTextResponse("ok")


async def send_tracker_script(_: Request) -> Response:
    headers = {"Cache-Control": "public, max-age=3600"}
    return Response(TRACKER_SCRIPT, headers=headers, media_type="text/javascript")


def create_app(
    data_directory: DataDirectory,
    settings: Settings,
    write_keys: Iterable[str],
    lifespan: Lifespan[Starlette] | None = None,
) -> Starlette:
    receiver = Receiver(data_directory, settings, write_keys)
    placeholder_ids = {text.strip().lower() for text in settings.placeholder_ids}
    segment_routes = (
        Route(
            f"/v1/{call}",
            partial(receiver.receive_events, segment.SegmentCodec(call, placeholder_ids)),
            methods=["POST"],
        )
        for call in segment.CALLS
    )
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.allowed_origins,
        allow_methods=["POST"],
        allow_headers=["*"],
        allow_credentials=True,  # `sendBeacon` requires it. The collector reads no cookie.
        expose_headers=["Retry-After"],
    )
    return Starlette(
        routes=[
            *segment_routes,
            Route("/v1/logs", receiver.receive_logs, methods=["POST"]),
            Route("/script.js", send_tracker_script, middleware=[Middleware(GZipMiddleware)]),
            Route("/healthz", receiver.check_health),
        ],
        middleware=[cors],
        lifespan=lifespan,
    )
