"""Encoding and layout variants of input files, and files that cannot be read."""

import gzip
import json
import pickle
import re
from datetime import datetime
from decimal import Decimal

import duckdb
import pytest

from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest import limits
from web_analytics_assets.ingest.rejection import RejectionCode
from web_analytics_assets.storage.manifest import Manifest
from web_analytics_tests.support.harness import PipelineHarness, make_event

pytestmark = pytest.mark.models_only
EVENTS = "silver.events_parsed"
HEADER = "event_ts,device_id,user_id,url"
ROWS = ["2026-01-14 10:00:00,007,,/é", "2026-02-03 11:00:00,123.4567890,42,/b"]
CLEAN = "\n".join([HEADER, *ROWS, ""])
VARIANTS = {
    "semicolons.csv": CLEAN.replace(",", ";"),
    "tabs.txt": CLEAN.replace(",", "\t"),
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed endings.csv": CLEAN.replace("\n", "\r\n", 2),
    "header.csv": CLEAN.replace(HEADER, "Event TS, Device ID ,USER-ID,Url"),
    "title.csv": "sep=,\nEvents, all of them,,\n,,,\n" + CLEAN,
    "empty rows.csv": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "day first.csv": CLEAN.replace("2026-01-14", "14/01/2026").replace("2026-02-03", "03/02/2026"),
    "month first.csv": CLEAN.replace("2026-01-14", "1/14/26").replace("2026-02-03", "2/3/26"),
    "index.csv": f",{HEADER},empty\n0,{ROWS[0]},\n1,{ROWS[1]},\n",
    "it's [a] *name?.parquet": CLEAN.strip(),
    "pandas.csv": CLEAN.replace(",42,", ",42.0,"),
    "packed.gz": gzip.compress(CLEAN.encode()),
    "keys.jsonl": '\ufeff{"Event TS": "2026-01-14T10:00Z", "deviceId": "007", "url": "/é"}\r\n\r\n'
    '{"Event TS": 1770116400, "deviceId": 123.4567890, "User ID": 42.0, "url": "/b"}',
}


@pytest.fixture(scope="module")
def variants_harness(tmp_path_factory):
    """One run that loads `CLEAN` first, and then every file of `VARIANTS`."""
    harness = PipelineHarness(tmp_path_factory.mktemp("variants"), models_only=True)
    for name, content in ({"0 clean.csv": CLEAN} | VARIANTS).items():
        harness.write_input(name, content)
    return harness.run_parser()


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_has_the_same_events_as_the_clean_file(variants_harness, name):
    audit_rows = variants_harness.get_rows("silver.load_audit", "file, rows_read, rows_duplicate")

    assert variants_harness.rejection_messages == {}
    assert ("landing/0 clean.csv", 2, 0) in audit_rows
    assert (f"landing/{name}", 2, 2) in audit_rows
    assert variants_harness.get_rows(EVENTS, "event_ts, device_id, user_id, url") == [
        (datetime(2026, 1, 14, 10), "007", None, "/é"),
        (datetime(2026, 2, 3, 11), "123.4567890", "42", "/b"),
    ]


