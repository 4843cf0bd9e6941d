"""A period, its comparison, and the filters that select its sessions."""

from dataclasses import dataclass, field
from typing import Any

from web_analytics_assets.common.quoting import quote_identifier
from web_analytics_assets.report.periods import Comparison, Period
from web_analytics_assets.report.snapshot import ReportSnapshot

Filters = dict[str, list[str]]
"""The alternative values of each filtered dimension. An empty string is the unknown value."""


@dataclass(frozen=True)
class Selection:
    period: Period
    comparison: Comparison
    filters: Filters = field(default_factory=dict)

    @property
    def is_compared(self) -> bool:
        return self.comparison.previous_period is not None

    @property
    def full_period(self) -> Period:
        """The period, together with the previous one if they are compared."""
        return Period((self.comparison.previous_period or self.period).first, self.period.last)

    def get_parameters(self, period: Period | None = None) -> dict[str, Any]:
        """Return the query parameters of `period`, by default the selection's own.

        `condition` is SQL over `gold.sessions`, with a placeholder for each filter value.
        """
        values: dict[str, str] = {}
        conditions = []
        for dimension, alternatives in self.filters.items():
            names = [f"filter_{len(values) + index}" for index in range(len(alternatives))]
            values |= zip(names, alternatives, strict=True)
            column = quote_identifier(dimension)
            column = f"coalesce({column}, '')" if "" in alternatives else column
            conditions.append(f"{column} in ({', '.join(f'${name}' for name in names)})")
        return {
            **(period or self.period).bounds,
            "previous_first": (period or self.full_period).first,
            "is_filtered": bool(self.filters),
            "condition": " and ".join(conditions) or "true",
            **values,
        }

    def select_sessions(self, snapshot: ReportSnapshot, period: Period | None = None) -> None:
        """Create the temp tables that filtered queries read. `period` must cover `full_period`."""
        if self.filters:
            parameters = self.get_parameters(period or self.full_period)
            snapshot.fetch_rows("create_selected_sessions", **parameters)
            snapshot.fetch_rows("create_selected_orders")
