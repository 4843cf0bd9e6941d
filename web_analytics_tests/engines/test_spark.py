import duckdb
import pytest
from sqlglot import exp

from web_analytics_assets.catalog.nodes import SqlTable
from web_analytics_assets.common.quoting import render_parquet_scan
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.demo.generate import generate_events
from web_analytics_assets.engines.duckdb_engine import DuckDBEngine
from web_analytics_assets.engines.spark_engine import SparkEngine
from web_analytics_assets.incremental import additive
from web_analytics_assets.incremental.increment import Increment
from web_analytics_assets.models.registry import load_built_in_catalog
from web_analytics_assets.storage.table_store import read_store
from web_analytics_tests.support.field_cases import make_posthog_event
from web_analytics_tests.support.harness import PipelineHarness, get_day, make_event

EXECUTORS = "local-cluster[2,1,2048]"
TABLES_IN_SQL = [m for m in load_built_in_catalog().models.values() if isinstance(m, SqlTable)]
SETTINGS = """
funnels = [{name = "f", steps = ["product_view", {page = "/*", where = "coalesce(plan, '') <> 'x'"}, "purchse"]}]
channels = [{name = "partners", where = "source like '%.example.org'"}]
exclude = [{name = "staff", where = "user_id = 'staff'"}]
dimensions = {plan = "plan"}
"""
EDGE_CASE_EVENTS = [
    *(make_event(None), make_event("d1", user="gone", on=6), {"event_ts": "never"}),
    *(make_event("d2", user="old", plan="pro", country="France", url="/?gclid=1"), make_event("d3", user="new", previous_id="old")),
    *(make_event(device, event_id="twice") for device in ("d2", "d3", "d3")),
    make_event(None, "10:05:00", "new", platform="server", order_id="o", revenue=1000, currency="JPY"),
    make_event("d2", on=3, event_name="refund", order_id="o", revenue=333),
    make_event("d4", user="staff", order_id="p", revenue=5),
    *(make_event("d5", order_id=n, revenue=7, currency="USD") for n in "pqr"),
    make_event(None, revenue=9, currency="XYZ"),
    make_event("d6", user="ü😀", previous_id="d6", url="/?utm_source=İΟΔΟΣ&utm_medium=cpc"),
]  # fmt: skip
LATE_EVENTS = [
    *(make_event("d2", "10:20:00", "ü😀"), make_event("d2", event_id="twice"), make_event("d7", user="ü😀", previous_id="older")),
    *(make_event("d5", order_id="s", revenue=7, currency="GBP"), {"event_ts": "late"}),
    make_event("d8", first_visit_ts="2020-01-01", first_visit_source="google", first_visit_medium="cpc"),
    *(make_event("d8", event_name=name, revenue=3) for name in ("purchase", "Invoice Paid")),
    make_event("d9", on=3, order_id="q", revenue=8, currency="USD"),
    make_event("d10", order_id="t", revenue=10, items=[{"item_id": "a", "price": 3}, {"item_name": "b", "price": 4, "quantity": 3}]),
    make_event("d10", on=2, order_id="t", event_name="refund", items=[{"item_name": "b"}]),
    make_event("d10", on=2, order_id="t", event_name="refund", revenue=1, items=[{"item_id": "a"}]),
]  # fmt: skip


def get_file_column_types(harness):
    """Return the distinct file schemas of each table."""
    with read_store(harness.data_directory) as store:
        return {
            name: {
                tuple(store.engine.get_column_types(f"from {store.scan_files([f])}").items())
                for f in table.files
            }
            for name, table in store.tables.items()
        }


@pytest.fixture
def spark_nodes(monkeypatch):
    """Each model and check whose SQL went to Spark, with whether it had a scope."""
    scoped_by_node = {}

    def wrap_method(method):
        def record_call(increment, node, scope=None):
            select = method(increment, node, scope)
            if isinstance(increment.engine, SparkEngine):
                scoped_by_node[node.name] = bool(scope)
            return select

        return record_call

    for owner, name in ((Increment, "render_query"), (additive, "render_additive_update")):
        monkeypatch.setattr(owner, name, wrap_method(getattr(owner, name)))
    return scoped_by_node


@pytest.fixture
def run_on_both_engines(harness, tmp_path, spark_nodes):
    """Load some days of a shop and more events, on executors and on DuckDB, and compare."""
    generate_events(
        tmp_path / "events",
        tmp_path / "truth.parquet",
        scale=0.02,
        days=4,
        seed=3,
        last_day=get_day(6),
    )
    files, local = sorted((tmp_path / "events").iterdir()), PipelineHarness(tmp_path / "local")
    local.write_settings(f'{SETTINGS}engine = "duckdb"')

    def run(days, events, setting=""):
        spark_nodes.clear()
        second_tracker_view = make_posthog_event(
            "view", "p", on=3 + days[0], url="https://shop.example.com/"
        )
        paths = [
            *(files[n] for n in days),
            harness.deliver_events(events, f"../{days[0]}.jsonl").resolve(),
            harness.deliver_events([second_tracker_view], f"../posthog-{days[0]}.jsonl").resolve(),
        ]
        for site in (harness, local):
            site.data_directory.ad_spend.write_text(
                f"date,source,campaign,spend,currency\n{get_day(4)},FB{days[0]},Sale,3,EUR"
            )
        harness.write_settings(
            f'{SETTINGS}engine = "spark"\nspark_master = "{EXECUTORS}"\n{setting}'
        )
        assert harness.run(*paths).get_all_tables() == local.run(*paths).get_all_tables()
        for table in ("silver.rejected_events", "silver.load_audit"):
            columns = "columns(lambda name: name not in ('file', 'loaded_at'))"
            assert harness.get_rows(table, columns) == local.get_rows(table, columns)
        assert harness.warnings == local.warnings
        assert get_file_column_types(harness) == get_file_column_types(local)

    return run


