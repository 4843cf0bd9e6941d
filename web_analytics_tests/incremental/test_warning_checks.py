import pytest

from web_analytics_tests.support.harness import make_event


@pytest.mark.parametrize(("events", "warns"), [(30, True), (100, False), (400, True)])
def test_a_day_far_from_the_usual_volume_warns(build, events, warns):
    volumes = {1: 110, 2: 120, 3: 130, 4: events}
    harness = build(
        [make_event(f"d{n}", on=on) for on, count in volumes.items() for n in range(count)],
        only=["daily_active_users_by_method"],
    )

    assert ("volume_is_usual" in harness.warnings) == warns


def test_an_unparsable_revenue_warns_once_and_keeps_the_event(harness):
    events = [make_event("d1", revenue=revenue) for revenue in ("12.50", "n/a", "12 or 13")]
    harness.deliver_events(events)

    assert harness.run_parser().warnings == {"revenue_is_readable": 1}
    assert harness.get_rows("silver.events_parsed", "count(*), sum(revenue)") == [(3, 12.5)]
    harness.deliver_events([make_event("d1"), events[-1]])
    assert harness.run_parser().warnings == {}


def test_a_dimension_that_no_event_has_warns(harness, build):
    # The catalog is compiled for each tuple of dimension names, and other tests use this one.
    harness.write_settings('dimensions = {plan = "paln"}')

    build([make_event("d1", plan="pro")], only=["daily_breakdown"])

    (check_result,) = (result for result in harness.check_results.values() if not result.passed)
    assert "No event has a value for the dimension plan" in str(check_result)
    assert check_result.violation_count == 1


def test_rejected_rows_are_counted_by_reason_and_a_full_scan_gives_the_same_result(harness):
    harness.deliver_events(
        [make_event("d1")] * 48 + [make_event("d1", event_ts=None)] * 31 + [make_event(None)]
    )
    check_result = harness.run_parser().check_results["silver.load_audit/few_rows_are_rejected"]

    assert "31 of 80 rows were rejected as bad_timestamp. 1 of 80" in str(check_result)
    assert "d1" in check_result.sample[0]["record"]
    for _ in range(2):
        with harness.open_run() as run:
            assert run.run_check(check_result.check, full_scan=True) == check_result
            run.publish_tables()
    assert harness.run_parser().warnings == {}
