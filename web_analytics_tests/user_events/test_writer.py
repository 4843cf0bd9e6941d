"""What a run appends to the `user_events` Delta table."""

import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from web_analytics_assets.errors import UserError
from web_analytics_assets.operations.maintenance import run_maintenance
from web_analytics_assets.reader import UserEvents
from web_analytics_assets.user_events import lake_maintenance, writer
from web_analytics_assets.user_events.delta_table import LakeTable
from web_analytics_tests.support import vendors
from web_analytics_tests.support.harness import get_day, make_event
from web_analytics_tests.support.lake import list_live_files, list_stored_files

TABLES = ["user_events"]
TABLE = "gold.user_events"


def append_events(harness, *loads):
    for load in loads:
        harness.deliver_events(load)
        harness.run()
    return harness


@pytest.mark.models_only
def test_the_first_matching_rule_determines_the_subject(harness):
    cases = [
        ("ai_usage", {"severity_text": "ERROR", "payload": {"nila.subject": "ai_usage"}}),
        ("other", {"payload": {"nila.subject": "billing"}}),
        ("errors", {"severity_text": "fatal", "payload": {"gen_ai.x": 1}}),
        ("errors", {"payload": {"exception.anything": "x", "llm.x": 1}}),
        ("errors", {"exception": {"type": "x"}}),
        ("ai_usage", {"event_name": "identify", "llm.tokens": 5}),
        ("traceability", {"event_name": "identify"}),
        ("traceability", {"payload": {"audit.action": "x"}}),
        (
            "activities",
            {
                "severity_text": "WARN",
                "payload": {
                    "exception.type": None,
                    "exceptional": 1,
                    "note": "audit.x",
                    "deep": {"llm.x": 1},
                },
            },
        ),
    ]

    append_events(harness, [make_event("d1", **fields) for _, fields in cases])

    assert harness.get_rows(TABLE, "subject", "event_id") == [(subject,) for subject, _ in cases]


@pytest.mark.models_only
def test_a_row_preserves_the_input_fields(harness):
    fields = {
        "session_id": "s",
        "url": "/a",
        "platform": "iOS",
        "color": "red",
        "payload": {"n": 1},
    }
    unidentified_event = make_event(None, event_id="unidentified")
    append_events(
        harness,
        [
            make_event(None, "10:00:00.123456789", "u1", event_id="1", **fields),
            unidentified_event,
            unidentified_event,
        ],
        [unidentified_event],
    )

    ((*columns, attributes), unknown) = harness.get_rows(
        TABLE,
        "event_time_unix_nano, user_id, anonymous_id, person_id, session_id, page, attributes",
        "event_id",
    )
    assert columns == [1767261600123456789, "u1", None, "u1", "s", "/a"]
    assert json.loads(attributes) == {"platform": "iOS", "color": "red", "n": 1}
    assert unknown[3] is None


@pytest.mark.models_only
def test_otlp_and_ga4_attributes_are_plain_objects(harness):
    row = ("e", "2026-01-01 10:00:00", "d", None, "view", "/a")
    log = vendors.make_otlp_log(*row) | {"timeUnixNano": 1767261600000000001, "severityNumber": 21}
    harness.write_input("a.json", json.dumps(vendors.make_otlp_document([log])))
    harness.write_input("b.jsonl", vendors.export_events("ga4.jsonl", [row]))

    ga4, otlp = harness.run().get_rows(
        TABLE, "event_time_unix_nano % 10, subject, severity_text, service_name, attributes"
    )

    assert otlp[:4] == (1, "errors", "FATAL", "shop")
    assert json.loads(otlp[4])["anonymous.id"] == "d"
    assert json.loads(ga4[4])["ga_session_id"] == 17


@pytest.mark.models_only
def test_pending_and_late_events_are_appended_once_and_an_idle_run_commits_nothing(harness):
    harness.deliver_events([make_event("d1", on=1), make_event("d1", on=3)])
    harness.run(days=(get_day(2), get_day(2)))
    first_files = list_stored_files(harness)
    harness.deliver_events([make_event("late", on=1)])
    harness.run(days=(get_day(1), get_day(3)))
    version = DeltaTable(harness.data_directory.lake).version()

    harness.run(days=(get_day(1), get_day(3))).run()

    assert harness.get_column(TABLE, "person_id") == ["d1", "d1", "late"]
    assert first_files < list_stored_files(harness)
    assert DeltaTable(harness.data_directory.lake).version() == version


