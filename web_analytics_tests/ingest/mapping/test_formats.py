import json
from datetime import datetime
from decimal import Decimal

import duckdb
import pytest

from web_analytics_tests.support import vendors
from web_analytics_tests.support.harness import SAMPLES, PipelineHarness, needs_samples

pytestmark = [pytest.mark.models_only, pytest.mark.integration]
EVENTS = "silver.events_parsed"
AUDIT = "rows_read, rows_kept, rows_duplicate, rows_rejected"
JOURNEY = [
    ("e1", "2026-01-01 10:00:00", "11.2200", None, "view", "/a"),
    ("e2", "2026-01-01 10:05:00", "11.2200", "u1", "sign_in", "/b"),
    ("e3", "2026-01-01 12:00:00", "11.2200", None, "view", "/c"),
    ("e4", "2026-01-02 09:00:00", "phone", "u1", "view", "/d"),
    ("e5", "2026-01-02 09:01:00", None, "u2", "invoice", "/e"),
    ("e6", "2026-01-02 09:02:00", "other", None, "view", "/f"),
]

# For each public sample: the audit of each file, its devices and its users.
EXPECTED_COUNTS = {
    "snowplow/snowplow_web_events.csv": ([(160, 157, 3, 0)], 42 + 1, None),  # A row has no device.
    "snowplow/sp_event*.csv": ([(6, 6, 0, 0), (3, 3, 0, 0)], 4, 3),
    "snowplow/spec1_events.tsv": ([(3, 2, 0, 1)], 2, 1),
    "snowplow/spec2_events.tsv": ([(3, 1, 2, 0)], 1, 1),
    "amplitude/*.csv": ([(10, 10, 0, 0)], 3, 7),
    "mixpanel/*.csv": ([(5, 5, 0, 0)], 3, 3),
    "segment/*.csv": ([(1, 1, 0, 0)], 1, 1),
    "otlp/*.json": ([(1, 0, 0, 1)] * 2, 0, 0),
}


@pytest.fixture(scope="module")
def journeys(tmp_path_factory):
    """JOURNEY in every export, with the file name as the prefix of its ids."""
    harness = PipelineHarness(tmp_path_factory.mktemp("journeys"), models_only=True)
    for name in vendors.EXPORTS:
        events = [
            (f"{name}/{id}", time, device and f"{name}/{device}", user and f"{name}/{user}", *rest)
            for id, time, device, user, *rest in JOURNEY
        ]
        harness.write_input(name, vendors.export_events(name, events))
    return harness.run(only=["eventstream_with_identity", "load_audit"])


@pytest.mark.parametrize("name", vendors.EXPORTS)
def test_a_journey_is_the_same_in_every_format(journeys, name):
    def get_export_rows(table, columns, order):
        rows = f"(from {table} where contains(device_id, '{name}/'))"
        return [
            tuple(v.replace(f"{name}/", "") if isinstance(v, str) else v for v in row)
            for row in journeys.get_rows(rows, columns, order)
        ]

    events = get_export_rows(
        "gold.eventstream_with_identity",
        "event_ts::text, device_id, user_id, event_name, url, resolved_id",
        "event_ts",
    )
    formats = dict(journeys.get_rows("silver.load_audit", "file, format"))

    assert formats[f"landing/{name}"] == vendors.EXPORTS[name][0]
    assert [row[:-1] for row in events] == [
        (time, device or f"user:{user}", user, *rest) for _, time, device, user, *rest in JOURNEY
    ]
    assert [row[-1] for row in events] == ["u:u1"] * 4 + ["u:u2", "d:other"]
    web = None if "otlp" in name else "web"
    assert get_export_rows("silver.sessions", "event_count, platform", "session_start") == [
        (2, web),
        (1, web),
        (1, web),
        (1, None),
        (1, web),
    ]


def test_all_formats_rebuild_from_bronze(journeys):
    before = journeys.get_rows(EVENTS)

    with journeys.open_run() as run:
        run.reset_derived_tables()

    assert journeys.run(only=["eventstream_with_identity", "load_audit"]).get_rows(EVENTS) == before
    assert len(before) == len(journeys.get_rows("bronze.raw_events"))


