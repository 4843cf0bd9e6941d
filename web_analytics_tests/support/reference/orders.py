"""Orders, with their refunds, currency conversion and attribution."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from fractions import Fraction

from web_analytics_tests.support.reference.events import (
    TIMEOUT,
    Event,
    get_first_non_null,
    get_order_role,
    group_by,
)
from web_analytics_tests.support.reference.items import allocate_amount, parse_items


@dataclass
class Order:
    """An order, or a refund with no known order."""

    id: str | None
    events: list
    refunds: list = field(default_factory=list)
    session: object = None
    attributed_channels: tuple = ()
    """The channels of its session, the first touch and the last that was not direct."""
    gross: object = None
    refunded: object = None
    rate: object = None
    item_refunds: Counter = field(default_factory=Counter)
    """By item key, the refunds that name it, in the reporting currency."""

    @property
    def items(self):
        return next(filter(None, map(parse_items, self.events)), {})

    @property
    def event(self):
        has_primary_sale = any(e.resolved and not e.is_secondary for e in self.events)
        return next(e for e in self.events if not (e.is_secondary and has_primary_sale))

    @property
    def is_conversion(self):
        return get_order_role(self.event.fields) == "sale"

    @property
    def day(self):
        return (self.session or self.event).day

    @property
    def amount(self):
        amount = get_first_non_null(e.fields["revenue"] for e in self.events)
        return amount if self.is_conversion else -abs(amount)

    @property
    def currency(self):
        priced = [e for e in self.events if e.fields["revenue"] is not None]
        return get_first_non_null(e.fields["currency"] for e in priced[:1] + self.events)

    @property
    def revenue(self):
        return None if self.gross is None or self.refunded is None else self.gross - self.refunded


def build_orders(events, excluded, sessions, preexisting):
    """Return the orders, without their revenue. `events` includes those with no identity."""
    sales = [
        Event(row["event_id"], row["event_ts"], None, None, None, row, is_excluded=True)
        for row in excluded
        if get_order_role(row) == "sale"
    ]
    order_events = sorted(
        (e for e in events + sales if get_order_role(e.fields)), key=lambda e: (e.ts, e.id)
    )
    orders = []
    for id, group in group_by(order_events, lambda e: e.fields["order_id"]).items():
        people = group_by((e for e in group if e.resolved), lambda e: e.is_secondary).values()
        if id and all(len({e.resolved for e in part}) <= 3 for part in people):
            orders += [o for part in split_shared_id(group) for o in build_orders_for_id(id, part)]
        else:
            counted = (e for e in group if not e.is_secondary)
            orders += [order for e in counted for order in build_orders_for_id(None, [e])]
    orders = [o for o in orders if not is_excluded(o)]
    for order in orders:
        order.events = [e for e in order.events if not e.is_excluded]
    orders = remove_repeated_payments(orders)
    for order in orders:
        attribute_order(order, sessions, preexisting)
    return orders


def is_excluded(order):
    return {e.tracker for e in order.events} == {e.tracker for e in order.events if e.is_excluded}


def split_shared_id(events):
    """Return the events of each order that has this id. All pages have one domain."""
    sales = (e for e in events if get_order_role(e.fields) == "sale")
    by_person = group_by((e for e in sales if e.resolved or e.is_excluded), lambda e: e.resolved)
    first_sales = [group[0] for group in by_person.values()]

    def is_different(earlier, later):
        amounts = {None if e.is_excluded else e.fields["revenue"] for e in (earlier, later)}
        return later.ts - earlier.ts > timedelta(hours=24) and len(amounts - {None}) == 2

    starts = [
        e for n, e in enumerate(first_sales) if all(is_different(s, e) for s in first_sales[:n])
    ]

    def find_start(e):
        return min(
            starts,
            key=lambda s: (
                not (e.resolved and e.resolved == s.resolved),
                not (e.fields["url"] and s.fields["url"]),
                s.ts > e.ts,
                abs(e.ts - s.ts),
            ),
            default=None,
        )

    return group_by(events, find_start).values()


def remove_repeated_payments(orders):
    payments = {
        e: (o, o.amount if e is o.event else e.fields["revenue"])
        for o in orders
        for e in o.events
        if o.is_conversion and e.resolved
    }

    def find_nearby(sale):
        return [
            e
            for e, (_, amount) in payments.items()
            if (e.resolved, amount) == (sale.resolved, payments[sale][1])
            and abs(e.ts - sale.ts) <= timedelta(minutes=10)
        ]

    def get_currency(sale):
        nearby_currencies = (payments[e][0].currency for e in find_nearby(sale))
        return payments[sale][0].currency or min(filter(None, nearby_currencies), default=None)

    def is_repeated(sale):
        candidates = (e for e in find_nearby(sale) if get_currency(e) == get_currency(sale))
        return min(candidates, key=lambda e: (not payments[e][0].id, e.ts, e.id)).name != sale.name

    return [
        o for o in orders if o.id or not (o.event in payments and o.amount and is_repeated(o.event))
    ]


def build_orders_for_id(id, events):
    orders, unmatched, last_from_server = [], [], None
    for e in (e for e in events if get_order_role(e.fields) == "sale"):
        is_renewal = e.is_from_server and last_from_server and (e.ts - last_from_server).days >= 6
        if is_renewal or not orders:
            orders.append(Order(id, []))
        orders[-1].events.append(e)
        last_from_server = e.ts if e.is_from_server else last_from_server
    for e in (e for e in events if get_order_role(e.fields) == "refund"):
        if orders:
            [orders[0], *(o for o in orders if o.event.ts <= e.ts)][-1].refunds.append(e)
        elif e.fields["revenue"] and e.name != "Order Cancelled":
            unmatched.append(e)
    return orders or [Order(id, [e]) for e in deduplicate_refunds(unmatched)]


def deduplicate_refunds(refunds):
    def get_contents(e):
        quantities = frozenset((key, item.quantity) for key, item in parse_items(e).items())
        return abs(e.fields["revenue"] or 0), quantities

    for index, e in enumerate(refunds):
        amount, items = get_contents(e)
        is_duplicate = False
        for other_index, other in enumerate(refunds):
            other_amount, other_items = get_contents(other)
            if abs(e.ts - other.ts) <= timedelta(hours=24):
                may_match = items == other_items or (amount and not (items and other_items))
                is_duplicate |= bool(other_index < index and amount == other_amount and may_match)
                is_duplicate |= bool(items and items == other_items and other_amount and not amount)
        if not is_duplicate:
            yield e


def find_most_common_currency(orders):
    sale_currencies = [o.currency for o in orders if o.is_conversion]
    refund_currencies = [o.currency for o in orders if not o.is_conversion]
    refund_currencies += [
        e.fields["currency"] for o in orders for e in deduplicate_refunds(o.refunds)
    ]
    currency_counts = Counter(filter(None, sale_currencies)) or Counter(
        filter(None, refund_currencies)
    )
    return min(currency_counts, key=lambda code: (-currency_counts[code], code), default=None)


def attribute_order(order, sessions, preexisting):
    e = order.event
    person_sessions = [
        s for s in sessions.values() if e.resolved in {event.resolved for event in s.events}
    ]
    order.session = sessions.get(e.session)
    if not order.session and order.is_conversion:
        candidates = (s for s in person_sessions if s.start <= e.ts <= s.end + TIMEOUT)
        order.session = min(candidates, key=lambda s: (e.ts - s.start, s.public_id), default=None)
    cutoff = order.session.start if order.session else e.ts
    earlier_sessions = sorted((s.start, s.channel) for s in person_sessions if s.start <= cutoff)
    touches = [channel for _, channel in earlier_sessions] or ["unassigned"]
    session_channels = [order.session.channel] if order.session else []
    order.attributed_channels = (
        session_channels[0] if session_channels else "unassigned",
        "paid_search" if preexisting.get(e.resolved) else touches[0],
        next((name for name in reversed(touches + session_channels) if name != "direct"), "direct"),
    )


def convert_amount(amount, currency, day, rates, reporting_currency):
    """Return `amount` in the reporting currency, or None with no rate. `rates` is by (code, day)."""
    if not amount or currency in (None, reporting_currency):
        return Fraction(amount or 0)
    days = [since for code, since in rates if code == currency and since <= day]
    return amount * Fraction(rates[currency, max(days)]) if days else None


def convert_order(order, rates, reporting_currency):
    """Set the revenue of `order`."""

    def convert_magnitude(amount, currency):
        return convert_amount(abs(amount or 0), currency, order.day, rates, reporting_currency)

    order.rate = convert_magnitude(1, order.currency)
    value = convert_magnitude(order.amount, order.currency)
    if not order.is_conversion:
        order.gross, order.refunded = 0, value
    elif value is not None:
        order.gross, refund_values = value, []
        for refund in deduplicate_refunds(order.refunds):
            amount, currency = refund.fields["revenue"], refund.fields["currency"] or order.currency
            items = {key: item for key, item in parse_items(refund).items() if key in order.items}
            if amount is None and not items:
                order.refunded = value
                return
            if amount is None:
                by_item = compute_refunded_shares(order, items)
                refund_values.append(sum(by_item.values()))
            else:
                refund_values.append(convert_magnitude(amount, currency))
                by_item = divide_refund(order, items, refund_values[-1] or Fraction())
            order.item_refunds.update(by_item)
        if None not in refund_values:
            order.refunded = min(value, sum(refund_values))


def compute_refunded_shares(order, items):
    """Return the gross revenue of the refunded units of each of `items`."""
    sold = order.items
    gross = allocate_amount(order.gross, {key: item.amount for key, item in sold.items()})
    return {
        key: gross[key] * min(Fraction(item.quantity, sold[key].quantity), 1)
        for key, item in items.items()
    }


def divide_refund(order, items, value):
    sold = order.items
    weights = {
        key: item.amount or Fraction(sold[key].amount or 0, sold[key].quantity) * item.quantity
        for key, item in items.items()
    }
    return allocate_amount(value, weights)


def build_order_rows(orders):
    return [
        (
            o.event.resolved and o.event.id,
            o.id,
            o.event.ts,
            o.day,
            o.event.resolved,
            o.session and o.session.id,
            o.currency,
            o.amount,
            o.gross,
            o.refunded,
            o.revenue,
            *o.attributed_channels,
        )
        for o in orders
    ]


def compute_totals(orders):
    """Return the conversion count and the revenue."""
    return sum(o.is_conversion for o in orders), sum(o.revenue or 0 for o in orders)
