"""`plan`, `render`, and the commands that reach intermediate models."""

import pytest

from web_analytics_assets.incremental.planner import Action, Reason
from web_analytics_assets.operations.plan_preview import plan_next_run
from web_analytics_assets.operations.verification import verify_tables
from web_analytics_assets.pipeline.plans import explain_plans, read_last_plans
from web_analytics_tests.support.harness import make_event

TABLES = ["sessions"]


def get_next_plans(harness):
    with plan_next_run(harness.data_directory, print) as (run, builder):
        return {entry.model: entry for entry in explain_plans(builder, run.catalog.models.values())}


def read_data_files(harness):
    paths = (path for path in harness.data_directory.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if path.suffix != ".json"}


@pytest.mark.integration
def test_the_plan_changes_nothing_and_equals_what_the_run_then_does(harness, build):
    harness.tables = None
    build([make_event("d1"), make_event("d1", "10:50:00"), make_event("d2", user="u", revenue=5)])
    harness.deliver_events([make_event("d1", "10:25:00")])
    before = read_data_files(harness), harness.data_directory.manifest.read_bytes()

    planned = get_next_plans(harness)

    assert (read_data_files(harness), harness.data_directory.manifest.read_bytes()) == before
    harness.models_only = True
    harness.run()
    assert planned == {entry.model: entry for entry in read_last_plans(harness.data_directory)}
    assert planned["silver.sessions"].reason.endswith("scope: 2 keys of (_session_key)")
    assert planned["gold.orders"].action is Action.SKIP


@pytest.mark.models_only
def test_the_plan_names_a_changed_setting_file_and_input(harness, build):
    harness.data_directory.models.mkdir()
    (harness.data_directory.models / "total.sql").write_text(
        "select count(*) as n from silver.events_parsed"
    )
    build([make_event("d1")], only=["sessions", "total", "identity_overrides"])
    harness.write_settings("session_timeout_seconds = 60")
    (harness.data_directory.models / "total.sql").write_text(
        "select 1 as n from silver.events_parsed"
    )
    harness.data_directory.overrides.write_text("device_id,user_id\nd1,u\n")

    plans = get_next_plans(harness)

    assert plans["intermediate.parsed_records"].code == Reason.UP_TO_DATE.name
    assert plans["intermediate.session_events"].reason == "setting session_timeout_seconds changed"
    assert plans["intermediate.session_days"].reason.startswith(
        "intermediate.session_events was rebuilt"
    )
    assert plans["marts.total"].reason.startswith("file total.sql changed")
    assert plans["bronze.identity_overrides"].reason.startswith("identity_overrides.csv changed")
    assert plans["gold.people"].code == Reason.NOT_BUILT.name


def test_the_commands_show_a_models_scope_sql_and_rows(harness, build, cli):
    build([make_event("d1")]).deliver_events([make_event("d1", "10:25:00")], "late.jsonl")

    planned = cli(harness, "plan", "session_events").stdout
    rendered = cli(harness, "render", "intermediate.session_events").stdout
    rows = cli(
        harness, "sql", "select device_id from intermediate.device_keys", "--format", "csv"
    ).stdout

    assert "It would load landing/late.jsonl (1 row)." in planned
    assert "scope: 1 key of (_device_key) from 2026-01-01 10:00:00" in planned
    assert "1800 * interval 1 second" in rendered
    assert "from changes.intermediate.events" in rendered
    assert rows == "device_id\nd1\n"
    assert "Did you mean session_events?" in cli(harness, "render", "session_event").stderr


@pytest.mark.integration
def test_verify_names_the_first_intermediate_model_that_differs(harness, build):
    build([make_event("d1")], [make_event("d2", user="u")])
    with harness.open_run() as run:
        with run.store.transaction():
            rows = run.store.select_rows("session_days")
            run.store.overwrite_table(
                "session_days", f"select * replace (9::int as event_count) from ({rows})"
            )
        run.build_models("silver.sessions")
        run.require_checks = lambda *_: None
        run.publish_tables()

        assert [result.table for result in verify_tables(run)] == [
            "intermediate.session_days",
            "silver.sessions",
        ]
