"""Exposes the published files of the Delta table as one table."""

from datetime import date

from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.storage.table_store import TableStore
from web_analytics_assets.user_events import partitioning

INPUTS = ["intermediate.user_event_files", "intermediate.event_claims"]


def select_rows(relations: Relations, lower_bounds: dict[str, date]) -> str:
    store = relations.store
    start_date = lower_bounds.get("event_time", date.min)
    return partitioning.select_lake_rows(
        store.data_directory.lake,
        [
            file
            for file in partitioning.list_lake_files(store)
            if file.may_contain_since(start_date)
        ],
    )


def count_rows(store: TableStore) -> int:
    return sum(file.row_count for file in partitioning.list_lake_files(store))
