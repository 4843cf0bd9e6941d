"""The promise: any events, however they are delivered or taken out, equal a rebuild."""

import os
import random
from collections import Counter
from datetime import timedelta
from numbers import Number

import pytest

from web_analytics_assets.incremental import increment
from web_analytics_assets.reader import UserEvents
from web_analytics_assets.storage import compaction
from web_analytics_tests.support.histories import RandomHistory
from web_analytics_tests.support.reference import (
    attribution,
    coverage,
    funnels,
    identity,
    orders,
    products,
    traffic,
    visits,
)

# The default seeds cover each kind of step, mapped, appended and rejected files, and `coverage.CASES`.
SEED_COUNT = int(os.environ.get("PROPERTY_SEEDS", 0))
SEEDS = range(SEED_COUNT) or (
    175,
    pytest.param(96, marks=pytest.mark.integration),
)
FUNNEL = [
    lambda e: e.name == "page_view",
    lambda e: traffic.get_page(e) == "https://shop.com/b" and e.name != "group",
    lambda e: e.name == "add_to_cart",
    lambda e: e.name == "page_view",
]
# A session goes by its first event here, as it does in the reference.
SESSION = "(select first_event_id from silver.sessions as s where s.session_id = t.session_id)"
TOLERANCE = 1e-5  # For a share of an order, which the tables round to six decimals.


@pytest.mark.parametrize("seed", SEEDS)
def test_every_run_equals_the_reference(harness, seed, monkeypatch):
    monkeypatch.setattr(compaction, "MAX_FILES_PER_TIER", 3)
    monkeypatch.setenv("WEB_ANALYTICS_THREADS", "4" if seed % 2 else "1")
    monkeypatch.setattr(increment, "MAX_REORDERED_ROWS", 5)
    history = RandomHistory(harness, random.Random(seed))
    states = []
    for step in history.run_steps():
        states.append(history.compute_expected())
        assert find_differences(harness, history, states[-1]) == {}, f"after {step}"
    assert SEED_COUNT or coverage.find_covered_cases(states) == coverage.CASES

    incremental = harness.get_all_tables()
    with harness.open_run() as run:
        run.reset_derived_tables()
    assert harness.run(days=(history.horizon, history.horizon)).get_all_tables() == incremental


def find_differences(harness, history, expected):
    """By query, the rows that only the site has and those that only the reference has."""
    events, dimensions = expected.events, ["plan"] if "dimension" in history.options else []
    queries = build_event_queries(events, expected.preexisting) | build_traffic_queries(
        expected, dimensions
    )
    queries |= build_account_queries(expected, dimensions) | build_total_queries(expected)
    pairs = {
        query: (harness.fetch_rows(f"select {query}"), rows) for query, rows in queries.items()
    }
    everyone = UserEvents(harness.data_directory.root).people({e.resolved for e in events})
    pairs["reader"] = (
        enumerate(zip(everyone.event_id, everyone.resolved_id, strict=True)),
        enumerate((e.id, e.resolved) for e in events),
    )
    counted = ((query, *map(Counter, pair)) for query, pair in pairs.items())
    differences = {query: (list(a - b), list(b - a)) for query, a, b in counted}
    for query, rows in build_share_queries(expected, history.attribution_model).items():
        differences[query] = find_unmatched_rows(harness.fetch_rows(f"select {query}"), rows)
    return {query: rows for query, rows in differences.items() if any(rows)}


def find_unmatched_rows(actual_rows, expected_rows):
    """Return the rows of each side that have no counterpart within `TOLERANCE`."""

    def is_close(a, b):
        are_numbers = isinstance(a, Number) and isinstance(b, Number)
        return abs(float(a) - float(b)) <= TOLERANCE if are_numbers else a == b

    surplus_rows, missing_rows = [], list(expected_rows)
    for row in actual_rows:
        matches = (
            n
            for n, other in enumerate(missing_rows)
            if row[0] == other[0] and all(map(is_close, row, other, strict=True))
        )
        if (index := next(matches, None)) is None:
            surplus_rows.append(row)
        else:
            del missing_rows[index]
    return surplus_rows, missing_rows


def build_event_queries(events, preexisting):
    return {
        f"""event_id, event_ts, event_date, device_id, user_id, is_passive, {SESSION}, amplitude_id,
            forward_only_amplitude_id, backward_fill_amplitude_id,
            connected_components_amplitude_id, resolved_id
        from gold.eventstream_with_identity as t""": [
            (
                e.id,
                e.ts,
                e.day,
                e.device,
                e.user,
                e.is_passive,
                e.session,
                *e.identities,
                e.resolved,
            )
            for e in events
        ],
        """first_event_id, device_id, platform, session_start, session_end, session_start_date,
            event_count
        from silver.sessions""": identity.build_session_rows(events),
        "* from silver.device_user_edges": identity.build_edge_rows(events),
        "* from marts.daily_active_users_by_method": identity.build_daily_active_user_rows(events),
        "* from marts.identity_method_comparison": identity.build_comparison_rows(events),
        "sum(rows_kept) from silver.load_audit": [(len(events),)],
        "event_id from gold.user_events where person_id is not null": [(e.id,) for e in events],
        """event_id, resolved_id, visit_count, session_number, previous_visit_date,
            columns('_indicator')
        from gold.user_clickstream""": visits.build_clickstream_rows(events, 2, fan_threshold=3),
        "* from gold.user_rfm": [
            (person, *rfm) for person, rfm in visits.compute_rfm_scores(events).items()
        ],
        "* from marts.active_users": visits.build_active_user_rows(events),
        "* from marts.weekly_retention where people > 0": visits.build_retention_rows(
            [e for e in events if e.resolved not in preexisting]
        ),
        "event_date, active_people, new_people from marts.daily_user_lifecycle": visits.build_new_people_rows(
            events, preexisting
        ),
    }