EVENT_TYPES = "event_id,event_ts,device_id\n" + "".join(
    f"view,2026-01-{n:02},d\n" for n in range(1, 21)
)
REJECTED = {
    "other.csv": ("a,b\n1,2", r"columns \(a, b\) match no known format"),
    "latin.csv": (CLEAN.encode("cp1252"), "not UTF-8 text.*encoding ="),
    "wide.csv": (CLEAN.encode("utf-16-le"), "not UTF-8 text.*encoding ="),
    "dates.csv": (f"{HEADER}\n03/04/2026,d,,", "03/04/2026.*date_order"),
    "amounts.csv": ("event_ts;device_id;revenue\n2026-01-01;d;1,234", "1,234.*decimal_separator"),
    "times.csv": (f"{HEADER}\nnever,d,,\nx", "no readable row: 1 are malformed and 1 have no"),
    "quote.csv": (CLEAN.replace("/é", '"/é'), "line 2 opens a quote"),
    "mug.csv": (
        f'{HEADER}\n{ROWS[0]}\n2026-01-15,a,,"blue mug\n{ROWS[1]}\n2026-01-16,b,,monitor 27"\n{ROWS[0]}\n',
        "line 3 opens a quote that closes only on line 5",
    ),
    "big mug.csv": (
        'device_id,url,event_ts\na,"big, blue mug,2026-01-15\nb,monitor 27",2026-01-16\n',
        "line 2 opens a quote that closes only on line 3",
    ),
    "mugs.csv": (
        f'{HEADER}\n2026-01-15,a,,"blue mug\n2026-01-16,b",,/\n{ROWS[0]}\n{ROWS[1]}\n',
        "line 2 opens a quote",
    ),
    "rounded.csv": (
        CLEAN.replace(",42,", ",1.23457E+11,"),
        r"1.23457E\+11, which a spreadsheet has rounded",
    ),
    "twice.csv": ("event_ts,user_id,user_id\n2026-01-01,a,b", "could each be user_id"),
    "ids.csv": (
        EVENT_TYPES,
        '(?s)19 of its 20 rows repeat an earlier row.s event_id.*fields.event_id = ""',
    ),
    "cut.gz": (gzip.compress(CLEAN.encode())[:-20], "damaged or truncated"),
    "cut.json": (json.dumps([make_event("a"), make_event("b")])[:-20], "damaged or truncated"),
    "comma.json": (json.dumps([make_event("a")])[:-1] + ",]", "a comma has no record after it"),
    "noted.json": (
        "// Monday\n" + json.dumps([make_event("a")], indent=2),
        "JSON, which starts on line 2",
    ),
    "sheet.xls": (b"\xd0\xcf\x11\xe0" + bytes(100), "spreadsheet"),
}


def test_each_unreadable_file_is_named_with_its_cause_and_the_others_load(harness):
    for name, (content, _) in REJECTED.items():
        harness.write_input(name, content)
    harness.write_input("good.csv", CLEAN)

    harness.run_parser()

    assert harness.get_column("silver.load_audit", "file") == ["landing/good.csv"]
    assert len(harness.get_rows("bronze.raw_events")) == 2
    assert harness.rejection_messages.keys() == {f"landing/{name}" for name in REJECTED}
    for name, (_, cause) in REJECTED.items():
        assert re.search(cause, harness.rejection_messages[f"landing/{name}"]), name


def test_a_rejection_is_stored_as_the_summary_of_its_code(harness):
    harness.write_input("good.csv", CLEAN)
    harness.write_input("other.csv", "ann@example.com,b\n1,2")

    error = pickle.loads(pickle.dumps(harness.run_parser().rejections["landing/other.csv"]))

    assert error.code is RejectionCode.UNKNOWN_FORMAT
    assert error.parameters["columns"] == ["ann@example.com", "b"]
    assert Manifest.read(harness.data_directory).rejected_files == {
        "landing/other.csv": "its columns match no known format"
    }


def test_settings_resolve_ambiguities_and_are_stored_with_the_file(harness):
    harness.write_settings('encoding = "cp1252"\ndate_order = "mdy"\ndecimal_separator = ","')
    harness.write_input("a.csv", "event_ts;device_id;revenue\n03/04/2026;é;1,234".encode("cp1252"))
    expected = [(datetime(2026, 3, 4), "é", Decimal("1.234"))]
    assert harness.run_parser().get_rows(EVENTS, "event_ts, device_id, revenue") == expected

    harness.write_settings("")

    assert harness.run_parser().get_rows(EVENTS, "event_ts, device_id, revenue") == expected


def test_event_types_in_the_id_column_are_rejected_until_ignored(harness):
    harness.write_input("a.csv", CLEAN)
    harness.write_input("b.csv", EVENT_TYPES)
    advice = harness.run_parser().rejection_messages["landing/b.csv"]

    harness.write_settings(advice[advice.index("[[files]]") :])

    assert len(harness.run_parser().get_rows(EVENTS)) == 22


def test_a_quoted_value_may_span_lines(harness):
    note = "one, two, three, four\n\n2026 was, in short, good, mostly"
    harness.write_input(
        "a.csv", f'{HEADER}\n2026-01-01 10:00,a,,"{note}"\n2026-01-02 10:00,b,,"x\n{note}"'
    )

    assert harness.run_parser().get_column(EVENTS, "url") == [note, f"x\n{note}"]


