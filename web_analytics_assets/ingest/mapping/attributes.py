"""Renders a record's unmapped columns as JSON, and with its payload as its attributes."""

import json
from collections.abc import Iterable

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.ingest.mapping.fields import FIELDS
from web_analytics_assets.ingest.mapping.formats import normalize_column_name
from web_analytics_assets.ingest.mapping.object_merge import render_object_merge
from web_analytics_assets.ingest.mapping.record_source import RecordSource

EXCLUDED_FIELDS = [*(name for name, field in FIELDS.items() if not field.is_attribute), "payload"]


def select_attributes(source: RecordSource, rows: str, payload: str) -> str:
    """Return a SELECT of the struct `event` of `rows`, with `attributes` from the SQL `payload`."""
    remaining = render_remaining_columns(source, EXCLUDED_FIELDS)
    columns = f"{remaining}::varchar as remaining, {payload}::varchar as payload"
    keys = [
        source.schema.columns[index] for index in source.list_remaining_indexes(EXCLUDED_FIELDS)
    ]
    merged = "payload" if remaining == "'{}'" else render_object_merge(keys)
    return f"select event.*, {merged} as attributes from (select event, {columns} from ({rows}))"


def render_remaining_columns(
    source: RecordSource, excluded_fields: Iterable[str], *, is_frozen: bool = False
) -> str:
    """Render the record as a JSON object, omitting the source columns of `excluded_fields`."""
    columns, indexes = source.schema.columns, source.list_remaining_indexes(excluded_fields)
    if not indexes:
        return "'{}'"
    if source.schema.kind == "json":
        removed = {name: None for index, name in enumerate(columns) if index not in indexes}
        return f"json_merge_patch(record, {quote_literal(json.dumps(removed))})"
    value = "trimmed(c{})" if source.schema.kind == "text" else "c{}"
    members = {
        normalize_column_name(name) if is_frozen else name: value.format(index)
        for index, name in enumerate(columns)
        if index in indexes
    }
    pairs = ", ".join(f"{quote_literal(name)}, {sql}" for name, sql in members.items())
    return f"without_nulls(json_object({pairs}))"
