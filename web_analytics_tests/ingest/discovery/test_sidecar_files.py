"""Files that vendors deliver beside their events."""

import gzip
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from web_analytics_assets.deletion import erasure
from web_analytics_assets.ingest.bronze import staging
from web_analytics_assets.operations import input_search
from web_analytics_tests.support import vendors

TABLES = ["events_parsed", "load_audit"]
EVENTS = "event_ts,device_id\n2026-01-01 10:00:00,{}\n"
SIDECAR_FILES = {
    "a/complete": "",
    "dummy-object.txt": "dummy",
    "users.csv": "id,received_at,uuid_ts,name\nu1,2026-01-01,2026-01-01,Ada\n",
    "users/0.csv": "id,user_id,received_at,context_library_name\nu1,u1,2026-01-01,analytics.js\n",
    "1_manifest.json": '{\n  "files": ["1.jsonl"]\n}',
    "1.jsonl": '{"distinct_id": "u", "person_id": "p", "properties": {}, "person_version": 2}',
    "2.jsonl": '{"distinct_id": "u", "properties": {"$name": "Ada"}}',
    "3.csv": "distinct_id,resolved_distinct_id\na,u\n",
    "4.json": '{"scope": 1, "merge_time": 1, "amplitude_id": 1, "merged_amplitude_id": 2}',
    "5.json": '{"pseudo_user_id": "d", "user_info": {}, "last_updated_date": "20260101"}',
    "lake/users/2026/01/01/10/0.csv": (
        "id,user_id,received_at,context_library_name\nu2,u2,2026-01-01,analytics.js\n"
    ),
    "lake/rudder_discards/2026/01/01/10/0.csv": (
        "table_name,row_id,column_name,column_value,received_at\ntracks,r1,total,x,2026-01-01\n"
    ),
    "traces.json": '{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "load"}]}]}]}',
    "metrics.json": '{"resourceMetrics": [{"scopeMetrics": []}]}\n',
    "iceberg/metadata/v1.metadata.json": '{"format-version": 2, "table-uuid": "a", "schemas": []}',
    "iceberg/metadata/version-hint.text": "1",
    "iceberg/metadata/snap-1-1-a.avro": b"Obj\x01\x04\xff",
    "iceberg/metadata/a-m0.avro": b"Obj\x01\x04\xfe",
    "iceberg/data/deletes.csv": "file_path,pos\ns3://bucket/0.parquet,1\n",
    "delta/_change_data/0.csv": EVENTS.format("change"),
}


@pytest.mark.models_only
def test_sidecar_files_are_skipped_once_and_events_under_their_names_are_not(harness, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for name, content in (SIDECAR_FILES | {"events.csv": EVENTS.format("zip")}).items():
            members.writestr(name, content)
    events = {name: EVENTS.format(name) for name in ("b/complete", "b/users.csv", "manifest.json")}
    events["all.zip"] = archive.getvalue()
    unreadable = {"c/users.csv": "id,when,what\n1,2026-01-01,view\n"}
    for name, content in (SIDECAR_FILES | events | unreadable).items():
        harness.write_input(name, content)

    harness.run_parser()

    assert harness.rejection_messages.keys() == {f"landing/{name}" for name in unreadable}
    assert set(harness.get_column("silver.load_audit", "file")) == {
        f"landing/{name}" for name in events
    }
    for name in unreadable:
        (harness.data_directory.landing / name).unlink()
    monkeypatch.delattr(staging, "detect_structure")
    with harness.open_run() as run:
        assert run.load_files([], None).rejected == {}


def test_a_sidecar_file_is_skipped_under_a_forced_format_and_by_inspect(harness, cli):
    people = harness.write_input("people.jsonl", SIDECAR_FILES["2.jsonl"])
    harness.deliver_events(
        [vendors.make_mixpanel_event("e", "2026-01-01 10:00:00", "d", None, "view", "/")]
    )

    with harness.open_run() as run:
        load_result = run.load_files([], "mixpanel")
    inspection = cli(harness, "inspect", people)

    assert (len(load_result.loaded), load_result.rejected) == (1, {})
    assert inspection.returncode == 0
    assert "is skipped" in " ".join(inspection.stdout.split())


@pytest.mark.integration
def test_empty_shards_are_skipped_counted_and_loaded_once_they_have_rows(harness, cli):
    shards = {
        "0.csv": "",
        "1.json": "",
        "2.json.gz": gzip.compress(b""),
        "3.csv": "event_ts,device_id\n",
        "4.json": "[]",
        "batch.json": '{"batch":[]}',
        "batches.jsonl": '{"batch": [], "sentAt": "2026-01-01"}\n' * 2,
        "empty.zip": b"PK\x05\x06" + bytes(18),
        "5.json": '{"resourceLogs": []}\n',
    }
    for name, content in (shards | {"complete": "", "events.csv": EVENTS.format("a")}).items():
        harness.write_input(name, content)
    pq.write_table(
        pa.table({"any": pa.array([], pa.int8())}), harness.data_directory.landing / "6.parquet"
    )

    result = cli(harness, "run", "--job", "identity")

    assert result.returncode == 0
    assert "1 new, 11 skipped" in result.stdout
    assert "is empty" in " ".join(
        cli(harness, "inspect", harness.data_directory.landing / "3.csv").stdout.split()
    )
    harness.write_input("0.csv", EVENTS.format("b"))
    harness.write_input("3.csv", EVENTS.format("c"))
    assert harness.run_parser().get_rows("silver.events_parsed", "device_id") == [
        ("a",),
        ("b",),
        ("c",),
    ]


@pytest.mark.models_only
def test_traces_and_metrics_among_otlp_logs_are_not_rows(harness):
    log = vendors.make_otlp_log("e", "2026-01-01 10:00:00", "d", None, "view", "/")
    other_lines = SIDECAR_FILES["traces.json"] + "\n" + SIDECAR_FILES["metrics.json"]
    content = other_lines * 150 + json.dumps(vendors.make_otlp_document([log])) + "\n"

    for text in (content, content + other_lines):
        harness.write_input("telemetry.json", text)
        harness.run_parser()

        assert harness.rejections == {}
        assert harness.fetch_rows(
            "select sum(rows_read), sum(rows_kept) from silver.load_audit"
        ) == [(1, 1)]


def test_forget_lists_only_the_sidecar_files_that_can_hold_personal_data(harness):
    for name in ("users.csv", "1_manifest.json", "iceberg/metadata/v1.metadata.json"):
        harness.write_input(name, SIDECAR_FILES[name])
    harness.write_input("users_copy.csv", SIDECAR_FILES["users.csv"])
    harness.write_input("empty.csv", "event_ts,device_id\n")
    harness.write_input("events.csv", "event_ts,user_id\n2026-01-01,u1\n")

    with harness.run().open_run() as run:
        prepared = erasure.prepare_erasure(run.builder, erasure.ErasureRequest.from_ids(["u1"]))
        files = input_search.search_input_files(run, prepared)

    assert files.matching == ["landing/events.csv"]
    assert files.unreadable == ["landing/users.csv", "landing/users_copy.csv"]
