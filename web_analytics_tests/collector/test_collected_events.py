"""Collected events in the pipeline: duplicates, clocks, load bookkeeping and deletion."""

from datetime import UTC, datetime, timedelta

import pytest
import typer

from web_analytics_assets.ingest import loader
from web_analytics_assets.ingest.discovery import spool
from web_analytics_assets.ingest.discovery.load_history import LoadHistory
from web_analytics_assets.ingest.discovery.sources import get_collected_signature
from web_analytics_assets.ingest.mapping import functions
from web_analytics_assets.operations.maintenance import run_maintenance
from web_analytics_assets.storage.manifest import Manifest
from web_analytics_assets.storage.table_store import read_store
from web_analytics_tests.support.collector import (
    create_client,
    format_time,
    make_log_record,
    make_logs_request,
    make_message,
    read_spool,
)
from web_analytics_tests.support.file_search import find_files_containing
from web_analytics_tests.support.harness import PipelineHarness, make_event

TABLES = ["events_parsed", "load_audit"]
NOW = datetime.now(UTC)
OLD_DATETIME = datetime(NOW.year - 1, 1, 1, 10)
OLD_TIME = f"{OLD_DATETIME.isoformat()}Z"


def post_retried_requests(client):
    """Send each request as a retry does: with the same events and a new `sentAt`."""
    without_id = {"type": "track", "event": "Clicked"}
    messages = [
        *[without_id | {"anonymousId": "no-id", "timestamp": OLD_TIME}] * 2,
        *[without_id | {"anonymousId": "no-id-or-time"}] * 2,
        *[make_message("short-id", messageId=1, timestamp=OLD_TIME)] * 2,
        *[make_message("short-id-no-time", messageId="m1")] * 2,
        make_message("placeholder-id", messageId="undefined"),
        make_message("long-id", messageId="a-long-message-id"),
    ]
    client.post("/v1/batch", json={"batch": messages, "sentAt": format_time()})
    timed_record = make_log_record("log", timeUnixNano="1767261600000000000")
    records = [timed_record, timed_record, make_log_record("log-no-time")]
    client.post("/v1/logs", json=make_logs_request(*records))


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    """Two runs, under settings that are meant for input files."""
    harness = PipelineHarness(tmp_path_factory.mktemp("collected"), TABLES)
    harness.write_settings(
        'max_rejected_share = 0.04\ndecimal_separator = ","\n[[files]]\npattern = "*"\nfields.event_ts = "time"'
    )
    client, wrong_time = create_client(harness), format_time(hours=-5, minutes=-1)
    post_retried_requests(client)
    post_retried_requests(client)
    skewed_messages = [
        make_message("skewed", timestamp=wrong_time),
        make_message("skewed", originalTimestamp=wrong_time, messageId="m2"),
        make_message("corrected", timestamp=OLD_TIME, originalTimestamp=wrong_time),
    ]
    client.post("/v1/batch", json={"batch": skewed_messages, "sentAt": format_time(hours=-5)})
    harness.run()
    post_retried_requests(client)
    order = make_message("order", properties={"revenue": 1.234}, context={"page": {"url": "/a"}})
    misleading_messages = [
        make_message("1.23457E+11", timestamp="03/04/2026 10:00", context_page_url="/b"),
        make_message("columns", properties={"revenue": "5,50"}, id=1, UserID="other"),
        make_message("unknown-zone", timestamp="2026-01-01 10:00 Mars/Olympus"),
        make_message("ancient", timestamp="1995-01-01T10:00:00Z"),
        make_message("crawler", context={"userAgent": "Googlebot/2.1"}),
    ]
    client.post("/v1/batch", json={"batch": [order, *misleading_messages]})
    with (harness.data_directory.spool / "segment.jsonl").open("ab") as file:
        file.write(b'\0\0\x9f damaged by a power loss"}\n{"anonymousId": "unfinished')
    return harness.run()


def get_events(harness, device, columns):
    return harness.get_rows(f"silver.events_parsed where device_id = '{device}'", columns)


def test_retries_are_duplicates_and_identical_events_of_one_request_are_not(collected):
    counts = collected.fetch_rows("select device_id, count(*) from silver.events_parsed group by 1")

    assert dict(counts).items() >= {
        "no-id": 2, "no-id-or-time": 2, "short-id": 1, "short-id-no-time": 1, "placeholder-id": 1,
        "long-id": 1, "log": 2, "log-no-time": 1,
    }.items()  # fmt: skip
    assert get_events(collected, "short-id", "event_id") == [("1",)]


