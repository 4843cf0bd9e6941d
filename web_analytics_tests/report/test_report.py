"""The report's text. The tests share two built data directories."""

import re
import shutil
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from web_analytics_assets.errors import AlertSafeError
from web_analytics_assets.models.registry import load_built_in_catalog
from web_analytics_assets.report.data_quality import WARNINGS
from web_analytics_assets.report.formats import format_percent
from web_analytics_assets.report.identity import METHODS
from web_analytics_assets.report.page import is_outdated, write_report
from web_analytics_assets.report.periods import Period, find_missing_days
from web_analytics_assets.report.static_chart import render_dau_chart
from web_analytics_assets.storage.last_run import LastRun
from web_analytics_tests.support.harness import PipelineHarness, get_day, make_event
from web_analytics_tests.support.reports import (
    LAST_COMPLETE_DAY,
    LONG_STEP,
    build_report,
    extract_text,
    make_page_view,
)

pytestmark = pytest.mark.integration

EXAMPLE = Path(__file__).parents[2] / "data" / "examples" / "events.csv"
IDENTITY_TABLES = ["daily_active_users_by_method", "identity_method_comparison", "load_audit"]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    harness = PipelineHarness(tmp_path_factory.mktemp("example"))
    harness.write_input("e.csv", EXAMPLE.read_bytes())
    return build_report(harness)


def read_report_text(path):
    return extract_text(path.read_text())


def render_report_text(harness, *days):
    target = Path("report.html")
    write_report(harness.data_directory, target, *days)
    return read_report_text(target)


def test_an_incomplete_day_or_week_is_marked_and_not_compared(shop):
    text = read_report_text(shop.data_directory.report)

    assert "4 Mar 2026 is unfinished. It is in no total or comparison." in text
    assert "1 day 7 days 30 days" in text
    assert "25 Feb to 3 Mar 2026 Compared with 18 Feb to 24 Feb 2026" in text
    assert re.search(r"23 Feb \d+ [\d.]+%\* \* The week is unfinished", text)
    assert "4 Mar 2026 is unfinished, so there is no comparison" in render_report_text(
        shop, get_day(60), get_day(63)
    )


def test_pages_match_the_mart_and_only_personal_segments_are_masked(shop):
    text = read_report_text(shop.data_directory.report)

    for row in ("/products/iphone-15 1 ", "/products/15 1 ", "/users/:id 2 ", "/a@2x.png 1 "):
        assert row in text
    assert not re.search("user-77aa41|example.com", shop.data_directory.report.read_text())


def test_totals_cover_the_dates_shown(shop):
    assert "123,456,789" not in read_report_text(shop.data_directory.report)
    assert "stray events, dated from 6 Jun 2019" in read_report_text(shop.data_directory.report)
    assert "85.00 EUR without 1 order with no exchange rate" in render_report_text(
        shop, None, get_day(LAST_COMPLETE_DAY)
    )
    assert "order with no exchange rate" not in read_report_text(shop.data_directory.report)
    assert "Net revenue 123,456,789.00 EUR" in render_report_text(
        shop, date.min, date(2019, 12, 31)
    )


def test_revenue_by_channel_is_sorted_and_headed_by_revenue(shop):
    text = render_report_text(shop, get_day(1), get_day(62))

    assert re.search(
        r"Revenue by channel Channel Revenue, EUR \D+ email 77.00 .*? direct 5.00 .*? unassigned 3.00",
        text,
    )
    assert "Germany 4 100.0% 77.00" in text
    assert "(orders with no session) 0 \N{EN DASH} 3.00" in text


def test_a_leader_by_revenue_is_listed_however_few_its_sessions(shop):
    text = render_report_text(shop, get_day(20), get_day(20))

    assert "Hungary 2 new 0.0% 0.00 Germany 1 new 100.0% 7.00 new (2 others) 4 new" in text
    assert "Net revenue 7.00 EUR up from none " in text


def test_rows_show_their_change_and_the_movers_explain_the_total(shop):
    text = render_report_text(shop, get_day(56), get_day(62))

    assert "email 2 +100% 100.0% 60.00 +500%" in text
    assert (
        "Net revenue rose by 58.00 EUR. Segment Effect Change Of the rise Channel email +50.00 +500% 86%"
        in text
    )
    assert "Spring · newsletter 20.00 new 60.00 +500% 3.00\N{MULTIPLICATION SIGN}" in text
    assert "Mug 60.00 +500% 2 " in text


