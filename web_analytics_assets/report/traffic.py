"""A selection's headline metrics, by day and compared with the previous period."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from web_analytics_assets.report.charts import Chart, build_chart
from web_analytics_assets.report.metrics import PREVIOUS, Metric
from web_analytics_assets.report.periods import Calendar, Period
from web_analytics_assets.report.selection import Selection
from web_analytics_assets.report.snapshot import ReportSnapshot, Row, Rows

MARTS = ("marts.daily_breakdown", "marts.daily_user_lifecycle")
SINGLE_DAY_CHART_DAYS = 14


@dataclass(frozen=True)
class Traffic:
    totals: Row
    days: Rows
    chart_period: Period
    comparison_period: Period | None
    charts: dict[str, Chart | None]
    restatements: Rows


def get_daily_period(calendar: Calendar, selection: Selection) -> Period:
    """Return the days that the chart reads: both periods, and an unfinished day after them."""
    first = min(selection.full_period.first, _get_chart_period(calendar, selection.period).first)
    is_latest = selection.period.last == calendar.last_complete_day
    return Period(first, calendar.last if is_latest else selection.period.last)


def fetch_totals(snapshot: ReportSnapshot, selection: Selection) -> Row:
    totals = snapshot.fetch_row("totals", **selection.get_parameters())
    if previous_period := selection.comparison.previous_period:
        previous_totals = snapshot.fetch_row("totals", **selection.get_parameters(previous_period))
        totals |= {PREVIOUS + key: value for key, value in previous_totals.items()}
    return totals


def build_traffic(
    snapshot: ReportSnapshot, calendar: Calendar, selection: Selection, metrics: list[Metric]
) -> Traffic:
    chart_period = _get_chart_period(calendar, selection.period)
    comparison_period = selection.comparison.previous_period if len(selection.period) > 1 else None
    daily_period = get_daily_period(calendar, selection)
    days = snapshot.fetch_rows("daily", **selection.get_parameters(daily_period))
    restatements = (
        snapshot.fetch_rows("restatements", **daily_period.bounds)
        if snapshot.has_tables("marts.restatements")
        else []
    )
    charts = {}
    for metric in metrics:
        values: dict[date, Any] = {row["day"]: metric.get_value(row) for row in days}
        charts[metric.key] = build_chart(
            metric,
            values,
            Period(chart_period.first, daily_period.last),
            comparison_period,
            calendar,
            {row["day"] for row in restatements if row["metric"] == metric.key},
        )
    totals = fetch_totals(snapshot, selection)
    return Traffic(totals, days, chart_period, comparison_period, charts, restatements)


def _get_chart_period(calendar: Calendar, period: Period) -> Period:
    """A single day has no trend, so it is charted with the preceding days."""
    if len(period) > 1:
        return period
    return calendar.get_period_ending(period.last, SINGLE_DAY_CHART_DAYS)
