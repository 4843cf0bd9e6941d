"""Builds events from rows, and assigns their sessions and identities."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from hashlib import md5
from zoneinfo import ZoneInfo

TIMEOUT = timedelta(minutes=30)


@dataclass(eq=False)
class Event:
    id: str
    ts: datetime
    day: date
    device: str | None
    user: str | None
    fields: dict
    session: str | None = None
    """The id of the session's first event."""
    identities: tuple = ()
    resolved: str | None = None
    is_excluded: bool = False
    is_secondary: bool = False

    @property
    def name(self):
        return self.fields["event_name"]

    @property
    def tracker(self):
        return self.fields["tracker"]

    @property
    def is_from_server(self):
        return self.fields["platform"] == "server"

    @property
    def platform(self):
        return None if self.is_from_server else self.fields["platform"]

    def get_trait(self, name):
        """Return the value of a dimension that describes the person and the session."""
        return None if self.name == "group" else self.fields[name]

    @property
    def is_passive(self):
        return self.is_secondary or self.is_always_passive

    @property
    def is_always_passive(self):
        lacks_device_and_url = not (self.fields["device_id"] or self.fields["url"])
        is_call = self.name in ("identify", "alias", "group")
        return self.name == "Email Sent" or (
            self.is_from_server
            and bool(get_order_role(self.fields) or is_call or lacks_device_and_url)
        )


def get_order_role(row):
    name, amount = row["event_name"], row["revenue"] or 0
    if name in ("add_to_cart", "Payment Failed"):
        return None
    if name in ("refund", "Order Cancelled") or amount < 0:
        return "refund"
    return "sale" if amount or name == "purchase" else None


def filter_active(events):
    return [e for e in events if not e.is_passive]


def get_first_non_null(values):
    return next((value for value in values if value is not None), None)


def group_by(events, key):
    groups = defaultdict(list)
    for event in events:
        groups[key(event)].append(event)
    return groups


def get_user_sort_key(user):
    return (0, len(user), user) if user.isascii() and user.isdigit() else (1, 0, user)


def sort_through_horizon(events, horizon):
    return sorted((e for e in events if e.day <= horizon), key=lambda e: (e.ts, e.id))


def build_events(loads, horizon, zone="UTC", overrides=None):
    events = sort_through_horizon(deduplicate_rows(loads, zone), horizon)
    assign_sessions(events)
    assign_identities(events, overrides or {})
    canonical_ids = resolve_aliases(events)
    for event in events:
        if event.resolved.startswith("u:"):
            event.resolved = "u:" + canonical_ids.get(event.resolved[2:], event.resolved[2:])
    return events


def get_duplicate_key(row):
    """Return the key that all duplicates of one event share."""
    id, name = row["event_id"], row["event_name"].lower().replace(" ", "_")
    is_short = len(id) < 8 or (id.isdigit() and int(id) < 10**9)
    return id, get_device(row), name, row["event_ts"] if is_short else None


def get_device(row):
    session = row["platform"] != "server" and row["session_id"] and "session:" + row["session_id"]
    return row["device_id"] or (row["user_id"] and "user:" + row["user_id"]) or session or None


def get_alias(row):
    return row["previous_id"] or row["merged_id"]


def deduplicate_rows(loads, zone, has_identity=True):
    kept_rows, id_owners, first_times = {}, {}, {}
    for load in loads:
        reissued_rows = {}
        for row in sorted(load, key=lambda row: (row["event_ts"], row["text"])):
            if bool(get_device(row)) == has_identity:
                kept_rows.setdefault(get_duplicate_key(row), row)
                id_owners.setdefault(row["event_id"], get_duplicate_key(row)[:3])
                if row["tracker"] == "ga4":
                    reissued_rows.setdefault(get_duplicate_key(row), row)
        kept_rows |= reissued_rows
    for (id, device, name, time), row in kept_rows.items():
        text = device and f"{len(device)}:{device}{name}"
        if device and time != first_times.setdefault((id, device, name), time):
            microseconds = (time - datetime(1970, 1, 1)) // timedelta(microseconds=1)
            id += "-" + md5(f"{text}|{microseconds}".encode()).hexdigest()[:12]
        elif device and id_owners[id] != (id, device, name):
            id += "-" + md5(text.encode()).hexdigest()[:12]
        ts = row["event_ts"]
        local = ts.replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
        yield Event(id, ts, local.date(), device, row["user_id"], row)


