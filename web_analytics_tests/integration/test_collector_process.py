"""The `collect` command on loopback: with the vendors' clients, and while it is being killed."""

import itertools
import logging
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from web_analytics_assets.ingest.discovery import spool
from web_analytics_tests.support.collector import (
    WRITE_KEY,
    make_log_record,
    make_logs_request,
    make_message,
    start_command,
)
from web_analytics_tests.support.file_search import find_files_containing
from web_analytics_tests.support.loopback import find_free_port

pytestmark = pytest.mark.integration

TABLES = ["events_parsed", "load_audit"]
EVENT_COUNT = 250
KILL_COUNT = 20


def send_segment_events(client_class, url, user, *, gzip):
    errors = []
    client = client_class(
        WRITE_KEY, host=url, gzip=gzip, on_error=lambda *error: errors.append(error)
    )
    for number in range(EVENT_COUNT - 5):
        client.track(user, "Clicked", {"number": number, "ratio": float("nan")})
    client.identify(user, {"plan": "free"})
    client.page(user, name="Home")
    client.screen(user, name="Cart")
    client.group(user, "company")
    client.alias(f"previous-{user}", user)
    client.shutdown()
    assert errors == []


def send_log_records(url, user, compression):
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
    from opentelemetry.sdk.logs import LoggerProvider
    from opentelemetry.sdk.logs.export import BatchLogRecordProcessor

    exporter = OTLPLogExporter(
        endpoint=f"{url}/v1/logs",
        headers={"Authorization": f"Bearer {WRITE_KEY}"},
        compression=Compression(compression),
    )
    provider = LoggerProvider()
    provider.add_log_record_processor(BatchLogRecordProcessor(exporter))
    for _ in range(EVENT_COUNT):
        provider.get_logger("shop").emit(event_name="clicked", attributes={"user.id": user})
    provider.shutdown()


def test_the_vendors_clients_deliver_every_event(harness, monkeypatch, caplog):
    from rudderstack.analytics.client import Client as RudderClient
    from segment.analytics.client import Client as SegmentClient

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    with start_command(
        harness, "collect", port, write_keys=f"other,{WRITE_KEY}", refresh_seconds=0
    ):
        assert httpx2.post(f"{url}/v1/track", json=make_message()).status_code == 401
        send_segment_events(SegmentClient, url, "segment", gzip=False)
        send_segment_events(RudderClient, url, "rudder", gzip=True)
        send_log_records(url, "otlp-plain", "none")
        send_log_records(url, "otlp-gzip", "gzip")
    monkeypatch.setenv("WEB_ANALYTICS_WRITE_KEYS", WRITE_KEY)
    harness.run()

    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []
    assert dict(
        harness.fetch_rows("select user_id, count(*) from silver.events_parsed group by 1")
    ) == (dict.fromkeys(["segment", "rudder", "otlp-plain", "otlp-gzip"], EVENT_COUNT))
    assert find_files_containing(harness, WRITE_KEY) == []


def test_every_acknowledged_event_is_published_once_despite_kills(harness):
    port, rng, should_stop = find_free_port(), random.Random(0), threading.Event()
    acknowledged_devices, interrupted_requests = [], []

    def create_request(kind, devices):
        if kind == "logs":
            return "/v1/logs", make_logs_request(*map(make_log_record, devices))
        fields = {"messageId": None} if kind == "without-ids" else {}
        return "/v1/batch", {"batch": [make_message(device, **fields) for device in devices]}

    def send_with_retries(kind):
        with httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60
        ) as client:
            for number in itertools.takewhile(
                lambda _: not should_stop.is_set(), itertools.count()
            ):
                devices = [f"{kind}-{number}-{index}" for index in range(20)]
                path, body = create_request(kind, devices)
                for _ in range(2000):
                    try:
                        with suppress(httpx2.ConnectError):
                            client.post(path, json=body).raise_for_status()
                            acknowledged_devices.extend(devices)
                            break
                    except httpx2.TransportError:
                        interrupted_requests.append(number)
                    time.sleep(0.03)

    with ThreadPoolExecutor() as pool:
        senders = [
            pool.submit(send_with_retries, kind) for kind in ("with-ids", "without-ids", "logs")
        ]
        try:
            for kill_number in range(KILL_COUNT):
                with start_command(harness, "collect", port, refresh_seconds=0) as process:
                    time.sleep(rng.uniform(0.03, 0.08))
                    if kill_number == KILL_COUNT // 2:
                        harness.run()  # It seals the files that are being appended to.
                    process.kill()
            with start_command(harness, "collect", port, refresh_seconds=0):
                should_stop.set()
                for sender in senders:
                    sender.result()
        finally:
            should_stop.set()
    harness.run()

    assert len(interrupted_requests) >= KILL_COUNT
    assert harness.get_rows("silver.events_parsed", "device_id") == sorted(
        zip(acknowledged_devices)
    )
    assert harness.fetch_rows(
        "select sum(rows_rejected), sum(rows_duplicate) > 0 from silver.load_audit"
    ) == [(0, True)]
    assert spool.list_files(harness.data_directory) == []
