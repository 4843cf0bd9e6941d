"""What holds for a whole published snapshot, whatever the period and the filters."""

from dataclasses import dataclass
from datetime import datetime

from web_analytics_assets.report.data_quality import Finding, get_rejection_findings
from web_analytics_assets.report.dimensions import DIMENSIONS, VIEWED_PAGE
from web_analytics_assets.report.periods import Calendar, read_calendar
from web_analytics_assets.report.snapshot import ReportSnapshot, Row

MARTS = (
    "marts.daily_breakdown",
    "marts.daily_user_lifecycle",
    "marts.channels",
    "marts.daily_pages",
    "marts.funnels",
    "marts.weekly_retention",
    "marts.daily_active_users_by_method",
    "marts.identity_method_comparison",
)


@dataclass(frozen=True)
class Site:
    built_at: datetime
    zone: str
    is_demo: bool
    calendar: Calendar | None
    currency: str | None
    has_orders: bool
    has_revenue: bool
    has_missing_rates: bool
    has_spend: bool
    main_origin: str
    """The scheme and host on which most sessions landed, which page labels omit."""
    dimensions: list[str]
    """Those of `marts.daily_breakdown`."""
    missing_marts: list[str]
    audit: Row | None
    findings: list[Finding]


def read_site(snapshot: ReportSnapshot) -> Site:
    manifest, has_tables = snapshot.manifest, snapshot.has_tables
    orders = snapshot.fetch_row("currency") if has_tables("gold.orders") else {}
    published_at = snapshot.store.data_directory.published_database.stat().st_mtime
    audit = snapshot.fetch_row("audit") if has_tables("silver.load_audit") else None
    dimensions, main_origin = [], None
    if has_tables("marts.daily_breakdown"):
        dimensions = [name for name in DIMENSIONS if name != VIEWED_PAGE]
        dimensions += manifest.settings.get("dimensions", {})
        main_origin = snapshot.fetch_row("main_origin")["origin"]
    return Site(
        built_at=datetime.fromtimestamp(published_at, snapshot.zone),
        zone=snapshot.zone.key,
        is_demo=manifest.event_origin == "demo",
        calendar=read_calendar(snapshot, audit["last_loaded"] if audit else None),
        currency=orders.get("currency") or manifest.settings.get("currency"),
        has_orders=bool(orders.get("orders")),
        has_revenue=bool(orders.get("orders_with_amount")),
        has_missing_rates=bool(orders.get("orders_without_rate")),
        has_spend=has_tables("marts.campaign_performance")
        and snapshot.fetch_row("spend")["row_count"] > 0,
        main_origin=main_origin or "",
        dimensions=dimensions,
        missing_marts=[mart for mart in MARTS if not has_tables(mart)],
        audit=audit,
        findings=get_rejection_findings(snapshot, audit) if audit else [],
    )
