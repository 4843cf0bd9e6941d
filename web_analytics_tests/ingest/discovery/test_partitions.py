"""The directories of a data lake: `key=value` partitions, and table names above dates."""

import pytest

from web_analytics_assets.ingest.discovery.partitions import PartitionRoots
from web_analytics_tests.support.harness import PipelineHarness

pytestmark = pytest.mark.integration

EVENTS = "silver.events_parsed"
CSV = "event_ts,device_id\n2026-01-01 10:00:00,{}\n"


@pytest.mark.models_only
def test_partition_values_are_decoded_and_columns_take_precedence(harness):
    harness.write_input("event_name=Add%20to%2Fcart+1/0.csv", CSV.format("a"))
    harness.write_input("event_name=__HIVE_DEFAULT_PARTITION__/0.csv", CSV.format("b"))
    harness.write_input("event_name=100%/0.csv", CSV.format("c"))
    harness.write_input("event_name=%FF/0.csv", CSV.format("d"))
    harness.write_input(
        "event_name=other/0.csv", "event_ts,device_id,event_name\n2026-01-01,e,column\n"
    )
    harness.write_input("flat.csv", CSV.format("f"))

    assert dict(harness.run_parser().get_rows(EVENTS, "device_id, event_name")) == {
        **{"a": "Add to/cart+1", "b": None, "c": "100%"},
        **{"d": "%FF", "e": "column", "f": None},
    }


@pytest.mark.models_only
def test_equal_files_are_distinct_events_only_if_their_partitions_change_a_field(harness, cli):
    for device in "ab":
        path = harness.write_input(f"device_id={device}/0.csv", "event_ts,url\n2026-01-01,/\n")
    for name in ("click", "view"):
        harness.write_input(f"event_name={name}/0.csv", CSV.format("c"))
    for batch in "12":
        harness.write_input(f"batch={batch}/0.csv", CSV.format("d"))

    harness.run_parser().run_parser()

    expected = [("a", None), ("b", None), ("c", "click"), ("c", "view"), ("d", None)]
    assert harness.get_rows(EVENTS, "device_id, event_name") == expected
    assert len(set(harness.get_column(EVENTS, "event_id"))) == 5
    assert len(harness.get_rows("silver.load_audit")) == 6
    assert cli(harness, "inspect", path).returncode == 0


def test_directories_above_the_data_directory_or_an_input_are_not_columns(tmp_path):
    parent = tmp_path / "user_id=owner"
    harness = PipelineHarness(parent / "data", models_only=True)
    harness.write_input("0.csv", CSV.format("a"))
    (parent / "event_name=view").mkdir()
    (parent / "event_name=view" / "0.csv").write_text(CSV.format("b"))
    (parent / "0.csv").write_text(CSV.format("c"))

    harness.run_parser(parent / "event_name=view", parent / "0.csv")

    expected = [("a", None, None), ("b", None, "view"), ("c", None, None)]
    assert harness.get_rows(EVENTS, "device_id, user_id, event_name") == expected


def test_files_loaded_without_partition_values_get_them_and_keep_their_ids(harness, monkeypatch):
    directory = "event_name=view/user_id=u/platform=web/event_id=x"
    harness.write_input(f"{directory}/0.csv", CSV.format("a"))
    harness.write_input("event_name=zoom/copy.csv", CSV.format("a"))
    harness.write_input(f"{directory}/unloaded.csv", CSV.format("b"))
    with monkeypatch.context() as patch:
        patch.setattr(PartitionRoots, "parse_values", lambda *_: {})
        harness.run_parser().unload(f"{directory}/unloaded.csv")
    (event_id,) = harness.get_column(EVENTS, "event_id")
    expected = [(event_id, "view", "u", "web")]

    assert (
        harness.run_parser().get_rows(EVENTS, "event_id, event_name, user_id, platform") == expected
    )
    harness.deliver_events(
        [{"event_ts": "2026-01-01 10:00:00", "device_id": "a"}], f"{directory}/1.jsonl"
    )
    assert (
        harness.run_parser().get_rows(EVENTS, "event_id, event_name, user_id, platform") == expected
    )
    assert harness.get_column("silver.load_audit", "rows_duplicate") == [0, 1]


@pytest.mark.models_only
def test_a_segment_table_is_named_by_the_directory_above_its_date_directories(harness):
    table = "id,anonymous_id,timestamp,name,url\n{0},{0},2026-01-01 10:00:00,Ada,{1}\n"
    harness.write_input("identifies/2026/01/01/10/0.csv", table.format("a", ""))
    harness.write_input("screens/2026-01-01/hour=10/0.csv", table.format("b", "app://cart"))

    assert harness.run_parser().get_rows(EVENTS, "device_id, event_name") == [
        ("a", "identify"),
        ("b", "screen"),
    ]


def test_an_unloaded_file_is_skipped_in_its_partition_only(harness):
    path = harness.write_input("event_name=click/p.csv", CSV.format("a"))
    harness.write_input("event_name=view/p.csv", CSV.format("a"))
    harness.run_parser().unload("event_name=click/p.csv")
    for name in ("event_name=share/p.csv", "event_name=click/copy.csv", "flat.csv"):
        harness.write_input(name, CSV.format("a"))

    assert sorted(harness.run_parser().get_column(EVENTS, "event_name")) == ["share", "view"]
    assert sorted(harness.run_parser(path).get_column(EVENTS, "event_name")) == [
        "click",
        "share",
        "view",
    ]


def test_a_digest_unloaded_without_partition_values_is_skipped_in_every_partition(harness):
    harness.write_input("p.csv", CSV.format("a"))
    harness.write_input("other.csv", CSV.format("b"))
    harness.run_parser().unload("p.csv").write_input("event_name=share/p.csv", CSV.format("a"))

    assert harness.run_parser().get_column(EVENTS, "device_id") == ["b"]
