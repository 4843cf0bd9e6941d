"""The marts of the public GA4 sample, compared with known counts and with direct queries."""

import duckdb
import pytest

from web_analytics_assets.report.page import write_report
from web_analytics_tests.support.harness import SAMPLES, PipelineHarness, needs_samples

pytestmark = [needs_samples, pytest.mark.integration]
SAMPLE_PATH = SAMPLES / "ga4" / "ga4_events_sampled.snappy.parquet"


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    tables = ["events_parsed", "silver.sessions", "pages", "channels", "orders", "people"]
    return PipelineHarness(tmp_path_factory.mktemp("ga4"), tables).run(SAMPLE_PATH)


def test_event_device_day_and_session_counts_are_the_known_ones(harness):
    assert harness.get_rows(
        "silver.events_parsed", "count(*), count(distinct device_id), count(distinct event_date)"
    ) == [(24_219, 19_210, 92)]
    assert harness.get_rows("silver.sessions", "count(*)") == [(20_840,)]


def test_ga4_channels_and_pages_agree_with_a_direct_query(harness):
    def query_source(query):
        parameter = (
            "(select p.value.string_value from unnest(event_params) as t(p) where p.key = '{}')"
        )
        columns = ", ".join(
            f"{parameter.format(key)} as {key}" for key in ("page_location", "medium", "source")
        )
        return duckdb.execute(
            f"with ga4 as (select *, {columns} from '{SAMPLE_PATH}') {query}"
        ).fetchall()

    assert harness.get_rows("marts.pages", "page, views") == query_source(
        "select regexp_extract(page_location, '^[^?#]*'), count(*) from ga4 where event_name = 'page_view' group by all order by all"
    )
    assert harness.get_rows("marts.channels", "sum(sessions)") == [(20840,)]
    for channel, medium in (("affiliate", "affiliate"), ("paid_search", "cpc")):
        ((sessions,),) = harness.get_rows(
            f"marts.channels where channel = '{channel}'", "sum(sessions)"
        )
        ((devices, events),) = query_source(
            f"select count(distinct user_pseudo_id), count(*) from ga4 where medium = '{medium}'"
        )
        assert 0 < devices <= sessions <= events


def test_devices_first_seen_before_the_export_are_preexisting(harness):
    expected = duckdb.execute(
        f"select count(distinct user_pseudo_id) from '{SAMPLE_PATH}'"
        " where make_timestamp(user_first_touch_timestamp) < '2020-11-01'"
    ).fetchall()

    assert harness.get_rows("gold.people where is_preexisting", "count(*)") == expected == [(1459,)]


def test_the_run_and_the_report_say_that_recent_purchases_have_no_amount(harness):
    write_report(harness.data_directory, harness.data_directory.report)

    assert harness.warnings == {"recent_orders_have_amounts": 1}
    assert "recent purchases have no amount" in harness.data_directory.report.read_text()
