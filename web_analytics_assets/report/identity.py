"""Compares `resolved_id`, by which the report counts people, with the four other methods."""

from typing import Any

from web_analytics_assets.report.periods import Period
from web_analytics_assets.report.snapshot import ReportSnapshot, Rows

MARTS = ("marts.daily_active_users_by_method", "marts.identity_method_comparison")
METHODS = {
    "raw": (
        "Raw",
        "Only an event's own user, so a person counts again once they sign in.",
    ),
    "forward_only": ("Forward-only", "A session belongs to the last user who signed in during it."),
    "backward_fill": ("Backward-fill", "A device belongs to its most frequent user, for all time."),
    "connected_components": (
        "Connected components",
        "Users and devices that any chain of sign-ins links are one person.",
    ),
}
RESOLVED = ("Resolved", "The event's own user, else its session's, else its device's.")


def build_identity_sections(
    snapshot: ReportSnapshot, periods: list[Period]
) -> list[dict[str, Any]]:
    """Return a section for each of `periods`. They overlap, so their days are counted once."""
    first, last = min(period.first for period in periods), max(period.last for period in periods)
    days = snapshot.fetch_rows("daily_methods", first=first, last=last)
    return [
        _build_section(snapshot, period, [row for row in days if row["event_date"] in period])
        for period in periods
    ]


def _build_section(snapshot: ReportSnapshot, period: Period, days: Rows) -> dict[str, Any]:
    counts, methods = snapshot.fetch_row("methods", **period.bounds), []
    for key, (name, description) in ({"resolved": RESOLVED} | METHODS).items():
        column_suffix = "person" if key == "resolved" else key.partition("_")[0]
        people, identified = counts[f"known_{column_suffix}"], counts[f"identified_{column_suffix}"]
        methods.append(
            {
                "key": key,
                "name": name,
                "description": description,
                "people": counts["anonymous_devices"] + people,
                "identified": identified,
            }
        )
    return {"methods": methods, "days": days, "events": sum(row["total_events"] for row in days)}


def fetch_comparisons(snapshot: ReportSnapshot) -> list[dict[str, Any]]:
    names = {key.partition("_")[0]: name for key, (name, _) in METHODS.items()}
    return [
        row | {"pair": [names[side] for side in row["comparison_name"].split("_vs_")]}
        for row in snapshot.fetch_rows("comparisons")
    ]
