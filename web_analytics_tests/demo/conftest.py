from collections import Counter, defaultdict
from decimal import Decimal
from types import SimpleNamespace

import pytest

from web_analytics_assets.demo.config_files import write_config_files
from web_analytics_assets.demo.generate import generate_events
from web_analytics_tests.support.harness import PipelineHarness, get_day

CLICK_COSTS = {"brand": Decimal("0.45"), "gifts": Decimal("1.2"), "sale": Decimal("0.8")}


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """One built demo, from 1 January to 14 February 2026, that tests only read."""
    harness = PipelineHarness(tmp_path_factory.mktemp("shop"))
    data_directory = harness.data_directory
    truth = data_directory.demo / "truth.parquet"
    generate_events(
        data_directory.demo_events, truth, scale=0.06, days=45, seed=1, last_day=get_day(45)
    )
    write_config_files(data_directory, truth, get_day(45))
    return harness.run()


@pytest.fixture(scope="session")
def ground_truth(shop):
    """The simulation's ground truth, as a table expression for `shop.fetch_rows`."""
    return f"'{shop.data_directory.demo}/truth.parquet'"


@pytest.fixture(scope="session")
def true_events(shop, ground_truth):
    """The input's events in time order, with their ground truth.

    Only `resolved_id` is the pipeline's, since no event tells who used a shared tablet anonymously.
    """
    rows = shop.fetch_rows(f"""
        select struct_pack(*columns(*)) from (
            select truth.*, resolved_id, input.event_ts as time, input.event_ts::date as date,
                payload ->> 'event_name' as name, (payload ->> 'billing_months')::int as billing_months,
                (payload -> 'experiments')::map(text, text) as experiments
            from {ground_truth} as truth
            join (select distinct event_id, event_ts, payload
                from read_parquet('{shop.data_directory.demo_events}/*.parquet')) as input using (event_id)
            join gold.eventstream_with_identity using (event_id)
        ) order by time, event_id
    """)
    return [SimpleNamespace(**row) for (row,) in rows]


@pytest.fixture(scope="session")
def true_orders(true_events):
    """Each order's sale and its net revenue, in time order."""
    revenue = Counter()
    for e in true_events:
        revenue[e.order_id] += e.revenue or 0
    return [(e, revenue[e.order_id]) for e in true_events if e.books_order]


@pytest.fixture(scope="session")
def true_accounts(true_events):
    """The account of each person whose events name it. In the demo, nobody changes account."""
    return {e.resolved_id: e.account_id for e in true_events if e.account_id}


@pytest.fixture(scope="session")
def true_campaigns(true_events, true_orders):
    """By (day, source, campaign), the spend, the sessions and the last click's orders."""
    totals, touches = defaultdict(Counter), defaultdict(list)
    for e in (e for e in true_events if e.opens_session):
        totals[e.day, e.source, e.campaign].update(sessions=1, spend=CLICK_COSTS.get(e.campaign, 0))
        totals[e.day, "podcast", "sponsorship"]["spend"] = Decimal(5)
        if e.channel != "direct":
            touches[e.resolved_id].append(e)
    for sale, revenue in true_orders:
        touch = [sale, *(e for e in touches[sale.resolved_id] if e.time <= sale.time)][-1]
        totals[sale.day, touch.source, touch.campaign].update(conversions=1, revenue=revenue)
    return totals
