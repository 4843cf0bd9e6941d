"""The interface between the HTTP application and a protocol."""

from collections.abc import Callable
from typing import Protocol

from starlette.responses import Response

from web_analytics_assets.collector.errors import RequestError
from web_analytics_assets.collector.event_batch import EventBatch
from web_analytics_assets.ingest.discovery.spool import SpoolFormat


class Codec(Protocol):
    """Decodes one request, and encodes its response."""

    spool_format: SpoolFormat
    accepts_key_in_body: bool
    max_inline_bytes: int
    """A larger body is decoded in a thread, as it would block the event loop."""

    def decode_events(self, body: bytes, validate_key: Callable[[object], None]) -> EventBatch:
        """Decode the decompressed `body`. `validate_key` must get a write key that is in it."""

    def create_response(self, batch: EventBatch) -> Response: ...

    def create_error_response(self, error: RequestError) -> Response: ...
