"""Runs whose models and checks are scheduled ahead of time, in key ranges and in batches."""

import pytest

from web_analytics_assets.errors import UserError
from web_analytics_assets.incremental import increment, key_ranges, table_writer
from web_analytics_assets.models.events.intermediate import parsed_records
from web_analytics_assets.operations.verification import verify_tables
from web_analytics_tests.support.harness import make_event

TABLES = ["silver.load_audit", "silver.events_parsed"]


@pytest.fixture(autouse=True)
def use_workers(monkeypatch):
    monkeypatch.setenv("WEB_ANALYTICS_THREADS", "2")


def test_a_warning_that_was_never_requested_is_reported_by_the_next_run(build):
    harness = build([make_event("d1", on=30)])
    harness.deliver_events([make_event("late", on=1)])
    with harness.open_run() as run:
        run.load_files()
        run.advance_horizon()
        check = next(
            check for check in run.catalog.checks if check.rule == "arrived_within_lookback"
        )
        run.schedule_nodes([], [check])
        run.builder.scheduler.wait_for_tasks([check.name])

    assert harness.run().warnings == {"arrived_within_lookback": 1}


def test_the_lake_is_not_written_while_an_audit_fails(harness):
    harness.deliver_events([make_event("d1")])
    check_path = harness.data_directory.root / "checks" / "events_parsed" / "fails.sql"
    check_path.parent.mkdir(parents=True)
    check_path.write_text("/* description: Fails. */ select event_id from silver.events_parsed")

    with harness.open_run() as run:
        run.load_files()
        run.schedule_nodes(["gold.user_events"], [])
        assert run.builder.scheduler.is_scheduled("user_event_files")
        run.builder.scheduler.wait_for_tasks(["user_event_files"])
        with pytest.raises(UserError, match="a blocking check fails"):
            run.build_models("gold.user_events")

    assert not harness.data_directory.lake.exists()
    check_path.unlink()
    harness.run(only=["gold.user_events"])
    assert harness.data_directory.lake.exists()


@pytest.mark.integration
def test_a_build_in_batches_and_key_ranges_equals_one_without(harness, monkeypatch):
    range_counts = {}

    def record_ranges(relations, model):
        ranges = key_ranges.split_into_key_ranges(relations, model)
        range_counts[model.name] = len(ranges)
        return ranges

    with monkeypatch.context() as patch:
        patch.setattr(parsed_records, "MAX_BATCH_ROWS", 4)
        patch.setattr(key_ranges, "ROW_GROUPS_PER_RANGE", 1)
        patch.setattr(increment, "MAX_REORDERED_ROWS", 0)
        patch.setattr(table_writer, "split_into_key_ranges", record_ranges)
        for day in (1, 2, 3):
            fields = {
                "on": day,
                "url": f"/{day}",
                "country": "DE",
                "event_name": "purchase",
                "revenue": day,
            }
            events = [
                make_event(f"d{n % 4}", f"10:0{n}:00", f"u{n % 2}", **fields)
                for n in range(7 if day == 1 else 3)
            ]
            harness.deliver_events([*events, make_event(None, **fields)])
            harness.run(only=["gold.people" if day == 3 else "session_events"])

    assert range_counts["session_facts"] == range_counts["session_days"] == 3
    assert harness.fetch_rows("select sum(event_count) from gold.sessions") == [(13,)]
    with harness.open_run() as run:
        assert verify_tables(run) == []
