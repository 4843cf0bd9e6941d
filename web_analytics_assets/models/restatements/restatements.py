"""Writes the log: the published one, and a row for each figure that differs from the published.

It always starts from the newest snapshot, which is replaced together with `analytics.duckdb`. So a
run that is killed or fails a check neither loses a row nor causes one to be repeated.
"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa

from web_analytics_assets.catalog.nodes import Model
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.models.restatements.causes import find_causes
from web_analytics_assets.models.restatements.comparison import SnapshotComparison, load_query
from web_analytics_assets.storage.manifest import RESTATEMENTS_TABLE as TABLE
from web_analytics_assets.storage.manifest import Manifest, get_snapshot_version
from web_analytics_assets.storage.table_store import TableStore

INPUTS = ["marts.active_users", "marts.channels"]
SCHEMA = pa.schema(
    {
        "published_at": pa.timestamp("us"),
        "event_date": pa.date32(),
        "metric": pa.string(),
        "old_value": pa.decimal128(38, 6),
        "new_value": pa.decimal128(38, 6),
        "causes": pa.string(),
    }
)


def invalidate_if_unpublished(store: TableStore, start_version: int) -> None:
    """Invalidate rows that an earlier run did not publish, so that `published_at` is this run's."""
    snapshot, progress = store.data_directory.newest_snapshot, store.manifest.progress.get(TABLE)
    if snapshot and progress:
        written_at = store.tables[TABLE].changed_at
        if get_snapshot_version(snapshot) <= written_at <= start_version:
            progress.fingerprint = ""


def sync_rows(relations: Relations, model: Model, _since_version: int | None) -> dict[str, int]:
    store, snapshot = relations.store, relations.store.data_directory.newest_snapshot
    published, new_rows = store, []
    if snapshot:
        published = TableStore(store.data_directory, store.engine, Manifest.read_snapshot(snapshot))
        new_rows = _find_restatements(SnapshotComparison(relations, published), model)
    if new_rows or TABLE not in store.tables or store.tables[TABLE] != published.tables.get(TABLE):
        _write_log(store, published, new_rows)
    return {"restated_days": len({row["event_date"] for row in new_rows})}


def _find_restatements(comparison: SnapshotComparison, model: Model) -> list[dict[str, Any]]:
    rows = comparison.fetch_rows(
        "changed_figures", published_horizon=comparison.published.manifest.horizon
    )
    metrics_by_day = defaultdict(set)
    for row in rows:
        metrics_by_day[row["event_date"]].add(row["metric"])
    causes = find_causes(comparison, model, metrics_by_day) if rows else {}
    return [row | {"causes": ",".join(sorted(causes[row["event_date"]]))} for row in rows]


def _write_log(store: TableStore, published: TableStore, new_rows: list[dict[str, Any]]) -> None:
    now = datetime.now(UTC)
    table = pa.Table.from_pylist([row | {"published_at": now} for row in new_rows], SCHEMA)
    merged_log = load_query("merged_log").substitute_parameters(
        {"merge_before": now.date() - timedelta(days=1)}
    )
    with store.engine.create_temp_table(table) as temp_table:
        rows = f"select * from {temp_table}"
        if TABLE in published.tables:
            rows += f" union all {published.select_rows(TABLE)}"
        store.overwrite_table(TABLE, f"with log_rows as ({rows}) from ({merged_log}) order by all")