def build_traffic_queries(expected, dimensions):
    events, unidentified, sessions, expected_orders, preexisting, *_ = expected
    entries = funnels.build_entry_rows(
        [e for e in events if not e.is_secondary], FUNNEL, timedelta(hours=2)
    )
    return {
        f"""if(resolved_id is null, null, event_id), order_id, order_ts, order_date, resolved_id,
            {SESSION}, currency, amount, gross_revenue, refunded, revenue, columns('channel')
        from gold.orders as t""": orders.build_order_rows(expected_orders),
        f"""{SESSION}, resolved_id, platform, session_start, session_end, session_start_date,
            event_count, page_views, is_engaged, exit_page, medium, conversions, revenue, channel,
            source, campaign, landing_page, country, tracker, {", ".join(dimensions)}
        from gold.sessions as t""": traffic.build_session_rows(sessions, dimensions),
        "* exclude (account_id) from gold.people": traffic.build_people_rows(
            events, sessions, expected_orders, preexisting, dimensions
        ),
        "* from marts.channels": traffic.build_channel_rows(sessions, expected_orders),
        """session_start_date, platform, session_count,
            round(session_count * mean_duration_seconds), bounce_count
        from marts.daily_sessions""": traffic.build_daily_session_rows(sessions),
        """* from marts.daily_breakdown
        where dimension not in ('device_type', 'browser', 'os', 'stream')""": traffic.build_daily_breakdown_rows(
            sessions, expected_orders, dimensions
        ),
        "* exclude (path) from marts.pages": traffic.build_page_rows(
            sessions, unidentified, by_day=False
        ),
        "* exclude (path) from marts.daily_pages": traffic.build_page_rows(
            sessions, unidentified, by_day=True
        ),
        f"""resolved_id, entered_at, {SESSION}, steps_reached, completed_at
        from gold.funnel_entries as t""": entries,
        "step_number, people from marts.funnels": funnels.count_people_by_step(entries, FUNNEL),
    }


def build_account_queries(expected, dimensions):
    accounts = expected.accounts
    return {
        f"{SESSION}, account_id from gold.sessions as t": [
            (s.id, accounts.by_session[s.id]) for s in expected.sessions
        ],
        "resolved_id, account_id from gold.people": [
            (person, accounts.get_latest_account(person))
            for person in {e.resolved for e in expected.events}
        ],
        "event_id, account_id from gold.events": [
            (e.id, accounts.get_event_account(e)) for e in expected.events
        ],
        f"""account_id, first_seen, last_seen, people, sessions, orders, revenue, {", ".join(dimensions)}
        from gold.accounts""": accounts.build_account_rows(expected.orders, dimensions),
        "* from marts.active_accounts where monthly_accounts > 0": accounts.build_active_account_rows(),
    }


def build_total_queries(expected):
    """Return the queries for the sums of shares, which are exact."""
    revenues = [(o.event.id, o.revenue) for o in expected.orders if o.event.resolved]
    total = orders.compute_totals(expected.orders)[1]
    return {
        "event_id, sum(revenue) from gold.order_items where resolved_id is not null group by all": revenues,
        "coalesce(sum(revenue), 0) from marts.daily_products": [(total,)],
        "distinct coalesce(sum(revenue), 0) from marts.attribution group by model": [(total,)],
        "coalesce(sum(revenue), 0) from marts.campaign_performance": [(total,)],
    }


def build_share_queries(expected, model):
    order_credits = list(attribution.compute_credits(expected.orders, expected.sessions))
    return {
        """if(resolved_id is null, null, event_id), order_id, order_date, resolved_id, item_id,
            item_name, item_category, item_brand, item_variant, quantity, item_revenue, revenue
        from gold.order_items""": products.build_order_item_rows(expected.orders),
        "* from marts.daily_products": products.build_daily_product_rows(
            expected.events + expected.unidentified_events, expected.orders
        ),
        f"""(select max(event_id) from gold.orders where event_id = t.event_id and resolved_id is not null),
            model, {SESSION}, channel, source, campaign, weight, revenue
        from gold.order_attribution as t""": attribution.build_order_attribution_rows(
            order_credits
        ),
        "* from marts.attribution": attribution.build_attribution_rows(order_credits),
        """event_date, lower(source), lower(campaign), coalesce(spend, 0), sessions, conversions, revenue
        from marts.campaign_performance""": attribution.build_campaign_rows(
            order_credits, expected.sessions, expected.spend, model
        ),
    }
