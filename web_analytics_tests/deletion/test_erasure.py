"""`forget` removes a person from every table and file, and resumes after an interruption."""

import gzip
import io
import json
import re
import sqlite3
import sys
from contextlib import closing
from urllib.parse import quote

import pytest

from web_analytics_assets.deletion import erasure
from web_analytics_assets.export import targets
from web_analytics_assets.incremental.planner import Action
from web_analytics_assets.operations.status import get_status
from web_analytics_assets.operations.verification import verify_tables
from web_analytics_tests.support.file_search import find_files_containing
from web_analytics_tests.support.harness import get_day, make_event

USER = "erase-me-4711"
EVENTS = "silver.events_parsed"


def test_forget_leaves_no_trace_retains_other_users_and_blocks_later_events(
    harness, cli, monkeypatch
):
    erased_events = [
        make_event("personal-phone", "09:00:00"),
        make_event("personal-phone", "12:00:00", USER),
        make_event("personal-phone", event_ts="never"),
        make_event(None, user=USER),
        make_event("tablet", "10:00:00"),
        make_event("tablet", "10:01:00", USER),
        # This makes USER the id of an oversized component, which a check's sample then contains.
        make_event("kiosk", user=USER),
    ]
    retained_events = [
        make_event("tablet", "15:00:00"),
        make_event("tablet", "15:01:00", "other"),
        *(make_event("kiosk", f"1{n}:45:00", f"z{n}") for n in range(10)),
    ]
    truncated_line = f'{{"user_id": "{USER}", "event_ts": "20'
    first = harness.deliver_events(erased_events + retained_events)
    harness.write_input(
        "again.jsonl.gz", gzip.compress(first.read_bytes() + truncated_line.encode())
    )
    harness.data_directory.overrides.write_text(f"device_id,user_id\nunseen,{USER}")
    assert cli(harness, "run").returncode == 0
    assert any(path.suffix in (".db", ".db-wal") for path in find_files_containing(harness, USER))
    assert "Found 15 records" in cli(harness, "forget", USER, "--dry-run").stdout
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    declined = cli(harness, "forget", USER)
    assert declined.returncode == 1
    assert "Nothing was erased" in declined.stdout
    assert len(harness.get_rows(EVENTS)) == 18

    result = cli(harness, "forget", USER, "--yes")

    assert all(
        name in result.stdout for name in ("0000.jsonl", "again.jsonl.gz", "identity_overrides.csv")
    )
    assert (
        find_files_containing(harness, USER)
        == find_files_containing(harness, "personal-phone")
        == []
    )
    assert sorted(harness.get_column(EVENTS, "event_id")) == sorted(
        event["event_id"] for event in retained_events
    )
    with harness.open_run() as run:
        assert verify_tables(run) == []
    with closing(
        sqlite3.connect(harness.data_directory.dagster_home / "history/runs/index.db")
    ) as history:
        assert history.execute(
            "select count(*) from event_logs where event like '%sample%Table%'"
        ).fetchone()[0]

    harness.write_input("later.jsonl", first.read_text() + f"{truncated_line}\n")
    harness.deliver_events(
        [
            make_event("new-phone", user=USER, on=2),
            make_event("personal-phone", on=2),
            make_event("tablet", on=2),
        ]
    )
    harness.run()

    assert len(harness.get_rows(EVENTS)) == len(retained_events) + 1
    assert harness.get_column("silver.load_audit", "rows_removed") == [7, 8, 2, 8]
    assert find_files_containing(harness, USER) == []


