"""Random events, and random sequences of deliveries, runs and deletions."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from web_analytics_tests.support.harness import get_day
from web_analytics_tests.support.logs import LogFile, create_corrupt_parquet
from web_analytics_tests.support.reference import attribution, events, orders, trackers, traffic
from web_analytics_tests.support.reference.accounts import Accounts

LOAD_COUNT = 5
DAY_COUNT = 130
USERS = ["9", "10", "007", "ann", "bob", "cy"]
# Gaps on both sides of the timeout, ties, and enough long ones to cross midnights.
GAPS = [0, 0, 0, 1, 10, 600, 900, 1799, 1800, 1800, 1801, 3000, 20_000, 86_400, 200_000]
NAMES = ["page_view"] * 8 + ["add_to_cart"] * 4 + ["purchase"] * 3 + ["tip", "Email Sent", "refund"]
NAMES += ["view_item", "group"]
SERVER_NAMES = ["purchase"] * 5 + ["refund"] * 4
SERVER_NAMES += ["Order Cancelled", "identify", "group", "tip", "Payment Failed"]
ACCOUNTS = ["acme", "globex", "7"]
PRODUCTS = [
    {"item_id": "p1", "item_name": "Cap", "item_category": "Hats", "item_brand": "Own"},
    {"item_id": "p2", "item_name": "Shirt", "item_variant": "red"},
    {"item_id": "p2", "item_name": "Shirt", "item_variant": "blue"},
    {"item_name": "Gift wrap"},
]
# The first two are those of `traffic.TAGS` in another letter case, and the last has no session.
CAMPAIGNS = [("News", "MAY"), ("GOOGLE", ""), ("radio", "spring")]
PATHS = ["/a", "/b", "/%62", "/c"] * 2 + [f"/a?{tags}" for tags in traffic.TAGS]
# The ECB has no rates for these codes, so all come from exchange_rates.csv.
CURRENCIES = [None, "AAA", "AAA", "BBB", "BBB", "CCC"]
# `user_id` is last, so that truncating a line yields a different user id.
COLUMNS = [
    "event_id",
    "event_ts",
    "device_id",
    "platform",
    "event_name",
    "url",
    "referrer",
    "revenue",
    "currency",
    "order_id",
    "previous_id",
    "merged_id",
    "country",
    "session_id",
    "device_session_number",
    "account_id",
    "items",
    "user_id",
]
FIELDS = [f'{name} = "{name}"' for name in COLUMNS]
COLUMNS[-1:-1] = ["plan", "first_touch", "first_source"]
# A file with `ga4` in its name has the same columns, and is a second tracker.
SETTINGS = f"""
fan_threshold = 3
attribution_window_days = {attribution.WINDOW_DAYS}
[[files]]
pattern = "*mapped*"
fields = {{ event_ts = "seen", device_id = "visitor" }}
[[files]]
pattern = "*ga4*"
format = "ga4"
[files.fields]
{"\n".join(FIELDS)}
first_visit_ts = "first_touch"
first_visit_source = "first_source"
first_visit_medium = "case when first_source is not null then 'cpc' end"
[[funnels]]
name = "f"
steps = ["page_view", {{ page = "/b" }}, "add_to_cart", "page_view"]
window_hours = 2
"""
OPTIONS = {
    "dimension": '[dimensions]\nplan = "plan"\n',
    "exclusion": "[[exclude]]\nname = 'staff'\nwhere = \"country = 'IS'\"\n",
}
# They are rejected before staging, after parsing and while parsing.
REJECTED_FILES = {
    "columns.csv": "a,b\n1,2\n",
    "dates.csv": "event_ts,device_id\n03/04/2026,a\n",
    "pages.parquet": create_corrupt_parquet(),
}


def generate_item(rng):
    price = rng.choice([{}, {"price": 2}, {"price": 3}, {"price": 7}])
    return rng.choice(PRODUCTS) | price | rng.choice([{}, {"quantity": 1}, {"quantity": 3}])


def adapt_rows(rows, file_name):
    """Remove the items from the rows of a CSV file, since `LogFile` quotes no cell."""
    return [row | {"items": None} for row in rows] if file_name.endswith(".csv") else rows


def generate_row(rng, name, **fields):
    row = dict.fromkeys(COLUMNS) | {
        "event_id": rng.choice(["{}", "long-id-{}"]).format(rng.randrange(300)),
        "event_name": name,
        "country": rng.choice([None] * 6 + ["FR", "DE"] * 2 + ["IS"]),
        "plan": rng.choice([None, None, None, "free", "pro"]),
        "account_id": rng.choice(ACCOUNTS) if name == "group" or rng.random() < 0.08 else None,
    }
    if name in ("view_item", "add_to_cart", "purchase", "refund") and rng.random() < 0.75:
        row["items"] = [generate_item(rng) for _ in range(rng.randrange(1, 4))]
    if name == "group":
        row["plan"] = rng.choice([None, "team", "scale"])
    elif name not in ("page_view", "view_item", "Email Sent", "identify", "alias"):
        row["revenue"] = rng.choice([None, -3, 5] if name == "tip" else [None, 5, 5, 11, 40])
        row["currency"] = rng.choice(CURRENCIES)
        row["order_id"] = rng.choice([None, "T", f"o{rng.randrange(25)}", f"o{rng.randrange(25)}"])
    return row | fields


def generate_browsing_rows(rng, device, users):
    for month in range(3):
        ts = datetime(2026, 1, 1, 22) + timedelta(days=55 * month, seconds=rng.choice(GAPS))
        for _ in range(rng.randrange(2, 9)):
            ts += timedelta(seconds=rng.choice(GAPS))
            yield generate_row(
                rng,
                rng.choice(NAMES),
                event_ts=ts,
                device_id=device,
                platform=rng.choice([None, None, "web", "web", "web", "web", "ios"]),
                url=rng.choice([f"https://shop.com{path}" for path in PATHS] + [None]),
                referrer=rng.choice(list(traffic.REFERRERS)),
                user_id=rng.choice([None] * 4 + users),
                session_id=rng.choice([None, None, f"s{month}"]),
                device_session_number=month + 1 if device == "a" else None,
                first_touch="2026-01-01 22:00:00" if device in ("b", "c") else None,
                first_source="google" if device in ("b", "d") else None,
            )


def generate_server_call(rng, nearby_row, users):
    """Return a server event close in time to `nearby_row`, with its `order_id` if it has one."""
    seconds = rng.choice([*GAPS, -1, -900, -4000, 6 * 86_400])
    row = generate_row(
        rng,
        rng.choice(SERVER_NAMES),
        event_ts=nearby_row["event_ts"] + timedelta(seconds=seconds),
        device_id=rng.choice([None, None, None, nearby_row["device_id"]]),
        platform="server",
        user_id=rng.choice([nearby_row["user_id"], *users, *users]),
    )
    return row | {"order_id": nearby_row["order_id"] or row["order_id"]}


def generate_late_rows(rng):
    """Return two lists of rows on the first day. The second restates the orders of the first."""
    user = rng.choice(USERS)
    items = [rng.choice(PRODUCTS[:2]) | {"price": 7, "quantity": 3}, PRODUCTS[3] | {"price": 2}]

    def generate_click(name, device, hour, **fields):
        url = f"https://shop.com/c?{rng.choice(list(traffic.TAGS))}"
        time = datetime(2026, 1, 1, hour)
        return generate_row(rng, name, event_ts=time, device_id=device, url=url, **fields)

    refund = {"order_id": "late", "revenue": rng.choice([5, 11, 30]), "items": items[:1]}
    early_rows = [
        generate_click("page_view", "i", 9),
        generate_click("purchase", "h", 15, user_id=user, account_id=ACCOUNTS[0]),
        generate_click("refund", "h", 19, user_id=user, **refund),
    ]
    late_rows = [
        generate_click("page_view", "h", 12),
        generate_click("purchase", "h", 17, order_id="late", revenue=40, items=items),
        generate_click("group", "i", 21, user_id=user, account_id=ACCOUNTS[1]),
    ]
    return early_rows, late_rows


def generate_loads(rng):
    users = {device: rng.sample(USERS, rng.choice([0, 1, 1, 2])) for device in [*"abcdefg", None]}
    rows = [row for device in users for row in generate_browsing_rows(rng, device, users[device])]
    for _ in range(45):
        nearby_row = rng.choice(rng.choice([rows, [row for row in rows if row["order_id"]]]))
        rows.append(generate_server_call(rng, nearby_row, users[nearby_row["device_id"]]))
    for nearby_row in rng.sample(rows, rng.randrange(2, 6)):
        other, user = rng.sample(USERS, 2)
        ids = {rng.choice(["previous_id", "previous_id", "merged_id"]): other, "user_id": user}
        rows.append(
            generate_row(rng, "alias", event_ts=nearby_row["event_ts"], platform="server", **ids)
        )
    loads = [[] for _ in range(LOAD_COUNT)]
    for row in rows:
        on_time_index = min(
            (row["event_ts"].date() - get_day(1)).days * LOAD_COUNT // DAY_COUNT, LOAD_COUNT - 1
        )
        rng.choice([loads[on_time_index], rng.choice(loads)]).append(row)
    for load in rng.sample(loads, 3):  # Row numbers, which restart in each of these loads.
        for number, row in enumerate(sorted(load, key=lambda row: row["device_id"] or "z")[:10], 1):
            row["event_id"] = str(number)
    for row in rng.sample(rows, 20):
        shift = timedelta(seconds=rng.choice([0, 0, -4000, 90_000]))
        changed = {"event_ts": row["event_ts"] + shift, "platform": rng.choice(["web", None])}
        rng.choice(loads).append(row | changed)
    early_rows, late_rows = generate_late_rows(rng)
    loads[0] += early_rows
    for row in late_rows:
        rng.choice(loads[1:]).append(row)
    for load in loads:
        rng.shuffle(load)
    return loads


class Expected(NamedTuple):
    events: list
    unidentified_events: list
    sessions: list
    """Those with an active event."""
    orders: list
    preexisting: dict
    accounts: Accounts
    spend: list
    """Rows of (day, source, campaign, amount in the reporting currency)."""


class RandomHistory:
    """Applies random operations to `harness`, and tracks the expected rows."""

    def __init__(self, harness, rng):
        self.harness, self.rng = harness, rng
        self.logs, self.loaded, self.overrides, self.rates = [], [], {}, {}
        self.tombstones, self.horizon = events.Tombstones(), get_day(0)
        self.zone = rng.choice(["UTC", "America/Los_Angeles"])
        self.currency = rng.choice(["AAA", "AAA", None])
        self.published_currency = self.currency
        self.spend, self.attribution_model = [], rng.choice(list(attribution.MODELS))
        self.write_settings()

    def run_steps(self):
        """Yield the operation's name after each publish. `OPTIONS` are toggled together."""
        rng = self.rng
        loads_with_options = rng.choice(
            [range(1, 2), range(1, LOAD_COUNT - 1), range(2, LOAD_COUNT), range(2)]
        )
        for number, load in enumerate(generate_loads(rng)):
            self.deliver_rows(load)
            if (
                0 < number < LOAD_COUNT - 1
                and number not in loads_with_options
                and rng.random() < 0.15
            ):
                continue  # Two files then arrive in one run.
            self.write_settings(*(OPTIONS if number in loads_with_options else ()))
            if rng.random() < 0.4:
                self.change_overrides()
            if self.currency and rng.random() < 0.6:
                self.change_rates()
            if rng.random() < 0.5:
                self.change_spend()
            first = get_day(rng.choice([1, 56, 111, 111][: 2 + number]) + rng.randrange(5))
            only = rng.choice([None, None, None, ["sessions"], ["events_parsed"], ["visits"]])
            self.run_pipeline(
                first, first + timedelta(rng.choice([0, 0, 3])), only if number else None
            )
            yield "run"
            if number > 1 and (removal := rng.choice([self.unload_file, self.erase_user, None])):
                removal()
                yield removal.__name__

    def write_settings(self, *options):
        self.options = options
        currency = f'currency = "{self.currency}"' if self.currency else ""
        model = f'attribution_model = "{self.attribution_model}"'
        lines = [f'timezone = "{self.zone}"', currency, model, SETTINGS, *map(OPTIONS.get, options)]
        self.harness.write_settings("\n".join(lines))

    def deliver_rows(self, rows):
        rng = self.rng
        prefix = f"{len(self.loaded):02}-{rng.random()}"
        original = rng.choice(self.loaded) if self.loaded and rng.random() < 0.7 else None
        if original:  # One copy of the file gets these rows appended, and the original others.
            copy = original.create_appended_copy(prefix, adapt_rows(rows[:2], original.name))
            rows = rows[2:]
        for log in self.logs:
            if log is original or rng.random() < 0.6:
                self._append_to_log(log)
        if original:
            copy.write_prefix(self.harness, len(copy.text))
            self.logs.append(copy)
        extension = rng.choice(["csv", "jsonl", "jsonl"])
        # A mapped file sorts between two of one schema.
        suffixes = rng.choice([[""], ["-ga4"], ["", "-ga4"], ["", "-mapped", "", "-ga4"]])
        for index, suffix in enumerate(suffixes):
            name = f"{prefix}-{index}{suffix}.{extension}"
            self.logs.append(LogFile(name, adapt_rows(rows[index :: len(suffixes)], name)))
            self._append_to_log(self.logs[-1])
        if rng.random() < 0.5:
            for path in self.harness.data_directory.landing.glob("*-rejected-*"):
                path.unlink()
            name, content = rng.choice(list(REJECTED_FILES.items()))
            self.harness.write_input(f"{prefix}-{rng.randrange(3)}-rejected-{name}", content)

    def _append_to_log(self, log):
        line_ends = [n for n, character in enumerate(log.text) if character == "\n"]
        sizes = [
            len(log.text),
            self.rng.randrange(len(log.text)),
            self.rng.choice(line_ends) - self.rng.randrange(3),
        ]
        log.write_prefix(
            self.harness, max(log.size, self.rng.choice(sizes if self.loaded else sizes[:1]))
        )

    def change_overrides(self):
        rng = self.rng
        self.overrides = {d: rng.choice(USERS[-3:]) for d in rng.sample("abcdef", rng.randrange(3))}
        lines = [f"{device},{user}" for device, user in self.overrides.items()]
        self.harness.data_directory.overrides.write_text("\n".join(["device_id,user_id", *lines]))

    def change_rates(self):
        rng = self.rng
        days = [("BBB", get_day(n)) for n in (0, 2, 57, 112)] + [("CCC", get_day(56))]
        self.rates = {key: Decimal(rng.randrange(1, 9)) / 4 for key in rng.sample(days, 3)}
        lines = [f"{since},{code},{rate}" for (code, since), rate in self.rates.items()]
        path = self.harness.data_directory.root / "exchange_rates.csv"
        path.write_text("\n".join(["date,currency,rate", *lines]))

    def change_spend(self):
        rng = self.rng
        self.spend = [
            (
                get_day(rng.choice([1, 2, 56, 57, 111, 112])),
                *rng.choice(CAMPAIGNS),
                rng.choice([-2, 3, 10]),
                rng.choice(["", "", "BBB"]) if self.currency else "",
            )
            for _ in range(rng.randrange(12))
        ]
        lines = [",".join(map(str, row)) for row in self.spend]
        self.harness.data_directory.ad_spend.write_text(
            "\n".join(["date,source,campaign,spend,currency", *lines])
        )

    def run_pipeline(self, first, last, only):
        self.harness.run(days=(first, last), only=only)
        rejected = {
            f"landing/{path.name}"
            for path in self.harness.data_directory.landing.glob("*-rejected-*")
        }
        assert rejected <= self.harness.rejections.keys()
        self.horizon = max(self.horizon, last)
        new = (log for log in self.logs if log not in self.loaded and log.parse_rows())
        self.loaded += sorted(new, key=lambda log: log.name)

    def unload_file(self):
        log = self.rng.choice(self.loaded)
        self.harness.unload(log.name)
        self.logs.remove(log)
        self.loaded.remove(log)

    def erase_user(self):
        user = self.rng.choice(USERS)
        devices = set(self.rng.sample("abcdef", self.rng.randrange(2)))
        self.harness.forget(user, *(f"d:{device}" for device in devices))
        self.tombstones.add(
            user, devices, self._get_rows(), self._build_events(date.max), self._get_overrides()
        )

    def compute_expected(self):
        """Call this after every publish, since the first one with a currency determines it."""
        identified = self._build_events(self.horizon)
        unidentified = events.sort_through_horizon(
            events.deduplicate_rows(self._get_loads(), self.zone, has_identity=False), self.horizon
        )
        all_events = events.sort_through_horizon([*identified, *unidentified], self.horizon)
        trackers.mark_secondary_events(all_events)
        preexisting = trackers.find_preexisting_people(identified, unidentified, self._get_day)
        sessions = traffic.build_sessions(identified)
        expected_orders = orders.build_orders(
            all_events, filter(self._is_excluded, self._get_rows()), sessions, preexisting
        )
        self.published_currency = self.published_currency or orders.find_most_common_currency(
            expected_orders
        )
        for order in expected_orders:
            orders.convert_order(order, self.rates, self.published_currency)
            if order.session:
                order.session.orders.append(order)
        spend = [
            (
                day,
                *names,
                orders.convert_amount(amount, code or None, day, self.rates, self.currency),
            )
            for day, *names, amount, code in self.spend
        ]
        sessions = list(sessions.values())
        accounts = Accounts(identified, unidentified, sessions)
        return Expected(
            identified, unidentified, sessions, expected_orders, preexisting, accounts, spend
        )

    def _get_day(self, time):
        return (
            datetime.fromisoformat(time).replace(tzinfo=UTC).astimezone(ZoneInfo(self.zone)).date()
        )

    def _build_events(self, horizon):
        return events.build_events(self._get_loads(), horizon, self.zone, self._get_overrides())

    def _is_excluded(self, row):
        return "exclusion" in self.options and row["country"] == "IS"

    def _get_rows(self):
        return [
            row
            for log in self.loaded
            for row in log.parse_rows()
            if not self.tombstones.is_erased(row)
        ]

    def _get_loads(self):
        return [
            [
                row
                for row in log.parse_rows()
                if not (self.tombstones.is_erased(row) or self._is_excluded(row))
            ]
            for log in self.loaded
        ]

    def _get_overrides(self):
        return {
            device: user
            for device, user in self.overrides.items()
            if user not in self.tombstones.users and device not in self.tombstones.devices
        }
