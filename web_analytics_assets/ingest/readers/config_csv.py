"""Reads the CSV files that users write: seeds, exchange rates, ad spend, overrides and ids.

Values are parsed by the macros that parse events. Rows are split by `csv`, because errors name
a line and DuckDB's `read_csv` returns no line numbers.
"""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from web_analytics_assets.common.duckdb_config import OFFLINE
from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.errors import InvalidFileError
from web_analytics_assets.ingest.mapping import functions
from web_analytics_assets.ingest.mapping.formats import normalize_column_name
from web_analytics_assets.ingest.readers.structure_detection import iterate_header_candidates
from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode

NUMBER = re.compile(
    r"[-+\u2212(]?(\d*|[1-9]\d{0,2}(?P<grouping>[,. '\u2019])\d{3}((?P=grouping)\d{3})*)"
    r"((?!(?P=grouping))[.,]\d+)?(?<=\d)([eE][-+]?\d\d?)?[-)]?"
)
"""Stricter than the macros, which would parse `ABC123` or `1,2,3` as an amount."""
MANTISSA = "regexp_replace(bare_amount(x), '[eE].*', '')"
"""The macros parse a comma before an exponent, as in 1,25E+03, as a thousands separator."""
DATE_ORDER_HINT = 'Set date_order = "dmy" or "mdy" in settings.toml'
DECIMAL_SEPARATOR_HINT = 'Set decimal_separator = "," or "." in settings.toml'

type Column = dict[int, str]
"""Cells by line number."""


@contextmanager
def wrap_file_errors(path: Path) -> Iterator[None]:
    """Add `path` to a rejection, which stays available as the `__cause__`."""
    try:
        yield
    except (RejectedFileError, OSError) as error:
        raise InvalidFileError(path, error) from error


def resolve_path(path: Path, demo_directory: Path) -> Path:
    """Return the user's file `path`, or without one the demo's file of that name."""
    return next(filter(Path.exists, (path, demo_directory / path.name)), path)


def read_text(path: Path) -> str:
    """Decode UTF-8, or UTF-16 with a byte order mark, which Google Ads and Excel write."""
    is_utf16 = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = path.read_text(encoding="utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeError:
        raise RejectedFileError(RejectionCode.NOT_UTF8) from None
    if "\0" in text:
        raise RejectedFileError(RejectionCode.NOT_UTF8)
    return text


def split_rows(text: str, separator: str, skip: int = 0) -> dict[int, list[str]]:
    """Return the trimmed, non-empty rows after the first `skip` lines, by line number."""
    lines = io.StringIO(text).readlines()[skip:]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = {}, skip + 1
    try:
        for row in reader:
            rows[line], line = [cell.strip() for cell in row], skip + reader.line_num + 1
    except csv.Error:
        raise RejectedFileError(RejectionCode.MISPLACED_QUOTE, line=line) from None
    return {line: row for line, row in rows.items() if any(row)}


def transpose_rows(rows: dict[int, list[str]], column_count: int) -> list[Column]:
    """Return `column_count` columns. A short row is padded with empty cells."""
    for line, row in rows.items():
        if any(row[column_count:]):
            raise RejectedFileError(RejectionCode.TOO_MANY_VALUES, line=line, limit=column_count)
    return [
        {line: row[index] if index < len(row) else "" for line, row in rows.items()}
        for index in range(column_count)
    ]


def read_columns(path: Path, names: list[str]) -> list[Column]:
    """Return the columns `names`, without comment rows. They are empty if there is no file."""
    text = read_text(path) if path.exists() else ""
    if not text.strip():
        return [{} for _ in names]
    for header_line, separator, cells in iterate_header_candidates(text.split("\n")):
        header = list(map(normalize_column_name, cells))
        if all(header.count(normalize_column_name(name)) == 1 for name in names):
            rows = split_rows(text, separator, skip=header_line)
            rows = {line: row for line, row in rows.items() if not row[0].startswith("# ")}
            columns = transpose_rows(rows, len(header))
            return [columns[header.index(normalize_column_name(name))] for name in names]
    raise RejectedFileError(RejectionCode.MISSING_HEADER, header=",".join(names))


def parse_ids(column: Column) -> Column:
    for line, rounded_id in _evaluate_sql("if_rounded(x)", column).items():
        if rounded_id:
            raise RejectedFileError(RejectionCode.ROUNDED_ID, line=line, value=rounded_id)
    return _evaluate_sql("whole_number(x)", column)


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(unicodedata.normalize("NFKC", text)))


