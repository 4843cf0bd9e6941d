"""An increment recomputes only the mart rows that a change can affect."""

import pytest

from web_analytics_tests.support.harness import make_event

pytestmark = [pytest.mark.models_only, pytest.mark.integration]
TABLES = ["daily_active_users_by_method", "channels", "daily_sessions"]


def test_a_sign_in_updates_past_people_counts_but_not_past_session_counts(build):
    history = [
        make_event(device, on=on) for on in (1, 2, 3) for device in ("laptop", "phone", "other")
    ]
    harness = build(
        history, [make_event("laptop", user="a", on=4), make_event("phone", user="a", on=4)]
    )

    dau = harness.get_rows(
        "marts.daily_active_users_by_method", "dau_raw, dau_backward_fill", "event_date"
    )
    assert dau == [(3, 2), (3, 2), (3, 2), (1, 1)]
    assert harness.get_rows("marts.channels", "people", "event_date") == [(2,), (2,), (2,), (1,)]
    assert harness.get_scope("marts.daily_sessions") == (["session_start_date"], 1)


def test_a_day_with_no_remaining_events_is_removed_from_an_additive_table(harness, build):
    harness.tables = ["daily_active_users_by_method"]
    build([make_event("d1")])
    harness.deliver_events([make_event("d2", on=2)], "second.jsonl")

    harness.run().unload("second.jsonl")

    assert harness.get_rows("marts.daily_active_users_by_method", "total_events") == [(1,)]
