"""The demo's tables, compared with the simulation's ground truth."""

from collections import Counter, defaultdict
from decimal import Decimal

import pytest

pytestmark = pytest.mark.integration


def test_each_order_has_its_true_day_channel_and_net_revenue(shop, ground_truth):
    assert shop.get_rows(
        "gold.orders", "order_id, order_date, channel, revenue"
    ) == shop.fetch_rows(
        f"select order_id, day, channel, sum(revenue) from {ground_truth}"
        " where revenue is not null group by all order by all"
    )


def test_each_session_has_its_true_day_and_channel(shop, ground_truth):
    assert shop.get_rows(
        "gold.sessions", "session_id, session_start_date, channel"
    ) == shop.get_rows(
        f"{ground_truth} as truth join gold.eventstream_with_identity using (event_id) where opens_session",
        "session_id, truth.day, truth.channel",
    )


def test_the_marts_have_the_true_sessions_orders_and_revenue(shop, ground_truth):
    expected = "sum(opens_session::int), sum(books_order::int), coalesce(sum(revenue), 0)"
    reported = "sum(sessions), sum(conversions), sum(revenue)"
    from_truth = f"from {ground_truth} where day is not null group by all order by all"

    assert shop.fetch_rows(f"select day, channel, {expected} {from_truth}") == shop.fetch_rows(
        f"select event_date, channel, {reported} from marts.channels"
        " group by all having sum(sessions) > 0 or sum(conversions) > 0 order by all"
    )
    for dimension in ("channel", "campaign", "country", "device_type", "plan"):
        assert shop.fetch_rows(f"select day, {expected} {from_truth}") == shop.fetch_rows(
            f"select event_date, {reported} from marts.daily_breakdown"
            f" where dimension = '{dimension}' group by all order by all"
        )


def test_each_order_item_has_its_true_quantity_and_net_revenue(shop, ground_truth):
    assert shop.get_rows(
        "gold.order_items", "order_id, item_id, quantity, revenue"
    ) == shop.fetch_rows(
        "select order_id, item.item_id, sum(item.quantity * books_order::int), sum(item.revenue)"
        f" from {ground_truth}, unnest(items) as items(item) where order_id is not null"
        " group by all order by all"
    )


def test_daily_products_have_the_true_views_cart_adds_and_sales(shop, true_events):
    expected = defaultdict(Counter)
    for e in true_events:
        for item in e.items or []:
            expected[e.day or e.date, item["item_id"]].update(
                views=int(e.name == "product_view"),
                cart_adds=int(e.name == "add_to_cart"),
                orders=int(e.books_order),
                quantity=e.books_order * item["quantity"],
                revenue=item["revenue"],
            )

    assert shop.get_rows(
        "marts.daily_products", "event_date, item_id, views, cart_adds, orders, quantity, revenue"
    ) == sorted((*key, *totals.values()) for key, totals in expected.items())


def test_accounts_have_their_true_orders_and_their_own_plan(
    shop, true_events, true_orders, true_accounts
):
    expected = {account: Counter() for account in true_accounts.values()}
    for e in true_events:
        if e.opens_session and e.resolved_id in true_accounts:
            expected[true_accounts[e.resolved_id]].update(sessions=1)
    for sale, revenue in true_orders:
        if sale.resolved_id in true_accounts:
            expected[true_accounts[sale.resolved_id]].update(orders=1, revenue=revenue)
    plans = {e.account_id: e.account_plan for e in true_events if e.account_plan}

    assert shop.get_rows("gold.accounts", "account_id, sessions, orders, revenue, plan") == sorted(
        (account, totals["sessions"], totals["orders"], totals["revenue"], plans.get(account))
        for account, totals in expected.items()
    )
    assert set(plans.values()) == {"team", "enterprise"}
    for table in ("gold.people", "gold.sessions"):
        assert shop.get_rows(table, "distinct plan") == [("free",), ("pro",), (None,)]


