"""Splits bronze records into the batches that `parsed_records` parses, each with one mapper."""

from collections.abc import Iterator
from typing import NamedTuple

from web_analytics_assets.engines.engine import Engine
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.ingest.bronze import record_store
from web_analytics_assets.ingest.mapping import derived_ids, dimensions
from web_analytics_assets.ingest.mapping.fields import FIELDS, render_null
from web_analytics_assets.ingest.mapping.mapper_factory import create_mappers
from web_analytics_assets.storage.manifest import BronzeFile

OPTIONAL_FIELDS = [name for name in FIELDS if name != "event_ts"]


class Batch(NamedTuple):
    mapped: str
    """The SELECT of its records under the native field names."""
    absent_fields: list[str]
    row_count: int = 0
    """That of all batches with the same mapper."""
    content: str = "''"
    comparable_content: str = "''"


def generate_batches(
    relations: Relations, bronze_files: list[BronzeFile], engine: Engine, max_row_count: int
) -> Iterator[Batch]:
    store = relations.store
    for unpruned_mapper, loads in create_mappers(store, relations.settings, bronze_files):
        # Pruning reads the records in this process, so skip it for any other engine.
        mapper = (
            unpruned_mapper.prune_absent_keys(loads) if engine is store.engine else unpruned_mapper
        )
        # Build these first: `select_mapped_records` extracts the members that they reference.
        content, comparable_content = (
            derived_ids.build_content_sql(mapper, is_exact=is_exact) for is_exact in (True, False)
        )
        absent_fields = [name for name in OPTIONAL_FIELDS if not mapper.has_source(name)]
        for mapped in mapper.select_mapped_batches(loads, max_row_count):
            yield Batch(mapped, absent_fields, mapper.source.row_count, content, comparable_content)
    for schema, group in record_store.group_by_schema(store, bronze_files):
        if schema.kind == "malformed":
            records, loads = (
                record_store.select_records(store, schema, group),
                store.select_rows("loads"),
            )
            rows = f"from ({records}) join ({loads}) using (load_id)"
            yield Batch(_select_null_fields(rows, relations), OPTIONAL_FIELDS)
    if not bronze_files:
        rows = "select 0::bigint as _record_id, 0 as load_id, 0 as first_load_id where false"
        yield Batch(_select_null_fields(rows, relations), OPTIONAL_FIELDS)


def _select_null_fields(rows: str, relations: Relations) -> str:
    dimension_nulls = "".join(
        f"null::text as {dimensions.PREFIX}{name}, " for name in relations.settings.dimensions
    )
    return f"""
        select _record_id, load_id, first_load_id, true as malformed, false as is_provisional,
            null::text as date_style, null::text as decimal_style, null::text as sent_revenue,
            null::bigint as load_time, 0 as earliest_time,
            false as is_server, null::text as duplicate_key,
            null::text as tracker, null::text as decimal_separator, false as is_group_call,
            {dimension_nulls}
            {", ".join(f"{render_null(field)} as {name}" for name, field in FIELDS.items())}
        from ({rows})
    """
