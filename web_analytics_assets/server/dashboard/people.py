"""The people of a selection, and one person's sessions, orders and devices."""

from datetime import UTC
from typing import Any

from web_analytics_assets.common.ids import is_synthetic_device
from web_analytics_assets.report.dimensions import format_value
from web_analytics_assets.report.explanation import Explainer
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
from web_analytics_assets.server.dashboard.parameters import Parameters

MAX_LISTED_PEOPLE = 1000
MAX_EXPLAINED_DEVICES = 20
PAGE_VIEWS = Metric("page_views", "Page views")
LABELLED_DIMENSIONS = ("channel", "landing_page", "country")


def build_people_table(
    snapshot: ReportSnapshot, site: Site, selection: Selection, parameters: Parameters
) -> Table:
    """Return the first `MAX_LISTED_PEOPLE` that match the search, in the requested order."""
    metrics = select_metrics(site, REVENUE, CONVERSIONS, SESSIONS, PAGE_VIEWS)
    keys = [*(metric.key for metric in metrics), "label"]
    rows = snapshot.fetch_rows(
        "people",
        search=parameters.search.strip(),
        sort_key=parameters.sort if parameters.sort in keys else keys[0],
        is_descending=parameters.sort_order == "descending",
        limit=MAX_LISTED_PEOPLE,
        **selection.get_parameters(selection.period),
    )
    notes = ["u: is a signed-in user, and d: a device on which nobody signed in."]
    if len(rows) == MAX_LISTED_PEOPLE:
        notes.append(f"These are the first {MAX_LISTED_PEOPLE:,}. Search or sort for the others.")
    return Table("/people", "People", "Person", "", metrics, rows, is_compared=False, notes=notes)


def build_person(snapshot: ReportSnapshot, site: Site, person_id: str) -> dict[str, Any]:
    explainer = Explainer(snapshot.connection)
    identity = explainer.get_canonical_identity(explainer.resolve_identity(person_id))
    devices = explainer.list_devices(identity)
    timeline = snapshot.fetch_rows(
        "person_timeline", identity=identity, name=identity[2:], is_device=identity.startswith("d:")
    )
    for row in timeline:
        row["started_at"] = row["started_at"].replace(tzinfo=UTC).astimezone(snapshot.zone)
        for name in LABELLED_DIMENSIONS:
            row[name] = row[name] and format_value(name, row[name], site.main_origin)
    explanations = explainer.explain_devices(devices[:MAX_EXPLAINED_DEVICES])
    return {
        "identity": identity,
        "aliases": explainer.describe_aliases(identity),
        "timeline": timeline,
        "device_count": sum(not is_synthetic_device(device) for device in devices),
        "unexplained_count": len(devices) - len(explanations),
        "devices": [
            {
                "id": device,
                "is_synthetic": is_synthetic_device(device),
                "methods": methods,
                "sign_ins": explainer.list_sign_ins(device),
            }
            for device, methods in explanations.items()
        ],
    }
