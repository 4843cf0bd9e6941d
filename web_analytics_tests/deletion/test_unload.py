"""`unload` reverts the loads of a file."""

import io
import sys

import pytest

from web_analytics_tests.support.harness import PipelineHarness, make_event

EVENTS = "silver.events_parsed"


def test_unload_requires_a_load_id_for_an_overwritten_file(harness, cli, monkeypatch):
    for day in (1, 2, 3):
        export = harness.deliver_events([make_event(f"d{day}", on=day)], "export.jsonl")
        harness.run_parser()

    monkeypatch.setattr(sys, "stdin", io.StringIO())

    rejected, listed = cli(harness, "unload", export), cli(harness, "unload", export, "--dry-run")

    assert (rejected.returncode, listed.returncode) == (1, 0)
    assert "--load-id" in rejected.stderr
    assert rejected.stdout.count("export.jsonl") == 3
    assert cli(harness, "unload", export, "--load-id", "2").returncode == 0
    assert harness.get_column(EVENTS, "device_id") == ["d1", "d3"]


@pytest.mark.integration
def test_tables_after_unload_equal_a_build_without_the_file(harness, tmp_path, cli):
    correct_events = [
        make_event("d1", event_id="shared", url="/right"),
        make_event("d1", "10:50:00"),
    ]
    wrong_file = harness.deliver_events(
        [make_event("d1", event_id="shared", url="/wrong"), make_event("d1", "10:25:00", "u1")]
    )
    harness.deliver_events(correct_events)
    baseline = PipelineHarness(tmp_path / "baseline")
    baseline.deliver_events(correct_events)
    assert harness.run().get_all_tables() != baseline.run().get_all_tables()

    assert cli(harness, "unload", wrong_file).returncode == 0

    assert harness.get_all_tables() == harness.run().get_all_tables() == baseline.get_all_tables()
    assert harness.get_column("silver.load_audit", "(file, rows_kept)") == [
        ("landing/0001.jsonl", 2)
    ]
    harness.models_only = True
    assert len(harness.run_parser(wrong_file).get_rows(EVENTS)) == 3
    assert "not among the loaded files" in cli(harness, "unload", "other.csv").stderr


@pytest.mark.models_only
def test_unloading_the_only_file_leaves_empty_tables(build):
    tables = ["events_parsed", "user_events", "user_clickstream"]
    harness = build([make_event("d1", user="u1")], only=tables)
    harness.unload("0000.jsonl")

    assert (
        harness.get_rows(EVENTS)
        == harness.get_rows("gold.user_events")
        == harness.get_rows("gold.user_clickstream")
        == []
    )