def test_a_ga4_day_delivered_again_with_changes_doubles_nothing(harness):
    intraday = [vendors.make_ga4_event(*event) for event in (JOURNEY[0], JOURNEY[0], JOURNEY[1])]
    harness.deliver_events(intraday, "events_intraday_20260101.json")
    harness.run_parser()
    campaign = {"key": "campaign", "value": {"string_value": "sale"}}
    final = [
        vendors.make_ga4_event(*event) for event in (JOURNEY[2], JOURNEY[1], JOURNEY[0], JOURNEY[0])
    ]
    final = [r | {"event_params": [campaign, *r["event_params"]], "user_id": "late"} for r in final]
    harness.write_input(".final.json", vendors.format_jsonl(final))
    duckdb.sql(f"""
        copy (select * replace (event_timestamp::bigint as event_timestamp) from '{harness.data_directory.landing}/.final.json')
        to '{harness.data_directory.landing}/events_20260101.parquet'
    """)

    assert harness.run_parser().get_rows("silver.load_audit", AUDIT, "load_id") == [
        (3, 0, 3, 0),
        (4, 4, 0, 0),
    ]


def test_segments_identify_and_alias_link_and_a_server_event_splits_nothing(harness):
    common = {"timestamp": "2026-01-01T10:00:00Z"}
    harness.deliver_events(
        [
            common | {"messageId": "1", "type": "page", "anonymousId": "a", "channel": "client"},
            common
            | {
                "messageId": "2",
                "type": "track",
                "anonymousId": "a",
                "channel": "server",
                "properties": {"user_id": "not ours", "revenue": 5},
            },
            common
            | {
                "messageId": "3",
                "type": "identify",
                "anonymousId": "a",
                "userId": 7,
                "channel": "client",
            },
            common | {"messageId": "4", "type": "alias", "previousId": "b", "userId": "7"},
            {
                "messageId": "5",
                "anonymousId": "c",
                "originalTimestamp": "2020-01-01T00:00:00Z",
                "sentAt": "2020-01-01T00:01:00Z",
                "receivedAt": "2026-01-01T11:00:00Z",
            },
        ]
    )

    harness.run(only=["sessions", "device_user_edges"])

    assert harness.get_rows("silver.device_user_edges", "device_id, user_id") == [
        ("a", "7"),
        ("b", "7"),
    ]
    assert harness.get_column("silver.sessions", "event_count") == [3, 1, 1]
    assert harness.get_column(EVENTS, "revenue")[1] == Decimal(5)
    assert harness.get_column(EVENTS, "event_ts")[-1] == datetime(2026, 1, 1, 10, 59)


def test_mixpanels_key_has_four_parts_and_its_time_follows_the_source_zone(harness):
    harness.write_settings('source_timezone = "Europe/Paris"')
    first, later = (
        vendors.make_mixpanel_event("same", time, "d", None, "view", "/")
        for time in ("2026-01-01 10:00:00", "2026-01-01 11:00:00")
    )
    harness.deliver_events([first, first, later])

    assert [ts.hour for ts in harness.run_parser().get_column(EVENTS, "event_ts")] == [9, 10]


def test_a_vendors_utc_times_ignore_the_source_zone(harness):
    harness.write_settings('source_timezone = "Europe/Paris"')
    harness.write_input("events.tsv", vendors.export_events("snowplow.tsv", JOURNEY[:1]))

    assert harness.run_parser().get_column(EVENTS, "event_ts") == [datetime(2026, 1, 1, 10)]


def test_posthog_after_a_reset_is_anonymous_and_identify_links(harness):
    common = {"timestamp": "2026-01-01T10:00:00Z"}
    harness.deliver_events(
        [
            common
            | {
                "uuid": "1",
                "event": "$pageview",
                "distinct_id": "fresh",
                "properties": {"$device_id": "d", "$is_identified": False},
            },
            common
            | {
                "uuid": "2",
                "event": "$identify",
                "distinct_id": "u",
                "properties": {"$anon_distinct_id": "e"},
            },
        ]
    )

    assert harness.run_parser().get_rows(EVENTS, "device_id, user_id") == [("d", None), ("e", "u")]


