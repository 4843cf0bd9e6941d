"""Parses and translates mapping entries: column names, or SQL expressions over columns."""

from collections.abc import Callable
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from web_analytics_assets.common.quoting import quote_identifier, quote_literal
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.mapping.column_resolver import ABSENT_VALUE, ColumnResolver


@cache
def parse_entry(text: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(text, dialect="duckdb")
    except SqlglotError:
        # Not SQL, so the name of a column, such as `Event ID`.
        return exp.column(text, quoted=True)


def get_column_path(node: exp.Expr) -> list[str] | None:
    if isinstance(node, exp.Column):
        return [part.name for part in node.parts]
    if isinstance(node, exp.Dot) and (prefix := get_column_path(node.this)):
        return [*prefix, node.name]
    return None


def find_columns(text: str) -> set[str]:
    """Return the top-level columns that the entry `text` reads."""
    return {column.parts[0].name for column in parse_entry(text).find_all(exp.Column)}


def find_column_paths(text: str) -> list[list[str]]:
    """Return the path of each column or member that the entry `text` reads, in order."""
    paths = []
    for column in parse_entry(text).find_all(exp.Column, bfs=False):
        parent = column.parent
        is_pair = isinstance(parent, exp.Bracket) and parent.expressions[0].is_string
        paths.append(
            [
                *(get_column_path(column) or []),
                *([parent.expressions[0].name] if parent and is_pair else []),
            ]
        )
    return paths


def is_column(text: str) -> bool:
    return len(get_column_path(parse_entry(text)) or []) == 1


def translate_entry(text: str, resolver: ColumnResolver, *, is_id: bool = False) -> str | None:
    """Translate a built-in entry. Missing columns are null. Return None if all are missing.

    Also return None if no record can have a value for the argument of a `required()` call.
    """
    resolved_columns = []

    def cast_to_text(sql: str | None) -> str:
        resolved_columns.append(sql)
        return f"nullif(as_text({sql}), '')" if sql else "null::varchar"

    tree = parse_entry(text)
    if path := get_column_path(tree):
        return resolver.resolve_path(path, is_id=is_id)
    for call in tree.find_all(exp.Anonymous):
        if call.name.lower() == "required" and not _has_source(call, resolver, is_id):
            return None
    sql = _resolve_columns(tree, resolver, is_id, cast_to_text)
    return sql if any(resolved_columns) or not resolved_columns else None


def _has_source(tree: exp.Expr, resolver: ColumnResolver, is_id: bool) -> bool:
    """Return whether `tree` reads a column, or a key that some record may have."""
    sources: set[str | None] = set()

    def record_source(sql: str | None) -> str:
        sources.add(sql)
        return "null"

    _resolve_columns(tree, resolver, is_id, record_source)
    return bool(sources - {None, ABSENT_VALUE})


def bind_group_type(text: str, group_type: str | None) -> str | None:
    """Substitute `group_type` in the entry `text`. Return None if it names a key by a null one."""
    if '"{group_type}"' in text:
        if group_type is None:
            return None
        return text.replace('"{group_type}"', quote_identifier(group_type))
    literal = "null::text" if group_type is None else quote_literal(group_type)
    return text.replace("'{group_type}'", literal)


def translate_user_entry(text: str, resolver: ColumnResolver, *, is_id: bool = False) -> str:
    """Translate a user-defined entry. Columns keep their types, and a row error yields null."""

    def require_column(sql: str | None) -> str:
        if sql is None and not resolver.schema.is_continued:
            raise UserError(f"{text!r} names a column that the file does not have")
        return sql or "null::varchar"

    if text in resolver.schema.columns:
        return require_column(resolver.resolve_path([text], is_id=is_id))
    if path := get_column_path(parse_entry(text)):
        return require_column(resolver.resolve_path(path, is_id=is_id))
    if isinstance(parse_entry(text), exp.Alias):  # Two words are a column name, not an alias.
        return require_column(resolver.resolve_path([text], is_id=is_id))
    return f"try({_resolve_columns(parse_entry(text), resolver, is_id, require_column)})"


def _resolve_columns(
    tree: exp.Expr, resolver: ColumnResolver, is_id: bool, wrap: Callable[[str | None], str]
) -> str:
    return substitute_columns(
        tree,
        lambda path, key: wrap(
            resolver.resolve_pair(path, key) if key else resolver.resolve_path(path, is_id=is_id)
        ),
    )


def substitute_columns(tree: exp.Expr, render_value: Callable[[list[str], str | None], str]) -> str:
    """Render `tree` with `render_value(path, key)` for each column, member or `pairs['key']`."""

    def replace_node(node: exp.Expr) -> exp.Expr:
        is_pair = isinstance(node, exp.Bracket) and node.expressions[0].is_string
        if is_pair and (path := get_column_path(node.this)):
            return exp.var(f"({render_value(path, node.expressions[0].name)})")
        if path := get_column_path(node):
            return exp.var(f"({render_value(path, None)})")
        return node

    return tree.transform(replace_node).sql(dialect="duckdb")
