"""The materializations and check results that Dagster records match what a run did."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import pytest

from web_analytics_assets.orchestration import build_definitions, history
from web_analytics_assets.pipeline.partition_counts import count_rewritten_days
from web_analytics_tests.support.dagster_runs import (
    ALL_FILES,
    RAW_EVENTS,
    SESSIONS,
    materialize_assets,
)
from web_analytics_tests.support.harness import get_day, make_event


def build_identity_job():
    return build_definitions("data").resolve_job_def("identity")


def test_a_day_with_no_events_is_reported_once_with_no_rows(harness):
    harness.deliver_events([make_event("d1", on=1), make_event("d1", on=3)])
    with harness.run(only=["silver.sessions"]).open_run() as run:
        sessions = run.catalog.models["silver.sessions"]

        assert count_rewritten_days(run, sessions, [get_day(3)]) == {
            get_day(1): 1,
            get_day(2): 0,
            get_day(3): 1,
        }
        assert count_rewritten_days(run, sessions, [get_day(3)]) == {get_day(3): 1}


@pytest.mark.integration
def test_a_rejected_file_leaves_all_files_unmaterialized_which_fails_a_backfill(harness):
    harness.deliver_events([make_event("d1")])
    harness.write_input("bad.jsonl", '{"a": 1}\n')

    first_result = materialize_assets(harness, RAW_EVENTS, ALL_FILES)
    assert [event.asset_key for event in first_result.get_asset_materialization_events()] == [
        RAW_EVENTS
    ]
    assert harness.data_directory.alerts.read_text().count("Loading failed") == 1

    harness.deliver_events([make_event("d2")], "bad.jsonl")
    second_result = materialize_assets(harness, ALL_FILES)
    assert ALL_FILES in {
        event.asset_key for event in second_result.get_asset_materialization_events()
    }
    assert [check.passed for check in second_result.get_asset_check_evaluations()] == [True]
    assert len(harness.get_rows("bronze.raw_events")) == 2


@pytest.mark.integration
def test_a_rejected_file_fails_the_run_until_reexecution_loads_it(harness):
    harness.deliver_events([make_event("d1")])
    harness.write_input("bad.jsonl", '{"a": 1}\n')
    harness.write_settings('exports = ["out"]')
    history.configure_dagster_home(harness.data_directory)
    job = dg.build_reconstructable_job(
        "test_materializations",
        "build_identity_job",
        reconstructor_working_directory=str(Path(__file__).parent),
    )

    def get_load_check(result):
        checks = result.get_asset_check_evaluations()
        return next(check for check in checks if check.check_name == "files_are_loaded")

    def reexecute_from_failure(result):
        options = dg.ReexecutionOptions.from_failure(result.run_id, instance)
        return dg.execute_job(job, instance, reexecution_options=options)

    with dg.DagsterInstance.get() as instance:
        first = dg.execute_job(job, instance, tags={"dagster/partition": str(get_day(1))})
        assert not first.success
        assert "landing/bad.jsonl was not loaded: its columns" in get_load_check(first).description
        assert len(harness.get_rows("silver.sessions")) == 1
        second = reexecute_from_failure(first)
        assert not second.success and not get_load_check(second).passed

        harness.deliver_events([make_event("d2")], "bad.jsonl")
        third = reexecute_from_failure(second)

    assert third.success and get_load_check(third).passed
    exported = harness.data_directory.root / "out" / "marts" / "identity_method_comparison.parquet"
    assert (
        exported.stat().st_mtime_ns >= harness.data_directory.published_database.stat().st_mtime_ns
    )
    assert len(harness.get_rows("silver.sessions")) == 2
    assert SESSIONS in {check.asset_key for check in third.get_asset_materialization_events()}
    assert not harness.data_directory.external_history_marker.exists()


@pytest.mark.integration
def test_an_initially_empty_data_directory_builds_all_days_and_a_mart_reports_rebuilt_inputs(
    harness,
):
    (partition_key,) = build_identity_job().partitions_def.get_partition_keys()
    earlier = datetime.now(UTC) - timedelta(days=2)
    harness.deliver_events([make_event("d1", event_ts=earlier)])
    assert build_identity_job().execute_in_process(partition_key=partition_key).success

    harness.deliver_events([make_event("d2", user="u2", event_ts=earlier)])
    mart = dg.AssetKey(["marts", "identity_method_comparison"])
    result = materialize_assets(harness, mart, RAW_EVENTS)

    reported = [(e.asset_key, e.partition) for e in result.get_asset_materialization_events()]
    assert reported.count((SESSIONS, str(earlier.date()))) == reported.count((mart, None)) == 1
    assert (dg.AssetKey(["silver", "device_user_edges"]), None) in reported
