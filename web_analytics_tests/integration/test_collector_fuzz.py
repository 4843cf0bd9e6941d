"""A seeded fuzz test of both protocols, and a run of all models and checks after it."""

import gzip
import json
import os
import random
import time

import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from web_analytics_assets.collector.segment import CALLS
from web_analytics_tests.support.collector import (
    create_client,
    format_time,
    make_attributes,
    make_log_record,
    make_logs_request,
    make_message,
    read_spool,
)

pytestmark = pytest.mark.integration

SEED = int(os.environ.get("FUZZ_SEED", "0"))
REQUEST_COUNT = int(os.environ.get("FUZZ_REQUESTS", "1000"))
TEXTS = [
    *(
        "",
        " ",
        "null",
        "0",
        "-1",
        "42.0",
        "1.23457E+11",
        "\0",
        "a\0b",
        "\ud83d",
        "😀",
        "\r\n\u2028",
    ),
    *(
        "'\"\\%s{}$x",
        "../a=b/c",
        "<script>",
        "x" * 20_000,
        "[" * 3000,
        '{"a":' * 300 + "1" + "}" * 300,
    ),
    *(
        "1,234",
        "1.234,5",
        "999999999999.999999",
        "-999999999999",
        "1e400",
        "NaN",
        "€5",
        "JPY",
        "usd",
    ),
    *("03/04/2026", "13/04/2026 25:61", "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"),
    *("1991-01-01T00:00:00Z", "2262-04-12 00:00:00", "infinity", "2026-01-01 10:00 Mars/Olympus"),
    *(format_time(hours=23), format_time(days=-400), "9" * 19, "9" * 400, "18446744073709551615"),
    *(
        "http://[",
        "https://a.example/%ff%00?utm_source=%ff&gclid=\x1f",
        "//a:b@:x/",
        "http://" + "é." * 300,
    ),
    *("Order Completed", "Order Refunded", "Product Viewed", "page", "alias", "group", "server"),
    *("user:u1", "d1", "u1", "u2", "Googlebot", "exception", '{"revenue": 1}', '[{"price": 1}]'),
]
VALUES = [
    *TEXTS,
    *(None, True, 0, -1, 0.1, 1e11, 999999999999, -(2**63), 2**64, 10**400, 1e308, float("nan")),
    *([], {}, [[]], [None, 1], {"": {}}, json.loads("[" * 190 + "]" * 190)),
]
KEYS = [
    "id",
    "UserID",
    "user_id",
    "event_ts",
    "batch",
    "resourceLogs",
    "context_page_url",
    "",
    "\0",
    'a"$.b',
]
TEXT_ATTRIBUTES = [
    "anonymous.id",
    "user.id",
    "session.id",
    "page",
    "referrer",
    "revenue",
    "currency",
    "order_id",
]


def create_message(rng):
    product = {"product_id": "p1", "name": "Hat", "price": 5, "quantity": 2}
    return make_message(
        f"d{rng.randrange(20)}",
        type=rng.choice(CALLS[1:]),
        event=rng.choice(["Order Completed", "Order Refunded", "Product Viewed", "Clicked"]),
        userId=rng.choice([None, "u1", "u2", "u3"]),
        previousId=rng.choice([None, None, None, "u2", "d1"]),
        groupId="g1",
        timestamp=format_time(minutes=-rng.randrange(5000)),
        sentAt=format_time(),
        traits={"plan": "free"},
        properties={
            "order_id": f"o{rng.randrange(200)}",
            "revenue": 10,
            "currency": "EUR",
            "products": [product],
        },
        context={
            "page": {"url": "https://shop.example/a?utm_source=x", "referrer": "https://b.example"},
            "campaign": {"source": "x", "medium": "cpc"},
            "library": {"name": "analytics.js"},
            "location": {"country": "FR"},
            "userAgent": "Mozilla/5.0",
            "locale": "fr",
        },
    )


def create_log_record(rng):
    attributes = {name: rng.choice(TEXTS) for name in rng.sample(TEXT_ATTRIBUTES, 4)}
    return make_log_record(
        timeUnixNano=str(time.time_ns() - rng.randrange(10**14)),
        severityNumber=9,
        traceId="ab" * 16,
        body={"kvlistValue": {"values": [{"key": "a", "value": {"doubleValue": 1.5}}]}},
        attributes=make_attributes(attributes),
    )


def mutate_value(rng, value, probability):
    """Replace, delete and add members at any depth, each with about `probability`."""
    if rng.random() < probability:
        return rng.choice(VALUES)
    if isinstance(value, list | tuple):
        return [mutate_value(rng, item, probability) for item in value]
    if not isinstance(value, dict):
        return value
    added = {rng.choice(KEYS): rng.choice(VALUES)} if rng.random() < probability else {}
    kept = (item for item in value.items() if rng.random() > probability)
    return added | {key: mutate_value(rng, member, probability) for key, member in kept}


def mutate_bytes(rng, body):
    start = rng.randrange(len(body) + 1)
    return (
        body[:start] + rng.randbytes(rng.randrange(3)) + body[start + rng.choice([0, 1, 10**6]) :]
    )


def create_request(rng):
    headers = {"Content-Type": "application/json"}
    if rng.random() < 0.5:
        call = rng.choice(["batch", *CALLS])
        batch = {"batch": [create_message(rng) for _ in range(3)], "context": {"locale": "en"}}
        document = mutate_value(rng, batch if call == "batch" else create_message(rng), 0.08)
    else:
        call = "logs"
        document = mutate_value(rng, make_logs_request(create_log_record(rng)), 0.02)
    body = json.dumps(document).encode()
    if call == "logs" and rng.random() < 0.4:
        text = json.dumps(make_logs_request(create_log_record(rng))).replace(r'"\ud83d"', '""')
        body = json_format.Parse(text, ExportLogsServiceRequest()).SerializeToString()
        headers["Content-Type"] = "application/x-protobuf"
    body = mutate_bytes(rng, body) if rng.random() < 0.15 else body
    if rng.random() < 0.2:
        body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        body = mutate_bytes(rng, body) if rng.random() < 0.2 else body
    return {"url": f"/v1/{call}", "content": body, "headers": headers}


def test_no_request_gets_a_5xx_and_the_next_runs_publish_every_valid_event(harness):
    rng, status_codes, stored_count = random.Random(SEED), [], 0
    wide_message = make_message(**{f"key{number}": number for number in range(6000)})
    with create_client(harness, max_requests_per_second=10**6) as client:
        for tables in (["user_events"], None):  # The second run is an increment of the lake.
            for _ in range(REQUEST_COUNT // 2):
                status_codes.append(client.post(**create_request(rng)).status_code)
            client.post("/v1/batch", json={"batch": [wide_message, make_message("valid")]})
            stored_count += len(read_spool(harness))
            harness.run(only=tables)
            assert harness.rejections == {}

    assert len(harness.get_rows("silver.load_audit")) == 4  # No file was bisected.
    assert set(status_codes) == {200, 400}
    assert stored_count > REQUEST_COUNT / 2
    assert harness.fetch_rows("select count(*) from bronze.raw_events") == [(stored_count,)]
    assert harness.fetch_rows(
        "select count(*) from silver.events_parsed where device_id = 'valid'"
    ) == [(2,)]
