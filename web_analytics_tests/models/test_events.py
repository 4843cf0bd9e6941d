import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from web_analytics_tests.support.harness import get_day, make_event

TABLES = ["events_parsed", "load_audit"]
EVENTS = "silver.events_parsed"
AUDIT = "rows_read, rows_kept, rows_duplicate, rows_rejected, rows_waiting"
CRAWLER = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
CUBOT = (
    "Mozilla/5.0 (Linux; Android 9; CUBOT X19) AppleWebKit/537.36 Chrome/80.0 Mobile Safari/537.36"
)


def parse_loads(harness, *loads):
    for load in loads:
        harness.deliver_events(load)
        harness.run_parser()
    return harness


@pytest.mark.models_only
def test_ids_are_trimmed_text_and_placeholders_are_missing(harness):
    ids = [
        (" 007\t", "123.4567890"),
        ("0", "0"),
        (" N/A ", 42.0),
        ("d", "-1"),
        ("e", "[object Object]"),
        (7, "42.0"),
    ]
    parse_loads(harness, [make_event(device, user=user) for device, user in ids])

    assert harness.get_rows(EVENTS, "device_id, user_id", "event_id") == [
        ("007", "123.4567890"),
        ("0", None),
        ("user:42", "42"),
        ("d", None),
        ("e", None),
        ("7", "42"),
    ]


@pytest.mark.models_only
def test_a_setting_replaces_the_placeholders(harness):
    harness.write_settings('placeholder_ids = ["Test"]')

    assert parse_loads(harness, [make_event("guest", user="TEST")]).get_rows(
        EVENTS, "device_id, user_id"
    ) == [("guest", None)]


@pytest.mark.loads(
    [
        make_event(
            "d1",
            url="",
            payload={"url": "/a", "platform": "iOS", "revenue": 9.99, "device_id": "x"},
        ),
        make_event("d2", payload='{"user_id": "u2", "url": "/b"}', url="/own"),
        {"payload": {"event_ts": "2026-01-01T10:00:00Z", "device_id": "d3"}},
    ],
)
def test_absent_fields_are_looked_up_in_the_payload(shared_harness):
    assert shared_harness.get_rows(
        f"{EVENTS} where device_id in ('d1', 'd2', 'd3', 'x')",
        "device_id, user_id, url, platform, revenue",
    ) == [
        ("d1", None, "/a", "ios", Decimal("9.99")),
        ("d2", "u2", "/own", None, None),
        ("d3", None, None, None, None),
    ]


@pytest.mark.models_only
def test_the_earliest_load_wins_then_the_earliest_time_then_the_text(harness):
    parse_loads(
        harness,
        [
            make_event("d1", "12:00:00", event_id="same-load", url="/first"),
            make_event("d1", "11:00:00", event_id="same-time", url="/a"),
            make_event("d1", "10:00:00", event_id="same-time", url="/earlier"),
            make_event("d1", event_id="same-text", url="/b"),
            make_event("d1", event_id="same-text", url="/a"),
        ],
        [make_event("d1", "09:00:00", event_id="same-load", url="/second")],
    )

    assert harness.get_rows(EVENTS, "event_id, url") == [
        ("same-load", "/first"),
        ("same-text", "/a"),
        ("same-time", "/earlier"),
    ]
    assert harness.get_rows("silver.load_audit", AUDIT, "load_id") == [
        (5, 3, 2, 0, 0),
        (1, 0, 1, 0, 0),
    ]


def test_ids_that_restart_in_each_file_identify_different_events(harness):
    for on, count in enumerate((100, 200, 400), 1):
        harness.deliver_events(
            [make_event(f"d{on}-{n}", event_id=n + 1, on=on) for n in range(count)]
        )

    ids = harness.run_parser().get_column(EVENTS, "event_id")

    assert len(set(ids)) == 700
    assert sorted(ids[:100]) == sorted(str(n + 1) for n in range(100))
    assert harness.warnings == {"ids_do_not_collide": 300}