def assign_sessions(events):
    open_sessions = {}
    for event in events:
        first, last, platform = open_sessions.get(event.device, (None, None, None))
        changes_platform = platform and event.platform and platform != event.platform
        if not first or event.ts - last > TIMEOUT or changes_platform:
            first, platform = event.id, None
        event.session = first
        open_sessions[event.device] = (first, event.ts, platform or event.platform)


def find_components(sets):
    groups = []
    for members in map(set, sets):
        overlapping = [group for group in groups if group & members]
        groups = [group for group in groups if group not in overlapping] + [
            members.union(*overlapping)
        ]
    return groups


def assign_identities(events, overrides):
    last_user, event_counts, first_seen = {}, defaultdict(Counter), {}
    for event in events:
        if event.user:
            last_user[event.session] = event.user
            event_counts[event.device][event.user] += 1
            first_seen.setdefault((event.device, event.user), event.ts)
    groups = find_components(event_counts.values())
    for event in events:
        device, users = event.device, event_counts.get(event.device, {})
        candidates = [(-users[u], first_seen[device, u], get_user_sort_key(u), u) for u in users]
        most_frequent = min(candidates)[-1] if users else None
        component_user = next(
            (min(g, key=get_user_sort_key) for g in groups if most_frequent in g), None
        )
        method_users = (event.user, last_user.get(event.session), most_frequent, component_user)
        event.identities = tuple(f"u:{user}" if user else f"d:{device}" for user in method_users)
        person = overrides.get(device) or method_users[0] or method_users[1] or method_users[2]
        event.resolved = f"u:{person}" if person else f"d:{device}"


def resolve_aliases(events):
    """Return the canonical id of each user in a merged alias group."""
    users = {e.user for e in events if e.user}
    confirmed_users = {e.user for e in events if e.user and not get_alias(e.fields)}
    alias_targets, links = {}, set()
    for e in events:
        other = get_alias(e.fields)
        if e.user and e.fields["previous_id"] in users:
            alias_targets.setdefault(other, e.user)
        elif {e.user, e.fields["merged_id"]} <= confirmed_users:
            links |= {(other, e.user), (e.user, other)}
    links |= alias_targets.items()
    for _ in users:
        links |= {(a, d) for a, b in links for c, d in links if b == c}
    replaced = {a for a, b in links if (b, a) not in links}
    return {
        user: min(group - replaced, key=get_user_sort_key)
        for group in find_components(links)
        for user in group
        if len(group) <= 5
    }


def get_erasure_keys(row):
    return {get_duplicate_key(row), (row["event_id"], get_device(row), row["event_ts"])}


class Tombstones:
    """The erased users, devices and events, which determine the rows to omit."""

    def __init__(self):
        self.users, self.devices, self.events = set(), set(), set()

    def add(self, user, devices, rows, events, overrides):
        """Erase `user` and `devices`. `rows` includes excluded rows, and `events` pending ones."""
        canonical_ids = resolve_aliases(events)
        person = canonical_ids.get(user, user)
        users = {user} | {alias for alias in canonical_ids if canonical_ids[alias] == person}
        links = {
            (get_device(row), row["user_id"]) for row in rows if row["user_id"]
        } | overrides.items()
        shared = {device for device, user in links if user not in users}
        self.users |= users
        self.devices |= devices | {device for device, _ in links} - shared
        erased_rows = [row for row in rows if row["user_id"] in users]
        erased_rows += [e.fields for e in events if not e.user and e.resolved == f"u:{person}"]
        self.events |= {key for row in erased_rows for key in get_erasure_keys(row)}

    def is_erased(self, row):
        if {row["user_id"], get_alias(row)} & self.users:
            return True
        return not row["user_id"] and (
            row["device_id"] in self.devices or bool(get_erasure_keys(row) & self.events)
        )
