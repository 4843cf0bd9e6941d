"""Joins bronze to the days of its records, so that a filter on the day skips bronze files."""

from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.ingest.bronze import record_lookup
from web_analytics_assets.ingest.mapping.event_properties import select_properties
from web_analytics_assets.ingest.mapping.mapper_factory import create_sources
from web_analytics_assets.storage.table_store import TableStore

INPUTS = ["intermediate.parsed_records"]
NO_ROWS = (
    "select 0::bigint as _record_id, null::date as event_date, null::json as properties where false"
)


def select_rows(relations: Relations, _lower_bounds: object) -> str:
    store = relations.store
    sources = create_sources(store, relations.settings, store.manifest.bronze_files)
    selects = []
    for source, loads in sources:
        rows = record_lookup.select_records_by_id(store, source.schema, source.bronze_files, "days")
        if relations.settings.files:
            rows += f" where keys.load_id in (select load_id from ({loads}))"
        selects.append(select_properties(source, rows, "_record_id, event_date"))
    return f"""
        with days as not materialized (
            select _record_id, load_id, event_date from ({store.select_rows("parsed_records")})
        )
        {" union all ".join(selects) or NO_ROWS}
    """


def count_rows(store: TableStore) -> int:
    return store.tables["parsed_records"].row_count
