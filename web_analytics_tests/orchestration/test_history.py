import sqlite3
from contextlib import closing

import dagster as dg
import pytest

from web_analytics_assets.orchestration import history
from web_analytics_assets.orchestration.definitions import build_definitions
from web_analytics_tests.support.harness import get_day, make_event

DAYS = dg.DailyPartitionsDefinition("2026-01-01")
CHECK = dg.AssetCheckKey(dg.AssetKey("rare"), "holds")


@dg.asset(partitions_def=DAYS)
def daily(context: dg.AssetExecutionContext) -> None:
    assert "fail" not in context.run.tags


@dg.asset(check_specs=[dg.AssetCheckSpec("holds", asset="rare")])
def rare():
    return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=False)])


@pytest.fixture
def instance(harness):
    history.configure_dagster_home(harness.data_directory)
    with dg.DagsterInstance.get() as persistent_instance:
        yield persistent_instance


def run_day(instance, number, **tags):
    return dg.materialize(
        [daily],
        instance=instance,
        partition_key=str(get_day(number)),
        tags=tags,
        raise_on_error=False,
    ).run_id


def list_run_logs(harness):
    return {path.stem for path in harness.data_directory.dagster_home.glob("history/runs/*-*.db")}


def count_rows(harness, table, file="history/runs/index.db"):
    with closing(sqlite3.connect(harness.data_directory.dagster_home / file)) as database:
        return database.execute(f"select count(*) from {table}").fetchone()[0]


def test_pruning_keeps_the_status_of_every_day_asset_and_check(harness, instance):
    rare_run = dg.materialize([rare], instance=instance).run_id
    unfinished = instance.add_run(dg.DagsterRun("waiting")).run_id
    old = run_day(instance, 1)
    failed = run_day(instance, 1, fail="yes")
    *_, last = (run_day(instance, number) for number in (2, 3, 3))

    history.prune_history(harness.data_directory, last, keep_runs=1)

    statuses = instance.get_status_by_partition(
        daily.key, [str(get_day(n)) for n in (1, 2, 3, 4)], DAYS
    )
    assert [status and status.value for status in statuses.values()] == [
        *("FAILED", "MATERIALIZED", "MATERIALIZED", None)
    ]
    assert len(instance.get_materialized_partitions(daily.key)) == 3
    assert set(instance.get_run_ids()) == {rare_run, unfinished, failed, last}
    assert list_run_logs(harness) == {rare_run, failed, last}
    assert instance.get_latest_materialization_event(rare.key).run_id == rare_run
    assert instance.get_latest_asset_check_evaluation_record(CHECK).status.value == "FAILED"
    assert instance.all_logs(old) == []


@pytest.mark.integration
def test_the_history_stops_growing(harness, instance):
    sizes = []
    for _ in range(4):
        dg.materialize([rare], instance=instance)
        history.prune_history(harness.data_directory, run_day(instance, 1), keep_runs=2)
        tables = ("event_logs", "asset_event_tags", "asset_check_executions")
        sizes.append(
            [len(list_run_logs(harness)), *(count_rows(harness, table) for table in tables)]
        )

    assert sizes[1] == sizes[3]


def test_each_sensor_keeps_its_newest_ticks(harness, instance):
    with closing(
        sqlite3.connect(harness.data_directory.dagster_home / "schedules/schedules.db")
    ) as database:
        insert = "insert into job_ticks (selector_id, status) values (?, 'SUCCESS')"
        database.executemany(insert, [("weekly",), *[("busy",)] * 500])
        database.commit()

    history.prune_history(harness.data_directory, run_day(instance, 1), keep_runs=1)

    assert (
        count_rows(harness, "job_ticks", "schedules/schedules.db") == history.MAX_RETAINED_TICKS + 1
    )


@pytest.mark.integration
def test_a_run_prunes_only_the_instance_of_its_data_directory(harness, instance, tmp_path):
    harness.write_settings("keep_runs = 1")
    harness.deliver_events([make_event("d1")])
    harness.run_parser()
    job = build_definitions(harness.data_directory).resolve_job_def("maintenance")
    for _ in range(2):
        instance.add_run(dg.DagsterRun("old", status=dg.DagsterRunStatus.SUCCESS))
    (tmp_path / "other").mkdir()

    with dg.DagsterInstance.from_config(str(tmp_path / "other")) as other:
        other.add_run(dg.DagsterRun("old", status=dg.DagsterRunStatus.SUCCESS))
        job.execute_in_process(instance=other)
        assert other.get_runs_count() == instance.get_runs_count() == 2
    last = job.execute_in_process(instance=instance).run_id

    assert instance.get_run_ids() == [last]
