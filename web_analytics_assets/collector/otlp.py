"""OTLP/HTTP logs: converts each record to OTLP/JSON, for the `otlp` mapping."""

import base64
from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsServiceRequest,
    ExportLogsServiceResponse,
)
from starlette.responses import Response

from web_analytics_assets.collector import limits
from web_analytics_assets.collector.errors import RequestError, TooLargeError
from web_analytics_assets.collector.event_batch import EventBatch
from web_analytics_assets.collector.request_body import parse_json_object
from web_analytics_assets.ingest.discovery.spool import (
    MAX_EVENT_AGE_YEARS,
    OTLP_ID_KEY,
    SpoolFormat,
)

JSON, PROTOBUF = "application/json", "application/x-protobuf"
IP_ATTRIBUTES = {
    *("client.address", "network.peer.address", "source.address"),
    *(
        "client.socket.address",
        "http.client_ip",
        "net.peer.ip",
        "net.sock.peer.addr",
    ),  # Deprecated.
    *(
        f"http.request.header.{name}"
        for name in ("forwarded", "x-forwarded-for", "x_forwarded_for", "x-real-ip", "x_real_ip")
    ),
}
# The bounds of a plausible time in `parsed_records`, from the receive time.
MAX_LEAD_NS = 86_400 * 10**9
MAX_AGE_NS = MAX_EVENT_AGE_YEARS * 365 * MAX_LEAD_NS
MAX_ERROR_LENGTH = 300  # A parser's error can quote the whole body.


class OtlpCodec:
    spool_format: SpoolFormat = "otlp"
    accepts_key_in_body = False
    max_inline_bytes = 2**13

    def __init__(self, content_type: str) -> None:
        self._media_type = content_type.partition(";")[0].strip().lower()

    def decode_events(self, body: bytes, validate_key: Callable[[object], None]) -> EventBatch:
        request = self._parse_request(body)
        _validate_count(len(request.resource_logs), "resources")
        _validate_count(sum(len(logs.scope_logs) for logs in request.resource_logs), "scopes")
        scopes = (scope for resource in request.resource_logs for scope in resource.scope_logs)
        batch = EventBatch(sum(len(scope.log_records) for scope in scopes))
        received_ns = round(batch.received_at.timestamp() * 10**6) * 1000
        for record in self._iterate_records(request, batch):
            has_time = "timeUnixNano" in record or "observedTimeUnixNano" in record
            record[OTLP_ID_KEY] = batch.derive_id(record, has_time=has_time)
            # The mapping's `received_at`, which SDKs set from the same clock as the event's time.
            observed_ns = int(record.get("observedTimeUnixNano", 0))
            if not received_ns - MAX_AGE_NS <= observed_ns <= received_ns + MAX_LEAD_NS:
                record["observedTimeUnixNano"] = str(received_ns)
            batch.add_events([record])  # One at a time, so that the size limit applies early.
        return batch

    def _parse_request(self, body: bytes) -> ExportLogsServiceRequest:
        if self._media_type not in (JSON, PROTOBUF):
            raise RequestError(415, f"Content-Type must be {JSON} or {PROTOBUF}.")
        try:
            if self._media_type == PROTOBUF:
                return ExportLogsServiceRequest.FromString(body)
            if body.count(b"{") > limits.MAX_OTLP_JSON_OBJECTS:
                raise TooLargeError("The body", limits.MAX_OTLP_JSON_OBJECTS, "JSON objects")
            return json_format.ParseDict(
                parse_json_object(body), ExportLogsServiceRequest(), ignore_unknown_fields=True
            )
        except (DecodeError, json_format.ParseError, OverflowError) as error:
            cause = str(error)[:MAX_ERROR_LENGTH]
            raise RequestError(400, f"Invalid ExportLogsServiceRequest: {cause}") from None

    def _iterate_records(
        self, request: ExportLogsServiceRequest, batch: EventBatch
    ) -> Iterator[dict[str, Any]]:
        """Yield each log record with its resource and its scope inside it, as bronze stores it.

        An oversized one is rejected in `batch` before its conversion, which would be slow.
        """
        for resource_logs in request.resource_logs:
            resource_bytes = resource_logs.resource.ByteSize()
            for scope_logs in resource_logs.scope_logs:
                max_bytes = limits.MAX_EVENT_BYTES - resource_bytes - scope_logs.scope.ByteSize()
                records = [log for log in scope_logs.log_records if log.ByteSize() <= max_bytes]
                batch.reject_oversized_events(len(scope_logs.log_records) - len(records))
                if not records:
                    continue
                parents = {
                    "resource": _convert_message(resource_logs.resource),
                    "scope": _convert_message(scope_logs.scope),
                }
                for record in map(_convert_message, records):
                    for key in record.keys() & {"traceId", "spanId"}:
                        record[key] = self._convert_id_to_hex(record[key])
                    yield record | parents

    def _convert_id_to_hex(self, text: str) -> str:
        """OTLP/JSON has hex where Protobuf's JSON has base64, which round-trips a hex id."""
        return text.lower() if self._media_type == JSON else base64.b64decode(text).hex()

    def create_response(self, batch: EventBatch) -> Response:
        response = ExportLogsServiceResponse()
        if batch.rejection_causes:
            response.partial_success.rejected_log_records = len(batch.rejection_causes)
            response.partial_success.error_message = batch.describe_rejections()
        return self._encode_response(response, 200, {})

    def create_error_response(self, error: RequestError) -> Response:
        return self._encode_response(Status(message=str(error)), error.status_code, error.headers)

    def _encode_response(
        self, message: Message, status_code: int, headers: dict[str, str]
    ) -> Response:
        if self._media_type == PROTOBUF:
            return Response(message.SerializeToString(), status_code, headers, PROTOBUF)
        return Response(json_format.MessageToJson(message, indent=None), status_code, headers, JSON)


def _validate_count(count: int, unit: str) -> None:
    """Limit resources and scopes like events, as each is iterated even if it has no record."""
    if count > limits.MAX_EVENT_COUNT:
        raise TooLargeError("The request", limits.MAX_EVENT_COUNT, unit)


def _convert_message(message: Message) -> dict[str, Any]:
    """Return a resource, a scope or a log record as JSON, without IP addresses."""
    fields: dict[str, Any] = json_format.MessageToDict(message, use_integers_for_enums=True)
    if attributes := fields.get("attributes"):
        fields["attributes"] = [pair for pair in attributes if pair.get("key") not in IP_ATTRIBUTES]
    return fields
