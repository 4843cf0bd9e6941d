"""The headline metrics of a selection and of the period before it, for `/api/summary`."""

from decimal import Decimal
from typing import Any

from web_analytics_assets.report import traffic
from web_analytics_assets.report.metrics import HEADLINE_METRICS, PREVIOUS
from web_analytics_assets.report.periods import Comparison, Period
from web_analytics_assets.report.selection import Selection
from web_analytics_assets.report.site import Site
from web_analytics_assets.report.snapshot import ReportSnapshot
from web_analytics_assets.server.dashboard.parameters import Parameters


def build_summary(snapshot: ReportSnapshot, site: Site, parameters: Parameters) -> dict[str, Any]:
    """Unlike a page, it clamps no range, and gives the previous period even if it is incomplete."""
    snapshot.require_tables(*traffic.MARTS)
    today = site.built_at.date()
    period = parameters.get_period(site.calendar) if site.calendar else Period(today, today)
    selection = Selection(
        period, Comparison(period.shift(-1), ""), parameters.get_filters(site.dimensions)
    )
    selection.select_sessions(snapshot)
    totals = traffic.fetch_totals(snapshot, selection)

    def get_metrics(prefix: str) -> dict[str, Any]:
        values = {metric.key: metric.get_value(totals, prefix) for metric in HEADLINE_METRICS}
        return {
            key: float(value) if isinstance(value, Decimal) else value
            for key, value in values.items()
        }

    return get_metrics("") | {"previous": get_metrics(PREVIOUS)}
