"""Figures from real exports, against direct queries of their files."""

import duckdb
import pycountry
import pytest

from web_analytics_tests.support.harness import SAMPLES, PipelineHarness, needs_samples

pytestmark = needs_samples
GA4 = SAMPLES / "ga4" / "ga4_events_sampled.snappy.parquet"
SNOWPLOW = SAMPLES / "snowplow" / "snowplow_web_events.csv"
# Where the export's column has no transaction id, the event's parameter may.
GA4_PURCHASES = f"""
    select
        coalesce(
            nullif(ecommerce.transaction_id, '(not set)'),
            [
                coalesce(nullif(p.value.string_value, '(not set)'), p.value.int_value::text)
                for p in event_params if p.key = 'transaction_id'
            ][1],
            'row ' || row_number() over ()
        ) as id,
        event_timestamp,
        ecommerce.purchase_revenue_in_usd as amount,
        items
    from '{GA4}'
    where event_name = 'purchase'
"""
NOT_ISO_NAMES = {
    "(not set)": None,
    "Bosnia & Herzegovina": "BA",
    "Myanmar (Burma)": "MM",
    "Palestine": "PS",
    "Russia": "RU",
    "Trinidad & Tobago": "TT",
    "Turkey": "TR",
}


@pytest.fixture(scope="module")
def ga4(tmp_path_factory):
    return PipelineHarness(tmp_path_factory.mktemp("ga4"), models_only=True).run(
        GA4, only=["gold.sessions", "channels", "order_items"]
    )


@pytest.fixture(scope="module")
def snowplow(tmp_path_factory):
    return PipelineHarness(tmp_path_factory.mktemp("snowplow"), models_only=True).run(
        SNOWPLOW, only=["gold.sessions"]
    )


def count_devices(harness, column):
    return dict(
        harness.fetch_rows(
            f"select {column}, count(distinct device_id) from gold.sessions group by 1"
        )
    )


def count_devices_in_file(file, value, device):
    query = f"select {value}, count(distinct {device}) from '{file}' group by 1"
    return dict(duckdb.sql(query).fetchall())


def test_ga4_counts_each_transaction_once(ga4):
    expected = duckdb.sql(f"""
        select count(*), sum(amount)
        from (select arg_min(amount, event_timestamp) as amount from ({GA4_PURCHASES}) group by id)
    """).fetchall()

    assert expected == [(618, 41233)]
    assert ga4.get_rows("gold.orders", "count(*), sum(revenue)") == expected
    assert ga4.get_rows("marts.channels", "sum(conversions), sum(revenue)") == expected


def test_ga4_quantity_and_item_revenue_by_product_match_the_file(ga4):
    expected = duckdb.sql(f"""
        select item.item_id, item.item_name, sum(item.quantity), sum(item.price_in_usd * item.quantity)
        from (
            select unnest(arg_min(items, event_timestamp) filter (len(items) > 0)) as item
            from ({GA4_PURCHASES})
            group by id
        )
        where item.item_id <> '(not set)'
        group by all
        order by all
    """).fetchall()

    assert len(expected) == 535
    assert expected == ga4.get_rows(
        "gold.order_items where item_id is not null group by all",
        "item_id, item_name, sum(quantity), sum(item_revenue)",
    )


def test_ga4_devices_by_country_match_the_file(ga4):
    assert count_devices(ga4, "country") == {
        NOT_ISO_NAMES[name]
        if name in NOT_ISO_NAMES
        else pycountry.countries.lookup(name).alpha_2: n
        for name, n in count_devices_in_file(GA4, "geo.country", "user_pseudo_id").items()
    }


def test_ga4_devices_by_type_match_the_file(ga4):
    assert count_devices(ga4, "device_type") == count_devices_in_file(
        GA4, "device.category", "user_pseudo_id"
    )


def test_snowplow_devices_by_country_match_the_file(snowplow):
    """A row with only a user counts as that user's device."""
    expected = count_devices_in_file(SNOWPLOW, "geo_country", "coalesce(domain_userid, user_id)")

    assert count_devices(snowplow, "country") == expected


def test_snowplow_devices_by_type_match_the_file(snowplow):
    """The export's device class takes precedence, though three of these user agents are phones'."""
    device_type = "lower(contexts_nl_basjes_yauaa_context_1_0_0 ->> '$[0].deviceClass')"

    assert count_devices(snowplow, "device_type") == count_devices_in_file(
        SNOWPLOW, device_type, "coalesce(domain_userid, user_id)"
    )
