"""Segment's HTTP API: completes each message as Segment's servers do, for the `segment` mapping."""

import re
from collections.abc import Callable, Set
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from pydantic_core import to_json
from starlette.responses import JSONResponse, Response

from web_analytics_assets.collector.errors import RequestError
from web_analytics_assets.collector.event_batch import EventBatch, validate_stored_size
from web_analytics_assets.collector.request_body import parse_json_object
from web_analytics_assets.ingest.discovery.spool import SpoolFormat

BATCH = "batch"
CALLS = (BATCH, "track", "page", "screen", "identify", "group", "alias")
# As in the SQL macro `is_short_id`.
SHORT_ID = re.compile(r".{0,7}|-\d+|0*\d{1,9}", re.DOTALL)
MIN_LONG_ID_LENGTH = 32
MAX_LATENCY_SECONDS = 2  # A smaller difference from `sentAt` does not indicate a wrong clock.
MAX_UNCORRECTED_SECONDS_FOR_SHORT_ID = 600
NO_CLOCK = "", 0.0

Message = dict[str, Any]


class SegmentCodec:
    spool_format: SpoolFormat = "segment"
    accepts_key_in_body = True
    max_inline_bytes = 2**17

    def __init__(self, call: str, placeholder_ids: Set[str]) -> None:
        self._call, self._placeholder_ids = call, placeholder_ids

    def decode_events(self, body: bytes, validate_key: Callable[[object], None]) -> EventBatch:
        document = parse_json_object(body)
        validate_key(document.get("writeKey"))
        if self._call == BATCH:
            envelope, messages = document, document.get(BATCH)
        else:
            envelope, messages = {}, [document | {"type": self._call}]
        if not isinstance(messages, list):
            raise RequestError(400, "The body must have an array of messages under batch.")
        batch = EventBatch(len(messages))
        objects = [message for message in messages if isinstance(message, dict)]
        batch.rejection_causes += ["A message is not an object."] * (len(messages) - len(objects))
        _merge_shared_values(objects, envelope)
        _remove_secrets(objects)
        self._complete_messages(objects, envelope.get("sentAt"), batch)
        batch.add_events(objects)
        return batch

    def _complete_messages(
        self, messages: list[Message], batch_sent_at: object, batch: EventBatch
    ) -> None:
        """Give each message an id that identifies a retry, and the times that the mapping reads.

        Without `timestamp`, the mapping computes receivedAt - (sentAt - originalTimestamp).
        """
        received_at = batch.received_at.isoformat(timespec="microseconds").replace("+00:00", "Z")
        batch_clock = _read_clock(batch_sent_at, batch.received_at)
        for message in messages:
            own_sent_at = message.pop("sentAt", None)
            sent_at, skew = batch_clock or _read_clock(own_sent_at, batch.received_at) or NO_CLOCK
            timestamp, original = message.get("timestamp"), message.get("originalTimestamp")
            if timestamp and original:  # It was corrected already.
                skew = 0
            client_time = timestamp or original
            # Not ISO 8601, as in 03/04/2026: other clients' events cannot tell its date order.
            if isinstance(client_time, str) and "/" in client_time[:3]:
                client_time = message["originalTimestamp"] = None
            message_id = message.get("messageId")
            is_long_id = isinstance(message_id, str) and len(message_id) >= MIN_LONG_ID_LENGTH
            if not is_long_id or message_id in self._placeholder_ids:
                skew = self._replace_weak_id(message, batch, bool(client_time), skew)
            if skew > MAX_LATENCY_SECONDS:
                message.pop("timestamp", None)
                message["originalTimestamp"] = client_time
            else:
                message["timestamp"] = client_time or received_at
            if sent_at:
                message["sentAt"] = sent_at
            message["receivedAt"] = received_at

    def _replace_weak_id(
        self, message: Message, batch: EventBatch, has_time: bool, skew: float
    ) -> float:
        """Replace an id that would not identify a retry, and return the skew to correct.

        Copies with a short id are duplicates only at the same time, but the receive time and a
        correction differ in each retry. So such an id needs a suffix, or an uncorrected time.
        """
        sent_id = message.get("messageId")
        message_id = str(sent_id).strip() if isinstance(sent_id, str | int | float) else ""
        if not message_id or message_id.lower() in self._placeholder_ids:
            message["messageId"] = batch.derive_id(message, has_time=has_time)
        elif SHORT_ID.fullmatch(message_id):
            if has_time and skew <= MAX_UNCORRECTED_SECONDS_FOR_SHORT_ID:
                return 0
            suffix = batch.derive_id(message, has_time=has_time, is_counted=False)
            message["messageId"] = f"{message_id}-{suffix}"
        return skew

    def create_response(self, batch: EventBatch) -> Response:
        if batch.rejection_causes:
            return self.create_error_response(RequestError(400, batch.describe_rejections()))
        return Response(b'{"success":true}', media_type="application/json")

    def create_error_response(self, error: RequestError) -> Response:
        """Segment answers 400 to a request that is too large. Its SDKs read code and message."""
        code = HTTPStatus(error.status_code).name.lower()
        return JSONResponse(
            {"success": False, "code": code, "message": str(error)},
            400 if error.status_code == 413 else error.status_code,
            error.headers,
        )


def _merge_shared_values(messages: list[Message], envelope: Message) -> None:
    """Merge the batch's objects into each message's, whose own members take precedence."""
    for key in ("context", "integrations"):
        if not isinstance(shared := envelope.get(key), dict):
            continue
        validate_stored_size(len(to_json(shared)) * len(messages))
        for message in messages:
            own = message.get(key)
            message[key] = shared | own if isinstance(own, dict) else shared


def _remove_secrets(messages: list[Message]) -> None:
    """Remove the write key and the IP address."""
    for message in messages:
        if "writeKey" in message or "request_ip" in message:
            message.pop("writeKey", None)
            message.pop("request_ip", None)
        if isinstance(context := message.get("context"), dict) and "ip" in context:
            del context["ip"]


def _read_clock(sent_at: object, received_at: datetime) -> tuple[str, float] | None:
    """Return `sent_at` and its absolute skew in seconds, or None if it is not ISO 8601."""
    if not isinstance(sent_at, str):
        return None
    try:
        sent_time = datetime.fromisoformat(sent_at)
    except ValueError:
        return None
    skew = received_at - sent_time.replace(tzinfo=sent_time.tzinfo or UTC)
    return sent_at, abs(skew.total_seconds())
