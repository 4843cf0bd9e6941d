"""Lays out a line chart. Coordinates are percentages, so it fits any width without scaling text."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any

from web_analytics_assets.report.formats import format_date_range, format_short_date
from web_analytics_assets.report.metrics import Metric
from web_analytics_assets.report.periods import ONE_DAY, Calendar, Period

MAX_GRID_STEPS = 4
MAX_DAY_LABELS = 5
MAX_POINTS = 400


@dataclass(frozen=True)
class Point:
    day: date
    x: float
    y: float | None
    tooltip: str
    status: str
    is_restated: bool


@dataclass(frozen=True)
class Chart:
    line: str
    area: str
    previous_line: str
    points: list[Point]
    day_width: float
    grid: list[tuple[float, str]]
    day_labels: list[tuple[float, str]]


def build_chart(
    metric: Metric,
    values: Mapping[date, Any],
    period: Period,
    previous_period: Period | None,
    calendar: Calendar,
    restated_days: set[date],
) -> Chart | None:
    """Return None if `period` has one day, or if `values` are all zero or null."""
    known_values = {
        day: float(value)
        for day, value in values.items()
        if value is not None and calendar.get_day_status(day) != "no events"
    }
    if len(period) < 2 or not any(known_values.values()):
        return None
    ticks = _compute_ticks(
        min(0, *known_values.values()), max(0, *known_values.values()), metric.is_share
    )
    width = 100 / len(period)

    def scale_x(index: int) -> float:
        return round((index + 0.5) * width, 2)

    def scale_y(value: float) -> float:
        return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

    def is_drawn(day: date) -> bool:
        return day in known_values and not calendar.get_day_status(day)

    def render_path(days: list[date], *, is_area: bool = False) -> str:
        """Return a subpath for each run of consecutive complete `days`."""
        path = ""
        for is_run, run in groupby(enumerate(days), lambda item: is_drawn(item[1])):
            if is_run:
                points = [(scale_x(index), scale_y(known_values[day])) for index, day in run]
                path += "M" + "L".join(f"{x} {y}" for x, y in points)
                path += f"V{scale_y(0)}H{points[0][0]}Z" if is_area else "h0"
        return path

    def describe_day(day: date) -> str:
        if calendar.get_day_status(day) == "no events":
            return f"{format_date_range(day)}: no events"
        remarks = (calendar.get_day_status(day), "restated" * (day in restated_days))
        text = ", ".join(filter(None, (metric.format_value(values[day]), *remarks)))
        return f"{format_date_range(day)}: {text}"

    def build_point(index: int, day: date) -> Point:
        tooltip = describe_day(day)
        if previous_period and index < len(previous_period):
            tooltip += f"\n{describe_day(previous_period.first + index * ONE_DAY)}"
        y = scale_y(known_values[day]) if day in known_values else None
        status = calendar.get_day_status(day)
        return Point(day, scale_x(index), y, tooltip, status, day in restated_days)

    points = [
        build_point(index, day)
        for index, day in enumerate(period.days)
        if len(period) <= MAX_POINTS or calendar.get_day_status(day) or day in restated_days
    ]
    format_label = format_short_date if len(period) <= 366 else "{:%b %Y}".format
    labelled_days = list(enumerate(period.days))[:: math.ceil(len(period) / MAX_DAY_LABELS)]
    return Chart(
        render_path(period.days),
        render_path(period.days, is_area=True),
        render_path(previous_period.days) if previous_period else "",
        points,
        round(width, 2),
        [(scale_y(tick), _format_tick(tick, metric.is_share)) for tick in ticks],
        [(scale_x(index), format_label(day)) for index, day in labelled_days],
    )


def _format_tick(tick: float, is_share: bool) -> str:
    if is_share:
        return f"{tick:.0%}"
    return f"{tick / 1e6:,g}M" if abs(tick) >= 1e6 else f"{tick:,.0f}"


def _compute_ticks(low: float, high: float, is_share: bool) -> list[float]:
    """Return round values from `low` to `high`, a whole number or a whole percent apart."""
    unit = 0.01 if is_share else 1
    min_step = max((high - low) / unit / MAX_GRID_STEPS, 1)
    power = 10 ** math.floor(math.log10(min_step))
    sizes = (size * power for size in (1, 2, 2.5, 5, 10))
    step = unit * next(size for size in sizes if size >= min_step and size % 1 == 0)
    return [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]
