"""Exposes the bronze files as one table."""

from collections.abc import Mapping

from web_analytics_assets.engines.engine import Engine
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.ingest.bronze import record_store
from web_analytics_assets.storage.table_store import TableStore

INPUTS = ["intermediate.loads"]


def select_rows(relations: Relations, _lower_bounds: object) -> str:
    return record_store.select_raw_events(relations.store)


def select_rows_by_key(
    store: TableStore, engine: Engine, key_table: str, lower_bounds: Mapping[str, object]
) -> str:
    """Return a SELECT of only the records whose `_record_id` is in `key_table`."""
    if not engine.has_duckdb_functions:
        return record_store.materialize_raw_events(store, key_table, engine)
    bronze_files = record_store.find_files_from_record(store, lower_bounds.get("_record_id"))
    return record_store.select_raw_events(store, key_table, bronze_files)


def count_rows(store: TableStore) -> int:
    return sum(bronze_file.file.row_count for bronze_file in store.manifest.bronze_files)
