"""A file that is read while it is being written gives the same rows as the complete file."""

import gzip
import json

import pytest

from web_analytics_assets.ingest.readers.decompression import Unpacker
from web_analytics_assets.storage import compaction
from web_analytics_tests.support.harness import PipelineHarness, make_event

pytestmark = [pytest.mark.models_only, pytest.mark.integration]
EVENTS = "silver.events_parsed"
ROW = "2026-01-01 10:00:00,d1,4217,1299.50\n"
COMPLETE_FILES = {
    "user.csv": ("event_ts,device_id,revenue,user_id\n2026-01-01,d1,5,4217\n", "4"),
    "revenue.csv": (f"event_ts,device_id,user_id,revenue\n{ROW}{ROW}{ROW}", "1299.50\n2026-01-01 10:00:00,d1,4217,12"),
    "unended.csv": (f"event_ts,device_id,user_id,revenue\n{ROW}{ROW}", "1299.50"),
    "windows.csv": ("event_ts,device_id\r\n2026-01-01,é\r\n2026-01-02,é\r\n", "é\r"),
    "in a quote.csv": ('event_ts,device_id,url\n2026-01-01,a,/\n2026-01-01,b,"x\ny"\n', '"x\n'),
    "after a quote.csv": ('event_ts,url,device_id\n2026-01-01,/,a\n2026-01-01,"x\ny",bc\n', 'y",b'),
    "lines.jsonl": ("".join(json.dumps(make_event(device)) + "\n" for device in "ab"), '"b'),
    "batches.jsonl": (2 * (json.dumps({"batch": [make_event("a", event_id=None)] * 2}) + "\n"), "]}"),
}  # fmt: skip


def get_load_state(harness):
    return (
        harness.get_rows(EVENTS),
        harness.get_rows("silver.rejected_events", "reason, record"),
        harness.get_rows("bronze.raw_events", "record"),
        harness.fetch_rows("select sum(columns('^rows_')) from silver.load_audit"),
    )


def test_partially_written_files_equal_complete_ones_after_the_append(harness, tmp_path):
    baseline = PipelineHarness(tmp_path / "baseline", models_only=True)
    for name, (text, cut_after) in COMPLETE_FILES.items():
        harness.write_input(name, text[: text.index(cut_after) + len(cut_after)])
        baseline.write_input(name, text)
    assert "4" in harness.run_parser().get_column(EVENTS, "user_id")

    for name, (text, _) in COMPLETE_FILES.items():
        harness.write_input(name, text)

    assert get_load_state(harness.run_parser()) == get_load_state(baseline.run_parser())
    assert harness.rejection_messages == {}


def test_a_truncated_line_is_dropped_when_the_file_is_rewritten_longer_or_unchanged(harness):
    header = "event_ts,device_id,user_id,revenue\n"
    two_rows, one_row = header + 2 * ROW, header + ROW.replace("d1", "d2")
    for longer, unchanged in (
        (two_rows, one_row),
        (two_rows[:-6], one_row[:-6]),
        (two_rows + ROW, one_row),
    ):
        harness.write_input("longer.csv", longer)
        harness.write_input("unchanged.csv", unchanged)
        harness.run_parser()

    assert harness.get_rows(EVENTS, "device_id, revenue") == [("d1", 1299.5)] * 3 + [("d2", 1299.5)]


def test_a_log_stores_only_appended_rows_in_few_files(harness, monkeypatch):
    harness.models_only = False  # Compaction is part of publishing.
    monkeypatch.setattr(compaction, "MAX_FILES_PER_TIER", 2)
    text = "event_ts,device_id\n"
    for index in range(6):
        text += "".join(f"2026-01-01,d{index}-{n}\n" for n in range(10)) + "bad,row,here\n"
        harness.write_input("log.csv", text)
        harness.run_parser()

    assert (
        harness.get_rows("silver.load_audit", "rows_read, rows_kept, rows_rejected")
        == [(11, 10, 1)] * 6
    )
    assert len(harness.get_rows("bronze.raw_events")) == 66
    with harness.open_run() as run:
        assert len(run.store.manifest.bronze_files) <= 4


def test_a_log_is_followed_when_it_is_rotated_and_compressed(harness):
    text = f"event_ts,device_id,user_id,revenue\n{ROW}{ROW}"
    log = harness.write_input("app.log", text[:-6])
    harness.run_parser()

    log.unlink()
    harness.write_input("app.log.1", text)
    harness.write_input("app.log.1.gz", gzip.compress(text.encode()))

    assert harness.run_parser().get_rows(EVENTS, "revenue") == [(1299.5,)] * 2
    assert harness.get_rows("silver.load_audit", "rows_read, rows_kept", "load_id") == [
        (1, 1),
        (1, 1),
        (2, 0),
    ]


def test_an_appended_part_may_be_blank_or_lack_the_mapped_keys(harness):
    harness.write_settings(
        'files = [{pattern = "*", fields = {event_ts = "t", device_id = "who"}}]'
    )
    text = ""
    for added in ('{"t": "2026-01-01", "who": "a"}\n', "\n", '{"t": "2026-', '01-02", "who": "b"}'):
        text += added
        harness.write_input("log.jsonl", text)
        assert harness.run_parser().rejection_messages == {}

    assert harness.get_column(EVENTS, "device_id") == ["a", "b"]
    assert harness.get_rows("silver.rejected_events") == []


@pytest.mark.parametrize(
    ("content", "is_verbatim"),
    [
        (b"a" + "é".encode() * 200_000, True),
        (b"a\rb", False),
        ("a\n".encode("utf-8-sig"), False),
        (gzip.compress(b"a\n"), False),
    ],
    ids=["split characters", "old line endings", "BOM", "gzip"],
)
def test_a_files_digest_identifies_its_text_only_if_no_byte_changed(tmp_path, content, is_verbatim):
    (tmp_path / "file").write_bytes(content)

    (part,) = Unpacker(tmp_path / "temp").unpack_file(tmp_path / "file", "utf-8")

    assert part.is_verbatim == is_verbatim == (part.path.read_bytes() == content)


def test_an_export_of_colliding_events_is_a_copy_of_them(harness):
    harness.deliver_events([make_event(device, event_id="1") for device in "ab"])
    exported = harness.run_parser().get_rows(EVENTS, "event_id, device_id")

    harness.deliver_events([make_event(device, event_id=id) for id, device in exported])

    assert harness.run_parser().get_rows(EVENTS, "event_id, device_id") == exported
