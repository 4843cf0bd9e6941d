"""Counts a model's rows without rescanning its history after every load."""

from datetime import date

from web_analytics_assets.catalog.nodes import Model
from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.incremental import size_estimates
from web_analytics_assets.incremental.fingerprint import compute_fingerprint
from web_analytics_assets.incremental.increment import Increment
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.storage.manifest import Progress


def count_rows(relations: Relations, model: Model) -> int:
    store = relations.store
    if model.is_stored:
        return store.tables[model.name].row_count
    if model.module:
        return int(model.module.count_rows(store))
    if model.time_column:
        return sum(count_rows_by_day(relations, model).values())
    assert model.query
    if model.query.has_filter:
        engine = store.choose_engine(
            size_estimates.get_max_row_count(relations.get_backing_tables(model))
        )
        return int(
            engine.fetch_value(f"select count(*) from ({relations.select_rows(model.name)}) as t")
        )
    return count_rows(relations, relations.catalog.models[model.inputs[0]])


def count_rows_by_day(
    relations: Relations, model: Model, condition: str = "true"
) -> dict[date, int]:
    """Count rows by day. Counts are cached, and recomputed from the earliest day that changed."""
    store, key, day = relations.store, f"{model.name}/counted", model.time_column
    cached = store.manifest.progress.get(key, Progress())
    fingerprint = compute_fingerprint(relations, model, {"condition": condition}).digest
    tables = relations.get_backing_tables(model)
    counts: dict[date, int] = {}
    row_estimate = size_estimates.get_max_row_count(tables)
    if cached.fingerprint == fingerprint and all(
        table.log_starts_at <= cached.version for table in tables
    ):
        if all(table.changed_at <= cached.version for table in tables):
            return cached.rows_by_day
        with Increment(relations, cached.version) as increment:
            earliest = f"select min({day}) from ({increment.select_changes(model)}) as changed"
            engine = store.choose_engine(
                size_estimates.estimate_changed_rows(store.manifest, tables, cached.version)
            )
            first_changed_day = engine.fetch_value(earliest) or date.max
        day_count = ((store.manifest.newest_day or first_changed_day) - first_changed_day).days + 1
        row_estimate = size_estimates.estimate_rows_in_days(
            store.manifest, tables, max(day_count, 0)
        )
        counts = {
            cached_day: count
            for cached_day, count in cached.rows_by_day.items()
            if cached_day < first_changed_day
        }
        condition += f" and {day} >= {quote_literal(first_changed_day)}"
    rows = f"({relations.select_rows(model.name)}) as whole where {condition}"
    engine = store.choose_engine(row_estimate)
    new_counts = engine.fetch_rows(f"select {day} as day, count(*) as n from {rows} group by 1")
    counts |= {row["day"]: row["n"] for row in new_counts}
    with store.transaction(defer_commit=True):
        store.manifest.progress[key] = Progress(
            fingerprint=fingerprint, version=store.manifest.version, rows_by_day=counts
        )
    return counts