def test_a_snowplow_app_event_takes_its_device_from_the_session_context(harness):
    context = {
        "schema": "iglu:com.snowplowanalytics.snowplow/client_session/jsonschema/1-0-2",
        "data": {"userId": "app"},
    }
    row = vendors.make_snowplow_event(*JOURNEY[0]) | {
        "domain_userid": "",
        "platform": "mob",
        "contexts": json.dumps({"data": [context]}),
    }
    harness.write_input("app.tsv", "\t".join(row.values()))

    assert harness.run_parser().get_rows(EVENTS, "device_id, platform") == [("app", "mob")]


def test_a_mapping_reads_a_date_from_the_directory_and_adds_seconds(harness):
    harness.write_settings("""
        [[files]]
        pattern = "legacy/*.csv"
        fields.event_ts = "cast(day as date) + to_seconds(cast(secs as int))"
        fields.device_id = "Visitor No"
        fields.url = "'/' || lower(page)"
    """)
    for day in ("2026-01-01", "2026-01-02"):
        harness.write_input(
            f"legacy/day={day}/part.csv",
            "Visitor No,secs,page,user_id\n007,3600,Home,u1\n008,soon,Home,\n",
        )

    harness.run_parser()

    assert harness.get_rows(EVENTS, "event_ts, device_id, user_id, url") == [
        (datetime(2026, 1, n, 1), "007", "u1", "/home") for n in (1, 2)
    ]
    assert harness.get_column("silver.rejected_events", "reason") == ["bad_timestamp"] * 2


def test_a_changed_mapping_applies_to_files_that_are_loaded(harness):
    rule = '[[files]]\npattern = "*.jsonl"\nfields.event_ts = "at"\nfields.device_id = "who.{}"'
    harness.write_settings(rule.format("a"))
    harness.deliver_events([{"at": 1767261600, "who": {"a": "first", "b": "second"}}])
    assert harness.run_parser().get_column(EVENTS, "device_id") == ["first"]

    harness.write_settings(rule.format("b"))

    assert harness.run_parser().get_column(EVENTS, "device_id") == ["second"]


def test_inspect_loads_nothing_and_suggests_a_valid_mapping(harness, cli):
    path = harness.write_input(
        "odd.csv", "Created At;Visitor ID;Page\n2026-01-01 10:00;v1;/a\nnever;v2;/b\n"
    )

    unknown = cli(harness, "inspect", path)
    assert unknown.returncode == 1
    harness.write_settings(unknown.stdout[unknown.stdout.index("[[files]]") :])
    known = cli(harness, "inspect", path)

    assert known.returncode == 0
    assert all(
        text in known.stdout for text in ("Visitor ID", "2026-01-01 10:00:00", "bad_timestamp")
    )
    assert not harness.data_directory.manifest.exists()


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    files = [file for pattern in EXPECTED_COUNTS for file in sorted(SAMPLES.glob(pattern))]
    return PipelineHarness(tmp_path_factory.mktemp("samples")).run_parser(*files)


@needs_samples
@pytest.mark.parametrize("files", EXPECTED_COUNTS)
def test_public_samples_have_their_expected_counts(samples, files):
    audit, device_count, user_count = EXPECTED_COUNTS[files]
    loads = f"(from silver.load_audit where file glob '*{files}')"

    assert samples.get_rows(loads, AUDIT, "load_id") == audit
    with samples.open_run() as run:
        (counts,) = run.store.engine.fetch_rows(f"""
            select count(distinct device_id) as devices, count(distinct user_id) as users
            from ({run.store.select_rows("parsed_records")}) as records
            join ({run.store.select_rows("loads")}) as loads using (load_id)
            where reason is null and file glob '*{files}'
        """)
    assert counts["devices"] == device_count
    assert user_count in (None, counts["users"])