def test_a_gap_or_a_partial_first_day_is_not_compared_and_sales_are_omitted(harness):
    harness.deliver_events(
        make_page_view(f"d{hour}", f"{hour:02}:00:00", on)
        for on in range(1, 61)
        for hour in range(21 if on == 1 else 0, 24, 3)
        if on not in (10, 55, 56, 57)
    )
    harness.run(only=["daily_breakdown", "daily_user_lifecycle", *IDENTITY_TABLES])

    week = render_report_text(harness, get_day(54), get_day(60))
    assert "Warning There are no events for 24 Feb 2026, 25 Feb 2026, 26 Feb 2026." in week
    assert "no comparison with 16 Feb to 22 Feb 2026, as 3 days of the two periods had" in week
    assert "25 Feb 2026 no events \N{EN DASH}" in week
    assert not re.search(r"Good|down \d|What moved|Revenue|revenue|Conv\.|0\.00", week)
    # The line of each of the three charts is interrupted, and does not fall to zero.
    lines = re.findall(r'class="now" d="(.*?)"', Path("report.html").read_text())
    assert [(line.count("M"), " 100.0" in line) for line in lines] == [(2, False)] * 3

    second_day = render_report_text(harness, get_day(2), get_day(2))
    assert "The data begin partway through 1 Jan 2026, so there is no whole period" in second_day
    assert "Compared with 2 Jan 2026." in render_report_text(harness, get_day(3), get_day(3))
    assert "The changes are approximate, as 1 day" in render_report_text(
        harness, get_day(26), get_day(49)
    )


@pytest.mark.parametrize(
    ("event_counts", "expected"),
    [
        ([90, 90, 0, 0, 0, 90, 90], [3, 4, 5]),
        ([900] * 9 + [12] + [900] * 4, [10]),  # Only its late events arrived.
        ([90, 90, 90, 90, 90, 0, 0] * 2 + [90], []),  # Idle every weekend.
        ([2, 0, 1, 3, 0, 2, 1, 1], []),
        ([3] * 7 + [900] * 21, []),  # A launch.
    ],
)
def test_a_day_is_missing_only_if_its_weekday_normally_has_events(event_counts, expected):
    counts = {get_day(number): count for number, count in enumerate(event_counts, 1) if count}

    missing_days = find_missing_days(Period(get_day(1), get_day(len(event_counts))), counts)

    assert missing_days == set(map(get_day, expected))


def test_a_funnel_shows_its_loss_window_and_period_or_else_a_sentence(shop):
    text = render_report_text(shop, get_day(1), get_day(62))
    (entered,), *_ = shop.fetch_rows(
        "select count(*) from gold.funnel_entries where entered_at < '2026-03-04'"
    )

    assert "People who took the first step in 1 Jan to 3 Mar 2026" in text
    assert "in order within 2 days" in text
    assert (
        f"{LONG_STEP} largest drop 1 {1 / entered:.1%} {entered - 1} ({1 - 1 / entered:.1%})"
        in text
    )
    assert "Funnel: Unused Nobody entered it in 1 Jan to 3 Mar 2026" in text


@pytest.mark.parametrize(("first", "last", "buyers"), [(58, 58, 1), (59, 61, 0), (50, 62, 1)])
def test_a_funnel_counts_a_returning_buyer_once_in_each_period(shop, first, last, buyers):
    ((viewers,),) = shop.fetch_rows(
        "select count(distinct resolved_id) from gold.eventstream_with_identity where"
        f" event_name = 'page_view' and event_date between '{get_day(first)}' and '{get_day(last)}'"
    )

    text = render_report_text(shop, get_day(first), get_day(last))

    assert f"1. page_view {viewers} " in text
    assert f"3. purchase {buyers} " in text


def test_an_empty_section_is_replaced_by_a_message(shop):
    text = render_report_text(shop, get_day(2), get_day(8))

    assert "Conversions: none on any day of 2 Jan to 8 Jan 2026" in text
    assert "no campaigns, no countries" not in render_report_text(shop, get_day(62), get_day(62))
    assert "no campaigns, no countries" in text
    assert "No session began in 1 May 2020" in render_report_text(
        shop, date(2020, 5, 1), date(2020, 5, 1)
    )
    assert "page_view_events" in render_report_text(shop, date.min, date(2019, 12, 31))
    assert "The data begin in the first week" in text
    assert render_dau_chart(
        [{"event_date": get_day(1)} | {f"dau_{method}": 0 for method in METHODS}]
    )
    assert "No event of 2 Jan to 8 Jan 2026 has a known user" in text
    assert [format_percent(share) for share in (0, 0.0001, 0.004)] == ["0.0%", "<0.1%", "0.4%"]


