"""A table of labelled rows and metric columns, which one macro renders for every section."""

from dataclasses import dataclass, field

from web_analytics_assets.report.metrics import Metric
from web_analytics_assets.report.snapshot import Rows

MAX_CARD_ROWS = 8
# Beyond this many characters in a row's numbers, a phone shows them below the row's label.
MAX_INLINE_CHARACTERS = 27
MIN_COLUMN_CHARACTERS = 7


@dataclass(frozen=True)
class Table:
    path: str
    """The dashboard page that has all its rows."""
    title: str
    heading: str
    group: str
    metrics: list[Metric]
    """The first one gives the length of each row's bar."""
    rows: Rows
    """Each has a `label`, and optionally a `kind`, the `filters` that select it, or a `person`."""
    is_compared: bool
    notes: list[str] = field(default_factory=list)
    is_deferred: bool = False
    """Its rows are expensive, so only the page at `path` computes them."""

    @property
    def max_size(self) -> float:
        """The size of the largest known value, so that a sum of others does not dwarf the bars."""
        rows = [row for row in self.rows if row.get("kind", "value") == "value"] or self.rows
        sizes = (self.metrics[0].get_value(row) or 0 for row in rows)
        return float(max(sizes, default=0))

    @property
    def is_wide(self) -> bool:
        widths = (
            max(
                MIN_COLUMN_CHARACTERS,
                0,
                *(len(metric.format_value(metric.get_value(row))) for row in self.rows),
            )
            for metric in self.metrics
        )
        return sum(widths) > MAX_INLINE_CHARACTERS
