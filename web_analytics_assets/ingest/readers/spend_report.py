"""Reads a daily spend report, as ad platforms export it or as a spreadsheet saves it."""

import re
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from web_analytics_assets.config.settings import Settings
from web_analytics_assets.ingest.mapping.formats import normalize_column_name
from web_analytics_assets.ingest.readers import config_csv, currency_signs
from web_analytics_assets.ingest.readers.config_csv import Column
from web_analytics_assets.ingest.readers.structure_detection import iterate_header_candidates
from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode

COLUMN_PATTERNS = {
    "date": ["date|day|byday|eventdate|timeperiod|segmentsdate|startdateinutc"],
    "source": ["utmsource", "source", "sourcename|platform|adplatform|publisherplatform|network"],
    "campaign": ["utmcampaign", "campaign|campaignname"],
    "spend": ["spend", "(ad|total|daily)?(spend|cost)|(amount|total)spent", "amount"],
    "currency": ["(account)?currency(code)?"],
    "period_start": ["reportingstarts|datestart"],
    "period_end": ["reportingends|datestop"],
}
"""Each field's normalized column names, in order of precedence."""
REQUIRED_FIELDS = ("date", "source", "campaign", "spend")
HEADER_CURRENCY = re.compile(r"(.+?)(?:\s*[(\[](?:in )?(\S{1,4})[)\]]|[ _](?:in )?(\S{1,3}))")
EMPTY_CELL = re.compile(r"[-\u2013\u2014]*")
TOTAL_LABEL = re.compile(r"(grand |sub-?)?(totals?|sum)(:.*| of \d+ .*)?", re.IGNORECASE)
MAX_AMOUNT = 10**12


class SpendRow(NamedTuple):
    day: date
    source: str
    campaign: str | None
    currencies: tuple[str, ...]
    """The codes that the row can be in, the default first. A sign such as `$` has several."""
    amount: Decimal


class Header(NamedTuple):
    line: int
    separator: str
    cells: tuple[str, ...]
    indexes: dict[str, int]
    """The column index of each field that the file has."""


def read_spend_report(path: Path, settings: Settings) -> list[SpendRow]:
    """Return the rows of `path` without its title, totals and footer. A missing file has none."""
    text = config_csv.read_text(path) if path.exists() else ""
    if not text.strip():
        return []
    header = _find_header(text)
    rows = _select_data_rows(config_csv.split_rows(text, header.separator, header.line), header)
    all_columns = config_csv.transpose_rows(rows, len(header.cells))
    columns = {field: all_columns[index] for field, index in header.indexes.items()}
    amount_texts, signs = {}, {}
    for line, cell in columns["spend"].items():
        amount_texts[line], signs[line] = currency_signs.split_currency(cell)
    # A comma-separated 1.234 has a decimal point, unless it is formatted as a currency.
    is_unformatted = header.separator == "," and not any(signs.values())
    amounts = _parse_amounts(amount_texts, columns["spend"], settings, is_unformatted)
    days = _parse_days(columns, settings)
    _, header_sign = _split_column_name(header.cells[header.indexes["spend"]])
    result = []
    for line in rows:
        if not (source := columns["source"][line]):
            raise config_csv.create_value_error(line, source, "a source", "google")
        labels = [columns.get("currency", {}).get(line), header_sign, signs[line]]
        currencies = currency_signs.resolve_currencies(line, labels)
        campaign = columns["campaign"][line] or None
        result.append(SpendRow(days[line], source, campaign, currencies, amounts[line]))
    return result


def _split_column_name(cell: str) -> tuple[str, str | None]:
    """Return the normalized name and the currency of a header such as `Amount spent (USD)`."""
    if (match := HEADER_CURRENCY.fullmatch(cell)) and currency_signs.is_currency(
        sign := (match[2] or match[3]).upper()
    ):
        return normalize_column_name(match[1]), sign
    return normalize_column_name(cell), None


def _match_columns(cells: tuple[str, ...]) -> dict[str, list[int]]:
    names = [_split_column_name(cell)[0] for cell in cells]
    matches: dict[str, list[int]] = {}
    for field, patterns in COLUMN_PATTERNS.items():
        for pattern in patterns:
            if indexes := [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]:
                matches.setdefault(field, indexes)
    # With a column of days, the period is that of the whole report.
    if "date" in matches:
        return {field: indexes for field, indexes in matches.items() if "period" not in field}
    return {field.replace("period_start", "date"): indexes for field, indexes in matches.items()}


