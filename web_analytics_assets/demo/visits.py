"""Simulates a day's visits, as numeric arrays with one element per event.

A visit is a session by construction: its pauses are short, and it overlaps no other visit. It
is two where the person moves from the app to a browser, or stays long at the payment gateway.
"""

import numpy as np

from web_analytics_assets.demo.population import Column, Population
from web_analytics_assets.demo.products import PRODUCT_COUNT, sample_baskets

Events = dict[str, Column]

MINUTE_MS = 60_000
DAY_MS = 86_400_000
MAX_PAUSE_MS = 5 * MINUTE_MS  # Short, so that a few missing events split no session.
VISIT_GAP_MS = 65 * MINUTE_MS  # Over twice the timeout, so that no refund joins two sessions.
HOURLY_TRAFFIC = np.array(
    [3, 2, 1, 1, 1, 2, 3, 5, 8, 10, 11, 11, 12, 12, 11, 11, 11, 12, 13, 15, 15, 13, 9, 5]
)
EVENT_NAMES = [
    "page_view",
    "product_view",
    "add_to_cart",
    "begin_checkout",
    "purchase",
    "sign_in",
    "search",
    "error",
    "ai_answer",
    "refund",
    "points_updated",
    "Email Delivered",
    "group",
]
PAGE_VIEW, PRODUCT_VIEW, CART_ADD, CHECKOUT, PURCHASE, SIGN_IN = range(6)
REFUND, POINTS, EMAIL, GROUP = range(9, 13)
PLATFORMS = ["web", "ios", "android", "server"]
SERVER = 3
GOOGLE = "https://www.google.com/"
format_utm_query = "?utm_source={}&utm_medium={}&utm_campaign={}".format
# How a session begins: its share of visits, its channel, the query string and the referrer.
ENTRANCES = [
    (0.36, "direct", "", None),
    (0.25, "organic_search", "", GOOGLE),
    (0.04, "organic_search", "", "https://duckduckgo.com/"),
    (0.07, "paid_search", format_utm_query("google", "cpc", "brand"), GOOGLE),
    (0.04, "paid_search", format_utm_query("google", "cpc", "gifts"), GOOGLE),
    (0.08, "email", format_utm_query("newsletter", "email", "weekly"), None),
    (0.04, "paid_social", format_utm_query("instagram", "paid_social", "sale"), None),
    (0.05, "organic_social", "", "https://www.reddit.com/"),
    (0.04, "referral", "", "https://reviews.example.org/best-shops"),
    (0.03, "ai_assistant", "", "https://chatgpt.com/"),
    (0.00, "direct", "", "https://www.paypal.com/"),
]
GATEWAY = len(ENTRANCES) - 1
USER_AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/131.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15"
    " (KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/131.0.0.0 Mobile Safari/537.36",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:133.0) Gecko/20100101 Firefox/133.0",
    "Mozilla/5.0 (iPad; CPU OS 18_1 like Mac OS X) AppleWebKit/605.1.15"
    " (KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1",
]
IPAD = 4
DEVICE_SLOTS = 4  # A person's own three devices, then the tablet of their household.
HOUSEHOLD_SIZE = 6  # Neighbours in the arrays. Most come once, which leaves two or three regulars.