def detect_decimal_separator(texts: Iterable[str]) -> str | None:
    styles = _evaluate_sql(f"separator_shown({MANTISSA})", dict(enumerate(texts)))
    return _find_unanimous_style(styles.values())


def parse_numbers(
    column: Column, expected: str | None, fallback: str | None, remedy: str
) -> Column:
    """Return the cells that are numbers, in the syntax of `float` and with all their digits.

    The decimal separator of a value such as 1,234 is `expected` if the value contains it, else
    `fallback`. With neither, the file is rejected with `remedy`.
    """
    numbers = {line: text for line, text in column.items() if is_number(text)}
    mantissas = _evaluate_sql(MANTISSA, numbers)
    expected_sql = quote_literal(expected)
    separator = f"if(contains(x, {expected_sql}), {expected_sql}, {quote_literal(fallback)})"
    styles = _evaluate_sql(f"if({separator} is null, separator_shown(x), null)", mantissas)
    _reject_ambiguous_values(styles, column, RejectionCode.AMBIGUOUS_NUMBER, remedy)
    exponents = _evaluate_sql("regexp_extract(x, '[eE][-+]?[0-9]+')", numbers)
    texts = _evaluate_sql(f"amount_text(x, {separator})", mantissas)
    return {
        line: text + exponents[line]
        for line, text in texts.items()
        if re.fullmatch(r"-?[0-9.]+", text)
    }


def parse_dates(column: Column, date_order: str | None, remedy: str) -> dict[int, date]:
    """Return the cells that are dates. `date_order` applies if no cell determines the order."""
    styles = _evaluate_sql("date_style(x)", column)
    if not (date_order := _find_unanimous_style(styles.values()) or date_order):
        _reject_ambiguous_values(styles, column, RejectionCode.AMBIGUOUS_DATE, remedy)
    day = f"make_timestamp(text_time(x, 'UTC', {quote_literal(date_order)}) // 1000)::date"
    # An ISO date can be outside the range of event times, as 9999-12-31 is.
    days = _evaluate_sql(f"if(x glob '[0-9][0-9][0-9][0-9]-??-??', try(x::date), {day})", column)
    return {line: day for line, day in days.items() if day}


def parse_required_dates(column: Column, date_order: str | None) -> dict[int, date]:
    """Return the day that each cell names, whatever its UTC offset. Reject any other value."""
    local_times = {
        line: re.sub(r"(:\d\d(\.\d+)?) ?[-+]\d\d(:?\d\d)?$", r"\1", text)
        for line, text in column.items()
    }
    days = parse_dates(local_times, date_order, DATE_ORDER_HINT)
    for line, text in column.items():
        # A short number is a spreadsheet's day number or a year, and `Jan 2026` is a month.
        if line not in days or re.fullmatch(r"\d{1,5}(\.\d*)?|\D+\d+", text):
            raise create_value_error(line, text, "a date", "2026-01-31")
    return days


def create_value_error(line: int, value: str, name: str, example: str) -> RejectedFileError:
    return RejectedFileError(
        RejectionCode.INVALID_VALUE, line=line, value=value, name=name, example=example
    )


def _find_unanimous_style(styles: Iterable[str | None]) -> str | None:
    unambiguous = set(styles) - {None, "either"}
    return unambiguous.pop() if len(unambiguous) == 1 else None


def _reject_ambiguous_values(
    styles: Column, column: Column, code: RejectionCode, remedy: str
) -> None:
    for line, style in styles.items():
        if style == "either":
            raise RejectedFileError(code, line=line, value=column[line], remedy=remedy)


def _evaluate_sql(expression: str, column: Column) -> dict[int, Any]:
    """Return the value of `expression` for each cell `x` of `column`."""
    if not column:
        return {}
    with _connect_with_macros().cursor() as cursor:
        cells = cursor.from_arrow(pa.table({"x": list(column.values())}))
        return dict(
            zip(column, cells.select(expression).to_arrow_table()[0].to_pylist(), strict=True)
        )


@cache
def _connect_with_macros() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config=OFFLINE | {"threads": 1})
    functions.install_functions(connection)
    return connection
