"""The limits on a request, which `docs/collector.md` states."""

from web_analytics_assets.ingest.limits import MIB

MAX_BODY_BYTES = 5 * MIB  # RudderStack's SDKs send batches of slightly over 4 MiB.
MAX_DECOMPRESSED_BYTES = 10 * MIB
MAX_EVENT_BYTES = MIB // 4  # As stored, with the batch's context or the record's resource.
MAX_STORED_BYTES = 20 * MIB  # The sum over the events of a request.
MAX_EVENT_COUNT = 10_000
MAX_OTLP_JSON_OBJECTS = 250_000  # Protobuf converts each one in Python.
MAX_HEADER_BYTES = 64 * 1024
MAX_REQUEST_SECONDS = 30
MAX_DECODING_SECONDS = 20  # With the time in the decoder's queue.
MAX_BUFFERED_BYTES = 64 * MIB  # For all unanswered requests: their bodies, and again their events.
