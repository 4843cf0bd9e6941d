"""One shop's two days, in each format. Formats have disjoint days and ids, and share one run."""

import pytest

from web_analytics_tests.support import commerce, shop
from web_analytics_tests.support.commerce import Item, Step
from web_analytics_tests.support.harness import PipelineHarness, get_day
from web_analytics_tests.support.shop import Action

HOME = "https://shop.example/"
PAYPAL = "https://www.paypal.com/"
MUG, TEA, LAMP = Item("m", "Mug", 30), Item("t", "Tea", 40), Item("l", "Lamp", 150)
ORDER_A = (MUG._replace(quantity=2), TEA)
JOURNEY = [
    # Ann clicks an ad, fills her cart, signs in for Acme, orders, and reloads the last page.
    Action("arrive", "1 10:00:00", "laptop", None, HOME + "?gclid=x", "https://www.google.com/"),
    Action("view", "1 10:00:00", "laptop", None, HOME + "?gclid=x", "https://www.google.com/"),
    Step(Action("product", "1 10:00:20", "laptop", None, HOME + "tea", HOME), (TEA,)),
    Step(Action("product", "1 10:00:40", "laptop", None, HOME + "mug", HOME), (MUG,)),
    Step(Action("cart", "1 10:01:00", "laptop", None, HOME + "mug", HOME), (MUG,)),
    Step(Action("group", "1 10:01:30", "laptop", "ann", HOME, HOME), (), "acme", {"plan": "team"}),
    Step(
        Action("checkout", "1 10:02:00", "laptop", "ann", HOME + "pay", HOME, "A", 100, "USD"),
        ORDER_A,
    ),
    Step(
        Action("order", "1 10:03:00", "laptop", "ann", HOME + "thanks", HOME, "A", 100, "USD"),
        ORDER_A,
    ),
    Step(
        Action("order", "1 10:03:30", "laptop", "ann", HOME + "thanks", HOME, "A", 100, "USD"),
        ORDER_A,
    ),
    # Bob searches, and abandons his checkout.
    Action("view", "1 11:00:00", "bob", None, HOME, "https://duckduckgo.com/"),
    Step(Action("product", "1 11:01:00", "bob", None, HOME + "mug", HOME), (MUG,)),
    Action("checkout", "1 11:02:00", "bob", None, HOME + "pay", HOME, "X", 70, "USD"),
    # Cy follows a newsletter, and comes back from paying in euros after the session has ended.
    Action("view", "1 12:00:00", "cy", None, HOME + "?utm_source=news&utm_medium=email"),
    Action("checkout", "1 12:01:00", "cy", None, HOME + "pay", HOME, "B", 50, "EUR"),
    Action("view", "1 12:40:00", "cy", None, HOME + "thanks", PAYPAL),
    Step(
        Action("order", "1 12:40:01", "cy", None, HOME + "thanks", PAYPAL, "B", 50, "EUR"),
        (MUG._replace(price=25, quantity=2),),
    ),
    # Dee's order is sent by the server.
    Action("view", "1 13:00:00", "tablet", "dee", HOME, "https://l.instagram.com/"),
    Step(
        Action("order", "1 13:03:00", None, "dee", None, None, "C", 200, "USD"),
        (LAMP, TEA._replace(price=25, quantity=2)),
    ),
    # Eve bounces.
    Action("arrive", "1 14:00:00", "eve", None, HOME),
    Action("view", "1 14:00:00", "eve", None, HOME),
    # Overnight, there are only server events.
    Step(
        Action("refund", "2 03:00:00", None, "dee", None, None, "C", 30, "USD"),
        (TEA._replace(price=30),),
    ),
    Action("profile", "2 03:01:00", None, "zed"),
    Action("mail", "2 03:02:00", None, "dee"),
    # Ann visits on her phone.
    Action("view", "2 09:00:00", "phone", "ann", HOME + "mugs", "https://chatgpt.com/"),
]
FIRST_DAYS = {format: 1 + 3 * index for index, format in enumerate(shop.RECORD_FACTORIES)}
parametrize_formats = pytest.mark.parametrize("format", shop.RECORD_FACTORIES)


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    harness = PipelineHarness(tmp_path_factory.mktemp("journey"))
    harness.write_settings('currency = "USD"\n[dimensions]\nplan = "plan"')
    (harness.data_directory.root / "exchange_rates.csv").write_text(
        f"date,currency,rate\n{get_day(1)},EUR,1.1\n"
    )
    for format, first_day in FIRST_DAYS.items():
        steps = []
        for index, entry in enumerate(JOURNEY):
            step = entry if isinstance(entry, Step) else Step(entry)
            action = step.action._replace(
                id=f"{format}-{index}",
                time=f"{get_day(first_day + int(step.action.time[0]) - 1)}{step.action.time[1:]}",
                device=step.action.device and f"{format}-{step.action.device}",
                user=step.action.user and f"{format}-{step.action.user}",
                order=step.action.order and f"{format}-{step.action.order}",
            )
            account = step.account and f"{format}-{step.account}"
            steps.append(step._replace(action=action, account=account))
        commerce.deliver_steps(harness, format, steps)
    return harness.run()


