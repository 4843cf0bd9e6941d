"""The table `loads`: one row for each file, or appended part of a file, that was loaded."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.storage.table_store import TableStore

TABLE = "loads"
SCHEMA = pa.schema(
    {
        "load_id": pa.int32(),
        "file": pa.string(),
        "digest": pa.string(),
        "format": pa.string(),
        "loaded_at": pa.timestamp("us"),
        "horizon_found": pa.date32(),
        "rows_read": pa.int64(),
        "rows_removed": pa.int64(),
        "folders": pa.string(),
        "date_order": pa.string(),
        "decimal_separator": pa.string(),
        "first_load_id": pa.int32(),
        "text_bytes": pa.int64(),
        "text_digest": pa.string(),
        "first_line_digest": pa.string(),
        "resume_at": pa.int64(),
        "unfinished_records": pa.list_(pa.int64()),
    }
)

IS_FROM_FILE = "digest <> ''"
"""A condition that omits the loads of collected events, of which each refresh adds one."""

Load = dict[str, Any]


def read_loads(store: TableStore, condition: str = "true") -> list[Load]:
    if TABLE not in store.tables:
        return []
    loads = store.select_rows(TABLE)
    return store.engine.fetch_rows(f"from ({loads}) where {condition} order by load_id")


def save_loads(store: TableStore, loads: Iterable[Load]) -> None:
    """Upsert `loads` by `load_id`."""
    rows = pa.Table.from_pylist(list(loads), SCHEMA)
    with store.engine.create_temp_table(rows) as temp_table:
        if TABLE in store.tables:
            stored_rows = store.select_rows(TABLE, addressed=True)
            store.replace_rows(
                TABLE,
                f"from ({stored_rows}) semi join {temp_table} using (load_id)",
                f"from {temp_table}",
            )
        else:
            store.overwrite_table(TABLE, f"from {temp_table}")


def delete_loads(store: TableStore, load_ids: list[int]) -> None:
    stored_rows = store.select_rows(TABLE, addressed=True)
    deleted_rows = f"from ({stored_rows}) where load_id in {quote_literal(load_ids)}"
    store.record_change(TABLE, [], store.write_removals(TABLE, deleted_rows))
