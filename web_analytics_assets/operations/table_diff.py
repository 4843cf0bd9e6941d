"""Compares two versions of a table by day: their row counts, checksums and column totals."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from web_analytics_assets.common.quoting import quote_identifier, quote_identifiers
from web_analytics_assets.engines.duckdb_engine import DuckDBEngine

ROW_COUNT = "rows"
NUMERIC_TYPE = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DECIMAL\([\d,]+\)")
NON_ADDITIVE_COLUMN = re.compile(
    r"(.*_)?(id|rank|number|nano|rate|share|ratio|mean|median|avg)(_.*)?", re.IGNORECASE
)
TOTAL_DECIMALS = 6  # A sum of doubles depends on the order of its terms.

Total = int | float | Decimal


@dataclass
class TableVersion:
    engine: DuckDBEngine
    select: str
    column_types: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        self.column_types = self.engine.get_column_types(self.select)


@dataclass
class TableDiff:
    name: str
    totals: dict[str, tuple[Total | None, Total | None]]
    """The old and the new row count, and each sum that differs. None where a version lacks it."""
    day_column: str | None
    days: list[date]
    """The days whose rows differ in the columns that both versions have."""
    added_columns: list[str]
    removed_columns: list[str]


def compare_versions(
    name: str, old: TableVersion | None, new: TableVersion | None, grain: list[str]
) -> TableDiff | None:
    """Return None if the versions are equal. A version is None if the table does not exist."""
    old_types, new_types = (version.column_types if version else {} for version in (old, new))
    shared_types = {
        column: sql_type for column, sql_type in old_types.items() if column in new_types
    }
    day_column = next(
        (column for column in shared_types if old_types[column] == new_types[column] == "DATE"),
        None,
    )
    (old_checksums, old_totals), (new_checksums, new_totals) = (
        _summarize_version(version, shared_types, day_column, grain) if version else ({}, {})
        for version in (old, new)
    )
    if old_checksums == new_checksums and old_types == new_types:
        return None
    changed_days = {day for day, _ in old_checksums.items() ^ new_checksums.items() if day}
    return TableDiff(
        name,
        {
            label: (old_totals.get(label), new_totals.get(label))
            for label in old_totals | new_totals
            if label == ROW_COUNT or old_totals.get(label) != new_totals.get(label)
        },
        day_column,
        sorted(changed_days),
        [column for column in new_types if old and column not in old_types],
        [column for column in old_types if new and column not in new_types],
    )


def _summarize_version(
    version: TableVersion, hashed: Mapping[str, str], day_column: str | None, grain: list[str]
) -> tuple[dict[date | None, tuple[int, int]], dict[str, Total]]:
    """Return each day's row count and checksum of the `hashed` columns, and the table's totals."""
    summed = [
        column
        for column, sql_type in version.column_types.items()
        if NUMERIC_TYPE.fullmatch(sql_type)
        and column not in grain
        and not NON_ADDITIVE_COLUMN.fullmatch(column)
    ]
    sums = "".join(f", coalesce(sum({quote_identifier(column)}), 0)" for column in summed)
    rows = version.engine.connection.execute(f"""
        select {quote_identifier(day_column) if day_column else "null::date"},
            sum(hash({quote_identifiers(hashed) or 0})), count(*){sums}
        from ({version.select}) group by 1
    """).fetchall()
    labels = [ROW_COUNT, *(f"sum({column})" for column in summed)]
    totals = {
        label: round(sum(row[index] for row in rows), TOTAL_DECIMALS)
        for index, label in enumerate(labels, 2)
    }
    return {row[0]: (row[2], row[1]) for row in rows}, totals
