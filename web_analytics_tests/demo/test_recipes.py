"""The queries of docs/recipes.md, on the demo."""

import re
from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path
from statistics import NormalDist, mean, pvariance

import pytest

from web_analytics_tests.support.reference.events import group_by

pytestmark = pytest.mark.integration
PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
QUERIES = dict(re.findall(r"^## ([^\n]+).*?```sql\n(.*?)\n```", PAGE, re.DOTALL | re.MULTILINE))
JANUARY_31, LAST_DAY = date(2026, 1, 31), date(2026, 2, 14)


@pytest.fixture
def run_recipe(shop):
    def fetch_recipe_rows(title_part):
        (query,) = (query for title, query in QUERIES.items() if title_part in title)
        return shop.fetch_rows(query)

    return fetch_recipe_rows


def test_there_are_eleven_recipes_of_at_most_fifteen_lines():
    assert [len(query.splitlines()) <= 15 for query in QUERIES.values()] == [True] * 11


def test_conversion_rates_sum_to_the_true_sessions_and_orders(shop, ground_truth, run_recipe):
    rows = run_recipe("device type")

    for dimension in ("device_type", "landing_page"):
        dimension_rows = [
            (sessions, sessions * rate) for name, _, sessions, rate in rows if name == dimension
        ]
        assert [
            tuple(round(sum(column)) for column in zip(*dimension_rows, strict=True))
        ] == shop.get_rows(ground_truth, "sum(opens_session::int), sum(books_order::int)")
    assert {row[1] for row in rows if row[0] == "device_type"} == {"desktop", "mobile", "tablet"}
    assert "shop.example.com/collections/" in str(rows)


def test_return_on_spend_divides_true_revenue_by_true_spend(true_campaigns, run_recipe):
    spend, revenue = Counter(), Counter()
    for (_, *campaign), totals in true_campaigns.items():
        spend[*campaign] += totals["spend"]
        revenue[*campaign] += totals["revenue"]

    assert {(row[0].lower(), row[1].lower()): row[4] for row in run_recipe("ad spend")} == {
        campaign: pytest.approx(float(revenue[campaign] / spend[campaign])) for campaign in +spend
    }


def test_paths_are_those_of_the_true_sessions(true_events, run_recipe):
    paths = Counter()
    for events in group_by((e for e in true_events if e.is_active), lambda e: e.person).values():
        names = [name for e in events for name in [None, None] * e.opens_session + [e.name]]
        names += [None, None]
        paths.update(
            tuple(names[n + 1 : n + 3]) for n, name in enumerate(names) if name == "add_to_cart"
        )

    rows = run_recipe("Paths")

    assert [times for *_, times in rows] == [times for _, times in paths.most_common(10)]
    assert all(paths[step_1, step_2] == times for step_1, step_2, times in rows)


def test_the_funnel_counts_january_and_no_step_exceeds_the_previous_one(shop, run_recipe):
    rows = run_recipe("funnel")

    totals = [sum(row[step] for row in rows) for step in (1, 2, 3, 4)]
    reached = shop.fetch_rows(
        "select steps_reached from gold.funnel_entries where month(entered_at) = 1"
    )
    assert totals == [sum(steps >= step for (steps,) in reached) for step in (1, 2, 3, 4)]
    assert totals[0] > totals[1] > totals[2] > totals[3] > 0
    assert {"direct", "paid_search", "ai_assistant"} < {row[0] for row in rows}


def test_retention_is_the_marts_for_finished_weeks_and_higher_for_pro(shop, run_recipe):
    plans = {plan: (people, rate) for plan, people, rate in run_recipe("retention by plan")}

    # The demo ends on Saturday 14 February, in week 1 of the cohort of 2 February.
    assert shop.fetch_rows(
        "select sum(people) from marts.weekly_retention"
        " where cohort_week < '2026-02-02' and week_number < 2"
        " group by week_number order by week_number"
    ) == [
        (sum(people for people, _ in plans.values()),),
        (round(sum(people * rate for people, rate in plans.values())),),
    ]
    assert plans["pro"][1] > plans["free"][1] > plans[None][1]


