"""How an order's revenue and refunds are divided among its items."""

from decimal import Decimal

import pytest

from web_analytics_tests.support.harness import get_day, make_event

TABLES = ["order_items", "daily_products"]
HAT, MUG = {"item_id": "hat", "price": 30}, {"item_id": "mug", "price": 5, "quantity": 2}


def make_order(order_id, revenue, *items, time="10:00:00", **fields):
    fields = {"event_name": "purchase", "order_id": order_id, "revenue": revenue} | fields
    return make_event(order_id, time, items=list(items) or None, **fields)


def make_refund(order_id, revenue, *items, on=2):
    return make_order(order_id, revenue, *items, event_name="refund", on=on)


# For each order: its first load, its second load, and the net revenue of each item.
CASES = {
    "discounted": ([make_order("discounted", 20, HAT, MUG)], [], {"hat": 15, "mug": 5}),
    "no_items": ([make_order("no_items", 7)], [], {None: 7}),
    "no_prices": (
        [make_order("no_prices", 10, *({"item_id": name} for name in "abc"))],
        [],
        {"a": Decimal("3.333333"), "b": Decimal("3.333334"), "c": Decimal("3.333333")},
    ),
    "one_price": ([make_order("one_price", 9, HAT, {"item_id": "gift"})], [], {"gift": 0, "hat": 9}),
    "later_items": (
        [make_order("later_items", 40), make_order("later_items", 40, HAT, time="10:09:00")],
        [make_order("later_items", 40, HAT, MUG, time="10:05:00")],
        {"hat": 30, "mug": 10},
    ),
    "named_refund": (
        [make_refund("named_refund", 5, {"item_id": "mug"})],
        [make_order("named_refund", 40, HAT, MUG)],
        {"hat": 30, "mug": 5},
    ),
    "plain_refund": (
        [make_order("plain_refund", 40, HAT, MUG)],
        [make_refund("plain_refund", 20)],
        {"hat": 15, "mug": 5},
    ),
    "excess_refund": (
        [make_order("excess_refund", 40, HAT, MUG)],
        [make_refund("excess_refund", 14, MUG)],
        {"hat": 26, "mug": 0},
    ),
    "unknown_item": (
        [make_order("unknown_item", 40, HAT, MUG)],
        [make_refund("unknown_item", 4, {"item_id": "pen"})],
        {"hat": 27, "mug": 9},
    ),
    "no_amount": (
        [make_order("no_amount", 80, HAT, MUG)],
        [make_refund("no_amount", None, {"item_id": "mug"})],
        {"hat": 60, "mug": 10},
    ),
    "returned_twice": (
        [make_order("returned_twice", 40, HAT, MUG), make_refund("returned_twice", None, MUG)],
        [make_refund("returned_twice", None, MUG, on=5)],
        {"hat": 30, "mug": 0},
    ),
    "returned_apart": (
        [make_order("returned_apart", 10, HAT, MUG), make_refund("returned_apart", None, MUG)],
        [make_refund("returned_apart", None, HAT)],
        {"hat": 0, "mug": 0},
    ),
    "equal_refunds": (
        [make_order("equal_refunds", 40, HAT, MUG), make_refund("equal_refunds", 10, MUG)],
        [make_refund("equal_refunds", 10, *items) for items in ([HAT], [MUG], [])],
        {"hat": 20, "mug": 0},
    ),
    "resent_refund": (
        [make_order("resent_refund", 40, HAT, MUG), make_refund("resent_refund", None, MUG)],
        [make_refund("resent_refund", 10, MUG)],
        {"hat": 30, "mug": 0},
    ),
    "no_order": ([make_refund("no_order", 8, HAT, MUG)], [], {"hat": -6, "mug": -2}),
    "huge_price": (
        [make_order("huge_price", 3, HAT, {"item_id": "x", "price": 9e11, "quantity": 9e11})],
        [],
        {"hat": 3, "x": 0},
    ),
}  # fmt: skip


@pytest.mark.parametrize(
    "order_id",
    [pytest.param(name, marks=pytest.mark.loads(*case[:2])) for name, case in CASES.items()],
)
def test_items_share_the_net_revenue(shared_harness, order_id):
    rows = shared_harness.get_rows(
        f"gold.order_items where order_id = '{order_id}'", "item_id, revenue"
    )
    assert dict(rows) == CASES[order_id][2]


SHIRTS = [
    {"item_id": "shirt", "item_variant": size, "price": 10, "quantity": quantity}
    for size, quantity in (("S", 1), ("L", 2), ("L", 1))
]


@pytest.mark.loads(
    [
        make_event("viewer", event_name="view_item", items=SHIRTS),
        make_event("viewer", event_name="view_item", items=SHIRTS[:1]),
        make_order("shirts", 40, *SHIRTS),
    ],
    [
        make_event("viewer", event_name="add_to_cart", items=SHIRTS[:1]),
        make_refund("shirts", 10, SHIRTS[0]),
    ],
)
def test_variants_are_rows_of_an_order_and_one_product_in_the_mart(shared_harness):
    assert shared_harness.get_rows(
        "gold.order_items where order_id = 'shirts'",
        "item_variant, quantity, item_revenue, revenue",
    ) == [("L", 3, 30, 30), ("S", 1, 10, 0)]
    assert shared_harness.get_rows(
        "marts.daily_products where item_id = 'shirt'",
        "event_date, views, cart_adds, orders, quantity, revenue",
    ) == [(get_day(1), 2, 1, 1, 4, 30)]
