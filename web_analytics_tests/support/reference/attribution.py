"""Each order's credit under the five models, and the performance of campaigns."""

from collections import Counter, defaultdict
from datetime import timedelta

# The histories have bursts of events 55 days apart, so touches fall on both sides of this limit.
WINDOW_DAYS = 55
MODELS = {
    "first_click": lambda index, count, age: index == 0,
    "last_click": lambda index, count, age: index == count - 1,
    "linear": lambda index, count, age: 1,
    "position_based": lambda index, count, age: 40 if index in (0, count - 1) else 20 / (count - 2),
    "time_decay": lambda index, count, age: 0.5 ** (age / timedelta(days=7)),
}
"""The weight of a touch, before the weights of an order are scaled to add up to 1."""


def find_touches(order, sessions):
    earliest = order.event.ts - timedelta(days=WINDOW_DAYS)
    latest = order.session.start if order.session else order.event.ts
    touches = (
        s
        for s in sessions
        if order.is_conversion and order.event.resolved in s.people
        if s.channel != "direct" and earliest <= s.start <= latest
    )
    return sorted(touches, key=lambda s: (s.start, s.public_id))


def compute_credits(orders, sessions):
    """Yield (order, model, session id, (channel, source, campaign), weight, revenue)."""
    for order in orders:
        touches = find_touches(order, sessions)
        for model, get_weight in MODELS.items():
            weights = {
                s: get_weight(index, len(touches), order.event.ts - s.start)
                for index, s in enumerate(touches)
            } or {order.session: 1}
            for s in filter(weights.get, weights):
                channel, source, _, campaign = s.origin if s else ("unassigned", None, None, None)
                weight = weights[s] / sum(weights.values())
                revenue = None if order.revenue is None else weight * float(order.revenue)
                yield order, model, s and s.id, (channel, source, campaign), weight, revenue


def build_order_attribution_rows(order_credits):
    """An id is compared if an order with a person has it. One with no identity can share it."""
    ids = {order.event.id: order.event.id for order, *_ in order_credits if order.event.resolved}
    return [
        (ids.get(order.event.id), model, session_id, *origin, weight, revenue)
        for order, model, session_id, origin, weight, revenue in order_credits
    ]


def build_attribution_rows(order_credits):
    totals = defaultdict(Counter)
    for order, model, _, origin, weight, revenue in order_credits:
        totals[order.day, model, *origin].update(
            conversions=weight * order.is_conversion, revenue=revenue or 0
        )
    return [(*key, total["conversions"], total["revenue"]) for key, total in totals.items()]


def build_campaign_rows(order_credits, sessions, spend, selected_model):
    """`spend` has rows of (day, source, campaign, amount in the reporting currency)."""
    totals = defaultdict(Counter)
    for day, source, campaign, amount in spend:
        totals[day, source.lower(), campaign.lower() or None].update(
            spend=amount or 0, missing_rates=amount is None
        )
    for s in sessions:
        totals[s.day, s.origin[1], s.origin[3]].update(sessions=1)
    for day, model, _, *campaign, conversions, revenue in build_attribution_rows(order_credits):
        if model == selected_model:
            totals[day, *campaign].update(conversions=conversions, revenue=revenue)
    for total in totals.values():
        total["spend"] *= not total["missing_rates"]
    measures = ("spend", "sessions", "conversions", "revenue")
    return [(*key, *(total[name] for name in measures)) for key, total in totals.items()]