@pytest.mark.loads(
    *(
        [make_event("spelling", event_id="e", event_name=name)]
        for name in ("Order Completed", "order_completed", "Order Refunded")
    )
)
def test_copies_share_the_device_and_the_name_in_any_spelling(shared_harness):
    assert shared_harness.get_column(f"{EVENTS} where device_id = 'spelling'", "event_name") == [
        "Order Completed",
        "Order Refunded",
    ]


def test_a_later_complete_copy_replaces_a_provisional_one_for_segment_and_ga4(harness):
    harness.tables = [*TABLES, "channels", "user_events"]
    header, row = "id,anonymous_id,timestamp,event", "m1,d1,2026-01-01,bought"
    ga4 = {"event_timestamp": 1767348000000000, "user_pseudo_id": "d2", "event_name": "purchase"}
    harness.write_input("tracks.csv", f"{header}\n{row}")
    harness.write_input("events_intraday_20260102.jsonl", json.dumps(ga4))
    harness.run()

    harness.write_input("bought.csv", f"{header},revenue\n{row},98.5")
    harness.write_input(
        "events_20260102.jsonl", json.dumps(ga4 | {"ecommerce": {"purchase_revenue_in_usd": 99.5}})
    )
    harness.run()

    expected = [(get_day(1), 98.5), (get_day(2), 99.5)]
    assert harness.get_rows(EVENTS, "event_date, revenue") == expected
    assert harness.get_rows("marts.channels", "event_date, revenue") == expected
    assert sorted(
        ("98.5" in attributes, "99.5" in attributes)
        for attributes in harness.get_column("gold.user_events", "attributes")
    ) == [(False, True), (True, False)]
    assert harness.get_column("silver.load_audit", "rows_duplicate") == [1, 1, 0, 0]


@pytest.mark.models_only
def test_outlier_timestamps_change_neither_other_rows_nor_the_horizon(harness, build):
    harness.tables = ["rejected_events", "weekly_retention", "active_users"]
    build([make_event(f"d{n}", on=1 + n) for n in range(9)])
    before = {
        mart: harness.get_rows(mart) for mart in ("marts.weekly_retention", "marts.active_users")
    }

    build(
        [
            make_event("future", event_ts="2099-01-01", received_at="2099-01-01"),
            make_event("past", event_ts="1995-06-01"),
        ]
    )

    assert harness.get_column("silver.rejected_events", "reason") == ["bad_timestamp"]
    for mart, rows in before.items():
        assert harness.get_rows(mart)[1:] == rows
    with harness.open_run() as run:
        assert run.store.manifest.horizon == get_day(9)


@pytest.mark.loads(
    [make_event(None, event_id="e1"), make_event("valid")],
    [make_event("resent", event_id="e1")],
)
def test_a_rejected_row_does_not_reserve_its_id(shared_harness):
    assert shared_harness.get_column(
        f"{EVENTS} where device_id in ('valid', 'resent')", "device_id"
    ) == ["resent", "valid"]


def test_a_copy_beyond_the_horizon_takes_precedence_over_a_later_load(harness):
    harness.deliver_events([make_event("d1", event_id="long-id-1", on=5), make_event("d2")])
    harness.deliver_events([make_event("d1", event_id="long-id-1", on=1)])

    harness.run(days=(get_day(1), get_day(1)), only=["load_audit"])
    assert harness.get_rows("silver.load_audit", AUDIT, "load_id") == [
        (2, 1, 0, 0, 1),
        (1, 0, 1, 0, 0),
    ]

    harness.run_parser()
    assert harness.get_rows(EVENTS, "device_id, event_date") == [
        ("d1", get_day(5)),
        ("d2", get_day(1)),
    ]


@pytest.mark.models_only
def test_identical_rows_without_ids_are_deduplicated_only_across_loads(harness):
    row = make_event("d1", event_id=None, received_at="2026-01-01 10:00:01")
    resent_row = row | {"event_id": "null", "received_at": "2026-01-02 00:00:00"}

    parse_loads(harness, [row, row], [resent_row, resent_row, resent_row, row | {"colour": "red"}])

    assert harness.get_rows("silver.load_audit", AUDIT, "load_id") == [
        (2, 2, 0, 0, 0),
        (4, 2, 2, 0, 0),
    ]
    assert len(set(harness.get_column(EVENTS, "event_id"))) == 4