def get_journey_rows(harness, format, table, date_column, columns):
    """Return the rows on the days of `format`, with the day number (1 or 2) first."""
    day_number = f"{date_column} - date '{get_day(FIRST_DAYS[format])}' + 1"
    return harness.get_rows(
        f"(from {table} where {day_number} in (1, 2))", f"{day_number}, {columns}"
    )


def test_every_row_is_kept_and_nothing_warns(harness):
    assert harness.get_rows("silver.load_audit", "format, rows_read - rows_kept") == sorted(
        (format, 0) for format in shop.RECORD_FACTORIES
    )
    assert harness.warnings == {}


@parametrize_formats
def test_orders_count_once_and_net_of_refunds(harness, format):
    columns = "right(order_id, 1), gross_revenue, revenue, channel, last_non_direct_channel"

    assert get_journey_rows(harness, format, "gold.orders", "order_date", columns) == [
        (1, "A", 100, 100, "paid_search", "paid_search"),
        (1, "B", 55, 55, "direct", "email"),
        (1, "C", 200, 170, "organic_social", "organic_social"),
    ]


@parametrize_formats
def test_daily_active_users_exclude_server_events(harness, format):
    assert get_journey_rows(harness, format, "marts.active_users", "event_date", "dau") == [
        (1, 5),
        (2, 1),
    ]


@parametrize_formats
def test_session_and_bounce_counts_match_the_journey(harness, format):
    days = get_journey_rows(
        harness,
        format,
        "marts.daily_sessions",
        "session_start_date",
        "session_count, bounce_count",
    )

    assert days == [(1, 6, 1), (2, 1, 1)]


@parametrize_formats
def test_sessions_and_revenue_are_attributed_to_channels(harness, format):
    columns = "channel, sessions, conversions, revenue, first_touch_revenue"

    assert get_journey_rows(harness, format, "marts.channels", "event_date", columns) == [
        (1, "direct", 2, 1, 55, 0),
        (1, "email", 1, 0, 0, 55),
        (1, "organic_search", 1, 0, 0, 0),
        (1, "organic_social", 1, 1, 170, 170),
        (1, "paid_search", 1, 1, 100, 100),
        (2, "ai_assistant", 1, 0, 0, 0),
    ]


@parametrize_formats
def test_order_items_count_once_and_a_refund_lowers_its_item(harness, format):
    columns = "right(order_id, 1), item_id, item_name, quantity, item_revenue, revenue"

    assert get_journey_rows(harness, format, "gold.order_items", "order_date", columns) == [
        (1, "A", "m", "Mug", 2, 60, 60),
        (1, "A", "t", "Tea", 1, 40, 40),
        (1, "B", "m", "Mug", 2, 55, 55),
        (1, "C", "l", "Lamp", 1, 150, 150),
        (1, "C", "t", "Tea", 2, 50, 20),
    ]


@parametrize_formats
def test_products_have_their_views_cart_adds_and_sales(harness, format):
    columns = "item_name, views, cart_adds, orders, quantity, revenue"

    assert get_journey_rows(harness, format, "marts.daily_products", "event_date", columns) == [
        (1, "Lamp", 0, 0, 1, 1, 150),
        (1, "Mug", 2, 1, 2, 4, 115),
        (1, "Tea", 1, 0, 2, 3, 60),
    ]


@parametrize_formats
def test_an_account_has_its_persons_sessions_and_its_group_traits(harness, format):
    columns = "account_id, people, sessions, orders, revenue, plan"
    plan = "team" if format in commerce.GROUP_CALL_FORMATS else None

    assert get_journey_rows(harness, format, "gold.accounts", "first_seen::date", columns) == [
        (1, f"{format}-acme", 1, 2, 1, 100, plan)
    ]


def test_group_traits_describe_no_person_and_no_session(harness):
    for table in ("gold.people", "gold.sessions"):
        assert set(harness.get_column(table, "plan")) == {None}