def _find_header(text: str) -> Header:
    """Return the first line that has the most of `REQUIRED_FIELDS`. It must have all, once each."""
    line, separator, cells = max(
        iterate_header_candidates(text.split("\n")),
        key=lambda candidate: len(_match_columns(candidate[2]).keys() & REQUIRED_FIELDS),
    )
    matches = _match_columns(cells)
    missing_fields = [field for field in REQUIRED_FIELDS if field not in matches]
    if len(missing_fields) > 2:
        raise RejectedFileError(RejectionCode.MISSING_HEADER, header=",".join(REQUIRED_FIELDS))
    if missing_fields == ["source"]:
        raise RejectedFileError(RejectionCode.MISSING_SOURCE_COLUMN, line=line)
    if missing_fields:
        raise RejectedFileError(
            RejectionCode.MISSING_COLUMN, line=line, names=" or ".join(missing_fields)
        )
    for field, indexes in matches.items():
        if len(indexes) > 1:
            names = " and ".join(repr(cells[index]) for index in indexes)
            raise RejectedFileError(
                RejectionCode.AMBIGUOUS_HEADER, line=line, names=names, field=field
            )
    return Header(line, separator, cells, {field: index for field, (index,) in matches.items()})


def _select_data_rows(rows: dict[int, list[str]], header: Header) -> dict[int, list[str]]:
    """Drop comments, totals, the footer and repeated headers, and replace `--` by an empty cell."""
    padding = [""] * len(header.cells)
    rows = {
        line: ["" if EMPTY_CELL.fullmatch(cell) else cell for cell in row] + padding[len(row) :]
        for line, row in rows.items()
        if tuple(row) != header.cells and not row[0].startswith("# ")
    }
    rows = {line: row for line, row in rows.items() if any(row) and not _is_total(row, header)}
    while rows and _is_footer(rows[next(reversed(rows))]):
        rows.popitem()
    campaigns = {line: row[header.indexes["campaign"]] for line, row in rows.items()}
    for line, campaign in campaigns.items():
        if TOTAL_LABEL.fullmatch(campaign):
            raise RejectedFileError(RejectionCode.AMBIGUOUS_TOTAL, line=line, value=campaign)
    # Meta's summary is the first row, and has no label.
    unnamed_lines = [line for line, campaign in campaigns.items() if not campaign]
    has_period = any(normalize_column_name(cell) == "reportingends" for cell in header.cells)
    if has_period and len(rows) > 1 and unnamed_lines == [next(iter(rows))]:
        del rows[unnamed_lines[0]]
    return rows


def _is_total(row: list[str], header: Header) -> bool:
    """Return whether `row` has a total's label, and is not the spend of a campaign on a day."""
    day, source, campaign = (row[header.indexes[field]] for field in ("date", "source", "campaign"))
    if not any(map(TOTAL_LABEL.fullmatch, row)):
        return False
    # A Google Ads report by day has a row such as `Total: Account` for each day.
    return (
        not (re.search(r"\d", day) and source and campaign)
        or campaign.startswith("Total: ")
        or any(map(TOTAL_LABEL.fullmatch, (day, source)))
    )


def _is_footer(row: list[str]) -> bool:
    """Return whether `row` is one cell of prose, such as Microsoft Advertising's copyright."""
    return not any(row[1:]) and " " in row[0] and not re.search(r"^\d|[;\t|]", row[0])


def _parse_amounts(
    texts: Column, cells: Column, settings: Settings, is_unformatted: bool
) -> dict[int, Decimal]:
    """Parse `texts`, which are the `cells` without their currency. An empty one is zero."""
    separator = config_csv.detect_decimal_separator(texts.values()) or settings.decimal_separator
    numbers = config_csv.parse_numbers(
        {line: "0" if EMPTY_CELL.fullmatch(text) else text for line, text in texts.items()},
        separator or ("." if is_unformatted else None),
        separator,
        config_csv.DECIMAL_SEPARATOR_HINT,
    )
    for line, cell in cells.items():
        if line not in numbers or abs(float(numbers[line])) >= MAX_AMOUNT:
            raise config_csv.create_value_error(line, cell, "the spend", "1234.50")
    return {line: round(Decimal(number), 6) for line, number in numbers.items()}


def _parse_days(columns: dict[str, Column], settings: Settings) -> dict[int, date]:
    starts = columns["date"]
    days = config_csv.parse_required_dates(starts, settings.date_order)
    for line, end in columns.get("period_end", {}).items():
        if end != starts[line]:
            raise RejectedFileError(
                RejectionCode.MULTI_DAY_ROW, line=line, start=starts[line], end=end
            )
    return days
