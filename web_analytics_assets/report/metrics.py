"""Each metric's definition, its format, and the wording of its change."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import copysign, inf
from typing import Any, Literal

from web_analytics_assets.report import formats
from web_analytics_assets.report.site import Site
from web_analytics_assets.report.snapshot import Row

MINUS = "\N{MINUS SIGN}"
PREVIOUS = "previous_"
MIN_CHANGE = 0.0005  # A smaller one rounds to 0.0%.


@dataclass(frozen=True)
class Change:
    text: str = ""
    """For a tile, such as `up 5.7%`."""
    short_text: str = ""
    """For a table cell, such as `+5.7%`."""
    trend: str = ""
    """`better`, `worse` or empty."""
    sort_key: float | None = None


@dataclass(frozen=True)
class Metric:
    key: str
    name: str
    format_value: Callable[[Any], str] = formats.format_number
    ratio: tuple[str, str] | None = None
    """The keys of its numerator and denominator. Without them, it is the row's value at `key`."""
    polarity: Literal[-1, 0, 1] = 1
    """The direction of an improvement."""
    requires: Literal["orders", "revenue"] | None = None

    @property
    def is_share(self) -> bool:
        return self.format_value is formats.format_percent

    def get_value(self, row: Row, prefix: str = "") -> Any:
        """Return the metric of `row`, or with the `prefix` PREVIOUS, of its previous period."""
        if self.ratio:
            numerator, denominator = (row[prefix + key] for key in self.ratio)
            return formats.compute_ratio(numerator, denominator)
        return row[prefix + self.key]

    def format_difference(self, difference: Any) -> str:
        magnitude = self.format_value(abs(difference)).replace("%", " points")
        return f"{'+' if difference > 0 else MINUS}{magnitude}"

    def get_trend(self, difference: Any) -> str:
        return ("", "better", "worse")[self.polarity * ((difference > 0) - (difference < 0))]

    def get_change(self, row: Row) -> Change:
        current, previous = self.get_value(row), self.get_value(row, PREVIOUS)
        if current is None or previous is None:
            return Change()
        difference = current - previous
        if not difference:
            return Change("no change", "0%" if current else "", sort_key=0)
        direction, sign = ("up", "+") if difference > 0 else ("down", MINUS)
        trend = self.get_trend(difference)
        if abs(difference) < MIN_CHANGE * (1 if self.is_share else float(previous)):
            return Change("almost no change", "\N{ALMOST EQUAL TO}0", sort_key=0)
        if self.is_share:
            points = formats.format_percent(abs(difference)).removesuffix("%")
            return Change(f"{direction} {points} points", f"{sign}{points} pt", trend, difference)
        if previous > 0:
            growth = float(difference / previous)
            percent = formats.format_percent(abs(growth))
            short_percent = percent if abs(growth) < 0.1 else f"{abs(growth):,.0%}"
            short_text = (
                f"{sign}{short_percent}"
                if growth < 9.995
                else f"\N{MULTIPLICATION SIGN}{growth + 1:,.0f}"
            )
            return Change(f"{direction} {percent}", short_text, trend, growth)
        # A percentage of zero or of a negative amount has no meaning.
        origin = f"by {self.format_value(abs(difference))}" if previous else "from none"
        short_text = "new" if not previous and difference > 0 else direction
        return Change(f"{direction} {origin}", short_text, trend, copysign(inf, difference))


PEOPLE = Metric("people", "People")
SESSIONS = Metric("sessions", "Sessions")
BOUNCE_RATE = Metric(
    "bounce_rate", "Bounce rate", formats.format_percent, ("bounces", "sessions"), polarity=-1
)
CONVERSIONS = Metric("conversions", "Conversions", requires="orders")
CONVERSION_RATE = Metric(
    "conversion_rate",
    "Conv. rate",
    formats.format_percent,
    ("conversions", "sessions"),
    requires="orders",
)
REVENUE = Metric("revenue", "Revenue", formats.format_amount, requires="revenue")
HEADLINE_METRICS = (
    PEOPLE,
    SESSIONS,
    BOUNCE_RATE,
    CONVERSIONS,
    replace(REVENUE, name="Net revenue"),
)


def select_metrics(site: Site, *metrics: Metric) -> list[Metric]:
    """Return `metrics` without those of orders or revenue, if `site` never had any."""
    is_available = {None: True, "orders": site.has_orders, "revenue": site.has_revenue}
    return [metric for metric in metrics if is_available[metric.requires]]
