import json
import os
import random
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from typing import NamedTuple

import pandas as pd
import pytest
from starlette.testclient import TestClient

from web_analytics_assets.errors import UserError
from web_analytics_assets.operations.as_of_export import export_tables_as_of
from web_analytics_assets.operations.cutoff import parse_cutoff
from web_analytics_assets.reader import UserEvents
from web_analytics_assets.server.app import create_app
from web_analytics_assets.storage.lock import acquire_run_lock
from web_analytics_assets.user_events.reader import UserEventsReader
from web_analytics_tests.support.connections import attach_database
from web_analytics_tests.support.directory_state import read_directory_state
from web_analytics_tests.support.harness import PipelineHarness, make_event
from web_analytics_tests.support.histories import USERS, generate_loads

EVENTSTREAM = "gold.eventstream_with_identity"
SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", 1)))
SETTINGS = 'timezone = "America/Los_Angeles"\ncurrency = "AAA"'
OVERRIDES = "device_id,user_id\nassigned,owner\n"
# Day 2 in the reporting zone ends at 08:00 UTC on day 3.
EXAMPLE_EVENTS = [
    make_event("phone", on=2, event_name="browse"),
    make_event("phone", "07:59:59.999999", on=3, event_name="browse again"),
    make_event("phone", "08:00:00", "zoe", on=3, event_name="sign in"),
    make_event("laptop", user="zoe-old", on=2, event_name="old account"),
    make_event(None, user="zoe", on=4, event_name="alias", previous_id="zoe-old"),
    make_event("assigned", on=2),
    make_event("tablet", "10:00:00", "pat", on=2, platform="ios"),
    make_event("tablet", "10:00:00", "pat", on=2),
    make_event("tablet", "10:00:00", on=2, platform="web"),
    make_event("tablet", "10:02:00", "sam", on=2),
]


class History(NamedTuple):
    harness: PipelineHarness
    rows: list[dict]
    """The delivered events that were not erased."""
    rng: random.Random


def create_harness(root, rows, tables, **options):
    harness = PipelineHarness(root, tables, **options)
    harness.write_settings(SETTINGS)
    harness.data_directory.overrides.write_text(OVERRIDES)
    harness.deliver_events(rows)
    return harness.run()


@pytest.fixture(scope="module", params=SEEDS)
def history(request, tmp_path_factory):
    """Random events with shared devices and aliases, and `EXAMPLE_EVENTS`. One user is erased."""
    rng = random.Random(request.param)
    rows = [row for load in generate_loads(rng) for row in load]
    rows = [row | {"event_id": f"random-{index:04}"} for index, row in enumerate(rows)]
    rows += EXAMPLE_EVENTS
    harness = create_harness(tmp_path_factory.mktemp("history"), rows, ["user_events"])
    harness.forget(
        rng.choice([user for user in USERS if any(row["user_id"] == user for row in rows)])
    )
    remaining_ids = set(harness.get_column("gold.user_events", "event_id"))
    assert len(remaining_ids) < len(rows)
    return History(harness, [row for row in rows if row["event_id"] in remaining_ids], rng)


@pytest.fixture(scope="module")
def events(history):
    return UserEvents(history.harness.data_directory.root)


def get_time(row):
    return datetime.fromisoformat(str(row["event_ts"]))


def choose_cutoff(history):
    """Return the time of an event that a sign-in follows within the session timeout."""
    return history.rng.choice(
        [
            get_time(row)
            for row in history.rows
            for later in history.rows
            if later["user_id"]
            and later["device_id"] == row["device_id"]
            and timedelta(0) < get_time(later) - get_time(row) <= timedelta(minutes=30)
        ]
    )


def build_up_to(history, cutoff, root, tables, **options):
    rows = [row for row in history.rows if get_time(row) <= cutoff]
    return create_harness(root, rows, tables, **options)


def assert_reads_equal_build(history, events, cutoff, fresh):
    expected = fresh.get_rows(EVENTSTREAM, "event_id, resolved_id", "event_ts, event_id")
    identities = {
        f"{column[0]}:{row[column]}"
        for row in history.rows
        for column in ("user_id", "device_id")
        if row[column]
    } | {identity for _, identity in expected}
    everyone = events.people(identities, as_of=cutoff)
    assert list(zip(everyone.event_id, everyone.resolved_id, strict=True)) == expected
    for identity in identities:
        assert list(events.person(identity, as_of=cutoff).event_id) == [
            event_id for event_id, resolved_id in expected if resolved_id == identity
        ], identity


def assert_export_equals_build(path, names, fresh):
    expected = {name: fresh.get_rows(name) for name in names}
    with attach_database(path) as connection:
        for name in names:
            assert connection.sql(f"from {name} order by all").fetchall() == expected[name], name


def test_reads_and_an_export_equal_a_fresh_build_and_change_no_file(history, events, tmp_path, cli):
    cutoff, root = choose_cutoff(history), history.harness.data_directory.root
    fresh = build_up_to(history, cutoff, tmp_path / "fresh", [EVENTSTREAM], models_only=True)
    state = read_directory_state(root)

    assert_reads_equal_build(history, events, cutoff, fresh)
    result = cli(
        history.harness, "export", "past.duckdb", "--as-of", cutoff, "--table", EVENTSTREAM
    )

    assert result.stdout == f"Exported 1 table as of {cutoff} to past.duckdb.\n"
    assert_export_equals_build(tmp_path / "past.duckdb", [EVENTSTREAM], fresh)
    assert read_directory_state(root) == state


