import copy
import sys

import pytest

from web_analytics_assets.engines import selection
from web_analytics_assets.errors import UserError
from web_analytics_assets.incremental.planner import Action
from web_analytics_assets.operations.verification import verify_tables
from web_analytics_tests.support.harness import get_day, make_event

HISTORY = [make_event(f"d{n}", user=f"u{n}", on=1 + n % 20) for n in range(200)]


@pytest.fixture
def cluster_tables(harness, monkeypatch):
    """The tables written by a fake Spark engine, which gets tasks of 100 rows or more."""
    tables = set()

    def create_fake_cluster(local, *_):
        def write_parquet(select, target, day=None):
            tables.add(target.parent.name)
            return local.write_parquet(select, target, day)

        def write_partitions(select, target, column):
            tables.add(target.parent.name)
            return local.write_partitions(select, target, column)

        cluster = copy.copy(local)
        cluster.write_partitions = write_partitions
        cluster.write_parquet, cluster.has_duckdb_functions = write_parquet, False
        return cluster

    monkeypatch.setattr(selection, "SparkEngine", create_fake_cluster)
    harness.write_settings('engine = "spark"\nspark_min_rows = 100')
    return tables


@pytest.mark.models_only
def test_the_cluster_gets_a_first_build_and_not_the_scopes_of_a_small_day(
    harness, build, cluster_tables
):
    scoped = {"parsed_records", "silver.sessions", "gold.sessions", "marts.daily_sessions"}
    harness.tables = [*sorted(scoped), "identity_method_comparison", "active_users"]
    build(HISTORY)
    assert scoped <= cluster_tables
    assert harness.get_action("marts.identity_method_comparison") is Action.REBUILD
    assert "marts.identity_method_comparison" not in cluster_tables  # It reads a row a day.

    cluster_tables.clear()
    build([make_event("new", user="u1", on=21)])

    assert not scoped & cluster_tables
    assert (
        "marts.active_users" in cluster_tables
    )  # It has no scope, and reads a row a person and day.


@pytest.mark.integration
def test_few_changes_with_a_large_scope_go_to_the_cluster(build, cluster_tables):
    harness = build(HISTORY, only=["daily_sessions"])
    cluster_tables.clear()

    build([make_event(f"late{n}", on=n) for n in range(1, 16)], only=["daily_sessions"])

    assert "marts.daily_sessions" in cluster_tables and "silver.sessions" not in cluster_tables
    with harness.open_run() as run:
        assert verify_tables(run) == []


@pytest.mark.models_only
def test_advancing_the_horizon_over_many_loaded_days_uses_the_cluster(harness, cluster_tables):
    harness.deliver_events(HISTORY)
    harness.run(days=(get_day(1), get_day(1)), only=["silver.sessions"])
    cluster_tables.clear()

    harness.run(only=["silver.sessions"])

    assert "session_events" in cluster_tables


def test_another_engine_rebuilds_nothing_and_small_work_needs_no_spark(build, harness, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    build([make_event("d1")], only=["silver.sessions"])
    harness.write_settings('engine = "spark"')

    build([make_event("d2")], only=["silver.sessions"])

    assert harness.get_scope("silver.sessions") == (["_session_key"], 1)


def test_the_error_for_missing_pyspark_names_the_extra(build, harness, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    harness.write_settings('engine = "spark"\nspark_min_rows = 0')

    with pytest.raises(UserError, match=r"needs the extra.*\[spark\]"):
        build([make_event("d1")])
