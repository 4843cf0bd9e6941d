from datetime import datetime
from decimal import Decimal

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from web_analytics_assets.ingest.mapping import functions

TEN = datetime(2026, 1, 14, 10)


@pytest.fixture(scope="module")
def evaluate_sql():
    with duckdb.connect() as connection:
        connection.execute("set timezone = 'UTC'")
        functions.install_functions(connection)
        yield lambda expression, *values: connection.execute(
            f"select {expression} from (select ?::varchar as x)", values
        ).fetchall()[0][0]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2026-01-14T10:00:00Z",
            "2026-01-14t10:00z",
            " 2026-01-14 10:00 ",
            "2026-01-14 10:00:00 UTC",
        ),
        *(
            "2026-01-14T12:00:00+02:00",
            "2026-01-14 04:30:00 -0530",
            "2026-01-14 11:00:00.000000000+01",
        ),
        *(
            "2026-01-14 11:00:00 Europe/Paris",
            "2026-01-14 05:00 AM America/New_York",
            "2026/1/14 10:00:00,000",
            "20260114T100000Z",
            "20260114100000",
        ),
        *(
            "14/01/2026 10:00",
            "1/14/26 10:00 AM",
            "14.01.2026 10:00:00",
            "14-Jan-26 10:00",
            "January 14th, 2026 at 10:00 am",
        ),
        *(
            "Wed, 14 Jan 2026 10:00:00 GMT",
            "Wed Jan 14 2026 11:00:00 GMT+0100 (Central European Time)",
        ),
        *(
            "1768384800",
            "1768384800000",
            "1768384800000000",
            "1768384800000000000",
            "1768384800.0",
            "46036.416667",
            "1.7683848000e9",
        ),
    ],
)
def test_common_time_notations_are_parsed(evaluate_sql, text):
    assert evaluate_sql("make_timestamp(time_of(x, 'UTC', null) // 1000)", text) == TEN


@pytest.mark.parametrize(
    "text",
    ["soon", "10:00", "2026-02-30", "2026-01-14 10:00 CST", "1.76838E+12", "9" * 30, "infinity"],
)
def test_an_invalid_or_ambiguous_time_is_null(evaluate_sql, text):
    assert evaluate_sql("time_of(x, 'UTC', null)", text) is None


def test_an_unknown_zone_makes_only_its_own_time_null(evaluate_sql):
    zones = "['Mars/Olympus', 'europe/paris', 'UTC/x', 'America/Port-au-Prince']"
    hour = "hour(make_timestamp(time_of(x || ' ' || name, 'UTC', null) // 1000))"

    hours = evaluate_sql(f"list_transform({zones}, lambda name: {hour})", "2026-01-14 10:00")

    assert hours == [None, 9, None, 15]


@pytest.mark.parametrize(
    ("text", "hour"),
    [("2026-01-14 10:00 PM", 22), ("2026-01-14 12:00 AM", 0), ("2026-01-14 12:00 p.m.", 12)],
)
def test_twelve_hour_times_are_parsed(evaluate_sql, text, hour):
    assert evaluate_sql("hour(make_timestamp(time_of(x, 'UTC', null) // 1000))", text) == hour


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(631152000 * 10**9, 4 * 10**18))
def test_nanoseconds_are_kept_exactly(evaluate_sql, nanoseconds):
    iso_text = evaluate_sql("make_timestamp_ns(x::bigint)::varchar || 'Z'", str(nanoseconds))

    assert evaluate_sql("time_of(x, 'Asia/Tokyo', null)", str(nanoseconds)) == nanoseconds
    assert evaluate_sql("time_of(x, 'Asia/Tokyo', null)", iso_text) == nanoseconds


@pytest.mark.parametrize(
    "text", ["1234.5", "1,234.50", "1.234,50", "1 234,5 €", "$1,234.5", "USD 1'234.50", "1.2345e3"]
)
def test_common_amount_notations_are_parsed(evaluate_sql, text):
    assert evaluate_sql("amount_of(x, null)", text) == Decimal("1234.5")


@pytest.mark.parametrize("text", ["￥１，２３４．５", "１２３４.５円"])  # noqa: RUF001
def test_an_amount_in_full_width_digits_is_parsed(evaluate_sql, text):
    assert evaluate_sql("amount_of(x, null)", text) == Decimal("1234.5")
