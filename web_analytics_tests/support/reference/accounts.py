"""The account of each session, event, person and order, and the tables of accounts."""

from datetime import timedelta

from web_analytics_tests.support.reference.events import filter_active, group_by
from web_analytics_tests.support.reference.orders import compute_totals


def get_named_account(event):
    return event.fields["account_id"]


def list_values(events, name):
    """Return the (time, value) pairs of the field `name`. Ties in time are ordered by value."""
    return sorted((e.ts, e.fields[name]) for e in events if e.fields[name])


def get_value(pairs, index):
    return pairs[index][1] if pairs else None


class Accounts:
    def __init__(self, events, unidentified_events, sessions):
        self.events, self.unidentified_events, self.sessions = events, unidentified_events, sessions
        self.by_person = {
            person: list_values(group, "account_id")
            for person, group in group_by(events, lambda e: e.resolved).items()
        }
        self.by_session = {
            id: self._find_session_account(group)
            for id, group in group_by(events, lambda e: e.session).items()
        }

    def _find_session_account(self, events):
        counted_events = filter_active(events) or events
        named = self.by_person[counted_events[-1].resolved]
        return (
            get_value(list_values(events, "account_id"), 0)
            or get_value([pair for pair in named if pair[0] <= counted_events[0].ts], -1)
            or get_value(named, 0)
        )

    def get_latest_account(self, person):
        return get_value(self.by_person.get(person), -1)

    def get_event_account(self, event):
        return get_named_account(event) or self.by_session.get(event.session)

    def get_order_account(self, order):
        session_account = order.session and self.by_session[order.session.id]
        return (
            get_named_account(order.event) or session_account or self.get_event_account(order.event)
        )

    def build_account_rows(self, orders, dimensions):
        events = group_by(self.events, self.get_event_account)
        sessions = group_by(self.sessions, lambda s: self.by_session[s.id])
        orders = group_by(orders, self.get_order_account)
        naming_events = group_by(self.events + self.unidentified_events, get_named_account)
        for account in naming_events.keys() - {None}:
            times = [e.ts for e in filter_active(events[account])] or [None]
            # A column of a GA4 file is no property of its event, and so no trait.
            calls = [e for e in naming_events[account] if e.name == "group" and e.tracker != "ga4"]
            yield (
                account,
                times[0],
                times[-1],
                len({s.active[-1].resolved for s in sessions[account]}),
                len(sessions[account]),
                *compute_totals(orders[account]),
                *(get_value(list_values(calls, name), -1) for name in dimensions),
            )

    def build_active_account_rows(self):
        """Return the days, up to that of the last active event, that have a monthly account."""
        activity = {(e.day, self.get_event_account(e)) for e in filter_active(self.events)}
        activity = {(day, account) for day, account in activity if account}
        days = {day + timedelta(n) for day, _ in activity for n in range(30)}

        def count_accounts(last_day, day_count):
            return len({id for day, id in activity if 0 <= (last_day - day).days < day_count})

        return [
            (day, *(count_accounts(day, day_count) for day_count in (1, 7, 30)))
            for day in days
            if day <= filter_active(self.events)[-1].day
        ]
