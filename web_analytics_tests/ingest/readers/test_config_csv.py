"""Lookups, rates and overrides, as people and spreadsheets save them."""

from datetime import date
from types import SimpleNamespace

import pytest

from web_analytics_assets.catalog.seeds import read_seed, read_seed_column_names
from web_analytics_assets.cli.forget import _read_ids
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.readers import config_csv
from web_analytics_assets.ingest.rejection import RejectionCode
from web_analytics_assets.models.identity.identity_overrides import read_overrides
from web_analytics_assets.models.orders.intermediate import user_defined_rates

DAYS = [date(2026, 1, 14), date(2026, 2, 3)]


@pytest.fixture
def write_csv(tmp_path):
    def write_file(text):
        (tmp_path / "file.csv").write_text(text, "utf-8")
        return tmp_path / "file.csv"

    return write_file


def read_rates(path, **settings):
    store = SimpleNamespace(data_directory=SimpleNamespace(exchange_rates=path, demo=path))
    table = user_defined_rates.load_rows(
        SimpleNamespace(store=store, settings=Settings(**settings))
    )
    return table["rate"].to_pylist()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('a,b\n"12,000","1,299.5"\n35,(2.5)', [12000, 35]),
        ("a;b\n12.000;1.299,5\n35;2,5-", [12000, 35]),
        ("a;b\n12\xa0000\n\u221235", [12000, -35]),
        ("a;b\n1,250", [1.25]),
        ("a,b\n1.250\n1.2995E+03", [1.25, 1299.5]),
        ("a\n14/01/2026\n03/02/2026", DAYS),
        ("a\n14 Jan 2026\n3-Feb-26", DAYS),
        ("a_id\n42.0\n007", ["42", "007"]),
        ("a\nZoe\u0308\xa0B", ["Zoë B"]),
        ("a\n+4930123", ["+4930123"]),
        ("a\n(212)\n(415)", ["(212)", "(415)"]),
        ("a\n10²", ["10²"]),
        ("a\n1.2.3\n1.2.10", ["1.2.3", "1.2.10"]),
        ("a;b\n1,2995E+03\n0,123456789012", [1299.5, 0.123456789012]),
        ("a\n123456789012345678", [123456789012345678]),
        ("a\n\uff11\uff12", [12]),
        ("a\nABC123\n5", ["ABC123", "5"]),
        ("a\n$5\n5", ["$5", "5"]),
        ("a;b\n1,2,3\n1,234,5", ["1,2,3", "1,234,5"]),
        ("a\n1.5e-3\n(2.5E+2)\n-.5", [0.0015, -250.0, -0.5]),
        ("a\n(5\n5", ["(5", "5"]),
        ("a\n9999-12-31", [date(9999, 12, 31)]),
        ("a\n2026-02-30", ["2026-02-30"]),
        ("a,b\nTRUE,1\n,2", [True, None]),
        ("a,b", []),
        ("a,b\nx,1\nTotal,5", ["x", "Total"]),
    ],
)
def test_a_lookups_values_are_read_in_any_notation_and_codes_stay_text(write_csv, text, values):
    assert repr(read_seed(write_csv(text))[0].to_pylist()) == repr(values)


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ('a,b\nx,"12,000"', RejectionCode.AMBIGUOUS_NUMBER, 2),
        ("a;b\nx;12.000", RejectionCode.AMBIGUOUS_NUMBER, 2),
        ("a\n01/01/2026\n03/02/2026", RejectionCode.AMBIGUOUS_DATE, 3),
        ("user_id\n1.23457E+11", RejectionCode.ROUNDED_ID, 2),
        ("a,b\nx,1.5\ny,2\nTotal,3.50", RejectionCode.TOTALS_ROW, 4),
        ("a,b\n,EUR\nx,1.5", RejectionCode.UNITS_ROW, 2),
        ("a\0,\0b\0", RejectionCode.NOT_UTF8, None),
    ],
)
def test_a_lookup_that_could_be_misread_is_rejected(write_csv, text, code, line):
    with pytest.raises(UserError, match=r"file\.csv: ") as raised:
        read_seed(write_csv(text))

    rejection = raised.value.__cause__
    assert (rejection.code, rejection.parameters.get("line")) == (code, line)


def test_column_names_and_missing_files_need_no_connection(write_csv, tmp_path, monkeypatch):
    monkeypatch.delattr(config_csv, "_connect_with_macros")

    assert read_seed_column_names(write_csv("User ID;Cost\n42;1,5")) == ["user_id", "cost"]
    assert read_rates(tmp_path / "missing.csv") == []
    assert read_overrides(tmp_path / "missing.csv", Settings()) == {}


def test_a_rate_keeps_twelve_decimals(write_csv):
    assert read_rates(write_csv("date,currency,rate\n2026-01-14,IRR,0.000023809524")) == [
        0.000023809524
    ]


def test_a_list_of_ids_has_one_value_on_each_line(write_csv):
    assert _read_ids(write_csv('\ufeffUser ID,\n42,\n\n"a,b"')) == ["42", "a,b"]
    for text in ("1\n2,3", "1\n2;3", '1\n"2\n3"', '1\n"2\n3'):
        with pytest.raises(UserError, match=r"file\.csv: line 2 "):
            _read_ids(write_csv(text))


def test_a_rate_is_read_by_the_other_rates_or_else_by_the_setting(write_csv):
    text = "date;currency;rate\n14.01.2026;EUR;1,085\n"

    assert read_rates(write_csv(text + "14.01.2026;XBT;64\xa0250,5")) == [1.085, 64250.5]
    assert read_rates(write_csv(text), decimal_separator=",") == [1.085]
    with pytest.raises(UserError, match=r"file\.csv: on line 2, 1,085 could"):
        read_rates(write_csv(text + "14.01.2026;GBP;1.27"))


def test_overrides_keep_line_breaks_and_reject_rounded_ids(write_csv):
    assert read_overrides(write_csv('device_id,user_id\nd,"a\nb"'), Settings()) == {"d": "a\nb"}
    with pytest.raises(UserError, match=r"file\.csv: line 2 .* a spreadsheet has rounded"):
        read_overrides(write_csv("device_id,user_id\nd,1.23457E+11"), Settings())
