"""Compaction, vacuum and damage detection of the `user_events` Delta table."""

import json
import os
import shutil
import time

import duckdb
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from web_analytics_assets.operations import verification
from web_analytics_assets.storage import snapshots
from web_analytics_assets.storage.manifest import Manifest
from web_analytics_assets.storage.table_store import TableStore
from web_analytics_assets.user_events import delta_table, lake_maintenance, writer
from web_analytics_assets.user_events.delta_table import DeltaLog, LakeTable
from web_analytics_tests.support.harness import make_event
from web_analytics_tests.support.lake import list_live_files, list_stored_files

pytestmark = pytest.mark.integration

# The sink alone. The view `gold.user_events` also needs the identity models.
TABLES = ["user_event_files"]


@pytest.fixture(autouse=True)
def small_limits(harness, monkeypatch):
    harness.write_settings("user_events_buckets = 1")
    for name in ("MAX_FILES_PER_TIER", "VACUUM_INTERVAL_VERSIONS", "RETENTION_VERSIONS"):
        monkeypatch.setattr(lake_maintenance, name, 2)


def append_batches(harness, *row_counts):
    for row_count in row_counts:
        harness.deliver_events([make_event(f"d{n}") for n in range(row_count)])
        harness.run()


def find_lake_damage(harness):
    with harness.open_run() as run:
        published = TableStore(
            harness.data_directory,
            run.store.engine,
            Manifest.read_snapshot(harness.data_directory.newest_snapshot),
        )
        return lake_maintenance.find_damage(run.store, published)


def test_runs_bound_the_file_count_and_the_log_without_rewriting_a_large_file(harness):
    append_batches(harness, 1000)
    large_files = list_live_files(harness)

    append_batches(harness, *[2] * 8)
    harness.tables = ["user_events"]
    append_batches(harness, 2)

    log = DeltaLog(harness.data_directory.lake)
    assert large_files < list_live_files(harness)
    assert len(list_live_files(harness)) <= 3
    assert len(list_stored_files(harness)) <= 8
    assert len(log.commits) <= 7
    assert pq.read_table(log.checkpoints[max(log.checkpoints)])["remove"].drop_null().length() <= 3
    assert DeltaTable(harness.data_directory.lake, version=log.version - 2).file_uris()
    assert len(harness.get_rows("gold.user_events")) == 1018
    assert find_lake_damage(harness) is None
    for path in list_live_files(harness):
        people = pq.ParquetFile(path).read()["person_id"].to_pylist()
        assert people == sorted(people)


def test_configured_keep_hours_apply_to_any_number_of_versions(harness):
    harness.write_settings("user_events_buckets = 1\nuser_events_keep_hours = 24")
    append_batches(harness, *[1] * 6)
    assert len(list_stored_files(harness)) == 8

    with harness.open_run() as run:
        lake_maintenance.vacuum_files(run.store, 0)

    assert list_stored_files(harness) == list_live_files(harness)


def test_vacuum_deletes_replaced_and_uncommitted_files_with_a_future_mtime(harness):
    append_batches(harness, 1, 1, 1)
    shutil.copy(
        min(list_live_files(harness)), min(list_live_files(harness)).with_stem("uncommitted")
    )
    for path in list_stored_files(harness):
        os.utime(path, (time.time() + 3600,) * 2)
    assert len(list_stored_files(harness) - list_live_files(harness)) > 1

    with harness.open_run() as run:
        snapshots.delete_unread_snapshots(harness.data_directory, keep=1)
        lake_maintenance.vacuum_files(run.store, keep_hours=0)

    assert list_stored_files(harness) == list_live_files(harness)


def test_an_open_snapshot_retains_its_files(harness):
    harness.tables = ["user_events"]
    harness.write_settings("user_events_buckets = 1\nuser_events_keep_hours = 0")
    append_batches(harness, 1)
    (snapshot_file,) = list_live_files(harness)
    with duckdb.connect() as reader, pytest.MonkeyPatch.context() as patch:
        reader.execute(f"attach '{harness.data_directory.published_database}' as old (read_only)")
        patch.setattr("web_analytics_assets.storage.snapshots._is_in_use", lambda _: True)
        append_batches(harness, 1, 1)

        log = DeltaLog(harness.data_directory.lake)
        assert snapshot_file not in list_live_files(harness)
        assert log.version in log.checkpoints  # A vacuum followed the compaction.
        assert reader.sql("select person_id from old.gold.user_events").fetchall() == [("d0",)]


def test_a_run_completes_an_interrupted_compaction(harness, monkeypatch):
    append_batches(harness, 1, 1)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        rewrite = lake_maintenance._rewrite_files
        patch.setattr(
            lake_maintenance, "_rewrite_files", lambda *arguments: (rewrite(*arguments), 1 / 0)
        )
        append_batches(harness, 1)

    harness.run(only=["user_events"])

    assert (
        len(list_live_files(harness)),
        len(harness.get_rows("gold.user_events")),
        find_lake_damage(harness),
    ) == (
        1,
        3,
        None,
    )


def test_an_older_table_gets_the_properties_and_keeps_its_protocol(harness, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(delta_table, "PROPERTIES", {})
        append_batches(harness, 1)
    protocol = DeltaTable(harness.data_directory.lake).protocol()

    append_batches(harness, 1)

    table = DeltaTable(harness.data_directory.lake)
    assert (table.metadata().configuration, table.protocol()) == (delta_table.PROPERTIES, protocol)


def test_every_kind_of_lake_corruption_is_detected(harness, tmp_path):
    append_batches(harness, 1, 1, 1, 1)
    lake, log = harness.data_directory.lake, DeltaLog(harness.data_directory.lake)
    newest, older = log.commits[log.version], log.commits[log.version - 2]
    checkpoint = log.checkpoints[max(log.checkpoints)]
    shutil.copytree(lake, tmp_path / "intact")
    corruptions = {
        "corrupt commit": lambda: newest.write_text("{ not json"),
        "commit of another shape": lambda: newest.write_text(json.dumps({"add": 1})),
        "empty commit": lambda: newest.write_text(""),
        "corrupt older commit": lambda: older.write_bytes(b"\xff"),
        "missing commit": newest.unlink,
        "missing older commit": older.unlink,
        "corrupt checkpoint": lambda: checkpoint.write_text("PAR1"),
        "missing checkpoint": lambda: [path.unlink() for path in log.checkpoints.values()],
        "missing log": lambda: shutil.rmtree(log.directory),
        "other files": lambda: writer.commit_files(
            harness.data_directory, LakeTable(lake), [], LakeTable(lake).list_files()
        ),
        "missing file": min(list_live_files(harness)).unlink,
    }
    assert find_lake_damage(harness) is None

    for name, corrupt_lake in corruptions.items():
        corrupt_lake()
        assert find_lake_damage(harness), name
        shutil.rmtree(lake)
        shutil.copytree(tmp_path / "intact", lake)


def test_verify_fails_on_a_corrupt_log_and_its_hint_fixes_it(harness, cli):
    append_batches(harness, 1)
    DeltaLog(harness.data_directory.lake).commits[1].write_text("{ not json")

    result = cli(harness, "verify")

    assert result.returncode == 1
    assert f"Delete {harness.data_directory.lake}" in result.stderr
    assert "Traceback" not in result.stderr
    shutil.rmtree(harness.data_directory.lake)
    with harness.run(only=["user_events"]).open_run() as run:
        assert verification.verify_tables(run) == []