@pytest.mark.integration
def test_reads_equal_a_fresh_build_around_each_alias_call(history, events, tmp_path):
    calls = [row for row in history.rows if row.get("event_name") == "alias"]
    cutoffs = [get_time(row) - timedelta(seconds=history.rng.randrange(2)) for row in calls]
    for index, cutoff in enumerate([*cutoffs, choose_cutoff(history), datetime(2026, 12, 31)]):
        fresh = build_up_to(history, cutoff, tmp_path / str(index), [EVENTSTREAM], models_only=True)
        assert_reads_equal_build(history, events, cutoff, fresh)


@pytest.mark.integration
def test_every_default_table_of_an_export_equals_a_fresh_build(history, tmp_path):
    cutoff, path = choose_cutoff(history), tmp_path / "past.duckdb"

    names = export_tables_as_of(history.harness.data_directory, str(path), str(cutoff))

    assert {"gold.people", "gold.accounts", "marts.channels", "marts.restatements"} <= set(names)
    assert_export_equals_build(path, names, build_up_to(history, cutoff, tmp_path / "fresh", None))


@pytest.mark.parametrize(
    ("id", "options", "expected"),
    [
        ("zoe", {"as_of": date(2026, 1, 2)}, []),
        ("phone", {"as_of": "2026-01-02"}, ["browse", "browse again"]),
        ("phone", {"as_of": "2026-01-02", "days": 0.5}, ["browse again"]),
        ("phone", {"as_of": "2026-01-03 08:00"}, []),
        ("zoe", {"as_of": "2026-01-03T00:00-08:00"}, ["browse", "browse again", "sign in"]),
        ("zoe", {"as_of": "2026-01-03", "stitched": False}, ["sign in"]),
        ("zoe-old", {"as_of": "2026-01-03"}, ["old account"]),
        ("zoe-old", {"as_of": "2026-01-04"}, []),
        ("zoe", {"as_of": "2026-01-04"}, ["browse", "old account", "browse again", "sign in", "alias"]),
        ("zoe", {"as_of": "1999-01-01"}, []),
    ],
)  # fmt: skip
def test_a_read_uses_only_the_sign_ins_and_aliases_up_to_its_time(events, id, options, expected):
    assert list(events.person(id, **options).event) == expected


def test_a_platform_switch_splits_a_session_of_a_shared_device(events):
    assert len(events.person("pat", as_of="2026-01-02T10:01:00Z")) == 3
    assert len(events.person("pat", as_of="2026-01-02T10:02:00Z")) == 2


def test_an_empty_result_has_the_columns_of_an_ordinary_read(events):
    assert events.people([], as_of="2026-01-02").dtypes.equals(events.person("zoe").dtypes)


def test_the_command_and_the_server_read_as_of_a_time(history, cli):
    harness = history.harness
    client = TestClient(create_app(UserEventsReader(harness.data_directory), ["testserver"], None))

    printed = cli(
        harness, "query", "user", "phone", 0.5, "--as-of", "2026-01-02", "--format", "json"
    )
    served = client.get("/user/phone?as_of=2026-01-02&days=0.5").json()["events"]
    rejected = client.get("/user/phone?as_of=2026-01-02T10:00:00+02:00")

    for rows in (json.loads(printed.stdout), served):
        assert [(row["event"], row["resolved_id"]) for row in rows] == [("browse again", "d:phone")]
    assert rejected.status_code == 400
    assert "%2B" in rejected.json()["error"]


@pytest.mark.integration
def test_a_read_imports_no_dagster_and_does_not_wait_for_a_run(history):
    data_directory = history.harness.data_directory
    script = f"""
import sys
from web_analytics_assets.reader import UserEvents
rows = UserEvents({str(data_directory.root)!r}).person("phone", as_of="2026-01-02")
assert (len(rows), "dagster" in sys.modules) == (2, False)
"""
    with acquire_run_lock(data_directory, print):
        subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["past", "--as-of", "yesterday"], "'yesterday' is not valid"),
        (["past", "--as-of", "2025-01-01"], "no event up to 2025-01-02 07:59:59 UTC. The first is at 2026-01-0"),
        (["past", "--as-of", "2026-02-01", "--table", "peple"], "Did you mean gold.people?"),
        (["production", "--as-of", "2026-02-01"], "is in the `exports` setting"),
    ],
)  # fmt: skip
def test_an_invalid_export_writes_nothing(history, cli, tmp_path, arguments, expected):
    os.environ["WEB_ANALYTICS_EXPORTS"] = json.dumps([str(tmp_path / "production")])

    result = cli(history.harness, "export", *arguments)

    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert expected in result.stderr


@pytest.mark.parametrize(
    ("as_of", "zone", "expected"),
    [
        (date(2026, 7, 1), "Europe/Paris", "2026-07-01 21:59:59.999999"),
        ("2026-04-04", "America/Santiago", "2026-04-05 03:59:59.999999"),  # 23:00 occurs twice.
        ("2026-09-05", "America/Santiago", "2026-09-06 03:59:59.999999"),  # Midnight is skipped.
        (datetime(2026, 7, 1), "Europe/Paris", "2026-07-01 00:00"),
        (datetime(2026, 7, 1, tzinfo=timezone(timedelta(hours=2))), "UTC", "2026-06-30 22:00"),
        (pd.Timestamp("2026-07-01 10:00:00.123456789Z"), "UTC", "2026-07-01 10:00:00.123456"),
    ],
)
def test_a_date_ends_in_the_reporting_zone_and_a_naive_time_is_utc(as_of, zone, expected):
    assert parse_cutoff(as_of, zone) == datetime.fromisoformat(expected).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "as_of",
    ["", "03/04/2026", "2026-02-30", "2026-03-01+02:00", "9999-12-31", 1701011200123, pd.NaT],
)
def test_an_invalid_time_is_rejected(as_of):
    with pytest.raises(UserError, match="is not valid"):
        parse_cutoff(as_of, "UTC")
