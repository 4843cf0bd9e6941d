"""Which account a session, a person and an order belong to."""

import pytest

from web_analytics_tests.support.harness import PipelineHarness, get_day, make_event

TABLES = ["accounts", "active_accounts", "people", "gold.events"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    harness = PipelineHarness(tmp_path_factory.mktemp("accounts"), TABLES)
    harness.write_settings('[dimensions]\nplan = "plan"')
    harness.deliver_events(
        [
            make_event("phone", on=1),
            make_event("laptop", "10:00:00", "ann", on=2, event_name="identify", plan="viewer"),
            make_event("laptop", "10:01:00", "ann", on=2, event_name="group", account_id="acme", plan="enterprise"),
            make_event("laptop", "10:00:00", "ann", on=3, event_name="purchase", revenue=10),
            make_event("laptop", "10:00:00", "ann", on=10, event_name="purchase", revenue=7),
            make_event("stranger", on=12),
        ]
    )  # fmt: skip
    harness.run().deliver_events(
        [
            make_event("phone", "10:05:00", "ann", on=1),
            make_event("laptop", "10:00:00", "ann", on=9, account_id="globex"),
            make_event("laptop", "10:02:00", "ann", on=9, account_id="initech"),
            make_event(None, on=9, event_name="group", platform="server", account_id="idle", plan="free"),
        ]
    )  # fmt: skip
    return harness.run()


def test_a_session_has_its_first_account_else_the_latest_before_else_the_first(site):
    assert site.get_rows("gold.sessions", "day(session_start_date), account_id") == [
        *((day, "acme") for day in (1, 2, 3)),
        *((9, "globex"), (10, "initech"), (12, None)),
    ]


def test_an_event_has_its_own_account_else_that_of_its_session(site):
    rows = site.get_rows("gold.events where day(event_date) in (3, 9)", "account_id", "event_ts")
    assert rows == [("acme",), ("globex",), ("initech",)]


def test_group_traits_describe_the_account_and_not_the_person(site):
    assert site.get_rows("gold.people where user_id = 'ann'", "plan, account_id") == [
        ("viewer", "initech")
    ]
    assert site.get_rows("gold.sessions where plan is not null", "plan") == [("viewer",)]
    assert site.get_rows(
        "gold.accounts", "account_id, day(first_seen), day(last_seen), people, sessions, orders, revenue, plan"
    ) == [
        ("acme", 1, 3, 1, 3, 1, 10, "enterprise"),
        ("globex", 9, 9, 1, 1, 0, 0, None),
        ("idle", None, None, 0, 0, 0, 0, "free"),
        ("initech", 9, 10, 1, 1, 1, 7, None),
    ]  # fmt: skip


def test_active_accounts_count_trailing_days_up_to_the_last_day_of_the_site(site):
    counts = {day: tuple(rest) for day, *rest in site.get_rows("marts.active_accounts")}
    assert [counts[get_day(day)] for day in (3, 4, 9, 10, 12)] == [
        *((1, 1, 1), (0, 1, 1), (2, 3, 3), (1, 2, 3), (0, 2, 3))
    ]
