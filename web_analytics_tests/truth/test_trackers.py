"""Sites with two trackers count each visit once."""

import random
from collections import Counter
from datetime import datetime, timedelta

import pytest

from web_analytics_assets.errors import UserError
from web_analytics_tests.support import shop, vendors
from web_analytics_tests.support.field_cases import HOME, make_action

TABLES = ["gold.people", "channels", "daily_breakdown", "pages", "daily_user_lifecycle"]
LANDING_PAGES = {
    "direct": HOME,
    "paid_search": f"{HOME}?gclid=1",
    "email": f"{HOME}?utm_source=weekly&utm_medium=email",
}
OVERLAP_DAYS = (3, 4, 5)
pytestmark = [pytest.mark.models_only, pytest.mark.integration]


def deliver_actions(harness, format, actions, name=None):
    rows = [row for action in actions for row in shop.RECORD_FACTORIES[format](action)]
    harness.write_input(name or f"{format}.jsonl", vendors.format_jsonl(rows))


def make_views(tracker, count, *, on=1, url=HOME, hour=10):
    return [
        make_action("view", f"{tracker}-{on}-{n}", f"{hour}:{n:02}:00", on=on, url=url)
        for n in range(count)
    ]


def count_sessions(harness):
    return dict(harness.fetch_rows("select tracker, count(*) from gold.sessions group by 1"))


def generate_visits(rng):
    """Yield the day, the visitor, the channel and the actions of each true session."""
    for day in range(1, 8):
        for visitor in rng.sample(range(200), 60):
            user = f"user-{visitor}" if visitor % 4 == 0 else None
            hour, channel = rng.randrange(10, 22), rng.choice(list(LANDING_PAGES))
            fields = {"on": day, "user": user}
            actions = [
                make_action(
                    "view", f"s{visitor}", f"{hour}:00:05", url=LANDING_PAGES[channel], **fields
                ),
                make_action(
                    "view",
                    f"s{visitor}",
                    f"{hour}:02:00",
                    url=f"{HOME}p{rng.randrange(5)}",
                    **fields,
                ),
            ]
            if rng.random() < 0.2:
                sale = {
                    "order": f"{day}-{visitor}",
                    "amount": rng.randrange(5, 90),
                    "currency": "USD",
                }
                actions.append(
                    make_action("order", f"s{visitor}", f"{hour}:04:00", **fields, **sale)
                )
            yield day, visitor, channel, actions


@pytest.mark.parametrize(
    "formats", [pytest.param(("segment", "ga4"), marks=pytest.mark.integration), ("ga4", "segment")]
)
def test_a_shop_keeps_its_true_figures_while_a_second_tracker_sees_most_devices(harness, formats):
    visits = list(generate_visits(random.Random(1)))
    actions = {
        "segment": [action for *_, actions in visits for action in actions],
        # It has its own device ids, and its clock is a second early.
        "ga4": [
            action._replace(
                device=f"g{visitor}",
                time=str(datetime.fromisoformat(action.time) - timedelta(seconds=1)),
            )
            for day, visitor, _, actions in visits
            for action in actions
            if day in OVERLAP_DAYS and visitor % 20 < 17
        ],
    }
    for format in formats:
        deliver_actions(harness, format, actions[format])
        harness.run()

    sessions, orders, revenue = Counter(), Counter(), Counter()
    for _, _, channel, (_, _, *sales) in visits:
        sessions[channel] += 1
        orders[channel] += len(sales)
        revenue[channel] += sum(sale.amount for sale in sales)
    assert harness.fetch_rows(
        "select channel, sum(sessions), sum(conversions), sum(revenue) from marts.channels"
        " group by 1 order by 1"
    ) == [(name, sessions[name], orders[name], revenue[name]) for name in sorted(sessions)]
    assert harness.get_rows(
        "marts.daily_user_lifecycle", "sum(active_people), sum(new_people)"
    ) == [(len(visits), len({visitor for _, visitor, *_ in visits}))]
    assert harness.get_rows("marts.pages", "sum(views)") == [(2 * len(visits),)]
    assert harness.get_rows(
        "marts.daily_breakdown where dimension = 'tracker'", "distinct value"
    ) == [("segment",)]


