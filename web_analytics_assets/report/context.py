"""Builds the template context of the report and the dashboard. It omits what is not built."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from typing import Any

from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.report import funnels, identity, sales, traffic
from web_analytics_assets.report.breakdowns import build_breakdowns
from web_analytics_assets.report.data_quality import Finding, get_coverage_findings
from web_analytics_assets.report.metrics import HEADLINE_METRICS, PEOPLE, SESSIONS, select_metrics
from web_analytics_assets.report.movers import explain_change
from web_analytics_assets.report.periods import Calendar
from web_analytics_assets.report.retention import build_retention_section
from web_analytics_assets.report.selection import Selection
from web_analytics_assets.report.site import Site
from web_analytics_assets.report.snapshot import ReportSnapshot, Row
from web_analytics_assets.report.tables import MAX_CARD_ROWS, Table

GROUPS = ("acquisition", "content", "audience", "sales")


def build_report_context(
    snapshot: ReportSnapshot,
    site: Site,
    run_findings: list[Finding],
    first: date | None,
    last: date | None,
) -> dict[str, Any]:
    selections = []
    if calendar := site.calendar:
        periods = (
            [calendar.clamp_period(first, last)]
            if first or last
            else calendar.get_default_periods()
        )
        selections = [Selection(period, calendar.compare_period(period)) for period in periods]
    # Planning the small queries uses one core, so the identity queries run on another meanwhile.
    with snapshot.open_cursor() as cursor, ThreadPoolExecutor(1) as executor:
        identity_context = executor.submit(build_identity_context, cursor, selections)
        context = build_context(snapshot, site, run_findings, selections, masks_ids=True)
        return context | identity_context.result()


def build_context(
    snapshot: ReportSnapshot,
    site: Site,
    run_findings: list[Finding],
    selections: list[Selection],
    *,
    masks_ids: bool,
    model: str | None = None,
) -> dict[str, Any]:
    """Build a view of each of `selections`. If one has filters, it must be the only one."""
    metrics = select_metrics(site, *HEADLINE_METRICS)
    context: dict[str, Any] = {
        "site": site,
        "findings": run_findings + site.findings,
        "metrics": metrics,
        "people_metric": PEOPLE,
        "selected_metric": SESSIONS.key,
        "views": [],
    }
    if not (calendar := site.calendar) or not selections:
        return context
    context["views"] = views = [
        _build_view(snapshot, site, calendar, selection) for selection in selections
    ]
    if site.dimensions:
        all_breakdowns = build_breakdowns(snapshot, site, selections, masks_ids=masks_ids)
        for view, breakdowns in zip(views, all_breakdowns, strict=True):
            selection = view["selection"]
            view["unknown_titles"] = breakdowns.unknown_titles
            view["tables"] = breakdowns.tables + _build_sales_tables(
                snapshot, site, selection, model, masks_ids=masks_ids
            )
            if view["traffic"] and selection.is_compared:
                view["movements"] = {
                    metric.key: explain_change(metric, view["traffic"].totals, breakdowns.segments)
                    for metric in metrics
                }
    groups = {table.group for view in views for table in view["tables"]}
    context["groups"] = [group for group in GROUPS if group in groups]
    longest = selections[-1]
    context["findings"] += get_coverage_findings(
        snapshot, calendar, longest.period, site.built_at.date()
    )
    context["findings"] += _describe_restatements(views[-1])
    context["findings"].sort(key=lambda finding: finding.level == "Note")
    if snapshot.has_tables("marts.weekly_retention") and not longest.filters:
        context["retention"] = build_retention_section(snapshot, calendar, longest.period)
    return context


def build_identity_context(snapshot: ReportSnapshot, selections: list[Selection]) -> dict[str, Any]:
    if not selections or not snapshot.has_tables(*identity.MARTS):
        return {}
    periods = [selection.period for selection in selections]
    sections = identity.build_identity_sections(snapshot, periods)
    return {
        "comparisons": identity.fetch_comparisons(snapshot),
        "identity_views": [
            {"selection": selection, "identity": section}
            for selection, section in zip(selections, sections, strict=True)
        ],
    }


def _build_view(
    snapshot: ReportSnapshot, site: Site, calendar: Calendar, selection: Selection
) -> Row:
    selection.select_sessions(snapshot, traffic.get_daily_period(calendar, selection))
    view: Row = {"selection": selection, "traffic": None, "funnels": None, "tables": []}
    if snapshot.has_tables(*traffic.MARTS):
        metrics = select_metrics(site, *HEADLINE_METRICS)
        view["traffic"] = traffic.build_traffic(snapshot, calendar, selection, metrics)
    if site.has_missing_rates:
        view |= snapshot.fetch_row("orders_without_rate", **selection.get_parameters())
    if snapshot.has_tables(*funnels.TABLES):
        view["funnels"] = funnels.build_funnels(snapshot, calendar, selection)
    return view


def _build_sales_tables(
    snapshot: ReportSnapshot,
    site: Site,
    selection: Selection,
    model: str | None,
    *,
    masks_ids: bool,
) -> list[Table]:
    tables = []
    # With `masks_ids`, only campaigns with spend are listed: the user's own file names those.
    if snapshot.has_tables(*sales.CAMPAIGN_TABLES) and (site.has_spend or not masks_ids):
        model = model or sales.get_default_model(snapshot)
        table = sales.build_campaigns(snapshot, site, selection, model, MAX_CARD_ROWS)
        rows = [
            row for row in table.rows if row["spend"] != 0 or (row["conversions"] and not masks_ids)
        ]
        tables.append(replace(table, rows=rows))
    if snapshot.has_tables(*sales.PRODUCT_TABLES):
        tables.append(sales.build_products(snapshot, site, selection, MAX_CARD_ROWS))
    if site.has_revenue:
        tables.append(sales.build_channel_revenue(snapshot, site, selection))
    return [table for table in tables if table.rows]


def _describe_restatements(view: Row) -> list[Finding]:
    restatements = view["traffic"].restatements if view["traffic"] else []
    if not (days := {row["day"] for row in restatements if row["day"] in view["selection"].period}):
        return []
    text = f"The figures of {pluralize(len(days), 'day')} in {view['selection'].period} were"
    return [Finding("Note", f"{text} restated after they were first published.")]
