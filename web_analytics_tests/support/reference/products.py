"""The revenue of each item of an order, and the daily figures of each product."""

from collections import Counter, defaultdict
from fractions import Fraction

from web_analytics_tests.support.reference.items import Item, allocate_amount, parse_items

PRODUCT_FIELDS = ("item_id", "item_name", "item_category")
NO_ITEM = Item({}, None)


def compute_item_revenues(order):
    """Return each item of `order` with its net revenue."""
    items = order.items or {None: NO_ITEM}
    if order.revenue is None:
        return [(item, None) for item in items.values()]
    weights = {key: item.amount for key, item in items.items()}
    if order.is_conversion:
        gross = allocate_amount(Fraction(order.gross), weights)
        weights = {key: max(gross[key] - order.item_refunds[key], 0) for key in items}
    revenues = allocate_amount(Fraction(order.revenue), weights)
    return [(items[key], revenue) for key, revenue in revenues.items()]


def build_order_item_rows(orders):
    for o in orders:
        for item, revenue in compute_item_revenues(o):
            is_priced = o.is_conversion and None not in (item.amount, o.rate)
            yield (
                o.event.resolved and o.event.id,
                o.id,
                o.day,
                o.event.resolved,
                *map(item.fields.get, (*PRODUCT_FIELDS, "item_brand", "item_variant")),
                item.quantity if o.is_conversion else None,
                item.amount * o.rate if is_priced else None,
                revenue,
            )


def build_daily_product_rows(events, orders):
    def get_product(item):
        return tuple(map(item.fields.get, PRODUCT_FIELDS))

    totals = defaultdict(Counter)
    for e in events:
        if e.name in ("view_item", "add_to_cart") and not e.is_secondary:
            for product in set(map(get_product, parse_items(e).values())):
                totals[e.day, *product][e.name] += 1
    for o in orders:
        revenues = compute_item_revenues(o)
        for item, revenue in revenues:
            quantity = o.is_conversion * (item.quantity or 0)
            totals[o.day, *get_product(item)].update(quantity=quantity, revenue=revenue or 0)
        for product in {get_product(item) for item, _ in revenues}:
            totals[o.day, *product]["orders"] += o.is_conversion
    measures = ("view_item", "add_to_cart", "orders", "quantity", "revenue")
    return [(*key, *(total[name] for name in measures)) for key, total in totals.items()]
