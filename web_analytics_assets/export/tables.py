"""The published tables, and which of them an export writes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import duckdb

from web_analytics_assets.common.messages import format_suggestion
from web_analytics_assets.common.quoting import quote_identifier, quote_literal
from web_analytics_assets.errors import UserError

DEFAULT_GOLD_TABLES = ("gold.sessions", "gold.people", "gold.accounts", "gold.funnel_entries")
BATCH_ROWS = 100_000


class Column(NamedTuple):
    name: str
    type: str
    comment: str


@dataclass(frozen=True)
class ExportTable:
    name: str
    """Schema-qualified."""
    comment: str
    columns: list[Column]

    @property
    def schema(self) -> str:
        return self.name.partition(".")[0]

    def get_comment_statements(self) -> Iterator[str]:
        """Yield the table's COMMENT statements, valid in both DuckDB and PostgreSQL."""
        yield f"comment on table {quote_table_name(self.name)} is {quote_literal(self.comment)}"
        for name, _, comment in self.columns:
            column = f"{quote_table_name(self.name)}.{quote_identifier(name)}"
            yield f"comment on column {column} is {quote_literal(comment or None)}"


@dataclass(frozen=True)
class TableSelection:
    published: dict[str, ExportTable]
    requested_names: list[str]

    @classmethod
    def from_connection(
        cls, connection: duckdb.DuckDBPyConnection, names: Iterable[str]
    ) -> TableSelection:
        rows = connection.sql("""
            select schema_name || '.' || table_name, coalesce(any_value(relations.comment), ''),
                list((column_name, data_type, coalesce(c.comment, '')) order by column_index)
            from duckdb_columns() as c
            join (
                select table_oid, comment from duckdb_tables()
                union all select view_oid, comment from duckdb_views()
            ) as relations using (table_oid)
            where database_name = 'analytics' and schema_name <> 'main'
            group by 1 order by 1
        """).fetchall()
        published = {
            name: ExportTable(
                name,
                f"{comment} {format_export_marker(name)}".strip(),
                [Column(*column) for column in columns],
            )
            for name, comment, columns in rows
        }
        return cls(published, [resolve_table_name(name, list(published)) for name in names])

    def plan_changes(
        self, existing_comments: dict[str, str | None]
    ) -> tuple[list[ExportTable], list[str]]:
        """Return the tables to write and the names to drop, given the target's table comments.

        Without `requested_names`, every previously exported table is refreshed, so that none
        retains an erased person.
        """
        exported = {
            name
            for name, comment in existing_comments.items()
            if (comment or "").endswith(format_export_marker(name))
        }
        defaults = {
            name
            for name in self.published
            if name in DEFAULT_GOLD_TABLES or name.startswith("marts.")
        }
        selected = set(self.requested_names) or defaults | exported
        if conflicts := sorted(selected & existing_comments.keys() - exported):
            raise UserError(
                f"it has {', '.join(conflicts)}, which no export wrote. Rename that, or choose"
                " other tables or another target"
            )
        written = [table for name, table in self.published.items() if name in selected]
        return written, sorted(selected - self.published.keys())


def format_export_marker(name: str) -> str:
    """Return an exported table's comment suffix. A renamed copy does not match it."""
    return f"Exported by web-analytics as {name}."


def quote_table_name(name: str) -> str:
    return ".".join(map(quote_identifier, name.split(".", 1)))


def resolve_table_name(name: str, published: list[str]) -> str:
    name = name.lower()
    matches = [
        qualified_name
        for qualified_name in published
        if name in (qualified_name, qualified_name.partition(".")[2])
    ]
    if len(matches) == 1:
        return matches[0]
    hint = (
        f" Did you mean {' or '.join(matches)}?" if matches else format_suggestion(name, published)
    )
    raise UserError(f"{name} does not match exactly one published table.{hint}")