def test_files_that_are_read_together_each_keep_their_malformed_lines(harness):
    harness.write_input("a.csv", f"{CLEAN}\n\n")
    harness.write_input("b.csv", f'{CLEAN}bad,"in, two"\n\n{ROWS[0]},over\n')

    harness.run_parser()

    assert harness.get_column("silver.load_audit", "rows_read") == [2, 4]
    assert harness.get_rows("silver.rejected_events", "file, record") == [
        ("landing/b.csv", f"{ROWS[0]},over"),
        ("landing/b.csv", 'bad,"in, two"'),
    ]


def test_a_file_is_identified_by_its_content_and_hidden_or_temp_files_are_skipped(harness):
    for name in (
        ".hidden.csv",
        "_SUCCESS",
        "next.csv.crdownload",
        "x.part",
        ".git/config",
        "~$a.csv",
    ):
        harness.write_input(name, "invalid")
    harness.write_input("_a.csv", CLEAN)
    harness.run_parser().write_input("again.csv", CLEAN)

    assert harness.run_parser().get_column("silver.load_audit", "file") == ["landing/_a.csv"]
    assert harness.rejection_messages == {}


def test_parquet_files_with_different_column_types_load_together(harness):
    columns = {
        "a": "timestamptz '2026-01-01 12:00:00+02' as event_ts, 7 as device_id, 42.0::double as user_id",
        "b": "1767261600000 as event_ts, 'd' as device_id, 43.00 as user_id",
        "c": "date '2026-01-02' as event_ts, 'e' as device_id, 'nan'::double as user_id, {url: '/c'} as payload, 1 as file_row_number",
    }
    for name, select in columns.items():
        duckdb.sql(f"copy (select {select}) to '{harness.data_directory.landing}/{name}.parquet'")

    assert harness.run_parser().get_rows(EVENTS, "event_ts, device_id, user_id, url") == [
        (datetime(2026, 1, 1, 10), "7", "42", None),
        (datetime(2026, 1, 1, 10), "d", "43", None),
        (datetime(2026, 1, 2), "e", None, "/c"),
    ]


def test_a_parquet_file_with_corrupt_pages_is_rejected(harness):
    path = harness.data_directory.landing / "a.parquet"
    duckdb.sql(
        f"copy (select '2026-01-01' as event_ts, md5(n::text) as device_id from range(5000) t(n)) to '{path}'"
    )
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 3000 + content[3004:])
    harness.write_input("b.csv", CLEAN)

    assert "damaged" in harness.run_parser().rejection_messages["landing/a.parquet"]
    assert len(harness.get_rows(EVENTS)) == 2


def test_nesting_past_the_limit_is_a_malformed_row(harness):
    def format_nested_record(levels):
        return f'{{"event_ts": "2026-01-01", "device_id": "{levels}", "a": {"[" * levels}{"]" * levels}}}'

    brackets_in_text = json.dumps(make_event("text", url="[" * 5000))
    harness.write_input(
        "a.jsonl",
        "\n".join(
            [
                format_nested_record(limits.MAX_NESTING_DEPTH - 1),
                format_nested_record(100_000),
                brackets_in_text,
            ]
        ),
    )

    assert harness.run_parser().get_column(EVENTS, "device_id") == ["199", "text"]
    assert harness.get_column("silver.rejected_events", "reason") == ["malformed"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_record_past_the_limit_rejects_its_file(harness, name):
    long_value = "x" * (limits.MAX_RECORD_BYTES + 1000)
    lines = (
        [HEADER, ROWS[0], ROWS[1] + long_value]
        if name == "a.csv"
        else [json.dumps(make_event("d", url=url)) for url in ("/", long_value)]
    )
    harness.write_input(name, "\n".join([*lines, ""]))

    with pytest.raises(UserError, match=f"{name} was not loaded: .* limit of 16 MiB"):
        harness.run_parser()


def test_an_archive_that_expands_past_the_limit_is_rejected(harness, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", limits.MIB)
    harness.write_input("bomb.gz", gzip.compress(b"\n" * 8 * limits.MIB))

    with pytest.raises(UserError, match="expands to over 500 times"):
        harness.run_parser()
