"""`gold.events` reads each event's properties from bronze."""

import json

import pytest

from web_analytics_tests.support.harness import get_day, make_event

TABLES = ["gold.events"]


def test_properties_follow_their_events_through_rewrites_and_file_rules(harness):
    harness.write_settings('[[files]]\npattern = "*mapped*"\nfields = { payload = "extra" }')
    for name, device in (("first", "kept"), ("second", "erased"), ("mapped", "other")):
        events = [
            make_event(owner, payload={"term": f"{name} {owner}"}, extra={"term": f"extra {owner}"})
            for owner in (device, name)
        ]
        harness.deliver_events(events, f"{name}.jsonl")
    harness.run().forget("d:erased")

    assert harness.get_rows("gold.events", "device_id, properties ->> 'term'") == [
        *(("first", "first first"), ("kept", "first kept"), ("mapped", "extra mapped")),
        *(("other", "extra other"), ("second", "second second")),
    ]
    event_columns, stream_columns = (
        [row[0] for row in harness.fetch_rows(f"describe gold.{table}")]
        for table in ("events", "eventstream_with_identity")
    )
    assert event_columns == [*stream_columns, "account_id", "properties"]


@pytest.mark.integration
def test_a_query_of_one_day_reads_no_other_bronze_file(harness):
    for day in (1, 2, 3):
        events = [make_event("d", on=day, payload={"day": day}) for _ in range(50)]
        harness.deliver_events(events)
        harness.run()

    query = (
        f"select distinct properties ->> 'day' from gold.events where event_date = '{get_day(2)}'"
    )
    assert harness.fetch_rows(query) == [("2",)]
    ((_, profile),) = harness.fetch_rows(f"explain (analyze, format json) {query}")
    assert list(count_bronze_rows(json.loads(profile))) == [50]


def count_bronze_rows(operator):
    if "raw_events" in operator.get("extra_info", {}).get("Filename(s)", ""):
        yield operator["intermediate_rows"]
    for child in (*operator.get("children", ()), *operator.get("operator", ())):
        yield from count_bronze_rows(child)