def test_trackers_on_different_pages_or_on_a_site_and_an_app_count_in_full(harness):
    blog_views = make_views("blog", 4, url=f"{HOME}blog") + make_views("stray", 1)
    deliver_actions(harness, "segment", make_views("shop", 6))
    deliver_actions(harness, "ga4", blog_views)
    harness.deliver_events(
        {
            "event_ts": view.time,
            "device_id": view.device,
            "event_name": "screen_view",
            "screen_name": "Home",
        }
        for view in make_views("app", 3)
    )

    assert count_sessions(harness.run()) == {"segment": 6, "ga4": 5, "native": 3}


def test_the_primary_is_the_preferred_tracker_unless_it_has_under_half_the_views(harness):
    old_views = make_views("old", 4) + make_views("old", 3, on=2) + make_views("old", 2, on=3)
    deliver_actions(harness, "segment", old_views)
    deliver_actions(harness, "ga4", make_views("new", 6, on=2) + make_views("new", 5, on=3))
    assert count_sessions(harness.run()) == {"segment": 7, "ga4": 5}

    deliver_actions(harness, "segment", make_views("late", 1, on=3), "late.jsonl")
    assert count_sessions(harness.run()) == {"segment": 10}

    harness.write_settings('tracker_priority = ["GA4"]')
    assert count_sessions(harness.run()) == {"segment": 4, "ga4": 11}

    harness.write_settings('tracker_priority = ["gtag"]')
    with pytest.raises(UserError, match="tracker_priority: There is no format 'gtag'"):
        harness.run()


def test_only_events_within_the_timeout_of_the_primary_views_are_secondary(harness):
    times = [(1, "22:59:59"), (1, "23:00:00"), (2, "00:20:00"), (2, "00:20:01")]
    deliver_actions(
        harness, "ga4", [make_action("view", "g", time) for time in ("23:30:00", "23:50:00")]
    )
    deliver_actions(
        harness, "segment", [make_action("view", "s", time, on=on) for on, time in times]
    )
    harness.write_settings('tracker_priority = ["ga4"]')

    assert harness.run().get_rows(
        "silver.events_parsed where tracker = 'segment'", "is_passive", "event_ts"
    ) == [(False,), (True,), (True,), (False,)]


def test_a_third_tracker_is_secondary_only_to_one_that_counts(harness):
    blog = f"{HOME}blog"
    harness.write_settings('tracker_priority = ["ga4", "segment", "posthog"]')
    deliver_actions(harness, "ga4", make_views("g", 4))
    deliver_actions(harness, "segment", make_views("s", 4) + make_views("sb", 3, url=blog))
    deliver_actions(harness, "posthog", make_views("p", 3, url=blog))

    assert count_sessions(harness.run()) == {"ga4": 4, "posthog": 3}


def test_a_person_seen_only_by_the_secondary_tracker_is_not_new_after_the_cutover(harness):
    deliver_actions(harness, "segment", make_views("old", 2, hour=10))
    new_views = [
        make_action("view", device, "10:10:00", on=on)
        for device, on in [("a", 1), ("a", 2), ("b", 2)]
    ]
    deliver_actions(harness, "ga4", new_views)

    assert harness.run().get_rows(
        "gold.people where resolved_id in ('d:a', 'd:b')", "resolved_id, is_preexisting"
    ) == [("d:a", True), ("d:b", False)]
    assert harness.get_rows(
        "marts.daily_user_lifecycle", "event_date, new_people, returning_people"
    )[1][1:] == (1, 1)


def test_excluding_one_tracker_keeps_the_orders_that_the_other_has(harness):
    harness.write_settings("[[exclude]]\nname = 'old'\nwhere = \"tracker = 'ga4'\"")
    for format in ("ga4", "segment"):
        sale = make_action("order", format, "10:01:00", order="1", amount=50, currency="USD")
        deliver_actions(harness, format, [make_action("view", format), sale])

    assert harness.run().get_rows("marts.channels", "sessions, conversions, revenue") == [
        (1, 1, 50)
    ]


def test_a_warning_names_the_trackers_and_the_days_once(harness):
    harness.models_only = False
    deliver_actions(
        harness, "segment", [view for on in (1, 2, 3) for view in make_views("s", 2, on=on)]
    )
    deliver_actions(harness, "ga4", [view for on in (2, 3) for view in make_views("g", 2, on=on)])

    result = harness.run_parser().check_results["silver.events_parsed/trackers_do_not_overlap"]

    assert "ga4 overlaps segment on 2026-01-02 to 2026-01-03 (2 days)" in str(result)
    assert harness.run_parser().warnings == {}
