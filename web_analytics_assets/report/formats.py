"""Formats numbers and dates consistently across the report."""

from datetime import date
from decimal import Decimal

from web_analytics_assets.common.messages import pluralize

Number = float | Decimal
NULL_PLACEHOLDER = "\N{EN DASH}"


def format_number(value: Number | None) -> str:
    return NULL_PLACEHOLDER if value is None else f"{value:,.0f}"


def format_amount(value: Number | None) -> str:
    return NULL_PLACEHOLDER if value is None else f"{value:z,.2f}"


def format_percent(share: Number | None) -> str:
    """Format `share` as a percentage, never rounding it to 0% or 100%."""
    if share is None:
        return NULL_PLACEHOLDER
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def format_multiple(value: Number | None) -> str:
    return NULL_PLACEHOLDER if value is None else f"{value:z,.2f}\N{MULTIPLICATION SIGN}"


def format_fractional_count(value: Number | None) -> str:
    return NULL_PLACEHOLDER if value is None else f"{value:z,.1f}".removesuffix(".0")


def compute_ratio(numerator: Number, denominator: Number | None) -> float | None:
    return float(numerator) / float(denominator) if denominator else None


def format_people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def format_short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


def format_date_range(first: date, last: date | None = None) -> str:
    last = last or first
    end = f"{format_short_date(last)} {last.year}"
    if first == last:
        return end
    start = format_short_date(first) if first.year == last.year else format_date_range(first)
    return f"{start} to {end}"


def format_duration(seconds: float) -> str:
    minutes, remainder = divmod(round(seconds), 60)
    return f"{minutes:,} min {remainder} s" if minutes else f"{remainder} s"


def format_hours(count: float) -> str:
    for unit, size in (("day", 24), ("hour", 1)):
        if count % size == 0 and (count > size or unit == "hour"):
            return pluralize(int(count // size), unit)
    return (
        pluralize(round(count * 60), "minute") if count >= 1 / 60 else f"{count * 3600:g} seconds"
    )