@pytest.mark.integration
def test_forget_covers_pending_events_aliases_and_every_input_file(harness, cli):
    email, page = "ann+shop@example.com", "/orders/only-hers"
    erased_events = [
        make_event("tablet", "10:00:00", on=3, url=f"{page}/waiting"),
        make_event("tablet", "10:01:00", email, on=3),
        make_event("phone", user=email, url=f"{page}?for={quote(email)}"),
    ]
    retained_events = [
        make_event("tablet", "15:00:00", "bob"),
        make_event("tablet", "16:00:00", on=3),
    ]
    harness.write_input(
        "copy.jsonl", harness.deliver_events(erased_events + retained_events).read_bytes()
    )
    alias = {"type": "alias", "previousId": email, "userId": "x", "anonymousId": "other"}
    harness.deliver_events(
        [alias | {"timestamp": "2026-01-01", "context": {"library": {"name": "analytics.js"}}}],
        "alias.jsonl",
    )
    harness.deliver_events([erased_events[2] | {"event_id": "again"}], "unloaded.jsonl")
    harness.run(days=(get_day(1), get_day(1)), only=["events_parsed"]).unload("unloaded.jsonl")
    assert cli(harness, "run", "--through", "2026-01-01").returncode == 0
    harness.deliver_events([make_event(None, user=email)], "new.jsonl")
    harness.deliver_events([make_event("d9")], "unrelated.jsonl")
    assert harness.data_directory.report in find_files_containing(harness, page)
    ids = harness.write_input("../../ids.csv", f"\ufeffUser ID\r\n{email}\r\n\r\nu:nobody\r\n")

    result = cli(harness, "forget", "--from-file", ids, "--yes")

    assert result.stderr.strip() == "u:nobody matches nothing."
    assert re.findall(r"landing/(\w+)", result.stdout) == [
        "0000",
        "alias",
        "copy",
        "new",
        "unloaded",
    ]
    assert [find_files_containing(harness, text) for text in (email, quote(email), page)] == [
        []
    ] * 3
    assert harness.data_directory.report.exists()
    harness.models_only = True
    assert harness.run_parser().get_rows(f"{EVENTS} where device_id <> 'd9'", "event_id") == [
        (event["event_id"],) for event in retained_events
    ]


@pytest.mark.models_only
def test_forget_erases_many_users_and_only_the_anonymous_events_of_a_device(build):
    harness = build(
        [
            make_event("a", user="42"),
            make_event("b", user="43"),
            make_event("kiosk"),
            make_event("kiosk", user="44"),
        ],
        only=["events_parsed", "user_clickstream"],
    )

    harness.forget("u:42", "43.0", "d:kiosk")

    assert harness.get_rows(EVENTS, "device_id, user_id") == [("kiosk", "44")]
    assert Action.REBUILD not in map(harness.get_action, ("session_events", "visits"))


def test_a_malformed_row_is_erased_only_if_an_id_field_matches(harness):
    kept = ["2026-01-01,d7,7,42,extra", '{"user_id": "7", "revenue": 42, "cut']
    harness.write_input(
        "a.csv",
        f"event_ts,device_id,user_id,revenue\n2026-01-01,d1,1,\n{kept[0]}\n2026-01-01,d8,42\n",
    )
    harness.write_input(
        "b.jsonl", f'{json.dumps(make_event("d2"))}\n{kept[1]}\n{{"user_id": 42, "cut\n'
    )

    assert harness.run_parser().forget("42").get_column("silver.rejected_events", "record") == kept


@pytest.mark.parametrize("stage", ["requested", "applied", "published"])
@pytest.mark.integration
def test_an_interrupted_forget_shows_in_status_and_the_next_command_completes_it(build, stage):
    harness = build([make_event("d1", user=USER), make_event("d2")], only=["user_events"])
    harness.write_settings('exports = ["copy"]')
    targets.export_tables(harness.data_directory, str(harness.data_directory.root / "copy"))
    with harness.open_run() as run:
        request = erasure.ErasureRequest.from_ids([USER])
        request.save(harness.data_directory)
        if stage != "requested":
            erasure.prepare_erasure(run.builder, request).apply()
        if stage == "published":
            run.publish_tables()
    assert get_status(harness.data_directory)["unfinished erasure"]

    with harness.open_run():
        pass

    assert not get_status(harness.data_directory)["unfinished erasure"]
    assert harness.get_column("gold.user_events", "person_id") == ["d2"]
    assert find_files_containing(harness, USER) == []
