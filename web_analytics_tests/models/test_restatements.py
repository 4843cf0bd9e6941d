import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from web_analytics_assets.errors import AlertSafeError
from web_analytics_assets.models.restatements import restatements
from web_analytics_assets.operations.verification import verify_tables
from web_analytics_tests.support.harness import PipelineHarness, get_day, make_event
from web_analytics_tests.support.kill_points import kill_command

TABLES = ["restatements"]
FIGURES = """
    unpivot (
        select event_date, any_value(dau) as dau, sum(sessions) as sessions,
            sum(conversions) as conversions, sum(revenue) as revenue
        from marts.channels full join marts.active_users using (event_date) group by 1
    ) on columns(* exclude (event_date))
"""
CHANGE_COLUMNS = "day(event_date), metric, old_value, new_value, causes"
LATE_EVENT_ROWS = [(1, "dau", 1, 2, "late_events"), (1, "sessions", 1, 2, "late_events")]


def make_sale(device, order_id, revenue, currency="USD", **fields):
    return make_event(
        device,
        event_name="purchase",
        order_id=order_id,
        revenue=revenue,
        currency=currency,
        **fields,
    )


def write_rate(harness, rate):
    harness.data_directory.exchange_rates.write_text(f"date,currency,rate\n2026-01-01,EUR,{rate}\n")


def get_figures(harness):
    return {(day, metric): value for day, metric, value in harness.fetch_rows(FIGURES) if value}


def get_log(harness):
    return harness.get_rows(
        "marts.restatements", CHANGE_COLUMNS, "published_at, event_date, metric"
    )


