"""Resolves the column names in a mapping to SQL over a bronze schema of any kind.

`context.page.url` may be a flat column `context_page_url`, a member of a struct, or a path into
JSON. `event_params['page_location']` is an entry in a list of keys and values.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager

from duckdb.sqltypes import VARCHAR, DuckDBPyType

from web_analytics_assets.common.quoting import quote_identifier, quote_literal
from web_analytics_assets.ingest.mapping.formats import normalize_column_name
from web_analytics_assets.ingest.readers.duckdb_readers import format_json_path
from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode
from web_analytics_assets.storage.manifest import BronzeSchema

PAIR_VALUES = [
    *("string_value", "int_value", "double_value", "float_value"),
    *("stringValue", "intValue", "doubleValue", "boolValue"),
]
PAIRS_STRUCTURE = json.dumps([{"key": "VARCHAR", "value": dict.fromkeys(PAIR_VALUES, "VARCHAR")}])
ABSENT_VALUE = "null::varchar"
NESTED_TYPES = ("struct", "list", "map", "array", "variant")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

TypedSql = tuple[str, DuckDBPyType]


class ColumnResolver:
    def __init__(
        self,
        schema: BronzeSchema,
        types: Sequence[DuckDBPyType],
        absent_keys: Set[tuple[str, str]],
        partition_keys: Sequence[str],
    ) -> None:
        """`absent_keys` is the subset of `requested_keys` that occurs in no record."""
        self.schema, self._absent_keys = schema, absent_keys
        self.partition_keys = partition_keys
        self._decodes_partitions = True
        self.requested_keys: set[tuple[str, str]] = set()
        """The (JSON document SQL, key) pairs that resolved paths read."""
        self.used_indexes: set[int] = set()
        self._types = types
        self._column_indexes: defaultdict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(schema.columns):
            self._column_indexes[normalize_column_name(name)].append(index)
        # Each JSON document is parsed once, for all requested members.
        self._keys: list[str] = []
        self._value_keys: list[str] = []
        self._members: dict[str, list[str]] = {}
        self._pairs: list[str] = []
        self._pair_values: list[str] = []  # Each list is searched once per key.

    @contextmanager
    def restrict_partitions(self, keys: Sequence[str]) -> Iterator[None]:
        """Expose only the partition `keys` as columns, without URL decoding, inside the block."""
        previous = self.partition_keys, self._decodes_partitions
        self.partition_keys, self._decodes_partitions = keys, False
        try:
            yield
        finally:
            self.partition_keys, self._decodes_partitions = previous

    def match_column_indexes(self, name: str) -> list[int]:
        """Return the indexes of the columns matching `name`. An exact match takes precedence."""
        indexes = self._column_indexes.get(normalize_column_name(name), [])
        if self.schema.kind == "json":
            return sorted(indexes, key=lambda index: self.schema.columns[index] != name)
        return [index for index in indexes if self.schema.columns[index] == name] or indexes

    def find_column_indexes(self, name: str) -> list[int]:
        """Return `match_column_indexes`, and raise if several columns of a table match `name`."""
        indexes = self.match_column_indexes(name)
        if len(indexes) > 1 and self.schema.kind != "json":
            names = " and ".join(repr(self.schema.columns[index]) for index in indexes)
            raise RejectedFileError(RejectionCode.AMBIGUOUS_COLUMNS, column_list=names, name=name)
        return indexes

    def resolve_path(self, path: Sequence[str], *, is_id: bool = False) -> str | None:
        """Return SQL for the value at `path`, or None if the schema has no such path."""
        resolved = self._resolve_typed_path(path, is_id)
        if resolved and resolved[1].id in NESTED_TYPES:
            return f"to_json({resolved[0]})::varchar"
        if resolved and resolved[1].id == "decimal" and is_id:
            return rf"regexp_replace({resolved[0]}::varchar, '\.0+$', '')"
        if resolved and resolved[1].id == "blob":
            return f"try(decode({resolved[0]}))"
        return resolved[0] if resolved else None

    def resolve_json_value(self, index: int) -> str:
        """Return SQL for column `index` of a JSON schema as JSON, so with its type."""
        path = format_json_path(self.schema.columns[index])
        return f"top_values[{_get_or_add_index(self._value_keys, path) + 1}]"

    def resolve_pair(self, path: Sequence[str], key: str) -> str | None:
        if not (resolved := self._resolve_typed_path(path, False)):
            return None
        pairs, members = resolved[0], _list_pair_members(resolved[1])
        if not members:  # Any other type is read as JSON.
            document, members = self.resolve_path(path) or "null", PAIR_VALUES
            if resolved[1].id not in (*NESTED_TYPES, "varchar", "blob") or self._is_key_absent(
                document, [key]
            ):
                return ABSENT_VALUE
            pairs = f"pairs_{_get_or_add_index(self._pairs, document)}"
        text = ", ".join(f"as_text(pair.value.{member})" for member in members)
        matching = f"list_filter({pairs}, lambda pair: pair.key = {quote_literal(key)})"
        value = f"list_transform({matching}, lambda pair: coalesce({text}))[1]"
        return f"pair_value_{_get_or_add_index(self._pair_values, value)}"

    def add_extracted_columns(self, rows: str, *, is_portable: bool = False) -> str:
        """Return `rows` plus the extracted columns referenced by the SQL resolved so far.

        `is_portable` validates a document before parsing it, because in DuckDB 1.4 one error in
        `try()` can null the values of other rows.
        """

        def render_extraction(function: str, document: str, paths: list[str]) -> str:
            if is_portable:
                return f"{function}(try_cast({document} as json), {quote_literal(paths)})"
            return f"try({function}({document}, {quote_literal(paths)}))"

        if self.schema.kind == "json":
            extraction = render_extraction(
                "json_extract_string", "record", self._keys or ["$.none"]
            )
            rows = f"select *, {extraction} as top from ({rows})"
        if self._value_keys:
            extraction = render_extraction("json_extract", "record", self._value_keys)
            rows = f"select *, {extraction} as top_values from ({rows})"
        if members := [
            f"{render_extraction('json_extract_string', document, paths)} as members_{number}"
            for number, (document, paths) in enumerate(self._members.items())
        ]:
            rows = f"select *, {', '.join(members)} from ({rows})"
        if pairs := [
            f"try(json_transform({text}, '{PAIRS_STRUCTURE}')) as pairs_{number}"
            for number, text in enumerate(self._pairs)
        ]:
            rows = f"select *, {', '.join(pairs)} from ({rows})"
        if pair_values := [
            f"{sql} as pair_value_{number}" for number, sql in enumerate(self._pair_values)
        ]:
            rows = f"select *, {', '.join(pair_values)} from ({rows})"
        return rows

    def render_invalid_json_test(self, document: str) -> str:
        """Render a test that `document` is non-empty and is invalid or too deeply nested JSON."""
        if document not in self._members:
            self._members[document] = ["$.none"]
        parsed = f"members_{list(self._members).index(document)}"
        unparsed = f"({parsed} is null and trimmed({document}) is not null)"
        return f"({unparsed} or too_deep({document}))"

    def get_source_spelling(self, path: Sequence[str]) -> str:
        """Return `path` with the source's column spelling, or "" if no column matches."""
        indexes, subpath = self._split_path(path)
        return (
            ".".join([self.schema.columns[indexes[0]], *subpath])
            if indexes
            else "".join(self._match_partition_keys(path)[:1])
        )

    def _split_path(self, path: Sequence[str]) -> tuple[list[int], Sequence[str]]:
        """Return the column indexes for the longest matching prefix of `path`, and the suffix."""
        for length in range(len(path), 0, -1):
            if indexes := self.find_column_indexes("_".join(path[:length])):
                return indexes, path[length:]
        return [], path

    def _resolve_typed_path(self, path: Sequence[str], is_id: bool) -> TypedSql | None:
        indexes, subpath = self._split_path(path)
        if indexes:
            self.used_indexes.update(indexes)
            return self._resolve_member(
                self.render_column(indexes, is_id and not subpath), subpath, is_id
            )
        if list(path) == ["loaded_from"]:  # The file's path, which may name its table.
            return "file", VARCHAR
        if not (keys := self._match_partition_keys(path)):
            return None
        values = [
            f"json_extract_string(folders, {quote_literal(format_json_path(key))})" for key in keys
        ]
        value = f"coalesce({', '.join(values)})"
        if self._decodes_partitions:
            value = f"nullif(coalesce(try(url_decode({value})), {value}), '{HIVE_NULL}')"
        return value, VARCHAR

    def _match_partition_keys(self, path: Sequence[str]) -> list[str]:
        return [
            key
            for key in self.partition_keys
            if [normalize_column_name(key)] == list(map(normalize_column_name, path))
        ]

    def render_column(self, indexes: list[int], is_id: bool) -> TypedSql:
        if self.schema.kind == "typed":
            column_type = self._types[indexes[0]]
            is_text = column_type.id in ("varchar", "enum", "null")
            return (
                (f"c{indexes[0]}::varchar", VARCHAR) if is_text else (f"c{indexes[0]}", column_type)
            )
        if self.schema.kind == "text":  # Warehouses write these two for a null.
            return rf"nullif(nullif(c{indexes[0]}, 'NULL'), '\N')", VARCHAR
        spellings = []
        for key in (self.schema.columns[index] for index in indexes):
            text = f"top[{_get_or_add_index(self._keys, format_json_path(key)) + 1}]"
            spellings.append(self._render_exact_id(text, "record", [key]) if is_id else text)
        return f"coalesce({', '.join(spellings)})" if spellings[1:] else spellings[0], VARCHAR

    def _resolve_member(
        self, parent: TypedSql, path: Sequence[str], is_id: bool
    ) -> TypedSql | None:
        text, column_type = parent
        if not path:
            return parent
        if column_type.id == "struct":
            for name, child in column_type.children:
                if normalize_column_name(name) == normalize_column_name(path[0]) and isinstance(
                    child, DuckDBPyType
                ):
                    return self._resolve_member(
                        (f"({text}).{quote_identifier(name)}", child), path[1:], is_id
                    )
            return None
        if column_type.id == "blob":
            text = f"try(decode({text}))"
        elif column_type.id in NESTED_TYPES:
            text = f"to_json({text})::varchar"
        elif column_type.id != "varchar":
            return None
        if self._is_key_absent(text, path):
            return ABSENT_VALUE, VARCHAR
        member_index = _get_or_add_index(
            self._members.setdefault(text, []), format_json_path(*path)
        )
        member = f"members_{list(self._members).index(text)}[{member_index + 1}]"
        return self._render_exact_id(member, text, path) if is_id else member, VARCHAR

    def _is_key_absent(self, document: str, keys: Sequence[str]) -> bool:
        if self.schema.kind != "json" and "members_" in document:
            return False
        requested = {("record" if self.schema.kind == "json" else document, key) for key in keys}
        self.requested_keys |= requested
        return not requested.isdisjoint(self._absent_keys)

    def _render_exact_id(self, member: str, document: str, path: Sequence[str]) -> str:
        raw = "record" if self.schema.kind == "json" else document
        number = quote_literal(rf'"{re.escape(path[-1])}\\?"\s*:\s*(-?\d+\.\d+)')
        json_path = quote_literal(format_json_path(*path))
        return f"json_id({member}, {document}, {json_path}, {raw}, {number})"


def _list_pair_members(column_type: DuckDBPyType) -> list[str]:
    """Return the value members of a typed list with text keys and scalar values, else none."""
    entry = _get_children(_get_children(column_type, "list").get("child"), "struct")
    values = _get_children(entry.get("value"), "struct")
    members = [member for member in PAIR_VALUES if member in values]
    is_scalar = all(values[member].id not in (*NESTED_TYPES, "blob", "null") for member in members)
    return members if is_scalar and "key" in entry and entry["key"].id == "varchar" else []


def _get_children(parent: DuckDBPyType | None, type_id: str) -> dict[str, DuckDBPyType]:
    children = parent.children if parent is not None and parent.id == type_id else []
    return {name: child for name, child in children if isinstance(child, DuckDBPyType)}


def _get_or_add_index(items: list[str], item: str) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)
