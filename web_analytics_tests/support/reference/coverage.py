"""Finds the hard cases for an increment that lie between two successive expected states."""

from itertools import pairwise

from web_analytics_tests.support.reference.attribution import find_touches
from web_analytics_tests.support.reference.items import parse_items

CASES = {"item refund before its order", "late touch", "joined touches", "changed account"}


def find_covered_cases(states):
    return {case for pair in pairwise(states) for case in find_cases(*pair)}


def find_cases(before, after):
    """Yield those of `CASES` that occur from the state `before` to the state `after`."""
    former_people = {e.id: e.resolved for e in before.events}
    former_orders = {o.event.id: o for o in before.orders}
    for order in after.orders:
        for refund in order.refunds:
            was_unmatched = refund.id in former_orders
            if was_unmatched and order.revenue and parse_items(refund).keys() & order.items.keys():
                yield "item refund before its order"
        if not (former_order := former_orders.get(order.event.id)):
            continue
        for touch in find_touches(order, after.sessions):
            if touch is order.session:
                continue
            if not any(e.id in former_people for e in touch.events):
                yield "late touch"
            first = touch.active[0]
            was_anonymous = former_people.get(first.id) == f"d:{first.device}"
            if (
                was_anonymous
                and first.identities[2] == first.resolved
                and former_order.event.resolved != former_people[first.id]
                and find_touches(former_order, before.sessions)
            ):
                yield "joined touches"
    for person in set(former_people.values()):
        accounts = {state.accounts.get_latest_account(person) for state in (before, after)}
        if len(accounts - {None}) == 2:
            yield "changed account"