def test_retention_by_event_counts_only_finished_weeks(true_events, run_recipe):
    first_days = {e.resolved_id: e.date for e in reversed(true_events) if e.name == "sign_in"}
    cart_days = {(e.resolved_id, e.date) for e in true_events if e.name == "add_to_cart"}
    expected = []
    for week in range(1, 5):
        returns = [
            any((person, first_day + timedelta(7 * week + n)) in cart_days for n in range(7))
            for person, first_day in first_days.items()
            if (LAST_DAY - first_day).days + 1 >= 7 * (week + 1)
        ]
        expected.append((week, len(returns), pytest.approx(mean(returns))))

    assert run_recipe("Retention by event") == expected


def test_lifetime_value_accumulates_the_true_revenue_of_each_cohort(
    true_events, true_orders, run_recipe
):
    first_months = {e.resolved_id: e.date.month for e in reversed(true_events) if e.is_active}
    sizes = Counter(first_months.values())

    def build_row(cohort, month):
        revenue = sum(
            net_revenue
            for sale, net_revenue in true_orders
            if first_months.get(sale.resolved_id) == cohort and sale.day.month <= month
        )
        value = pytest.approx(float(revenue / sizes[cohort]))
        return date(2026, cohort, 1), month - cohort, sizes[cohort], value

    assert run_recipe("Lifetime value") == [build_row(1, 1), build_row(1, 2), build_row(2, 2)]


def test_recurring_revenue_spreads_annual_payments_and_drops_expired_ones(true_orders, run_recipe):
    def build_row(day, first_monthly_day):
        amounts = [
            net_revenue / sale.billing_months
            for sale, net_revenue in true_orders
            if sale.billing_months and net_revenue and sale.day <= day
            if sale.billing_months == 12 or sale.day >= first_monthly_day
        ]
        return day, len(amounts), pytest.approx(float(sum(amounts)))

    assert {sale.billing_months for sale, _ in true_orders} == {None, 1, 12}
    assert run_recipe("recurring") == [
        build_row(JANUARY_31, date(2026, 1, 1)),
        build_row(LAST_DAY, date(2026, 1, 15)),
    ]


@pytest.mark.parametrize(
    ("name", "has_effect"), [("one_page_checkout", True), ("green_button", False)]
)
def test_each_concurrent_experiment_has_its_own_interval(
    shop, true_events, true_orders, name, has_effect
):
    last_order_times = {sale.resolved_id: sale.time for sale, _ in true_orders}
    exposures = group_by((e for e in true_events if e.experiments), lambda e: e.resolved_id)
    outcomes = defaultdict(list)
    for person, events in exposures.items():
        variants = "".join(sorted({e.experiments[name] for e in events}))
        outcomes[variants].append(
            person in last_order_times and last_order_times[person] >= events[0].time
        )
    control, treatment = (
        NormalDist(
            mean(outcomes[variant]), (pvariance(outcomes[variant]) / len(outcomes[variant])) ** 0.5
        )
        for variant in "AB"
    )
    low, high = map((treatment - control).inv_cdf, (0.025, 0.975))

    rows = shop.fetch_rows(QUERIES["An experiment's result"].replace("one_page_checkout", name))

    assert rows == [
        pytest.approx(("A", len(outcomes["A"]), control.mean, None, None, None)),
        pytest.approx(
            ("B", len(outcomes["B"]), treatment.mean, treatment.mean - control.mean, low, high),
            abs=1e-6,
        ),
    ]
    assert outcomes["AB"] and (not low < 0 < high) == has_effect


def test_weekly_accounts_are_those_of_each_calendar_week(true_events, true_accounts, run_recipe):
    accounts = defaultdict(set)
    for e in true_events:
        if e.is_active and e.resolved_id in true_accounts:
            accounts[e.date + timedelta(6 - e.date.weekday())].add(true_accounts[e.resolved_id])

    assert run_recipe("accounts") == [
        (sunday, len(ids)) for sunday, ids in accounts.items() if sunday <= LAST_DAY
    ]


def test_the_most_valuable_people_lead_the_orders_and_have_a_first_channel(shop, run_recipe):
    first_channel = (
        "(select arg_min(channel, session_start) from gold.sessions"
        " where sessions.resolved_id = best.resolved_id)"
    )

    assert [(row[0], row[1], row[4]) for row in run_recipe("valuable")] == shop.fetch_rows(
        f"select *, {first_channel} from"
        " (select resolved_id, sum(revenue) from gold.orders group by all) as best"
        " order by 2 desc, 1 limit 10"
    )
