"""Renders each record's own properties as one JSON object, with the same shape in every format.

A view of the published database stores this SQL, so it uses no macro and no `if()`, and tests JSON
without `try()`. It also avoids `json_merge_patch`, whose recursion has no limit on its depth.
"""

import json
import re
from typing import NamedTuple

from sqlglot import exp

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.ingest.mapping import expressions, functions, key_value_lists
from web_analytics_assets.ingest.mapping.column_resolver import ColumnResolver
from web_analytics_assets.ingest.mapping.fields import FIELDS
from web_analytics_assets.ingest.mapping.formats import NATIVE
from web_analytics_assets.ingest.mapping.record_source import RecordSource
from web_analytics_assets.ingest.readers.duckdb_readers import format_json_path


class Container(NamedTuple):
    members: str
    """SQL for a list of `{key, value}`, both JSON text."""
    document: str | None = None
    """SQL for the JSON that the sender wrote, if `members` are those of one object."""


def select_properties(source: RecordSource, stored_rows: str, columns: str = "_record_id") -> str:
    """Return a SELECT of `columns` and `properties` over `stored_rows`, the stored columns."""
    resolver = source.create_resolver()
    containers = _list_containers(source, resolver)
    rows = resolver.add_extracted_columns(stored_rows, is_portable=True)
    if not containers:
        properties = "'{}'"
    elif len(containers) == 1 and (document := containers[0].document):
        is_object = f"json_type({document}) = 'OBJECT'"
        properties = f"case when {is_object} then {document}::text else '{{}}' end"
    else:
        members = ", ".join(container.members for container in containers)
        members = f"list_filter(flatten([{members}]), lambda member: member.value <> 'null')"
        rows = f"""
            select {columns}, members, list_transform(members, lambda member: member.key) as keys
            from (select {columns}, {members} as members from ({rows}))
        """
        properties = key_value_lists.render_object(
            "list_filter(members, lambda member, n: list_position(keys, member.key) = n)"
        )
    return f"select {columns}, cast({properties} as json) as properties from ({rows})"


def list_property_entries(source: RecordSource) -> list[str]:
    """Return the entries of the objects with the event's own properties, by precedence."""
    if "payload" in source.rule.fields:
        return list(filter(None, [source.rule.fields["payload"].strip()]))
    entries = source.format.properties
    return (source.format.payload if entries is None else entries)[::-1]


def list_property_columns(source: RecordSource) -> dict[int, str]:
    """Return the key of each column that is one property, by the column's index."""
    patterns, columns = source.format.property_columns, source.schema.columns
    required_column = patterns.required_column
    is_flat = not required_column or required_column in map(_to_snake_case, columns)
    entries = list_property_entries(source)
    prefixes = "|".join(map(re.escape, entries)) or "(?!)"
    fields = [name for name in FIELDS if source.format.name == NATIVE or name in source.rule.fields]
    is_upper_case = "".join(columns).isupper()  # As Snowflake exports them.
    keys = {}
    for index in source.list_remaining_indexes([*fields, "payload"]):
        name = columns[index].lower() if is_upper_case else columns[index]
        is_included = (
            is_flat
            and re.fullmatch(patterns.include, _to_snake_case(name))
            and not re.fullmatch(patterns.exclude, _to_snake_case(name))
        )
        # A flattened member. In a table of properties, `payload_size` is a name of its own.
        separators = "." if is_included and source.format.name == NATIVE else "._"
        if member := re.fullmatch(rf"(?is)(?:{prefixes})[{separators}](.+)", name):
            keys[index] = member[1]
        elif is_included and columns[index] not in entries:
            keys[index] = name
    return keys


def _list_containers(source: RecordSource, resolver: ColumnResolver) -> list[Container]:
    """Return the containers that the schema of `source` has, by precedence."""
    containers = []
    if members := [
        f"{{'key': {quote_literal(json.dumps(key, ensure_ascii=False))},"
        f" 'value': {_render_column_value(source, resolver, index)}}}"
        for index, key in list_property_columns(source).items()
    ]:
        containers.append(Container(f"[{', '.join(members)}]"))
    for entry in list_property_entries(source):
        if container := _translate_container(entry, source, resolver):
            containers.append(container)
    for name in source.schema.columns:
        if re.fullmatch(source.format.property_columns.objects or "(?!)", _to_snake_case(name)):
            value = _render_json(resolver.resolve_path([name]) or "null")
            # Some loaders write the object in an array.
            document = f"coalesce(json_extract({value}, '$[0]'), {value})"
            containers.append(Container(_render_object_members(document)))
    return containers


def _translate_container(
    entry: str, source: RecordSource, resolver: ColumnResolver
) -> Container | None:
    def render_value(path: list[str], key: str | None) -> str:
        sql = resolver.resolve_path(path) or "null::text"
        if key is None:
            return sql
        members = key_value_lists.render_pair_members(_render_json(sql))
        document = key_value_lists.render_object(members)
        return f"json_extract_string({document}, {quote_literal(format_json_path(key))})"

    tree = expressions.parse_entry(entry)
    if entry.startswith("pairs_as_object("):
        pairs = resolver.resolve_path(expressions.find_column_paths(entry)[0])
        return (
            Container(key_value_lists.render_pair_members(_render_json(pairs))) if pairs else None
        )
    if entry in source.schema.columns or isinstance(tree, exp.Alias):
        sql = resolver.resolve_path([entry])
    elif path := expressions.get_column_path(tree):
        sql = resolver.resolve_path(path)
    elif any(call.name.lower() in functions.MACRO_NAMES for call in tree.find_all(exp.Anonymous)):
        return None
    else:
        sql = f"try({expressions.substitute_columns(tree, render_value)})"
    if not sql:
        return None
    # A struct has a null for each member that only other rows have.
    is_struct = sql.startswith("to_json(")
    document = _render_json(sql)
    return Container(_render_object_members(document), None if is_struct else document)


def _render_json(value: str) -> str:
    return f"try_cast(cast({value} as text) as json)"


def _render_object_members(document: str) -> str:
    return (
        f"list_transform(list_zip(json_keys({document}), json_extract({document}, '$.*')),"
        " lambda entry: {'key': to_json(entry[1])::text, 'value': entry[2]::text})"
    )


def _render_column_value(source: RecordSource, resolver: ColumnResolver, index: int) -> str:
    """Render column `index` as JSON text. A cell with a JSON object or array is that value."""
    if source.schema.kind == "json":
        return f"{resolver.resolve_json_value(index)}::text"
    value, value_type = resolver.render_column([index], is_id=False)
    if value_type.id == "blob":
        value = f"try(decode({value}))"
    elif value_type.id != "varchar":
        return f"to_json({value})::text"
    return (
        f"case when left({value}, 1) in ('[', '{{') and json_valid({value}) then {value}"
        f" when {value} <> '' then to_json({value})::text end"
    )


def _to_snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()