@pytest.mark.spark
def test_executors_update_every_table_that_duckdb_built(run_on_both_engines, spark_nodes):
    run_on_both_engines([0, 2], EDGE_CASE_EVENTS)
    assert not spark_nodes

    run_on_both_engines([1, 3], LATE_EVENTS, "spark_min_rows = 0")
    assert {model.name for model in TABLES_IN_SQL} <= spark_nodes.keys()
    assert [m.name for m in TABLES_IN_SQL if m.scope and not spark_nodes[m.name]] == []


@pytest.mark.spark
def test_duckdb_updates_what_executors_built_first(run_on_both_engines, spark_nodes):
    run_on_both_engines([0, 2], EDGE_CASE_EVENTS, "spark_min_rows = 0")
    assert {model.name for model in TABLES_IN_SQL} <= spark_nodes.keys()

    run_on_both_engines([1, 3], LATE_EVENTS)
    assert not spark_nodes


@pytest.mark.spark
def test_spark_reads_writes_and_computes_values_as_duckdb_does(tmp_path):
    with duckdb.connect() as connection:
        local = DuckDBEngine(connection)
        spark = SparkEngine(local, Settings(spark_master=EXECUTORS), tmp_path)
        # With many values, DuckDB switches from dictionary encoding to its other encodings.
        input_files = local.write_parquet(
            """
            select n, n / 7 as share, (n / 7)::decimal(18, 6) as amount, 'İΟΔΟΣ\\' || n as text,
                ((hash(n) >> 32)::bigint - 2147483648)::int as wide, hash(n) as unsigned,
                timestamp '1500-01-01' + to_days(n::int * 99) + to_microseconds(n) as time
            from range(3000) as numbers(n)
            """,
            tmp_path / "given",
        )
        select = f"""
            select n, share, wide, unsigned::text as unsigned, time, [time] as times, time::date as day,
                amount / 3 as third, avg(amount) over (partition by n // 1) as mean, lower(text) as lowered,
                text like '%\\1%' as is_like, md5(length(text) || text) as id,
                row_number() over (order by n) as position, n // 7 as whole
            from {render_parquet_scan(path for path, _ in input_files)}
        """

        with spark.create_temp_table(select) as temp_table:
            assert local.get_column_types(f"from {temp_table}") == local.get_column_types(select)
            assert local.fetch_rows(f"from {temp_table} order by n") == local.fetch_rows(
                f"{select} order by n"
            )


@pytest.mark.spark
def test_spark_broadcasts_neither_a_small_file_nor_a_not_in_subquery(tmp_path):
    with duckdb.connect() as connection:
        local = DuckDBEngine(connection)
        spark = SparkEngine(local, Settings(spark_master=EXECUTORS), tmp_path)
        files = local.write_parquet(
            "from (values (1), (2), (3), (null)) as ids(id)", tmp_path / "ids"
        )
        ids = render_parquet_scan(path for path, _ in files)
        selects = [
            f"select id from {ids} as a inner join {ids} as b using (id)",
            f"select id from {ids} where id not in (select id from {ids} where id < 3)",
            f"select id from {ids} where not (id = 3 or id in (select id from {ids} where id = 1))",
            *(
                f"select id, id not in (select id from {ids} where {condition}) as x from {ids}"
                for condition in ("id = 1", "id = 1 or id is null", "id = 9")
            ),
        ]

        for select in selects:
            assert "Broadcast" not in get_physical_plan(spark._create_dataframe(select)), select
            assert sorted(spark.fetch_rows(select), key=repr) == sorted(
                local.fetch_rows(select), key=repr
            )


def get_physical_plan(frame):
    return frame._jdf.queryExecution().executedPlan().toString()


def test_every_built_in_outer_semi_and_anti_join_has_an_equality():
    """Without one, Spark broadcasts a side whatever its size."""
    catalog = load_built_in_catalog()
    joins = [
        (node.name, join)
        for node in (*catalog.models.values(), *catalog.checks)
        for query in node.queries
        for join in query.tree.find_all(exp.Join)
        if (join.side or join.kind in ("SEMI", "ANTI")) and join.args.get("on")
    ]

    assert joins
    for name, join in joins:
        condition = join.args["on"].unnest()
        conjuncts = condition.flatten() if isinstance(condition, exp.And) else [condition]
        assert any(isinstance(conjunct, exp.EQ | exp.NullSafeEQ) for conjunct in conjuncts), name
