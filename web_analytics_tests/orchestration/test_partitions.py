"""Waiting events, failed partitions and the `through` option."""

import dagster as dg
import pytest

from web_analytics_assets.config.settings import Settings
from web_analytics_assets.orchestration import build_definitions
from web_analytics_assets.storage.manifest import Manifest
from web_analytics_tests.support.harness import get_day, make_event

TABLES = ["events_parsed"]
RAW_EVENTS = dg.AssetKey(["bronze", "raw_events"])
EVENTS = dg.AssetKey(["silver", "events_parsed"])


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


def materialize_events(harness, instance, partition=None, **warehouse_config):
    job = build_definitions(harness.data_directory).resolve_implicit_global_asset_job_def()
    config = {"data_dir": str(harness.data_directory.root), **warehouse_config}
    return job.execute_in_process(
        {"resources": {"warehouse": {"config": config}}},
        instance,
        tags={"dagster/partition": str(partition)} if partition else {},
        asset_selection=[RAW_EVENTS, EVENTS],
        raise_on_error=False,
    )


def get_run_error(result):
    """Return the error that the run page shows in its RUN_FAILURE row."""
    failure = result.get_run_failure_event().job_failure_data
    return failure.first_step_failure_event.step_failure_data.error.message


def test_the_sensor_requests_a_run_when_loaded_events_are_due(harness, instance, monkeypatch):
    harness.deliver_events([make_event("d1", on=number) for number in (1, 2, 3, 9)])
    harness.run(days=(get_day(1), get_day(1)))
    definitions = build_definitions(harness.data_directory)
    context = dg.build_sensor_context(instance, definitions=definitions)

    def evaluate_sensor(today):
        monkeypatch.setattr(Settings, "get_today", lambda _: today)
        tick = definitions.resolve_sensor_def("new_files").evaluate_tick(context)
        return tick.skip_message or tick.run_requests[0].partition_key

    assert evaluate_sensor(get_day(1)) == "There is nothing new."
    assert evaluate_sensor(get_day(2)) == "2026-01-02"
    with harness.open_run() as run:  # A run that moves the horizon and fails before publishing.
        run.advance_horizon(get_day(2))
    assert "Retrying in" in evaluate_sensor(get_day(2))
    harness.run(days=(get_day(2), get_day(2)))
    assert evaluate_sensor(get_day(2)) == "There is nothing new."
    assert evaluate_sensor(get_day(3)) == "2026-01-03"
    harness.run(days=(get_day(3), get_day(3)))
    assert evaluate_sensor(get_day(4)) == "There is nothing new."


@pytest.mark.integration
def test_a_start_failure_names_its_cause_and_a_later_run_materializes_its_day(harness, instance):
    harness.deliver_events([make_event("d1", on=number) for number in (1, 2, 3)])
    assert materialize_events(harness, instance, get_day(1)).success
    partitions = (
        build_definitions(harness.data_directory).resolve_asset_graph().get(EVENTS).partitions_def
    )

    def get_statuses():
        keys = [str(get_day(number)) for number in (1, 2, 3)]
        statuses = instance.get_status_by_partition(EVENTS, keys, partitions)
        return [status and status.value for status in statuses.values()]

    harness.data_directory.models.mkdir()
    mart = harness.data_directory.models / "typo.sql"
    mart.write_text("select (1 as a")
    for number in (1, 3):
        error = get_run_error(materialize_events(harness, instance, get_day(number)))
        assert f"Failure: {mart}: " in error.splitlines()[0]
    assert get_statuses() == ["FAILED", None, "FAILED"]

    mart.unlink()
    assert materialize_events(harness, instance, get_day(2)).success
    assert get_statuses() == ["MATERIALIZED", "MATERIALIZED", "FAILED"]


@pytest.mark.integration
def test_an_invalid_through_fails_before_loading_and_an_old_partition_is_valid(
    harness, instance, cli
):
    harness.deliver_events([make_event("d1"), make_event("d1", on=2)])
    harness.run().deliver_events([make_event("d2")])
    manifest_before = Manifest.read(harness.data_directory)

    result = cli(harness, "run", "--through", get_day(1), "--full-refresh")
    assert result.returncode == 1
    assert "before the horizon, 2026-01-02" in result.stderr
    assert "export TARGET --as-of 2026-01-01" in result.stderr
    for through, expected in {
        "2026-01-01": "before the horizon, 2026-01-02",
        "2999-01-01": "at the latest",
        "yesterday": "must be a date",
    }.items():
        result = materialize_events(harness, instance, through=through, full_refresh=True)
        assert expected in get_run_error(result)
    assert Manifest.read(harness.data_directory) == manifest_before

    result = materialize_events(harness, instance, get_day(3), through="2026-01-02")
    assert "2026-01-03 is after through" in get_run_error(result)
    assert materialize_events(harness, instance, through="2026-01-02").success
    assert materialize_events(harness, instance, get_day(1)).success
    assert Manifest.read(harness.data_directory).horizon == get_day(2)
