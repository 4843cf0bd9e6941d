"""Each funnel's steps for the people who entered it in a period."""

from datetime import timedelta
from itertools import pairwise

from web_analytics_assets.report.periods import ONE_DAY, Calendar
from web_analytics_assets.report.selection import Selection
from web_analytics_assets.report.snapshot import ReportSnapshot, Rows

TABLES = ("marts.funnels", "funnel_progress", "funnel_steps")


def build_funnels(snapshot: ReportSnapshot, calendar: Calendar, selection: Selection) -> Rows:
    if not (funnels := snapshot.manifest.settings.get("funnels")):
        return []
    end = snapshot.get_day_start(selection.period.last + ONE_DAY)
    steps = snapshot.fetch_rows("funnels", **selection.get_parameters())
    complete_until = snapshot.get_day_start(calendar.last_complete_day + ONE_DAY)
    return [
        {
            "name": funnel["name"],
            "window_hours": funnel["window_hours"],
            "is_open": end + timedelta(hours=funnel["window_hours"]) > complete_until,
            "steps": _add_losses(funnel_steps),
        }
        for funnel in funnels
        if (funnel_steps := [step for step in steps if step["funnel"] == funnel["name"]])
    ]


def _add_losses(steps: Rows) -> Rows:
    """Add each later step's loss, and mark the first that loses the largest share."""
    for previous_step, step in pairwise(steps):
        step["lost"] = previous_step["people"] - step["people"]
        step["lost_share"] = step["lost"] / (previous_step["people"] or 1)
    if losing_steps := [step for step in steps if step.get("lost")]:
        max(losing_steps, key=lambda step: step["lost_share"])["is_worst"] = True
    return steps