def test_active_accounts_are_those_of_the_active_people(shop, true_events, true_accounts):
    activity = {
        (e.date, true_accounts[e.resolved_id])
        for e in true_events
        if e.is_active and e.resolved_id in true_accounts
    }

    def count_accounts(last_day, day_count):
        return len({id for day, id in activity if 0 <= (last_day - day).days < day_count})

    assert shop.get_rows("marts.active_accounts") == [
        (day, *(count_accounts(day, day_count) for day_count in (1, 7, 30)))
        for day in sorted({day for day, _ in activity})
    ]


def test_campaigns_have_their_true_spend_sessions_and_last_click_revenue(shop, true_campaigns):
    measures = ["spend", "sessions", "conversions", "revenue"]

    assert shop.get_rows(
        "marts.campaign_performance where campaign is not null",
        f"event_date, lower(source), lower(campaign), {', '.join(f'coalesce({name}, 0)' for name in measures)}",
    ) == sorted(
        (*key, *(totals[name] for name in measures))
        for key, totals in true_campaigns.items()
        if key[2]
    )


def test_euros_are_converted_at_the_rate_of_their_day(shop):
    """The ECB fixed 1.1721 on Friday 2 January 2026, which holds over the weekend."""
    assert shop.fetch_rows(
        "select distinct (gross_revenue / amount)::decimal(8, 4) from gold.orders"
        " where currency = 'EUR' and order_date between '2026-01-02' and '2026-01-04'"
    ) == [(Decimal("1.1721"),)]


def test_is_passive_matches_the_ground_truth(shop, ground_truth):
    assert shop.get_rows("silver.events_parsed", "event_id, not is_passive") == shop.get_rows(
        ground_truth, "event_id, is_active"
    )


def test_no_check_warns(shop):
    assert shop.check_results and shop.warnings == {}


def test_the_demo_contains_every_edge_case(shop, ground_truth):
    sales = "from silver.events_parsed where event_name = 'purchase' group by order_id having"
    returns = f"from silver.events_parsed join {ground_truth} using (event_id) where referrer ~ '.*paypal.*'"
    cases = {
        "abandoned checkout": "from gold.eventstream_with_identity semi join"
        " (from gold.sessions where conversions = 0) using (session_id) where revenue > 0"
        " and event_name = 'begin_checkout'",
        "reloaded order": f"select 1 {sales} count(*) filter (not is_passive) = 2",
        "order from both": f"select 1 {sales} count(distinct is_passive) = 2",
        "order only from a server": f"select 1 {sales} bool_and(device_id like 'user:%')",
        "full refund": "from gold.orders where revenue = 0",
        "partial refund": "from gold.orders where refunded > 0 and revenue > 0",
        "item refund": "from gold.order_items qualify count(*) filter (revenue = 0) over (partition by event_id) = 1"
        " and revenue > 0",
        "item refund with no amount": f"from silver.events_parsed as events join {ground_truth} using (event_id)"
        " join gold.orders on orders.order_id = events.order_id"
        " where event_name = 'refund' and events.revenue is null and orders.revenue > 0",
        "group call in a session": "from silver.events_parsed where event_name = 'group' and not is_passive",
        "refund with no amount": "from silver.events_parsed"
        " where event_name = 'refund' and revenue is null",
        "quick return from a gateway": f"{returns} and not opens_session",
        "slow return from a gateway": f"{returns} and opens_session",
        "overnight call": "from silver.events_parsed where event_name = 'points_updated'",
        "e-mail": "from silver.events_parsed where event_name = 'Email Delivered'",
        "renewed person": "from marts.daily_user_lifecycle where renewed_people > 0",
        "AI assistant": "from marts.channels where channel = 'ai_assistant'",
    }

    assert [case for case, rows in cases.items() if not shop.fetch_rows(f"{rows} limit 1")] == []


def test_accuracy_shows_true_against_reported(shop, cli):
    ((orders, revenue),) = shop.fetch_rows(
        "select count(*), sum(revenue)::decimal(18, 2) from gold.orders"
    )

    lines = [line.split() for line in cli(shop, "demo", "--accuracy").stdout.splitlines() if line]

    assert lines[-1] == ["all", str(orders), str(orders), str(revenue), str(revenue)]
    recall = {line[0]: float(line[2][:-1]) for line in lines if line[-1].endswith("%")}
    assert recall["raw"] < recall["forward_only"] < recall["backward_fill"]