@pytest.mark.integration
@pytest.mark.parametrize("kill_point", ["before", "after"])
def test_a_kill_around_the_commit_leaves_no_gap_no_duplicate_and_after_vacuum_no_orphan(
    harness, kill_point
):
    harness.tables = ["user_event_files"]
    append_events(harness, [make_event("d1")]).deliver_events([make_event("d2")])
    script = f"""
import os
from web_analytics_assets.user_events.delta_table import LakeTable
from web_analytics_tests.support.harness import PipelineHarness
commit = LakeTable.commit_files
LakeTable.commit_files = lambda *arguments: ({kill_point == "after"} and commit(*arguments), os.kill(os.getpid(), 9))
PipelineHarness({str(harness.data_directory.root)!r}, ["user_event_files"]).run()
"""
    assert (
        subprocess.run(
            [sys.executable, "-c", f"import sys; sys.path = {sys.path!r}\n{script}"]
        ).returncode
        == -9
    )
    assert len(list_stored_files(harness)) == 2

    assert harness.run(only=TABLES).get_column(TABLE, "person_id") == ["d1", "d2"]
    with harness.open_run() as run:
        lake_maintenance.vacuum_files(run.store, keep_hours=24)
    assert list_stored_files(harness) == list_live_files(harness)


@pytest.mark.integration
def test_every_person_is_readable_after_a_layout_change_and_after_maintenance(harness, monkeypatch):
    monkeypatch.setattr(writer, "ROW_GROUP_ROWS", 4)
    people = [f"d{n}" for n in range(40)]
    reader = UserEvents(harness.data_directory.root)
    append_events(harness, [make_event(device, on=on) for device in people for on in (1, 40)])
    harness.write_settings(
        'user_events_buckets = 3\nuser_events_time_grain = "none"\nuser_events_keep_hours = 0'
    )
    append_events(harness, [make_event(device, on=20) for device in people])
    watermark = LakeTable(harness.data_directory.lake).read_watermark()

    def read_days_by_person():
        return [[time.day for time in reader.person(device).event_time] for device in people]

    assert read_days_by_person() == [[1, 20, 9]] * 40
    with harness.open_run() as run:
        run_maintenance(run)

    assert read_days_by_person() == [[1, 20, 9]] * 40
    assert len(list_stored_files(harness)) == 3
    assert LakeTable(harness.data_directory.lake).read_watermark() == watermark
    for path in list_stored_files(harness):
        keys = [
            (row["person_id"], row["event_time_unix_nano"])
            for row in pq.ParquetFile(path).read().to_pylist()
        ]
        assert keys == sorted(keys)
    assert len(harness.get_rows(TABLE)) == 120


@pytest.mark.models_only
@pytest.mark.integration
def test_polars_reads_the_delta_table(harness):
    polars = pytest.importorskip("polars")
    harness.tables = ["user_event_files"]
    append_events(harness, [make_event("d1", severity_text="ERROR")], [make_event("d2")])

    rows = (
        polars.read_delta(str(harness.data_directory.lake))
        .sort("person_id")
        .select("person_id", "subject")
        .rows()
    )

    assert rows == [("d1", "errors"), ("d2", "activities")]


@pytest.mark.integration
def test_the_table_can_be_disabled_and_is_backfilled_when_enabled(harness):
    assert TABLE in append_events(harness, [make_event("d1")]).get_all_tables()
    harness.write_settings("user_events = false")
    harness.deliver_events([make_event("d2")])
    assert TABLE not in harness.run(only=["events_parsed"]).get_all_tables()

    harness.write_settings("")

    assert harness.run().get_column(TABLE, "person_id") == ["d1", "d2"]


def test_nothing_is_appended_while_a_check_on_its_rows_fails(harness):
    harness.deliver_events([make_event("d1"), make_event("d2")])
    with harness.open_run() as run, pytest.raises(UserError, match="event_ids_are_unique"):
        run.load_files()
        run.build_models("silver.load_audit")
        with run.store.transaction():
            run.store.overwrite_table(
                "parsed_records",
                f"select * replace ('x' as claimed_id) from ({run.store.select_rows('parsed_records')})",
            )
            run.store.manifest.progress["repeated_records"].version = run.store.manifest.version
        run.build_models("gold.user_events")

    assert not harness.data_directory.lake.exists()