def test_a_wrong_clock_is_corrected_and_a_right_one_is_unchanged(collected):
    skewed_times = [
        time.replace(tzinfo=UTC) for (time,) in get_events(collected, "skewed", "event_ts")
    ]

    assert len(skewed_times) == 2
    assert all(NOW < time + timedelta(minutes=1) < datetime.now(UTC) for time in skewed_times)
    for device in ("corrected", "short-id"):
        assert get_events(collected, device, "event_ts") == [(OLD_DATETIME,)]


def test_no_event_or_file_setting_changes_how_another_event_is_read(collected):
    assert collected.rejections == {}
    assert get_events(collected, "order", "revenue::double, url") == [(1.234, "/a")]
    assert get_events(collected, "columns", "user_id") == [(None,)]
    for device in ("unknown-zone", "ancient"):
        assert get_events(collected, device, "event_ts")[0][0].replace(tzinfo=UTC) > NOW
    assert collected.get_column("silver.rejected_events", "reason") == ["bot", "malformed"]


def test_runs_delete_the_spool_and_add_nothing_to_the_manifest_or_the_file_history(collected):
    manifest = Manifest.read(collected.data_directory)

    assert list(collected.data_directory.spool.iterdir()) == []
    assert get_collected_signature(collected.data_directory, manifest) == ""
    assert (len(manifest.bronze_schemas), manifest.duplicate_files) == (2, {})
    with read_store(collected.data_directory) as store:
        assert LoadHistory(store).files == set()
    assert collected.get_rows("silver.load_audit", "format, rows_read, rows_kept", "load_id") == [
        ("otlp", 6, 3),
        ("segment", 23, 11),
        ("otlp", 3, 0),
        ("segment", 17, 5),
    ]


def test_crawlers_do_not_count_towards_the_rejected_share(collected):
    assert collected.warnings["few_rows_are_rejected"] == 1  # The damaged line.


@pytest.mark.integration
def test_forget_and_retention_reach_the_open_spool_file_even_before_a_first_run(
    harness, cli, monkeypatch
):
    client = create_client(harness)
    client.post("/v1/page", json=make_message("erased-device"))
    client.post("/v1/identify", json=make_message("erased-device", userId="erased-user"))

    assert "Found 2 records" in cli(harness, "forget", "erased-user", "--dry-run").stdout
    assert len(read_spool(harness)) == 2
    # Another event arrives during the confirmation prompt.
    monkeypatch.setattr(
        typer, "confirm", lambda _: client.post("/v1/page", json={"userId": "erased-user"})
    )
    assert "spool" not in cli(harness, "forget", "erased-user").stdout
    assert find_files_containing(harness, "erased-") == []

    harness.write_settings("retention_days = 30")
    client.post("/v1/track", json=make_message("expired-device", timestamp=format_time(days=-40)))
    client.post("/v1/track", json=make_message("erased-device"))
    client.post("/v1/track", json=make_message("kept-device"))
    with harness.open_run() as run:
        run_maintenance(run)

    assert spool.list_files(harness.data_directory) == []
    assert (
        find_files_containing(harness, "expired-")
        == find_files_containing(harness, "erased-")
        == []
    )
    assert find_files_containing(harness, "kept-device")
    assert get_collected_signature(harness.data_directory, Manifest.read(harness.data_directory))


@pytest.mark.integration
def test_unload_reverts_an_hour_of_collected_events(harness, cli):
    harness.deliver_events([make_event("file-device")])
    create_client(harness).post("/v1/track", json=make_message())
    _, name = harness.run().get_column("silver.load_audit", "file")

    assert cli(harness, "unload", name, "--all").stdout == f"Unloaded 1 record of {name}.\n"
    assert harness.get_column("silver.events_parsed", "device_id") == ["file-device"]
    assert Manifest.read(harness.data_directory).unloaded_digests == []


@pytest.mark.integration
def test_an_event_on_which_parsing_fails_is_malformed_and_blocks_no_other(harness, monkeypatch):
    monkeypatch.setattr(functions, "_matches_crawler_pattern", int)  # It raises for this agent.
    messages = [make_message("d1"), make_message("d2", context={"userAgent": "XL"})]
    create_client(harness).post("/v1/batch", json={"batch": messages})
    with monkeypatch.context() as patch:
        patch.setattr(loader, "MAX_SPOOL_SPLITS", 1)
        assert len(harness.run().rejections) == 1

    assert harness.run().rejections == {}
    assert harness.get_column("silver.events_parsed", "device_id") == ["d1"]
    assert harness.get_rows("silver.rejected_events", "reason, record like '%XL%'") == [
        ("malformed", True)
    ]
