"""Searches and sorts all rows of a table, and writes them as CSV."""

import csv
import io
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from web_analytics_assets.common.sanitization import escape_csv_cell
from web_analytics_assets.errors import UserError
from web_analytics_assets.report.metrics import PREVIOUS, Metric
from web_analytics_assets.report.snapshot import Row
from web_analytics_assets.report.tables import Table
from web_analytics_assets.server.dashboard.parameters import Parameters


def search_and_sort(table: Table, parameters: Parameters) -> Table:
    search = parameters.search.strip().lower()
    rows = [
        row
        for row in table.rows
        if search in row["label"].lower() or search in (row.get("value") or "").lower()
    ]
    if parameters.sort:
        get_key = _get_sort_function(table, parameters.sort)
        known_rows = [row for row in rows if get_key(row) is not None]
        known_rows.sort(key=get_key, reverse=parameters.sort_order == "descending")
        rows = known_rows + [row for row in rows if get_key(row) is None]
    return replace(table, rows=rows)


def render_csv(table: Table) -> str:
    """Return every row, with unformatted numbers and with the previous period's."""
    columns = [
        (metric, prefix)
        for prefix in (("", PREVIOUS) if table.is_compared else ("",))
        for metric in table.metrics
    ]
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(["name", "value", *(prefix + metric.key for metric, prefix in columns)])
    for row in table.rows:
        numbers = (_format_number(metric.get_value(row, prefix)) for metric, prefix in columns)
        writer.writerow([*map(escape_csv_cell, (row["label"], row.get("value"))), *numbers])
    return output.getvalue()


def _get_sort_function(table: Table, sort_key: str) -> Callable[[Row], Any]:
    def get_change_function(metric: Metric) -> Callable[[Row], Any]:
        return lambda row: metric.get_change(row).sort_key if table.is_compared else None

    functions: dict[str, Callable[[Row], Any]] = {"label": lambda row: row["label"].casefold()}
    for metric in table.metrics:
        functions[metric.key] = metric.get_value
        functions[f"{metric.key}_change"] = get_change_function(metric)
    if sort_key not in functions:
        raise UserError(f"sort must be one of {', '.join(functions)}, not {sort_key!r}.")
    return functions[sort_key]


def _format_number(value: float | Decimal | None) -> str:
    return "" if value is None else f"{value:z.6f}".rstrip("0").removesuffix(".")
