"""`web-analytics diff`."""

from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby
from typing import TYPE_CHECKING

import typer

from web_analytics_assets.cli.options import DataDir
from web_analytics_assets.cli.output import (
    print_error,
    print_info,
    print_records,
    print_table,
    print_warning,
)
from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.config.data_directory import DataDirectory

if TYPE_CHECKING:
    from web_analytics_assets.operations.table_diff import TableDiff, Total

MIN_RANGE_DAYS = 4  # Fewer consecutive days are listed one by one.


def diff(data_dir: DataDir = None) -> None:
    """Show how the settings and models in --config-dir would change the published tables.

    It builds in a temp directory, and publishes, exports and alerts nothing.

    Example: web-analytics diff --config-dir proposed/
    """
    from web_analytics_assets.operations.config_diff import compute_config_diff

    result = compute_config_diff(DataDirectory.locate(data_dir))
    if result.changed_settings:
        print_info(f"Settings   {', '.join(result.changed_settings)}")
    print_info(
        f"Models     {len(result.computed_models)} computed, {result.reused_model_count} reused"
    )
    print_info(f"Tables     {len(result.tables) or 'none'} would change")
    for table in result.tables:
        _print_table_diff(table)
    for check_result in result.failed_checks:
        if check_result.check.is_blocking:
            print_error(f"\nFailed check, so a run would publish nothing: {check_result}")
        else:
            print_warning(f"\nNew warning: {check_result}")
        print_records(check_result.sample)
    if any(check_result.check.is_blocking for check_result in result.failed_checks):
        raise typer.Exit(1)


def _print_table_diff(table: TableDiff) -> None:
    old_count, new_count = next(iter(table.totals.values()))
    status = " (added)" if old_count is None else " (removed)" if new_count is None else ""
    print_info(f"\n{table.name}{status}", style="bold")
    for label, columns in (("Added", table.added_columns), ("Removed", table.removed_columns)):
        if columns:
            print_info(f"{label} columns: {', '.join(columns)}")
    if table.days:
        print_info(
            f"{pluralize(len(table.days), 'day')} by {table.day_column}: {_format_days(table.days)}"
        )
    print_table(
        ["total", "published", "new", "change"],
        [
            [label, *map(_drop_trailing_zeros, (old, new)), _format_change(old, new)]
            for label, (old, new) in table.totals.items()
        ],
    )


def _drop_trailing_zeros(value: Total | None) -> Total | None:
    if value is None or isinstance(value, int):
        return value
    return Decimal(f"{value:.6f}".rstrip("0").rstrip("."))


def _format_change(old: Total | None, new: Total | None) -> str:
    if old is None or new is None or old == new:
        return ""
    difference = _drop_trailing_zeros(Decimal(str(new)) - Decimal(str(old)))
    return f"{difference:+}" + (
        f" ({(float(new) - float(old)) / abs(float(old)):+.1%})" if old else ""
    )


def _format_days(days: list[date]) -> str:
    """Format sorted `days`, with consecutive ones as a range."""
    parts: list[str] = []
    for _, group in groupby(enumerate(days), lambda item: item[1] - timedelta(days=item[0])):
        texts = [str(day) for _, day in group]
        parts += [f"{texts[0]} to {texts[-1]}"] if len(texts) >= MIN_RANGE_DAYS else texts
    return ", ".join(parts)