def replay_log(harness, figures):
    figures = dict(figures)
    for day, metric, old_value, new_value in harness.get_rows(
        "marts.restatements", "event_date, metric, old_value, new_value", "published_at"
    ):
        assert figures.pop((day, metric), 0) == old_value
        figures |= {(day, metric): new_value} if new_value else {}
    return figures


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A harness whose days each changed for another cause, and its figures before that."""
    harness = PipelineHarness(tmp_path_factory.mktemp("restated"), TABLES)
    harness.write_settings('currency = "USD"')
    write_rate(harness, 2)
    duplicate = make_sale("refunded", "order-1", 100, on=7)
    harness.deliver_events(
        [
            make_event("early"),
            make_event("laptop", user="ann", on=4),
            make_event("phone", on=4),
            duplicate,
            make_sale("abroad", "order-2", 10, "EUR", on=10),
            make_event("erased-device", user="erased-user", on=13),
            make_event("idle", on=16),
            make_event("idle", "10:20:00", on=16),
            make_event("before-midnight", "23:55:00", on=18, event_name="page_view", url="/"),
            make_event("after-midnight", "00:05:00", on=22),
            make_event("phone", on=30),
        ]
    )
    figures = get_figures(harness.run())
    assert get_log(harness) == []
    write_rate(harness, 3)
    harness.deliver_events(
        [
            make_event("late"),
            duplicate,
            make_sale("before-midnight", "order-3", 5, time="00:05:00", on=19),
            make_event("phone", "10:01:00", user="ann", on=30),
            make_event(
                "phone", "10:02:00", on=30, event_name="refund", order_id="order-1", revenue=40
            ),
        ]
    )
    harness.run()
    harness.restated_day_count = harness.model_results[restatements.TABLE].details["restated_days"]
    harness.forget("erased-user")
    harness.write_settings('currency = "USD"\nsession_timeout_seconds = 900')
    harness.run()
    return harness, figures


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        (1, LATE_EVENT_ROWS),
        (4, [(4, "dau", 2, 1, "identity")]),
        (7, [(7, "revenue", 100, 60, "refund")]),
        (10, [(10, "revenue", 20, 30, "exchange_rate")]),
        (13, [(13, "dau", 1, 0, "deletion"), (13, "sessions", 1, 0, "deletion")]),
        (16, [(16, "sessions", 1, 2, "settings")]),
        (18, [(18, "conversions", 0, 1, "late_events"), (18, "revenue", 0, 5, "late_events")]),
        (22, []),
        (30, []),
    ],
)
def test_a_restated_day_is_logged_with_only_its_own_cause(history, day, expected):
    assert [row for row in get_log(history[0]) if row[0] == day] == expected


def test_replaying_the_log_gives_the_current_figures(history):
    harness, figures = history

    assert replay_log(harness, figures) == get_figures(harness) != figures


def test_a_run_counts_the_days_that_it_restated(history):
    assert history[0].restated_day_count == len([1, 4, 7, 10, 18, 19])


def test_changes_prints_the_log_or_one_day_of_it(history, cli):
    harness = history[0]

    (row,) = json.loads(cli(harness, "changes", "--date", get_day(7), "--format", "json").stdout)
    lines = cli(harness, "changes").stdout.splitlines()

    assert (row["old_value"], row["new_value"], row["causes"]) == (100, 60, "refund")
    assert lines[2].split()[2:] == ["2026-01-16", "sessions", "1", "2", "settings"]
    assert (
        "No publishing has restated 2026-01-22"
        in cli(harness, "changes", "--date", get_day(22)).stdout
    )


@pytest.mark.integration
def test_an_upgrade_is_logged_and_old_rows_are_merged_by_day(history, tmp_path, monkeypatch):
    """The new version of `marts.active_users` counts each person twice."""
    harness = PipelineHarness(
        shutil.copytree(history[0].data_directory.root, tmp_path / "copy"), TABLES
    )
    harness.deliver_events([make_event("later")])
    harness.run()

    class NextWeek(datetime):
        @classmethod
        def now(cls, tz):
            return datetime.now(tz) + timedelta(days=7)

    monkeypatch.setattr(restatements, "datetime", NextWeek)
    with harness.open_run() as run:
        model = run.catalog.models["marts.active_users"]
    text = f"select * replace (2 * dau as dau, 2 * wau as wau, 2 * mau as mau) from ({model.query.text})"
    monkeypatch.setattr(model, "query", model.query.parse(text))
    harness.run()

    assert [row for row in get_log(harness) if row[0] == 1] == [
        (1, "dau", 1, 3, "late_events"),
        (1, "sessions", 1, 3, "late_events"),
        (1, "dau", 3, 6, "upgrade"),
    ]
    closed_figures = [
        {key: value for key, value in figures.items() if key[0] < get_day(30)}
        for figures in (replay_log(harness, history[1]), get_figures(harness))
    ]
    assert closed_figures[0] == closed_figures[1]


@pytest.fixture
def late_harness(build):
    """A harness with a late event for day 1 in its landing directory."""
    harness = build([make_event("early"), make_event("d1", on=3)])
    harness.deliver_events([make_event("late")])
    return harness


@pytest.mark.integration
def test_a_kill_around_publishing_neither_loses_nor_repeats_a_row(late_harness):
    kill_command(late_harness, ["run"], ["replace */editions/*.json"])
    assert get_log(late_harness) == []
    kill_command(late_harness, ["run"], ["replace */analytics.duckdb"])
    published_rows = late_harness.get_rows("marts.restatements")

    assert late_harness.run().get_rows("marts.restatements") == published_rows
    assert get_log(late_harness) == LATE_EVENT_ROWS


@pytest.mark.integration
def test_rows_are_dated_by_the_run_that_publishes_them_and_survive_a_full_refresh(late_harness):
    check = late_harness.data_directory.checks / "channels" / "fails.sql"
    check.parent.mkdir(parents=True)
    check.write_text("select 1 as violation")
    with pytest.raises(AlertSafeError, match="blocking check"):
        late_harness.run()
    check.unlink()
    start_time = datetime.now(UTC).replace(tzinfo=None)
    assert min(late_harness.run().get_column("marts.restatements", "published_at")) > start_time

    late_harness.deliver_events(
        [make_event("late", user="ann", on=3), make_event("early", user="ann", on=3)]
    )
    with late_harness.open_run() as run:
        run.reset_derived_tables()

    assert get_log(late_harness.run()) == [*LATE_EVENT_ROWS, (1, "dau", 2, 1, "identity")]
    with late_harness.open_run() as run:
        assert verify_tables(run) == []


@pytest.mark.integration
def test_a_sign_in_is_the_cause_when_a_full_refresh_reassigns_the_device_key(build):
    """The key of `shared` is the id of its first record, which is erased."""
    harness = build(
        [
            make_event("shared", user="erased-user"),
            make_event("shared", "15:00:00", user="bob"),
            make_event("shared", "15:01:00", user="bob"),
            make_event("shared", on=4),
            make_event("laptop", user="bob", on=4),
            make_event("laptop", on=7),
        ]
    ).forget("erased-user")
    harness.deliver_events([make_event("shared", user="ann", on=7) for _ in range(3)])
    with harness.open_run() as run:
        run.reset_derived_tables()

    assert get_log(harness.run())[-1] == (4, "dau", 1, 2, "identity")
