"""Revenue by product, by campaign with its spend, and by channel."""

from collections import Counter
from dataclasses import replace

from web_analytics_assets.report import formats
from web_analytics_assets.report.dimensions import format_value
from web_analytics_assets.report.metrics import (
    CONVERSIONS,
    REVENUE,
    SESSIONS,
    Metric,
    select_metrics,
)
from web_analytics_assets.report.selection import Selection
from web_analytics_assets.report.site import Site
from web_analytics_assets.report.snapshot import ReportSnapshot
from web_analytics_assets.report.tables import Table

PRODUCT_TABLES = ("marts.daily_products", "gold.order_items")
CAMPAIGN_TABLES = ("marts.campaign_performance", "marts.attribution", "gold.order_attribution")
ATTRIBUTION_MODELS = {
    "last_click": "Last click",
    "first_click": "First click",
    "linear": "Linear",
    "position_based": "Position based",
    "time_decay": "Time decay",
}
SPEND_DIMENSIONS = {"source", "campaign"}
ORDERS = Metric("orders", "Orders", requires="orders")
QUANTITY = Metric("quantity", "Quantity", formats.format_fractional_count, requires="orders")
PRODUCT_VIEWS = Metric("views", "Views")
CART_ADDS = Metric("cart_adds", "Cart adds")
SPEND = Metric("spend", "Spend", formats.format_amount, polarity=0)
RETURN = Metric(
    "return_on_spend", "Return", formats.format_multiple, ("revenue", "spend"), requires="revenue"
)
CREDITED_CONVERSIONS = replace(CONVERSIONS, format_value=formats.format_fractional_count)


def get_default_model(snapshot: ReportSnapshot) -> str:
    return str(snapshot.manifest.settings.get("attribution_model", "last_click"))


def build_products(
    snapshot: ReportSnapshot, site: Site, selection: Selection, limit: int | None = None
) -> Table:
    """Return the first `limit` products with the main metrics, or all with every metric."""
    rows = snapshot.fetch_rows("products", limit=limit, **selection.get_parameters())
    metrics = select_metrics(site, REVENUE, ORDERS, *(() if limit else (QUANTITY,)))
    if not selection.filters:
        metrics += [PRODUCT_VIEWS] if limit else [PRODUCT_VIEWS, CART_ADDS]
    label_counts = Counter(row["label"] for row in rows)
    for row in rows:
        row["kind"] = "value" if row["label"] else "unknown"
        if label_counts[row["label"]] > 1 and row["value"]:
            row["label"] += f" ({row['value']})"
        row["label"] = row["label"] or "(orders with no items)"
    # Order totals alone are in the tiles already.
    rows = rows if any(row["kind"] == "value" for row in rows) else []
    return Table("/products", "Products", "Product", "sales", metrics, rows, selection.is_compared)


def build_campaigns(
    snapshot: ReportSnapshot, site: Site, selection: Selection, model: str, limit: int | None = None
) -> Table:
    """Return the campaigns with their credit under `model`, and their spend if it applies."""
    has_spend = selection.filters.keys() <= SPEND_DIMENSIONS
    parameters = selection.get_parameters() | {"is_filtered": not has_spend}
    rows = snapshot.fetch_rows("campaigns", model=model, limit=limit, **parameters)
    for row in rows:
        row["label"] = f"{row['spellings'][0] or '(no campaign)'} · {row['source'] or 'no source'}"
        row["filters"] = {"source": [row["source"]], "campaign": row["spellings"]}
    metrics = [REVENUE, CREDITED_CONVERSIONS]
    notes = [f"Orders are credited by the {ATTRIBUTION_MODELS[model].lower()} model."]
    if not has_spend:
        notes.append("They are those of the selected sessions. Spend cannot be divided that way.")
    elif site.has_spend:
        metrics = [SPEND, REVENUE, RETURN] if limit else [SPEND, SESSIONS, *metrics[::-1], RETURN]
        notes.append("Return is revenue divided by spend.")
    else:
        notes.append("For spend and return, add ad_spend.csv to the config directory.")
    metrics = select_metrics(site, *metrics)
    return Table(
        "/campaigns",
        "Campaign return",
        "Campaign and source",
        "acquisition",
        metrics or [SESSIONS],
        rows if metrics else [],
        selection.is_compared,
        notes,
    )


def build_channel_revenue(snapshot: ReportSnapshot, site: Site, selection: Selection) -> Table:
    rows = snapshot.fetch_rows("channel_revenue", **selection.get_parameters())
    for row in rows:
        row["label"] = format_value("channel", row["channel"], site.main_origin)
        if row["channel"] != "unassigned":
            row["filters"] = {"channel": [row["channel"]]}
    metrics = [
        REVENUE,
        replace(REVENUE, key="first_touch_revenue", name="By first touch"),
        replace(REVENUE, key="last_non_direct_revenue", name="By last non-direct"),
    ]
    note = (
        "The same revenue, credited to the order's own session, to the person's first, or to"
        " their last that was not direct."
    )
    return Table(
        "/channel-revenue",
        "Revenue by channel",
        "Channel",
        "sales",
        metrics,
        rows,
        selection.is_compared,
        [note],
    )
