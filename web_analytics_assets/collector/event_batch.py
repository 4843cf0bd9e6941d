"""The events of one request, as lines for the spool."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import orjson
from pydantic_core import to_json

from web_analytics_assets.collector import limits
from web_analytics_assets.collector.errors import TooLargeError
from web_analytics_assets.collector.request_body import replace_invalid_escapes


def _serialize_events(events: Sequence[dict[str, Any]]) -> list[bytes]:
    """Return each of `events` as JSON, with null for NaN and infinity."""
    try:
        return list(map(orjson.dumps, events))
    except orjson.JSONEncodeError:  # It is three times faster, but limits integers to 64 bits.
        return [to_json(event, inf_nan_mode="null") for event in events]


def validate_stored_size(byte_count: int) -> None:
    if byte_count > limits.MAX_STORED_BYTES:
        raise TooLargeError("The total size of the events", limits.MAX_STORED_BYTES, "bytes")


class EventBatch:
    def __init__(self, event_count: int) -> None:
        if event_count > limits.MAX_EVENT_COUNT:
            raise TooLargeError("The request", limits.MAX_EVENT_COUNT, "events")
        self.received_at = datetime.now(UTC)
        self.rejection_causes: list[str] = []
        """The cause for each event that is not stored."""
        self._lines: list[bytes] = []
        self._byte_count = 0
        self._occurrences: Counter[bytes] = Counter()

    def add_events(self, events: Sequence[dict[str, Any]]) -> None:
        lines = _serialize_events(events)
        self._byte_count += sum(map(len, lines))
        validate_stored_size(self._byte_count)
        valid_lines = [line for line in lines if len(line) <= limits.MAX_EVENT_BYTES]
        self.reject_oversized_events(len(lines) - len(valid_lines))
        self._lines += valid_lines

    def reject_oversized_events(self, event_count: int) -> None:
        cause = f"An event exceeds {limits.MAX_EVENT_BYTES:,} bytes."
        self.rejection_causes += [cause] * event_count

    def derive_id(self, content: object, *, has_time: bool, is_counted: bool = True) -> str:
        """Return an id that is equal in each retry, from `content` as the client sent it.

        With `is_counted`, identical events of this request get different ids. Without `has_time`,
        nothing distinguishes a retry from a repeated action, so the id is valid for one UTC day.
        """
        day = None if has_time else str(self.received_at.date())
        text = json.dumps([content, day], sort_keys=True, separators=(",", ":"))
        digest = hashlib.sha256(text.encode()).digest()
        self._occurrences[digest] += is_counted
        return hashlib.sha256(b"%b%d" % (digest, self._occurrences[digest])).hexdigest()[:32]

    def join_lines(self) -> bytes:
        return replace_invalid_escapes(b"\n".join([*self._lines, b""]))

    def describe_rejections(self) -> str:
        causes = " ".join(dict.fromkeys(self.rejection_causes))
        return f"{causes} Rejected: {len(self.rejection_causes):,}. Stored: {len(self._lines):,}."
