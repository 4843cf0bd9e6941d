"""The responses of each protocol, and the lines that it appends to the spool."""

import gzip
import time

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsServiceRequest,
    ExportLogsServiceResponse,
)

from web_analytics_assets.collector import limits
from web_analytics_tests.support.collector import (
    WRITE_KEY,
    create_client,
    format_time,
    make_attributes,
    make_log_record,
    make_logs_request,
    make_message,
    read_spool,
)

PROTOBUF = {"Content-Type": "application/x-protobuf"}
TRACE_ID, SPAN_ID = "5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174"


@pytest.mark.parametrize("call", ["track", "page", "screen", "identify", "group", "alias"])
def test_the_path_sets_the_type_of_a_single_call(harness, call):
    response = create_client(harness).post(f"/v1/{call}", json={"userId": "u1", "type": "other"})

    assert (response.status_code, response.json()) == (200, {"success": True})
    assert [(line["type"], line["userId"]) for line in read_spool(harness)] == [(call, "u1")]


def test_batch_context_is_merged_and_keys_and_addresses_are_not_stored(harness):
    messages = [
        make_message(context={"locale": "fr", "ip": "192.0.2.1"}, writeKey=WRITE_KEY),
        make_message(request_ip="192.0.2.2"),
    ]
    context = {"locale": "en", "os": {"name": "iOS"}, "ip": "192.0.2.3"}
    body = {"batch": messages, "context": context, "writeKey": WRITE_KEY}
    addresses = dict.fromkeys(
        ["client.address", "net.peer.ip", "http.request.header.x-forwarded-for"], "192.0.2.4"
    )
    record = make_log_record(attributes=make_attributes(addresses))
    client = create_client(harness)

    client.post("/v1/batch", json=body)
    client.post("/v1/logs", json=make_logs_request(record, resource=addresses))

    _, *stored_messages = lines = read_spool(harness)
    assert [message["context"] for message in stored_messages] == [
        {"locale": "fr", "os": {"name": "iOS"}},
        {"locale": "en", "os": {"name": "iOS"}},
    ]
    assert "192.0.2." not in str(lines) and WRITE_KEY not in str(lines)


@pytest.mark.parametrize(
    ("path", "options", "body_key", "expected_status"),
    [
        ("/v1/track", {"auth": (WRITE_KEY, "")}, None, 200),
        ("/v1/track", {"headers": {"Authorization": f"Bearer {WRITE_KEY}"}}, None, 200),
        ("/v1/track", {"headers": {"Authorization": "Bearer oauth-token"}}, WRITE_KEY, 200),
        ("/v1/track", {}, WRITE_KEY, 200),
        ("/v1/track", {}, None, 401),
        ("/v1/track", {"auth": ("wrong", WRITE_KEY)}, [WRITE_KEY], 401),
        ("/v1/track", {"headers": {"Authorization": b"Basic \xff="}}, "", 401),
        ("/v1/logs", {"headers": {"Authorization": f"bearer {WRITE_KEY}"}}, None, 200),
        ("/v1/logs", {}, WRITE_KEY, 401),
    ],
)
def test_each_form_of_the_write_key(harness, path, options, body_key, expected_status):
    body = make_logs_request(make_log_record()) | {"writeKey": body_key}

    response = create_client(harness, ["other", WRITE_KEY]).post(path, json=body, **options)

    assert response.status_code == expected_status
    assert len(read_spool(harness)) == (expected_status == 200)


def test_only_allowed_origins_and_the_collectors_own_may_write(harness):
    client = create_client(harness, allowed_origins=["HTTPS://Shop.example:443/"])

    def post_from(origin):
        return client.post("/v1/track", json=make_message(origin), headers={"Origin": origin})

    preflight_headers = {
        "Origin": "https://shop.example",
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-encoding",
    }
    assert client.options("/v1/logs", headers=preflight_headers).status_code == 200
    response = post_from("https://shop.example")
    assert response.headers["Access-Control-Allow-Origin"] == "https://shop.example"
    assert post_from("https://testserver").status_code == 200
    assert post_from("https://other.example").status_code == 403
    assert len(read_spool(harness)) == 2


