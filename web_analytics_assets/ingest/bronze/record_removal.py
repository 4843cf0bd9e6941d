"""Finds records to delete, and deletes them from bronze and from `parsed_records`.

Downstream tables are updated through their change logs, as they are for new records.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from web_analytics_assets.ingest.bronze import load_table, record_store
from web_analytics_assets.storage.table_store import WORKING_FILES, TableStore

PARSED_RECORDS = "parsed_records"


@dataclass(frozen=True)
class RecordsToDelete:
    table: str
    """SQL for a table of their `_record_id`s."""
    by_load: Counter[int]
    """The record count by `load_id`."""

    @property
    def count(self) -> int:
        return self.by_load.total()


def find_records(store: TableStore, selects: Iterable[str]) -> RecordsToDelete:
    """Return the union of the records in `selects`, which have `_record_id` and `load_id`."""
    union = " union ".join(f"(select _record_id, load_id from ({select}))" for select in selects)
    if not union:
        return RecordsToDelete("", Counter())
    table = store.scan_files(store.write_files(WORKING_FILES, union))
    rows = store.engine.fetch_rows(f"select load_id, count(*) as row_count from {table} group by 1")
    return RecordsToDelete(table, Counter({row["load_id"]: row["row_count"] for row in rows}))


def delete_records(store: TableStore, records: RecordsToDelete) -> None:
    """Delete `records` from bronze and `parsed_records`, which must be up to date."""
    if records.by_load:
        record_store.rewrite_files(
            store, record_store.find_files_with_records(store, records.table), records.table
        )
        store.delete_rows(PARSED_RECORDS, f"_record_id in (select _record_id from {records.table})")


def delete_and_count_records(store: TableStore, records: RecordsToDelete) -> None:
    """Delete erased or expired `records`, and add them to `rows_removed` of their loads."""
    delete_records(store, records)
    store.manifest.pending_purge = store.manifest.pending_purge or "remove"
    condition = f"load_id in (select load_id from {records.table})" if records.by_load else "false"
    load_table.save_loads(
        store,
        (
            load | {"rows_removed": load["rows_removed"] + records.by_load[load["load_id"]]}
            for load in load_table.read_loads(store, condition)
        ),
    )


def revert_unfinished_lines(store: TableStore, continued_loads: list[load_table.Load]) -> None:
    """Revert the unfinished last line of each of `continued_loads`, as it is read again."""
    continued_loads = [load for load in continued_loads if load["unfinished_records"]]
    if not continued_loads:
        return
    record_ids = ", ".join(
        str(record_id) for load in continued_loads for record_id in load["unfinished_records"]
    )
    records = find_records(
        store, [f"from ({store.select_rows(PARSED_RECORDS)}) where _record_id in ({record_ids})"]
    )
    delete_records(store, records)

    def subtract_unfinished_rows(load: load_table.Load) -> load_table.Load:
        row_count = len(load["unfinished_records"])
        erased_count = row_count - records.by_load[load["load_id"]]
        return load | {
            "rows_read": load["rows_read"] - row_count,
            "rows_removed": load["rows_removed"] - erased_count,
            "unfinished_records": None,
        }

    load_table.save_loads(store, map(subtract_unfinished_rows, continued_loads))