def test_the_command_takes_a_range(shop, cli):
    def run_report(first, last):
        return cli(shop, "report", "--from", first, "--to", last, "--output", "range.html")

    ((people,),) = shop.fetch_rows(
        "select count(distinct resolved_id) from gold.eventstream_with_identity"
        " where not is_passive and event_date between '2026-02-20' and '2026-03-03'"
    )

    assert run_report("2026-02-20", "2026-03-03").returncode == 0
    assert f"Compared with 8 Feb to 19 Feb 2026. People {people} " in read_report_text(
        Path("range.html")
    )
    assert "is after --to" in run_report("2026-02-02", "2026-02-01").stderr
    assert "events from 2026-01-01 to 2026-03-04" in run_report("2027-01-01", "2027-01-02").stderr


def test_a_small_dataset_has_integer_axis_ticks_and_one_amount_format(example):
    markup, text = (
        example.data_directory.report.read_text(),
        read_report_text(example.data_directory.report),
    )

    assert re.findall(r'class="rule".*?<span>(.*?)<', markup)[:4] == ["0", "1", "2", "3"]
    assert set(re.findall(r"\b1[89](?:\.\d+)?(?= )", text.partition("People")[2])) == {"18.50"}
    assert not re.search(r"\b1 (conversions|days|files|people)", text)
    assert "no retention to show yet" in text
    assert "No funnel is defined" in text
    assert "All checks passed" in text


def test_a_start_failure_is_reported_and_an_old_snapshot_is_rejected(example, tmp_path, cli):
    harness = PipelineHarness(shutil.copytree(example.data_directory.root, tmp_path / "copy"))
    LastRun(run_id="earlier", job="all_assets", state="succeeded").write(harness.data_directory)
    harness.write_settings("timezone = ")

    assert cli(harness, "run").returncode
    assert "failed, so events may be missing" in read_report_text(harness.data_directory.report)
    assert "All checks passed" not in read_report_text(harness.data_directory.report)

    snapshot_path = harness.data_directory.newest_snapshot
    snapshot_path.write_text(
        re.sub(r'"format_version": ?\d+', '"format_version":1', snapshot_path.read_text())
    )

    assert "An earlier version built" in cli(harness, "report").stderr


def test_empty_tables_give_a_no_events_message(example, tmp_path):
    harness = PipelineHarness(shutil.copytree(example.data_directory.root, tmp_path / "copy"))

    harness.unload("e.csv")

    assert "There are no events to show" in read_report_text(harness.data_directory.report)


def test_the_data_quality_section_lists_rejections_warnings_and_failures(harness, cli):
    today = datetime.now(UTC).date()
    harness.deliver_events(
        [make_event("d1" if n < 50 else None) for n in range(200)], "invalid_rows.jsonl"
    )
    harness.write_input("odd.csv", "ann@example.com,private\n1,2\n")
    write_report(harness.run(only=IDENTITY_TABLES).data_directory, harness.data_directory.report)

    text = read_report_text(harness.data_directory.report)
    assert "landing/odd.csv was not loaded: its columns match no known format" in text
    assert re.search("Warning Many of the newest rows .* few_rows_are_rejected found 150 ", text)
    assert "All checks passed" not in text
    assert "ann@" not in text + harness.data_directory.manifest.read_text()
    assert "landing/odd.csv" in cli(harness, "status").stdout
    assert re.search("Not built, and so not shown: .*marts.daily_pages", text)
    assert "page_view_events" not in text

    (harness.data_directory.landing / "odd.csv").unlink()
    harness.deliver_events([make_event("d2", event_ts=f"{today} 00:00:00")])

    text = read_report_text(harness.run(only=IDENTITY_TABLES).data_directory.report)
    assert "Warning Rejected: 150 of 201 rows (74.6%). By reason: 150 with no device or" in text
    assert f"{today.day} {today:%b %Y} is unfinished" in text
    assert not re.search("All checks passed|odd.csv|few_rows", text)
    assert not is_outdated(harness.data_directory)
    assert re.search(r"There are no events for .* and \d+ later days", text)

    LastRun(run_id="killed", job="identity").write(harness.data_directory)

    assert "failed, so events may be missing" in render_report_text(harness)

    with pytest.raises(AlertSafeError), harness.open_run() as run:
        with run.store.transaction():
            rows = run.store.select_rows("silver.sessions")
            run.store.overwrite_table(
                "silver.sessions", f"select * replace (9 as event_count) from ({rows})"
            )
        run.publish_tables()

    text = read_report_text(harness.data_directory.report)
    assert "A blocking check fails, so nothing new is published" in text
    assert "Failed silver.sessions: no_gap_or_second_platform found" in text


def test_every_built_in_warning_has_a_message():
    assert WARNINGS.keys() == {
        check.name for check in load_built_in_catalog().checks if not check.is_blocking
    }