def test_otlp_stores_the_same_line_for_json_protobuf_and_gzip(harness):
    request = ExportLogsServiceRequest()
    record = request.resource_logs.add().scope_logs.add().log_records.add()
    record.observed_time_unix_nano, record.severity_number = 1767261600_000000001, 17
    record.trace_id, record.span_id = bytes.fromhex(TRACE_ID), bytes.fromhex(SPAN_ID)
    expected = {"observedTimeUnixNano": "1767261600000000001", "severityNumber": 17}
    expected |= {"traceId": TRACE_ID, "spanId": SPAN_ID}
    json_record = expected | {"traceId": TRACE_ID.upper(), "unknownField": 1}
    client, body = create_client(harness), request.SerializeToString()

    responses = [
        client.post("/v1/logs", content=body, headers=PROTOBUF),
        client.post(
            "/v1/logs", content=gzip.compress(body), headers=PROTOBUF | {"Content-Encoding": "gzip"}
        ),
        client.post(
            "/v1/logs", json={"resourceLogs": [{"scopeLogs": [{"logRecords": [json_record]}]}]}
        ),
    ]

    assert [(r.status_code, r.headers["Content-Type"], r.content) for r in responses] == [
        *[(200, "application/x-protobuf", b"")] * 2,
        (200, "application/json", b"{}"),
    ]
    first_line, *other_lines = read_spool(harness)
    assert first_line.items() >= expected.items() and other_lines == [first_line] * 2


def test_otlp_replaces_an_implausible_observed_time_with_the_receive_time(harness):
    start_ns, day_ns = time.time_ns(), 86_400 * 10**9
    times = [start_ns - day_ns, 10**9, start_ns + 2 * day_ns]
    records = [make_log_record(observedTimeUnixNano=str(ns)) for ns in times]

    create_client(harness).post("/v1/logs", json=make_logs_request(*records))

    kept_ns, *replaced = (int(line["observedTimeUnixNano"]) for line in read_spool(harness))
    assert kept_ns == times[0]
    assert [start_ns < ns < time.time_ns() for ns in replaced] == [True, True]


def test_otlp_errors_are_status_messages_in_the_encoding_of_the_request(harness):
    client = create_client(harness)

    binary = client.post("/v1/logs", content=b"\x0a\xff", headers=PROTOBUF)
    text = client.post("/v1/logs", json={"resourceLogs": 1})

    assert binary.status_code == text.status_code == 400
    assert "Invalid ExportLogsServiceRequest" in Status.FromString(binary.content).message
    assert "resourceLogs" in text.json()["message"]
    overflow = make_logs_request({"body": {"doubleValue": 10**400}})
    assert client.post("/v1/logs", json=overflow).status_code == 400
    assert client.post("/v1/logs", content=b"{}").status_code == 415
    assert client.post("/v1/logs", content=b"", headers=PROTOBUF).status_code == 200
    assert read_spool(harness) == []


def test_an_oversized_event_is_reported_and_the_others_are_stored(harness):
    client, text = create_client(harness), "x" * limits.MAX_EVENT_BYTES
    request = ExportLogsServiceRequest()
    records = request.resource_logs.add().scope_logs.add().log_records
    records.add(event_name=text), records.add(event_name="small")

    otlp = client.post("/v1/logs", content=request.SerializeToString(), headers=PROTOBUF)
    segment = client.post(
        "/v1/batch", json={"batch": [make_message(event=text), 1, make_message()]}
    )

    partial_success = ExportLogsServiceResponse.FromString(otlp.content).partial_success
    assert (otlp.status_code, partial_success.rejected_log_records) == (200, 1)
    assert (segment.status_code, segment.json()["code"]) == (400, "bad_request")
    assert "Rejected: 2. Stored: 1." in segment.json()["message"]
    assert len(read_spool(harness)) == 2


def test_values_that_sql_cannot_store_are_replaced_and_others_are_exact(harness):
    properties = r'{"a": "\ud83d|\ude00|\ud83d\ude00|\u0000|\\ud83d", "b": NaN, "c": 1, "c": 1e999}'
    body = f'{{"userId": {10**30 + 1}, "properties": {properties}, "sentAt": "{format_time()}"}}'
    client = create_client(harness)

    assert client.post("/v1/track", content=body).status_code == 200
    assert client.post("/v1/track", content=b'{"event": "\xff"}').status_code == 400

    (line,) = read_spool(harness)
    assert line["userId"] == 10**30 + 1
    assert line["properties"] == {"a": "\ufffd|\ufffd|😀|\ufffd|\\ud83d", "b": None, "c": None}


def test_the_tracker_is_under_3_kb_gzipped(harness):
    response = create_client(harness, [WRITE_KEY]).get("/script.js")

    assert response.headers["Content-Type"].startswith("text/javascript")
    assert response.headers["Content-Encoding"] == "gzip"
    assert int(response.headers["Content-Length"]) < 3000
