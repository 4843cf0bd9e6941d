"""The limits on a request, and the conditions under which the collector does not start."""

import asyncio
import gzip
import subprocess
import sys
import threading
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from web_analytics_assets.collector import access, app, limits
from web_analytics_assets.collector.http_server import create_listener, create_server
from web_analytics_tests.support.collector import (
    create_client,
    make_logs_request,
    make_message,
    read_spool,
)

JSON = {"Content-Type": "application/json"}
GZIP = JSON | {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(("path", "too_large_status"), [("/v1/batch", 400), ("/v1/logs", 413)])
def test_a_request_over_a_limit_is_rejected_whole(harness, path, too_large_status):
    client, padding = create_client(harness), b" " * (limits.MAX_BODY_BYTES + 1)

    def post_events(count, shared_text=""):
        body = make_logs_request(*[{}] * count, resource={"text": shared_text})
        return client.post(path, json=body | {"batch": [{}] * count, "context": {"a": shared_text}})

    responses = {
        "The body exceeds": client.post(path, content=padding, headers=JSON),
        "5,242,880 bytes": client.post(path, content=iter([padding]), headers=JSON),
        "decompressed": client.post(path, content=gzip.compress(padding, 1) * 3, headers=GZIP),
        "10,000 events": post_events(limits.MAX_EVENT_COUNT + 1),
        "total size": post_events(110, "x" * 200_000),
    }

    for expected_text, response in responses.items():
        assert response.status_code == too_large_status
        assert expected_text in response.json()["message"]
    assert client.post(path, content=gzip.compress(b"{}")[:-3], headers=GZIP).status_code == 400
    assert client.post(path, json={}, headers={"Content-Encoding": "br"}).status_code == 415
    assert read_spool(harness) == []


def test_otlp_json_with_too_many_objects_is_rejected_before_its_conversion(harness):
    body = b'{"resourceLogs": [%b{}]}' % (b"{}," * limits.MAX_OTLP_JSON_OBJECTS)

    assert create_client(harness).post("/v1/logs", content=body, headers=JSON).status_code == 413


def test_otlp_with_too_many_empty_resources_or_scopes_is_rejected(harness):
    client, headers = create_client(harness), {"Content-Type": "application/x-protobuf"}
    empty_resources = b"\x0a\x00" * (limits.MAX_EVENT_COUNT + 1)
    resources_with_two_scopes = b"\x0a\x04\x12\x00\x12\x00" * limits.MAX_EVENT_COUNT

    for body in (empty_resources, resources_with_two_scopes):
        assert client.post("/v1/logs", content=body, headers=headers).status_code == 413


@pytest.mark.parametrize(("depth", "expected_status"), [(200, 200), (201, 400), (100_000, 400)])
def test_json_may_have_200_levels(harness, depth, expected_status):
    body = '{"a":' * depth + "1" + "}" * depth

    assert create_client(harness).post("/v1/track", content=body).status_code == expected_status


def test_requests_over_the_rate_limit_get_429_until_the_next_second(harness, monkeypatch):
    client = create_client(harness, max_requests_per_second=2)

    def post_at(seconds):
        monkeypatch.setattr(access, "time", SimpleNamespace(monotonic=lambda: seconds))
        response = client.post("/v1/track", json=make_message())
        return response.status_code, response.headers.get("Retry-After")

    assert list(map(post_at, [5, 5.1, 5.9, 6])) == [
        (200, None),
        (200, None),
        (429, "1"),
        (200, None),
    ]


def test_a_body_that_waits_too_long_for_the_decoder_gets_503_and_is_skipped(harness, monkeypatch):
    client, is_released, decoded_bodies = create_client(harness), threading.Event(), []

    def decompress_slowly(body, _):
        decoded_bodies.append(body)
        is_released.wait(10)
        return b"{}"

    monkeypatch.setattr(app, "decompress_body", decompress_slowly)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_DECODING_SECONDS", 0.02)
        responses = [client.post("/v1/logs", content=body, headers=GZIP) for body in (b"1", b"2")]
    is_released.set()
    responses.append(client.post("/v1/logs", content=b"3", headers=GZIP))

    assert [response.status_code for response in responses] == [503, 503, 200]
    assert b"2" not in decoded_bodies


def test_stalled_requests_and_endless_headers_are_disconnected(harness, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BUFFERED_BYTES", 1000)
    server, listener = create_server(create_client(harness).app), create_listener("127.0.0.1", 0)
    start = b"POST /v1/track HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
    valid_request = start + b"Content-Length: 2\r\n\r\n{}"

    async def send_request(request, timeout_seconds=30):
        """Return the status code, or nothing if the server disconnects."""
        monkeypatch.setattr(limits, "MAX_REQUEST_SECONDS", timeout_seconds)
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        with closing(writer), suppress(ConnectionError):
            writer.write(request)
            return (await asyncio.wait_for(reader.read(), 10))[9:12] or None

    async def send_requests():
        serving = asyncio.create_task(server.serve([listener]))
        assert await send_request(start + b"X: " + b"x" * limits.MAX_HEADER_BYTES) is None
        large_header = b"X: %b\r\n" % (b"x" * limits.MAX_HEADER_BYTES)
        assert await send_request(valid_request.replace(start, start + large_header)) is None
        assert await send_request(start, 0.05) is None
        partial_body = start + b"Content-Length: 2000\r\n\r\n" + b" " * 999
        assert await send_request(partial_body + b"  ") == b"503"
        assert await send_request(partial_body, 0.05) is None
        assert await send_request(valid_request) == b"200"
        server.should_exit = True
        await serving

    asyncio.run(send_requests())


def test_collect_does_not_start_without_a_key_or_with_invalid_settings_or_the_demo(harness, cli):
    harness.data_directory.demo_events.mkdir(parents=True)
    assert "demo events" in cli(harness, "collect").stderr
    assert "WEB_ANALYTICS_WRITE_KEYS" in cli(harness, "collect", "--host", "0.0.0.0").stderr
    harness.write_settings('allowed_origins = ["shop.example"]')
    assert "'shop.example' is not an origin" in cli(harness, "collect").stderr


def test_the_collector_imports_neither_dagster_nor_duckdb():
    code = "import sys, web_analytics_assets.collector.app; sys.exit(len(sys.modules.keys() & {'dagster', 'duckdb'}))"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