def simulate_events(
    rng: np.random.Generator,
    population: Population,
    person: Column,
    day: int,
    previous_events: Events,
) -> Events:
    """Turn visits into events, given the previous day's `previous_events`.

    Times are milliseconds from the start of the demo's first day.
    """
    length = np.where(rng.random(len(person)) < 0.3, 1, 1 + rng.geometric(0.165, len(person)))
    visit = np.repeat(np.arange(len(person)), length)
    first_index = np.cumsum(length) - length
    step = np.arange(len(visit)) - first_index[visit]

    device, platform, agent = _sample_devices(rng, population, person)
    opens_browser_at = np.where(rng.random(len(person)) < 0.06, length // 2 + 1, length)[visit]
    signs_in_at = _sample_sign_in_steps(rng, population.signup_day[person] <= day, length)[visit]
    variant = person // 5 % 2

    name = rng.choice([0, 1, 6, 7, 8], len(visit), p=[0.6, 0.27, 0.085, 0.02, 0.025])
    funnel_depth = rng.choice([0, 2, 3], len(person), p=[0.8, 0.09, 0.11])
    funnel_depth += (funnel_depth == 3) & (rng.random(len(person)) < 0.5 + 0.25 * variant)
    funnel_step = step - (length - 1 - np.where(length > funnel_depth, funnel_depth, 0))[visit]
    name = np.where(funnel_step > 0, funnel_step, name)
    name = np.where(step == 0, PAGE_VIEW, np.where(step == signs_in_at, SIGN_IN, name))
    follows_sign_in = (step == signs_in_at + 1) & (signs_in_at > 0)
    name = np.where(follows_sign_in & (name == PAGE_VIEW), GROUP, name)

    from_gateway = (name == PURCHASE) & (rng.random(len(visit)) < 0.4)
    stayed_long = from_gateway & (rng.random(len(visit)) < 0.2)
    pause = np.minimum(rng.lognormal(10.3, 1.1, len(visit)).astype(np.int64) + 1, MAX_PAUSE_MS)
    elapsed = np.cumsum(pause + stayed_long * VISIT_GAP_MS)
    hour = rng.choice(24, len(person), p=HOURLY_TRAFFIC / HOURLY_TRAFFIC.sum())
    start = day * DAY_MS + ((hour + rng.random(len(person))) * 3_600_000).astype(np.int64)
    time = start[visit] + elapsed - elapsed[first_index][visit]

    entrance = rng.choice(len(ENTRANCES), len(person), p=[share for share, *_ in ENTRANCES])
    entrance = np.where(step == 0, entrance[visit], from_gateway * GATEWAY)
    opens_session = (
        (step == 0) | stayed_long | ((step == opens_browser_at) & (platform[visit] != 0))
    )
    session_start_index = np.flatnonzero(opens_session)[np.cumsum(opens_session) - 1]
    signed_in = step >= signs_in_at
    item = (PRODUCT_COUNT * rng.random(len(visit)) ** 3).astype(np.int64)
    basket_item = item[first_index + length - 1]
    baskets = sample_baskets(rng, basket_item)
    has_basket = (name == CHECKOUT) | (name == PURCHASE)
    events = {
        "time": time,
        "person": person[visit],
        "device": device[visit],
        "signed_in": signed_in,
        "platform": np.where(step >= opens_browser_at, 0, platform[visit]),
        "name": name,
        "entrance": entrance,
        "item": np.where(funnel_step > 0, basket_item[visit], item),
        "has_items": (name == PRODUCT_VIEW) | (name == CART_ADD) | (name == PURCHASE),
        "line_count": np.where(has_basket, baskets["line_count"][visit], 1),
        "quantity": np.where(funnel_step > 1, baskets["quantity"][visit], 1),
        "unit_cents": baskets["unit_cents"][visit],
        "agent": agent[visit],
        "variant": variant[visit],
        "has_traits": signed_in & (opens_session | (step == signs_in_at)),
        "is_pro": population.visits_per_day[person][visit] > 0.25,
        "cents": has_basket * baskets["cents"][visit],
        "order_number": np.where(name == PURCHASE, (day + 1) * 10**7 + visit, 0),
        "opens_session": opens_session,
        "opened_signed_in": signed_in[session_start_index],
        "session_day": time[session_start_index] // DAY_MS,
        "session_entrance": entrance[session_start_index],
    }
    end = time[first_index + length - 1]
    is_isolated = _find_isolated_visits(
        "person", person, start, end, previous_events
    ) & _find_isolated_visits("device", device, start, end, previous_events)
    return select_rows(events, is_isolated[visit])


def select_rows(events: Events, rows: Column) -> Events:
    return {name: column[rows] for name, column in events.items()}


def _find_isolated_visits(
    owner_column: str, owners: Column, start: Column, end: Column, previous_events: Events
) -> Column:
    """Return a mask of visits that start over `VISIT_GAP_MS` after their owner's earlier ones."""
    is_isolated = np.ones(len(start), bool)
    if previous_events and len(start):
        recent = previous_events["time"] > start.min() - VISIT_GAP_MS
        owners = np.concatenate([owners, previous_events[owner_column][recent]])
        start = np.concatenate([start, np.full(recent.sum(), start.min() - 1)])
        end = np.concatenate([end, previous_events["time"][recent]])
    # Offset each owner into a disjoint time range, so that one running maximum covers all owners.
    offset = owners * 3 * DAY_MS
    order = np.argsort(start + offset, kind="stable")
    busy_until = np.maximum.accumulate((end + offset)[order]) + VISIT_GAP_MS
    overlapping = order[1:][(start + offset)[order[1:]] <= busy_until[:-1]]
    is_isolated[overlapping[overlapping < len(is_isolated)]] = False
    return is_isolated


def _sample_devices(
    rng: np.random.Generator, population: Population, person: Column
) -> tuple[Column, Column, Column]:
    """Return each visit's device, platform and user agent."""
    slot = rng.integers(population.device_count[person])
    household = person // HOUSEHOLD_SIZE
    on_tablet = (household % 4 == 0) & (rng.random(len(person)) < 0.35)
    # A few people also use the tablet next door, which chains households together.
    household = household + 4 * (person % 7 == 0) * (rng.random(len(person)) < 0.4)
    device = np.where(
        on_tablet, household * HOUSEHOLD_SIZE * DEVICE_SLOTS + 3, person * DEVICE_SLOTS + slot
    )
    platform = np.where(on_tablet, 1, np.where(slot == 1, 1 + person % 2, 0))
    agent = np.where(on_tablet, IPAD, np.where(slot == 1, platform, (person + slot) % 9 % IPAD))
    return device, platform, agent


def _sample_sign_in_steps(rng: np.random.Generator, has_account: Column, length: Column) -> Column:
    """Return each visit's first signed-in step: 0, a random step, or `length` for none."""
    sign_in_draw = rng.random(len(length))
    random_step = 1 + rng.integers(length)
    return np.where(
        has_account & (sign_in_draw < 0.7), np.where(sign_in_draw < 0.35, 0, random_step), length
    )