@pytest.mark.models_only
def test_received_at_replaces_an_invalid_event_time(harness):
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0) - timedelta(seconds=1)
    received = {"received_at": "2026-01-01 10:00:00"}
    parse_loads(
        harness,
        [
            make_event("ahead", event_ts=now + timedelta(days=1826), received_at=now),
            make_event("just in time", on=2, **received),
            make_event("missing", event_ts=None, **received),
            make_event("negative", event_ts="-5965-09-20 15:44:22", **received),
            make_event("old", event_ts="1989-12-31 23:59:59", **received),
            make_event("received 1970", received_at=406572),
            make_event("rejected 1", event_ts="soon"),
            make_event("rejected 2", event_ts=now + timedelta(hours=25)),
            make_event("rejected 3", event_ts=None, received_at=now + timedelta(hours=25)),
        ],
    )

    received_time = datetime(2026, 1, 1, 10)
    assert harness.get_column(f"(from {EVENTS} order by device_id)", "(device_id, event_ts)") == [
        ("ahead", now),
        ("just in time", received_time + timedelta(days=1)),
        *((device, received_time) for device in ("missing", "negative", "old", "received 1970")),
    ]
    assert harness.get_column("silver.rejected_events", "reason") == ["bad_timestamp"] * 3


def test_a_rejected_row_has_the_first_reason_that_applies(harness):
    valid_line = '{"event_ts": "2026-01-01", "device_id": "d1"}'
    lines = [
        valid_line,
        "{oops",
        "[1]",
        valid_line[:-1] + ', "payload": "{cut"}',
        '{"event_ts": "never"}',
        '{"event_ts": "2026-01-01"}',
    ]
    harness.write_input("events.jsonl", "\n".join(lines))

    harness.run_parser()

    reasons = ["malformed"] * 3 + ["bad_timestamp", "no_identity"]
    assert sorted(harness.get_rows("silver.rejected_events", "record, reason, file")) == sorted(
        (line, reason, "landing/events.jsonl")
        for line, reason in zip(lines[1:], reasons, strict=True)
    )
    assert harness.get_column("bronze.raw_events", "record") == sorted(lines)
    assert harness.warnings == {"few_rows_are_rejected": 5}


@pytest.mark.models_only
def test_only_anonymous_web_events_can_be_bots(harness):
    parse_loads(
        harness,
        [
            make_event("bot 1", user_agent=CRAWLER),
            make_event("bot 2", user_agent=CRAWLER, platform="Web"),
            make_event("app", user_agent=CRAWLER, platform="android"),
            make_event("phone", user_agent=CUBOT),
            make_event("user", user="u1", user_agent=CRAWLER),
        ],
    )
    assert harness.get_column(EVENTS, "device_id") == ["app", "phone", "user"]
    assert harness.get_column("silver.rejected_events", "reason") == ["bot", "bot"]

    harness.write_settings("exclude_bots = false")
    assert len(harness.run_parser().get_rows(EVENTS)) == 5


@pytest.mark.models_only
def test_time_zones_determine_the_timestamp_and_the_date(harness):
    harness.write_settings('timezone = "Asia/Tokyo"\nsource_timezone = "America/New_York"')

    parse_loads(harness, [make_event("d1", "10:30:00"), make_event("d2", "10:30:00Z")])

    assert harness.get_rows(EVENTS, "event_ts, event_date") == [
        (datetime(2026, 1, 1, 10, 30), get_day(1)),
        (datetime(2026, 1, 1, 15, 30), get_day(2)),
    ]


def test_an_event_beyond_the_lookback_is_loaded_and_warns_once(build):
    harness = build([make_event("d1", on=20)], [make_event("d2", on=13), make_event("d3", on=12)])

    assert harness.get_column(EVENTS, "device_id") == ["d3", "d2", "d1"]
    assert harness.warnings == {"arrived_within_lookback": 1}
    assert harness.run().warnings == {}
