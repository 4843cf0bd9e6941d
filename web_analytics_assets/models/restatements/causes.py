"""Finds what touched each restated day since the last publishing."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta

from web_analytics_assets.catalog.nodes import Model
from web_analytics_assets.common.quoting import Sql, quote_literal
from web_analytics_assets.models.restatements.comparison import SnapshotComparison
from web_analytics_assets.storage.manifest import FORMAT_VERSION

REVENUE_CAUSES = {"refund", "exchange_rate"}
"""They explain a change of revenue, and of no other metric."""
ONE_DAY = timedelta(days=1)


def find_causes(
    comparison: SnapshotComparison, model: Model, metrics_by_day: Mapping[date, set[str]]
) -> dict[date, set[str]]:
    """Return the causes for each day in `metrics_by_day`, which has the metrics that changed."""
    if comparison.published.manifest.format_version < FORMAT_VERSION:
        return {day: {"upgrade"} for day in metrics_by_day}  # Its other tables are not comparable.
    is_deletion = bool(comparison.relations.store.manifest.pending_purge)
    touched_days = _find_touched_days(comparison, metrics_by_day, is_deletion)
    definition_causes = _find_definition_causes(comparison, model)
    causes_by_day = {}
    for day, metrics in metrics_by_day.items():
        causes = touched_days[day] | definition_causes
        if not (causes if metrics == {"revenue"} else causes - REVENUE_CAUSES):
            # A session spans midnight, and the events of one order can be any time apart.
            adjacent = (touched_days[day - ONE_DAY] | touched_days[day + ONE_DAY]) - REVENUE_CAUSES
            causes |= adjacent or {"deletion" if is_deletion else "late_events"}
        causes_by_day[day] = causes
    return causes_by_day


def _find_touched_days(
    comparison: SnapshotComparison, metrics_by_day: Mapping[date, set[str]], is_deletion: bool
) -> defaultdict[date, set[str]]:
    """Return the causes in the data, on the restated days and on the days adjacent to them."""
    days = {day + offset * ONE_DAY for day in metrics_by_day for offset in (-1, 0, 1)}
    candidates = {"late_events", "identity"}
    if is_deletion:
        candidates.add("deletion")
    if any("revenue" in metrics for metrics in metrics_by_day.values()):
        candidates |= REVENUE_CAUSES
    causes_by_day = defaultdict[date, set[str]](set)
    for cause in candidates:
        for row in comparison.fetch_rows(
            cause,
            days=Sql(f"({', '.join(map(quote_literal, sorted(days)))})"),
            published_load_id=comparison.published.manifest.last_load_id,
        ):
            (day,) = row.values()
            causes_by_day[day].add(cause)
    return causes_by_day


def _find_definition_causes(comparison: SnapshotComparison, model: Model) -> set[str]:
    """Return `settings` and `upgrade` if they changed the fingerprint of an ancestor of `model`."""
    relations, published = comparison.relations, comparison.published.manifest
    progress = relations.store.manifest.progress
    labels = {
        label
        for ancestor in relations.catalog.get_build_order(model.inputs)
        if ancestor.name in progress and ancestor.name in published.progress
        for label, digest in progress[ancestor.name].fingerprint_parts.items()
        if digest != published.progress[ancestor.name].fingerprint_parts.get(label)
    } - {"parameter $first_day"}
    changed_settings = published.list_changed_settings(relations.settings)
    code_prefixes: tuple[str, ...] = ("code of ", "version of ")
    if "dimensions" not in changed_settings:  # A dimension changes the text of the SQL files.
        code_prefixes += ("file ",)
    causes = set()
    if changed_settings and any(label.startswith(("setting ", "parameter ")) for label in labels):
        causes.add("settings")
    if any(label.startswith(code_prefixes) for label in labels):
        causes.add("upgrade")
    return causes
