"""Which records a tombstone matches."""

import pytest

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.errors import InvalidFileError
from web_analytics_assets.storage.manifest import TOMBSTONES_TABLE
from web_analytics_assets.storage.tombstone_digest import render_digest
from web_analytics_tests.support.file_search import find_files_containing
from web_analytics_tests.support.harness import make_event

pytestmark = pytest.mark.integration

TABLES = ["events_parsed", "load_audit"]
EVENTS = "silver.events_parsed"
USER = "ann@example.com"


def make_mixpanel_event(distinct_id, device, insert_id, **properties):
    ids = {"distinct_id": distinct_id, "$device_id": device, "$insert_id": insert_id}
    return {"event": "search", "properties": {"time": 1767261600} | ids | properties}


def make_posthog_event(distinct_id, device, uuid):
    properties = {"$device_id": device, "$process_person_profile": False}
    ids = {"uuid": uuid, "distinct_id": distinct_id}
    return {"event": "search", "timestamp": "2026-01-01", "properties": properties} | ids


def test_a_user_named_only_as_distinct_id_is_erased_and_blocked(harness):
    posthog_user = "eve@example.com"
    harness.deliver_events(
        [make_mixpanel_event(USER, "phone", "1"), make_mixpanel_event("bob", "pc", "2")]
    )
    harness.deliver_events(
        [make_posthog_event(posthog_user, "tablet", "3"), make_posthog_event("joe", "tv", "4")]
    )

    harness.run(only=["eventstream_with_identity"]).forget(USER, posthog_user)
    harness.deliver_events([make_mixpanel_event(USER, "new-phone", "5")])
    harness.deliver_events([make_posthog_event(posthog_user, "new-tablet", "6")])

    assert harness.run().get_rows(EVENTS, "device_id") == [("pc",), ("tv",)]
    assert find_files_containing(harness, USER) == []
    assert find_files_containing(harness, posthog_user) == []


@pytest.mark.models_only
def test_an_erased_short_id_does_not_match_another_event_of_a_shared_device(build):
    anonymous = make_event("kiosk", "10:00:00", event_id="1")
    harness = build(
        [anonymous, make_event("kiosk", "10:01:00", USER), make_event("kiosk", "15:00:00", "bob")]
    )

    harness.forget(USER)
    build([anonymous, make_event("kiosk", "15:01:00", event_id="1")])

    assert harness.get_rows(EVENTS, "event_ts::time::text") == [("15:00:00",), ("15:01:00",)]


def test_a_mapping_that_reveals_an_erased_user_stops_the_run_and_deletes_nothing(build):
    harness = build(
        [
            make_event("d1", user=USER),
            make_event("d2", customer=USER),
            make_event("d3", customer="bob"),
        ]
    )
    harness.forget(USER).write_settings('[[files]]\npattern = "*"\nfields.user_id = "customer"')

    with pytest.raises(InvalidFileError, match=f"forget u:{USER}"):
        harness.run()

    assert len(harness.get_rows("bronze.raw_events")) == 2
    assert harness.forget(USER).run().get_rows(EVENTS, "device_id, user_id") == [("d3", "bob")]
    assert find_files_containing(harness, USER) == []


def test_tombstones_apply_to_stored_records_after_an_upgrade(build):
    harness = build(
        [make_mixpanel_event(USER, "phone", "1"), make_mixpanel_event("bob", "pc", "2")]
    )
    with harness.open_run() as run, run.store.transaction():
        digest = render_digest(run.store, "user", quote_literal(USER))
        run.store.append_rows(TOMBSTONES_TABLE, f"select {digest} as digest")

    assert harness.run().get_rows(EVENTS, "device_id") == [("pc",)]
    assert find_files_containing(harness, USER) == []


@pytest.mark.models_only
def test_a_device_with_another_distinct_id_is_shared(build):
    harness = build(
        [make_mixpanel_event(USER, "tablet", "1"), make_mixpanel_event("bob", "tablet", "2")]
    )

    harness.forget(USER)
    build([make_mixpanel_event("bob", "tablet", "3")])

    assert harness.get_column("silver.load_audit", "rows_kept") == [1, 1]


@pytest.mark.models_only
def test_an_event_tombstone_matches_regardless_of_the_event_name(build):
    old, new = (make_event("kiosk", event_id=id) for id in ("erased-by-format-2", "erased-now"))
    harness = build(
        [new, make_event("kiosk", "10:01:00", USER), make_event("kiosk", "15:00:00", "bob")]
    )
    with harness.forget(USER).open_run() as run, run.store.transaction():
        digest = render_digest(run.store, "event", "'erased-by-format-2|kiosk|'")
        run.store.append_rows(TOMBSTONES_TABLE, f"select {digest} as digest")
    harness.deliver_events([old], "event_name=search/a.jsonl")
    harness.deliver_events([new | {"event_name": "renamed"}])

    assert harness.run().get_rows(EVENTS, "user_id") == [("bob",)]
