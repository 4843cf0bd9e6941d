from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
import pytest

from web_analytics_assets.orchestration.definitions import build_definitions
from web_analytics_assets.pipeline.days import find_first_day
from web_analytics_tests.support.dagster_runs import ALL_FILES, RAW_EVENTS, SESSIONS
from web_analytics_tests.support.harness import get_day, make_event

EVENTS = dg.AssetKey(["silver", "events_parsed"])


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


def materialize_days(harness, instance, first=None, last=None, selection=None):
    job = build_definitions(harness.data_directory).resolve_implicit_global_asset_job_def()
    tags = {
        "dagster/asset_partition_range_start": str(first),
        "dagster/asset_partition_range_end": str(last or first),
    }
    return job.execute_in_process(
        instance=instance,
        tags=tags if first else {},
        asset_selection=selection,
        raise_on_error=False,
    )


def get_materialized_days(result, key):
    events = result.get_asset_materialization_events()
    return sorted(event.partition for event in events if event.asset_key == key and event.partition)


def test_the_graph_has_a_group_for_each_layer_and_two_daily_assets(harness):
    harness.write_settings('exports = ["out"]')
    definitions = build_definitions(harness.data_directory)
    graph = definitions.resolve_asset_graph()

    assert all(
        node.group_name == node.key.path[0] and node.description for node in graph.asset_nodes
    )
    assert {node.key.path[1] for node in graph.asset_nodes if node.is_partitioned} == {
        "events_parsed",
        "sessions",
    }
    assert SESSIONS in graph.get(dg.AssetKey(["silver", "device_user_edges"])).parent_keys
    assert not graph.get(dg.AssetKey(["bronze", "landing"])).is_materializable
    identity = {
        key.path[1]
        for key in definitions.resolve_job_def("identity").asset_layer.executable_asset_keys
    }
    assert {"raw_events", "sessions", "identity_method_comparison", "analytics_duckdb"} <= identity
    assert any(name.startswith("export_out") for name in identity)


def test_partitions_start_with_the_data_in_landing_and_end_today(harness):
    harness.deliver_events(
        [make_event("stray", event_ts="2001-01-01"), make_event("d1", on=3), make_event("d1", on=4)]
    )

    keys = (
        build_definitions(harness.data_directory)
        .resolve_asset_graph()
        .get(SESSIONS)
        .partitions_def.get_partition_keys()
    )

    assert (keys[0], keys[-1]) == ("2026-01-03", str(datetime.now(UTC).date()))
    assert not harness.data_directory.manifest.exists()


def test_a_large_share_of_old_events_is_not_an_outlier():
    assert find_first_day({get_day(1): 500, get_day(400): 1000}) == get_day(1)


def test_a_partition_run_includes_late_events_and_reports_the_rewritten_days(harness, instance):
    harness.deliver_events([make_event("d1", on=on) for on in (1, 2, 3, 4, 5)])
    daily_users = dg.AssetKey(["marts", "daily_active_users_by_method"])
    selection = [
        RAW_EVENTS,
        EVENTS,
        SESSIONS,
        daily_users,
        dg.AssetKey(["published", "analytics_duckdb"]),
    ]
    assert materialize_days(harness, instance, get_day(1), get_day(3), selection).success
    assert len(harness.get_rows("silver.sessions")) == 3

    harness.deliver_events([make_event("late", on=2)])
    result = materialize_days(harness, instance, get_day(4))

    assert get_materialized_days(result, SESSIONS) == ["2026-01-02", "2026-01-04"]
    assert harness.get_column("marts.daily_active_users_by_method", "total_events") == [1, 2, 1, 1]
    assert all(check.passed for check in result.get_asset_check_evaluations())
    (mart,) = result.asset_materializations_for_node("marts__daily_active_users_by_method")
    assert mart.metadata["dagster/row_count"].value == len(mart.metadata["preview"].records) == 4


@pytest.mark.integration
def test_a_single_asset_builds_its_inputs_and_keeps_the_horizon(harness, instance):
    harness.deliver_events([make_event("d1", user="u1"), make_event("d2", user="u2", on=2)])
    assert materialize_days(harness, instance, get_day(1), selection=[RAW_EVENTS, EVENTS]).success

    result = materialize_days(
        harness, instance, selection=[dg.AssetKey(["gold", "identity_backward_fill"])]
    )

    *rebuilt, table = result.asset_materializations_for_node("gold__identity_backward_fill")
    assert "device_user_edges" in {event.asset_key.path[1] for event in rebuilt}
    assert table.metadata["dagster/row_count"].value == 1


def test_a_reversed_partition_range_is_rejected(harness, instance):
    harness.deliver_events([make_event("d1"), make_event("d1", on=2)])

    result = materialize_days(harness, instance, get_day(2), get_day(1), [RAW_EVENTS, EVENTS])

    assert "is empty" in result.get_step_failure_events()[0].step_failure_data.error.message


def test_the_schedule_requests_yesterday_in_the_reporting_zone(harness):
    harness.write_settings('timezone = "Pacific/Auckland"\nstart_date = 2026-01-01')
    definitions = build_definitions(harness.data_directory)
    scheduled_time = datetime(2026, 3, 10, 3, tzinfo=ZoneInfo("Pacific/Auckland"))
    context = dg.build_schedule_context(
        scheduled_execution_time=scheduled_time, repository_def=definitions.get_repository_def()
    )

    (request,) = definitions.resolve_schedule_def("daily").evaluate_tick(context).run_requests

    assert request.partition_key == str(scheduled_time.date() - timedelta(days=1))


def test_an_asset_depends_on_every_table_that_it_reads(harness):
    harness.data_directory.models.mkdir()
    (harness.data_directory.models / "joined.sql").write_text(
        "/* description: A join. */"
        " select count(*) as n from gold.sessions, silver.sessions as s, silver.events_parsed"
    )
    graph = build_definitions(harness.data_directory).resolve_asset_graph()
    gold_sessions, mart = dg.AssetKey(["gold", "sessions"]), dg.AssetKey(["marts", "joined"])
    events = dg.AssetKey(["silver", "events_parsed"])

    assert graph.get(mart).parent_keys == {gold_sessions, SESSIONS, events}
    assert {gold_sessions, mart} <= graph.get(SESSIONS).child_keys
    published = dg.AssetSelection.assets(["published", "analytics_duckdb"])
    other_keys = graph.materializable_asset_keys - published.upstream().resolve(graph)
    assert other_keys == {ALL_FILES, dg.AssetKey(["published", "report"])}
