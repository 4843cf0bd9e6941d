"""The values of each dimension, and the viewed pages, with their change from the period before."""

from dataclasses import dataclass, replace

from web_analytics_assets.report.dimensions import (
    DIMENSIONS,
    VIEWED_PAGE,
    format_value,
    get_dimension,
)
from web_analytics_assets.report.metrics import (
    BOUNCE_RATE,
    CONVERSION_RATE,
    CONVERSIONS,
    PREVIOUS,
    REVENUE,
    SESSIONS,
    Metric,
    select_metrics,
)
from web_analytics_assets.report.selection import Selection
from web_analytics_assets.report.site import Site
from web_analytics_assets.report.snapshot import ReportSnapshot, Row, Rows
from web_analytics_assets.report.tables import MAX_CARD_ROWS, Table

MAX_REVENUE_LEADERS = 3
# A filtered view's page views are counted from the events, so above this many only on request.
MAX_SCANNED_EVENTS = 2_000_000
SMALL_DIMENSIONS = DIMENSIONS.keys() - {"landing_page"}
MEASURES = ("size", "sessions", "bounces", "conversions", "revenue")
VIEWS = Metric("views", "Views")
ENTRIES = replace(SESSIONS, name="Entries")


@dataclass(frozen=True)
class Breakdowns:
    tables: list[Table]
    unknown_titles: list[str]
    """Of the dimensions with no known value."""
    segments: Rows
    """The rows that can explain a change. See `top_values.sql`."""


def build_breakdowns(
    snapshot: ReportSnapshot, site: Site, selections: list[Selection], *, masks_ids: bool
) -> list[Breakdowns]:
    """Return the top values of every dimension, for each of `selections`."""
    has_pages = snapshot.has_tables("marts.daily_pages")
    snapshot.fetch_rows("create_breakdown_counts")
    for index, selection in enumerate(selections):
        counts_pages = has_pages and not _is_page_count_deferred(site, selection)
        _insert_counts(snapshot, selection, site.dimensions, index, counts_pages=counts_pages)
    rows_by_dimension: dict[tuple[int, str], Rows] = {}
    for row in snapshot.fetch_rows(
        "top_values",
        top=MAX_CARD_ROWS + 1,
        leaders=MAX_REVENUE_LEADERS,
        masks_ids=masks_ids,
        main_origin=site.main_origin,
    ):
        rows = rows_by_dimension.setdefault((row["period"], row["dimension"]), [])
        rows.append(_label_row(site, row))
    names = dict.fromkeys([*DIMENSIONS, *site.dimensions])
    return [
        _build_cards(
            site,
            selection,
            {
                name: rows_by_dimension.get((index, name), [])
                for name in names
                if has_pages or name != VIEWED_PAGE
            },
        )
        for index, selection in enumerate(selections)
    ]


def build_full_breakdown(
    snapshot: ReportSnapshot, site: Site, selection: Selection, dimension: str
) -> Table:
    """Return every value of `dimension`, with every metric."""
    is_pages = dimension == VIEWED_PAGE
    snapshot.fetch_rows("create_breakdown_counts")
    counted_dimension = "landing_page" if is_pages else dimension
    _insert_counts(snapshot, selection, [counted_dimension], 0, counts_pages=is_pages)
    rows = [_label_row(site, row) for row in snapshot.fetch_rows("all_values", dimension=dimension)]
    metrics = select_metrics(site, BOUNCE_RATE, CONVERSIONS, CONVERSION_RATE, REVENUE)
    return _build_table(selection, dimension, rows, metrics)


def _is_page_count_deferred(site: Site, selection: Selection) -> bool:
    event_counts = site.calendar.event_counts if site.calendar and selection.filters else {}
    return sum(event_counts.get(day, 0) for day in selection.full_period.days) > MAX_SCANNED_EVENTS


def _insert_counts(
    snapshot: ReportSnapshot,
    selection: Selection,
    dimensions: list[str],
    period_index: int,
    *,
    counts_pages: bool,
) -> None:
    parameters = selection.get_parameters() | {"period": period_index}
    snapshot.fetch_rows(
        "insert_dimension_counts",
        dimensions=dimensions,
        small_dimensions=SMALL_DIMENSIONS,
        **parameters,
    )
    if counts_pages:
        snapshot.fetch_rows("insert_page_counts", **parameters)


def _label_row(site: Site, row: Row) -> Row:
    dimension, value = row["dimension"], row["value"]
    if row["kind"] == "unassigned":
        return row | {"label": "(orders with no session)"}
    row["label"] = format_value(dimension, value, site.main_origin)
    if dimension != VIEWED_PAGE:
        row["filters"] = {dimension: [value or ""]}
    elif row["sessions"]:
        row["filters"] = {"landing_page": [value]}
    return row


def _build_cards(
    site: Site, selection: Selection, rows_by_dimension: dict[str, Rows]
) -> Breakdowns:
    tables, unknown_titles, segments = [], [], []
    for name, rows in rows_by_dimension.items():
        dimension = get_dimension(name)
        is_pages = name == VIEWED_PAGE
        values = [row for row in rows if row["kind"] == "value"]
        metrics = (
            select_metrics(site, REVENUE)
            if is_pages
            else select_metrics(site, CONVERSION_RATE, REVENUE)
        )
        if not site.has_orders:
            metrics = [BOUNCE_RATE]
        if is_pages and _is_page_count_deferred(site, selection):
            tables.append(replace(_build_table(selection, name, [], metrics), is_deferred=True))
        elif len(values) > dimension.is_optional:
            tables.append(_build_table(selection, name, _select_card_rows(rows), metrics))
        elif not dimension.is_optional:
            unknown_titles.append(dimension.title)
        if not is_pages:
            segments += [row for row in rows if row["kind"] == "value" or name == "channel"]
    return Breakdowns(tables, unknown_titles, segments)


def _select_card_rows(rows: Rows) -> Rows:
    """Return the largest values, the leaders by revenue, the sum of the rest, and the unknown."""
    values = [row for row in rows if row["kind"] == "value"]
    special_rows = [row for row in rows if row["kind"] != "value"]
    value_count = rows[0]["value_count"]
    limit = MAX_CARD_ROWS + (value_count == MAX_CARD_ROWS + 1)  # One value needs no row of others.
    listed = [row for index, row in enumerate(values) if index < limit or row["is_leader"]]
    if other_count := value_count - sum(row["size"] > 0 for row in listed):
        keys = [prefix + measure for measure in MEASURES for prefix in ("", PREVIOUS)]
        sums = {
            key: rows[0][f"total_{key}"] - sum(row[key] for row in listed + special_rows)
            for key in keys
        }
        label = f"({other_count:,} other{'s' * (other_count > 1)})"
        listed.append(sums | {"kind": "others", "label": label})
    return listed + special_rows


def _build_table(selection: Selection, name: str, rows: Rows, metrics: list[Metric]) -> Table:
    dimension, notes = get_dimension(name), []
    path, size_metrics = f"/breakdowns/{name}", [SESSIONS]
    if name == VIEWED_PAGE:
        path, size_metrics = "/pages", [VIEWS, ENTRIES]
        rows = [
            row | {"views": row["size"], "previous_views": row["previous_size"]} for row in rows
        ]
        notes.append("Entries are the sessions that began on the page. Later columns are theirs.")
    if any(":id" in row["label"].split("/") for row in rows):
        notes.append(":id stands for an e-mail address or a person's id.")
    return Table(
        path,
        dimension.title,
        dimension.heading,
        dimension.group,
        size_metrics + metrics,
        rows,
        selection.is_compared,
        notes,
    )
