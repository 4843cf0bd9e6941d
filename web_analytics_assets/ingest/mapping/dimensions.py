"""Translates user-defined dimensions to SQL over a record's columns and properties."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.mapping import expressions
from web_analytics_assets.ingest.mapping.column_resolver import ColumnResolver
from web_analytics_assets.ingest.mapping.conditions import validate_expression
from web_analytics_assets.ingest.mapping.formats import normalize_column_name
from web_analytics_assets.ingest.readers.duckdb_readers import format_json_path

PREFIX = "_d_"  # Dropped on publishing. Prevents collisions with intermediate columns.


class GroupScope(NamedTuple):
    """The parts of a group call that describe its group."""

    containers: Sequence[str]
    """The entries in which a bare name is looked up."""
    paths: Sequence[Sequence[str]]
    """Further columns and members."""

    def contains_path(self, path: Sequence[str]) -> bool:
        """Return whether `path` is one of `paths` or `containers`, or a member of one."""
        container_paths = (
            expressions.find_column_paths(entry)[0]
            for entry in self.containers
            if entry.startswith("pairs_as_object(") or _get_entry_path(entry)
        )
        prefixes = {
            normalize_column_name("".join(path)) for path in (*self.paths, *container_paths)
        }
        return any(
            normalize_column_name("".join(path[:length])) in prefixes
            for length in range(1, len(path) + 1)
        )


def validate_dimensions(settings: Settings) -> None:
    for name, entries in settings.dimensions.items():
        if not entries or not all(map(str.strip, entries)):
            raise UserError(f"settings.toml, dimensions, {name}: name a property, or give SQL.")
        for entry in entries:
            tree = expressions.parse_entry(entry)
            if isinstance(tree, exp.Column) and tree.name == entry and set(entry) & set("(')"):
                raise UserError(f"settings.toml, dimensions, {name}: {entry!r} is not valid SQL.")
            if not _is_property_name(entry):
                sql = expressions.substitute_columns(tree, lambda *_: "value")
                validate_expression(f"dimensions, {name}", sql, {"value"})


def render_projections(
    settings: Settings,
    resolver: ColumnResolver,
    containers: Sequence[str],
    group_scope: GroupScope | None,
) -> list[list[str]]:
    """Return the successive select lists that compute the dimensions' columns.

    A group call has values only from `group_scope`, and only if it names an account.
    """

    def render_value(entries: list[str], scope: GroupScope | None) -> str:
        translated = (translate_dimension(entry, resolver, containers, scope) for entry in entries)
        values = [f"as_text({sql})" for sql in translated if sql]
        return f"coalesce({', '.join([*values, 'null::text'])})"

    sent_columns, text_columns, columns = [], [], []
    for name, entries in settings.dimensions.items():
        column = PREFIX + name
        group_value = render_value(entries, group_scope) if group_scope else "null"
        sent_columns.append(
            f"case when not is_group_call then {render_value(entries, None)}"
            f" when account_id is not null then {group_value} end as {column}__sent"
        )
        text_columns.append(f"trimmed({column}__sent) as {column}__text")
        columns.append(f"whole_number({column}__text) as {column}")
    return [sent_columns, text_columns, columns]


def translate_dimension(
    entry: str, resolver: ColumnResolver, containers: Sequence[str], scope: GroupScope | None
) -> str | None:
    """Return SQL for `entry` as text. `containers` are the entries that contain properties."""

    def list_containers(path: Sequence[str]) -> Sequence[str]:
        if scope is None:
            return containers
        # `"$group_set".plan` is a path below the container `properties`.
        parents = (
            container
            for container in containers
            if scope.contains_path([*(_get_entry_path(container) or [container]), *path])
        )
        return list(dict.fromkeys([*scope.containers, *parents]))

    def resolve_value(path: Sequence[str], key: str | None = None) -> str | None:
        values = []
        if scope is None or scope.contains_path([*path, key] if key else path):
            if key:
                values.append(resolver.resolve_pair(path, key))
            values.append(resolver.resolve_path([*path, key] if key else path))
        if not key:
            values += [_resolve_property(name, path, resolver) for name in list_containers(path)]
        texts = [f"nullif(as_text({value}), '')" for value in values if value]
        return f"coalesce({', '.join(texts)})" if texts else None

    tree = expressions.parse_entry(entry)
    if not _is_property_name(entry):
        sql = expressions.substitute_columns(
            tree, lambda path, key: resolve_value(path, key) or "null::text"
        )
        return f"try({sql})"
    paths = dict.fromkeys([(entry,), tuple(expressions.get_column_path(tree) or [entry])])
    values = list(filter(None, map(resolve_value, paths)))
    return f"coalesce({', '.join(values)})" if values else None


def _resolve_property(container: str, path: Sequence[str], resolver: ColumnResolver) -> str | None:
    if (
        prefix := [container]
        if container in resolver.schema.columns
        else _get_entry_path(container)
    ):
        return resolver.resolve_path([*prefix, *path])
    if container.startswith("pairs_as_object("):
        prefix = expressions.find_column_paths(container)[0]
        # `event_params.plan` is `event_params['plan']`.
        return resolver.resolve_pair(prefix, ".".join(path).removeprefix(".".join(prefix) + "."))
    document = expressions.translate_entry(container, resolver)
    return (
        document
        and f"try(json_extract_string({document}, {quote_literal(format_json_path(*path))}))"
    )


def _get_entry_path(entry: str) -> list[str] | None:
    return expressions.get_column_path(expressions.parse_entry(entry))


def _is_property_name(entry: str) -> bool:
    """Return whether `entry` is a path, or a key such as `$plan`, `Plan Name` or `ab-test`."""
    is_word = all(character.isalnum() or character in "$_-. []" for character in entry)
    is_sql = re.search(r"(?i)^\s*case\s+(\S+\s+)?when\s|\sis\s+(not\s+)?null\b", entry)
    return (is_word and not is_sql) or bool(_get_entry_path(entry))
