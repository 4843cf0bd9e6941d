"""Finds the most frequent properties of loaded records, as lines for `[dimensions]`."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from web_analytics_assets.common.quoting import quote_identifier, quote_literal
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.ingest.mapping import attributes, expressions
from web_analytics_assets.ingest.mapping.fields import FIELDS
from web_analytics_assets.ingest.mapping.formats import normalize_column_name
from web_analytics_assets.ingest.mapping.mapper import RecordMapper
from web_analytics_assets.ingest.mapping.mapper_factory import create_mappers
from web_analytics_assets.storage.table_store import TableStore

SAMPLE_ROW_COUNT = 10_000
MAX_SUGGESTIONS = 20
# E-mail addresses, IP addresses, timestamps and JSON documents are not useful dimensions.
UNSUITABLE_VALUE = re.compile(
    r"\S@\S+\.\w|^(\d+\.){3}\d+$|^([\da-f]*:){3}|^\d{4}-\d\d-\d\d.\d\d:|^1\d{12}$|^\{|^\[[]{\"]"
)
VENDOR_KEY = re.compile(r"\$|\[Amplitude\]|(mp|ga|firebase)_")


def suggest_dimensions(
    store: TableStore, settings: Settings, reserved_names: set[str]
) -> list[str]:
    """Return TOML lines, custom properties before vendor ones, avoiding `reserved_names`."""
    declared = {entry for entries in settings.dimensions.values() for entry in entries}
    values: defaultdict[tuple[bool, str, str], Counter[str]] = defaultdict(Counter)
    row_count = 0
    for mapper, loads in create_mappers(store, settings, store.manifest.bronze_files):
        entries: dict[tuple[str, str], str | None] = {}
        for members in _sample_members(store, mapper, loads):
            row_count += 1
            record_values = {}
            for container, key, value in members:
                if (container, key) not in entries:
                    entries[container, key] = _build_entry(mapper, container, key)
                if (entry := entries[container, key]) and entry not in declared:
                    is_vendor_key = VENDOR_KEY.match(key) or (
                        not container and mapper.property_entries
                    )
                    record_values[bool(is_vendor_key), key, entry] = value
            for candidate, value in record_values.items():
                values[candidate][value] += 1
    suitable = (
        candidate
        for candidate in values
        if not any(map(UNSUITABLE_VALUE.search, (candidate[1], *values[candidate])))
    )
    ranked = sorted(
        suitable, key=lambda candidate: (candidate[0], -values[candidate].total(), candidate)
    )
    lines, names = [], set(reserved_names)
    for candidate in ranked[:MAX_SUGGESTIONS]:
        (_, key, entry), value_counts = candidate, values[candidate]
        name = _generate_column_name(key, names)
        names.add(name)
        match_count, distinct_count = value_counts.total(), len(value_counts)
        comment = f"in {match_count:,} of {row_count:,} rows; distinct values: {distinct_count:,}"
        lines.append(f"{name} = {json.dumps(entry, ensure_ascii=False)}  # {comment}")
    return lines


def _sample_members(
    store: TableStore, mapper: RecordMapper, loads: str
) -> Iterator[list[tuple[str, str, str]]]:
    """Yield each record's (container, key, value) members. The top-level container is ""."""
    translated = {
        entry: expressions.translate_entry(entry, mapper.resolver)
        for entry in mapper.property_entries
    }
    objects = {"": attributes.render_remaining_columns(mapper.source, [])} | {
        entry: sql for entry, sql in translated.items() if sql
    }
    columns = ", ".join(f"({sql})::varchar as o{n}" for n, sql in enumerate(objects.values()))
    for row in store.engine.fetch_rows(f"""
        select {columns}
        from (
            from ({mapper.select_mapped_records(loads)}) where not malformed
            order by hash(_record_id) limit {SAMPLE_ROW_COUNT}
        )
    """):
        yield [
            (container, key, str(value))
            for container, document in zip(objects, row.values(), strict=True)
            for key, value in _parse_members(document).items()
            if isinstance(value, str | int | float) and value not in ("", "NULL")
        ]


def _parse_members(document: str | None) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(document or "{}"), dict):
            return parsed
    return {}


def _build_entry(mapper: RecordMapper, container: str, key: str) -> str | None:
    """Return the dimension entry for `key` of `container`, or None if a field already reads it."""
    prefix = expressions.find_column_paths(container)[0] if container else []
    if (
        normalize_column_name("".join([*prefix, key])) in _list_field_paths(mapper)
        or not key.isprintable()
    ):
        return None
    is_shadowed = container and mapper.resolver.get_source_spelling([key])  # By a column.
    if not is_shadowed:
        return key if re.fullmatch(r"[\w$. \[\]-]+", key) else quote_identifier(key)
    if container.startswith("pairs_as_object("):
        return f"{'.'.join(prefix)}[{quote_literal(key)}]"
    is_path = expressions.get_column_path(expressions.parse_entry(container))
    return (
        f"{container}.{key if key.isidentifier() else quote_identifier(key)}" if is_path else None
    )


def _list_field_paths(mapper: RecordMapper) -> set[str]:
    """Return the paths that fields read, except those of items and accounts, such as `category`.

    `segment_call` only tests columns such as `groupId`.
    """
    return {
        normalize_column_name("".join(path))
        for name in FIELDS
        for entry, _ in mapper.entries[name]
        if name not in ("items", "account_id")
        and not (name in ("event_name", "screen_name") and "segment_call" in entry)
        for path in ([entry], *expressions.find_column_paths(entry))
    }


def _generate_column_name(key: str, reserved_names: set[str]) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", key).lower()
    name = "_".join(re.findall(r"[a-z0-9]+", words)) or "property"
    while name in reserved_names or name[0].isdigit():
        name = f"own_{name}"
    return name
