"""Sessions with their sources, and the tables of sessions, people, channels and pages."""

from collections import Counter
from hashlib import md5
from urllib.parse import unquote, urlsplit

from web_analytics_tests.support.reference.events import filter_active, get_first_non_null, group_by
from web_analytics_tests.support.reference.orders import compute_totals

INTERNAL_REFERRER = "https://blog.shop.com/"
# The channel, source, medium and campaign for each referrer or query string.
DIRECT = ("direct", None, None, None)
REFERRERS = {
    None: DIRECT,
    "https://www.paypal.com/": DIRECT,
    INTERNAL_REFERRER: ("referral", "blog.shop.com", "referral", None),
    "https://bing.com/": ("organic_search", "bing", "organic", None),
    "https://a.example/": ("referral", "a.example", "referral", None),
}
TAGS = {
    "utm_source=news&utm_medium=email&utm_campaign=may": ("email", "news", "email", "may"),
    "utm_source=google&utm_medium=cpc": ("paid_search", "google", "cpc", None),
}
VENDOR_ORIGIN = ("paid_search", "google", "cpc", None)


def get_page(event):
    return event.fields["url"] and unquote(event.fields["url"].partition("?")[0])


def is_view(event):
    return event.name == "page_view" and bool(get_page(event)) and not event.is_passive


def get_query_string(event):
    return urlsplit(event.fields["url"] or "").query


def get_referrer(event):
    """Return the referrer, or None if it is internal, which only the event's URL can show."""
    sent = event.fields["referrer"]
    return None if sent == INTERNAL_REFERRER and get_page(event) else sent


class Session:
    """A session with at least one active event."""

    def __init__(self, events):
        self.events, self.active, self.orders = events, filter_active(events), []
        self.id, self.day = events[0].session, self.active[0].day
        device = events[0].device
        self.public_id = md5(f"{len(device)}:{device}{self.id}".encode()).hexdigest()
        self.start, self.end = self.active[0].ts, self.active[-1].ts
        self.seconds = (self.end - self.start).total_seconds()
        self.platform = get_first_non_null(e.platform for e in events)
        self.people = {e.resolved for e in self.active}
        self.views = list(filter(is_view, events))
        self.pages = [get_page(e) for e in self.views] or [None]
        self.origin = self._find_origin()
        self.channel = self.origin[0]

    def _find_origin(self):
        if tagged := [e for e in self.active if get_query_string(e)]:
            return TAGS[
                get_query_string(
                    min(
                        tagged, key=lambda e: (e.ts, -len(get_query_string(e)), get_query_string(e))
                    )
                )
            ]
        events = self.views or self.active
        first = (get_referrer(e) for e in events if e.ts == events[0].ts)
        return REFERRERS[min(filter(None, first), default=None)]

    @property
    def is_engaged(self):
        return len(self.views) > 1 or self.seconds > 10 or compute_totals(self.orders)[0] > 0

    def get_dimension_values(self, dimensions):
        """Return the session's value for each breakdown dimension."""
        return {
            "channel": self.channel,
            "source": self.origin[1],
            "campaign": self.origin[3],
            "landing_page": self.pages[0],
            "country": get_first_non_null(e.fields["country"] for e in self.active),
            "tracker": self.active[0].tracker,
        } | {
            name: get_first_non_null(e.get_trait(name) for e in self.events) for name in dimensions
        }


def build_sessions(events):
    by_session = group_by(events, lambda e: e.session)
    return {id: Session(group) for id, group in by_session.items() if filter_active(group)}


def build_session_rows(sessions, dimensions):
    return [
        (
            s.id,
            s.active[-1].resolved,
            s.platform,
            s.start,
            s.end,
            s.day,
            len(s.active),
            len(s.views),
            s.is_engaged,
            s.pages[-1],
            s.origin[2],
            *compute_totals(s.orders),
            *s.get_dimension_values(dimensions).values(),
        )
        for s in sessions
    ]


def build_people_rows(events, sessions, orders, preexisting, dimensions):
    def get_latest_value(events, name):
        known = ((e.ts, e.fields[name]) for e in events if e.fields[name])
        return max(known, default=(None, None))[1]

    for person, person_events in group_by(events, lambda e: e.resolved).items():
        times = [e.ts for e in filter_active(person_events)] or [None]
        person_sessions = [s for s in sessions if person in s.people]
        first = min(person_sessions, key=lambda s: (s.start, s.channel, s.public_id), default=None)
        person_orders = [o for o in orders if o.event.resolved == person]
        yield (
            person,
            person[2:] if person.startswith("u:") else None,
            times[0],
            times[-1],
            len({e.fields["device_id"] for e in person_events} - {None}),
            len(person_sessions),
            *(VENDOR_ORIGIN if preexisting.get(person) else first.origin if first else [None] * 4),
            first and first.pages[0],
            get_latest_value(filter_active(person_events), "country"),
            *compute_totals(person_orders),
            min((o.event.ts for o in person_orders if o.is_conversion), default=None),
            person in preexisting,
            *(
                get_latest_value([e for e in person_events if e.get_trait(name)], name)
                for name in dimensions
            ),
        )


def build_daily_session_rows(sessions):
    return [
        (
            *key,
            len(group),
            round(sum(s.seconds for s in group)),
            sum(not s.is_engaged for s in group),
        )
        for key, group in group_by(sessions, lambda s: (s.day, s.platform)).items()
    ]


def build_channel_rows(sessions, orders):
    sessions_by_key = group_by(sessions, lambda s: (s.day, s.channel))
    orders_by_attribution = [
        group_by(orders, lambda o, n=n: (o.day, o.attributed_channels[n])) for n in range(3)
    ]
    return [
        (
            *key,
            len(sessions_by_key[key]),
            len({person for s in sessions_by_key[key] for person in s.people}),
            *(total for by_key in orders_by_attribution for total in compute_totals(by_key[key])),
        )
        for key in set(sessions_by_key).union(*orders_by_attribution)
    ]


def build_daily_breakdown_rows(sessions, orders, dimensions):
    for name in (
        "channel",
        "source",
        "campaign",
        "landing_page",
        "country",
        "tracker",
        *dimensions,
    ):
        sessions_by_key = group_by(
            sessions, lambda s, name=name: (s.day, s.get_dimension_values(dimensions)[name])
        )
        default_value = "unassigned" if name == "channel" else None
        sessionless_orders = group_by(
            (o for o in orders if not o.session and any(compute_totals([o]))),
            lambda o, v=default_value: (o.day, v),
        )
        for day, value in {*sessions_by_key, *sessionless_orders}:
            group = sessions_by_key[day, value]
            counts = (
                len(group),
                sum(s.is_engaged for s in group),
                sum(len(s.views) for s in group),
            )
            attributed_orders = sessionless_orders[day, value] + [
                o for s in group for o in s.orders
            ]
            yield (day, name, value, *counts, *compute_totals(attributed_orders))


def build_page_rows(sessions, unidentified_events, by_day):
    """Count views by event date, and entries, exits and bounces by session start date."""
    counts = Counter()
    for s in sessions:
        for n, views in enumerate(
            (s.views, s.views[:1], s.views[-1:], s.views[: not s.is_engaged])
        ):
            for e in views:
                day = s.day if n else e.day
                counts[(day, get_page(e)) if by_day else (get_page(e),), n] += 1
    for e in filter(is_view, unidentified_events):
        counts.update(((e.day, get_page(e)) if by_day else (get_page(e),), n) for n in (0, 4))
    return [(*key, *(counts[key, n] for n in range(5))) for key in {key for key, _ in counts}]
