"""Finds the segments that explain most of a metric's change between two periods."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from web_analytics_assets.report.dimensions import get_dimension
from web_analytics_assets.report.metrics import PEOPLE, PREVIOUS, SESSIONS, Metric
from web_analytics_assets.report.snapshot import Row, Rows

MAX_MOVERS = 4
MAX_OPPOSING_MOVERS = 2
MAX_MOVERS_PER_DIMENSION = 2
MIN_CHANGE_SHARE = 0.1
MAX_SHOWN_SHARE = 3


@dataclass(frozen=True)
class Mover:
    heading: str
    row: Row
    contribution: Any
    share: float | None
    """Of the total change. It is negative against the trend, and None if the total is unchanged."""


@dataclass(frozen=True)
class Movement:
    metric: Metric
    difference: Any
    movers: list[Mover]

    @property
    def is_offsetting(self) -> bool:
        """The segments moved far more than the total, so their shares of it mean little."""
        return any(mover.share is None or mover.share > MAX_SHOWN_SHARE for mover in self.movers)


def explain_change(metric: Metric, totals: Row, segments: Rows) -> Movement | None:
    """Return None if `metric` has no value in one of the periods."""
    # Segments do not partition people, as one person's sessions can be in several.
    metric = SESSIONS if metric is PEOPLE else metric
    current, previous = metric.get_value(totals), metric.get_value(totals, PREVIOUS)
    if current is None or previous is None:
        return None
    difference = current - previous
    direction = 1 if difference >= 0 else -1

    def get_contribution(row: Row) -> Any:
        return row[f"{metric.key}_contribution"] or 0

    def compute_excess(row: Row) -> float:
        """Return the part of the contribution that growing with the total does not explain."""
        if metric.ratio or previous <= 0:
            return abs(float(get_contribution(row)))
        expected = float(difference) * float(metric.get_value(row, PREVIOUS)) / float(previous)
        excess = float(get_contribution(row)) - expected
        return excess if get_contribution(row) > 0 else -excess

    def select_movers(sign: int, limit: int) -> list[Mover]:
        candidates = [
            row
            for row in segments
            if sign * get_contribution(row) > max(MIN_CHANGE_SHARE * abs(float(difference)), 1e-9)
            and _get_session_counts(row) != _get_session_counts(totals)
        ]
        # Of dimensions that name one segment, as a channel and its only source do, the first stays.
        first_dimensions = {_get_counts(row): row["dimension"] for row in reversed(candidates)}
        rows = [row for row in candidates if first_dimensions[_get_counts(row)] == row["dimension"]]
        rows.sort(key=compute_excess, reverse=True)
        # The channel that contributed most is always named.
        channels = [row for row in rows if row["dimension"] == "channel"]
        top_channel = max(channels, key=lambda row: abs(get_contribution(row)), default=None)
        rows.sort(key=lambda row: row is not top_channel)
        movers, counts = [], Counter[str]()
        for row in rows:
            counts[row["dimension"]] += 1
            if counts[row["dimension"]] <= MAX_MOVERS_PER_DIMENSION:
                contribution = get_contribution(row)
                share = float(contribution) / float(difference) if difference else None
                heading = get_dimension(row["dimension"]).heading
                movers.append(Mover(heading, row, contribution, share))
        return sorted(movers[:limit], key=lambda mover: -abs(mover.contribution))

    return Movement(
        metric,
        difference,
        select_movers(direction, MAX_MOVERS) + select_movers(-direction, MAX_OPPOSING_MOVERS),
    )


def _get_session_counts(row: Row) -> tuple[int, int]:
    return row["sessions"], row["previous_sessions"]


def _get_counts(row: Row) -> tuple[Any, ...]:
    keys = ("sessions", "bounces", "conversions", "revenue")
    return tuple(row[prefix + key] for key in keys for prefix in ("", PREVIOUS))
