"""Adds back-office events to the visits: duplicate orders, refunds and overnight batch events."""

import numpy as np

from web_analytics_assets.demo import visits
from web_analytics_assets.demo.population import Column, Population
from web_analytics_assets.demo.visits import DAY_MS, MINUTE_MS, Events, select_rows

NO_DEVICE = -1


def add_back_office_events(
    rng: np.random.Generator, population: Population, visit_events: Events, day: int
) -> Events:
    """Return `visit_events` and the events that follow from them, with ground truth columns.

    One event of each order has `books_order`, and `net_cents` is an event's true revenue.
    An `is_punctual` event is never late, so nothing arrives before its session or order.
    """
    purchase_indexes = np.flatnonzero(visit_events["name"] == visits.PURCHASE)
    orders = select_rows(visit_events, purchase_indexes)
    orders |= {
        name: np.zeros(len(purchase_indexes), bool) for name in ("opens_session", "has_traits")
    }
    orders["entrance"] = np.zeros_like(purchase_indexes)

    delivery_draw, refund_draw = rng.random((2, len(purchase_indexes)))
    server_only, server_and_browser, reloaded = (
        delivery_draw < 0.15,
        (delivery_draw >= 0.15) & (delivery_draw < 0.4),
        delivery_draw > 0.9,
    )
    # A refund is of a fifth of the order, of one unit of its first item, or of all of it.
    refunded, is_partial_refund = refund_draw < 0.12, refund_draw < 0.02
    is_item_refund = ~is_partial_refund & (refund_draw < 0.07)
    refund_cents = np.select(
        [is_partial_refund, is_item_refund],
        [orders["cents"] // 5, orders["unit_cents"]],
        orders["cents"],
    )
    states_no_amount = (refund_draw > 0.05) & (refund_draw < 0.095)

    def build_purchase_mask(rows: Column) -> Column:
        mask = np.zeros(len(visit_events["name"]), bool)
        mask[purchase_indexes[rows]] = True
        return mask

    is_booked = build_purchase_mask(~server_only)
    browser_events = visit_events | {
        "name": np.where(build_purchase_mask(server_only), visits.PAGE_VIEW, visit_events["name"]),
        "has_items": visit_events["has_items"] & ~build_purchase_mask(server_only),
        "books_order": is_booked,
        "net_cents": is_booked * visit_events["cents"],
        "is_punctual": visit_events["opens_session"]
        | build_purchase_mask(server_and_browser | reloaded | refunded),
    }
    reloads = orders | {"time": orders["time"] + 20_000}
    # A server event has the user id if the session began signed in, else the cookie's device id.
    server_events = orders | {
        "time": orders["time"] + 3000,
        "platform": np.full(len(purchase_indexes), visits.SERVER),
        "signed_in": orders["opened_signed_in"],
        "device": np.where(orders["opened_signed_in"], NO_DEVICE, orders["device"]),
    }
    sales = server_events | {
        "books_order": server_only,
        "net_cents": server_only * orders["cents"],
        "is_punctual": refunded,
    }
    refunds = server_events | {
        "time": orders["time"] + rng.integers(DAY_MS // 2, 9 * DAY_MS, len(purchase_indexes)),
        "name": np.full(len(purchase_indexes), visits.REFUND),
        "cents": np.where(states_no_amount, 0, refund_cents),
        "has_items": is_item_refund,
        "line_count": np.where(is_item_refund, 1, orders["line_count"]),
        "quantity": np.where(is_item_refund, 1, orders["quantity"]),
        "net_cents": -refund_cents,
    }
    parts = [
        browser_events,
        select_rows(reloads, reloaded),
        select_rows(sales, server_only | server_and_browser),
        select_rows(refunds, refunded),
        _simulate_overnight_events(rng, population, day, len(visit_events["name"]) // 6),
    ]
    return {
        name: np.concatenate(
            [part.get(name, np.zeros(len(part["time"]), column.dtype)) for part in parts]
        )
        for name, column in browser_events.items()
    }


def _simulate_overnight_events(
    rng: np.random.Generator, population: Population, day: int, sample_size: int
) -> Events:
    """Simulate loyalty points, e-mails and group calls for users, including churned ones."""
    person = rng.integers(len(population.signup_day), size=sample_size)
    person = person[population.signup_day[person] < day]
    return {
        "time": day * DAY_MS + rng.integers(120 * MINUTE_MS, 240 * MINUTE_MS, len(person)),
        "person": person,
        "device": np.full(len(person), NO_DEVICE),
        "signed_in": np.ones(len(person), bool),
        "platform": np.full(len(person), visits.SERVER),
        "name": rng.choice(
            [visits.POINTS, visits.EMAIL, visits.GROUP], len(person), p=[0.48, 0.48, 0.04]
        ),
    }
