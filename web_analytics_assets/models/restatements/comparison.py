"""Runs the queries in `queries/`, which compare the current tables with the published ones."""

import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from web_analytics_assets.catalog.query import ADDED, PREVIOUS, Query, TableReference
from web_analytics_assets.errors import get_first_line
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.storage.table_store import TableStore

log = logging.getLogger(__name__)


@cache
def load_query(name: str) -> Query:
    return Query.parse((Path(__file__).parent / "queries" / f"{name}.sql").read_text("utf-8"))


@dataclass(frozen=True)
class SnapshotComparison:
    """In a query, `previous.T` is the published table T.

    `added.T` and `removed.T` are its change log since then. If T was rebuilt, they are all of its
    current rows and all of its published rows.
    """

    relations: Relations
    published: TableStore

    def fetch_rows(self, query_name: str, **parameters: object) -> list[dict[str, Any]]:
        """Return no rows if a published table of the query is absent or unreadable."""
        query, store = load_query(query_name), self.relations.store
        names = {table.name for table in query.references if table.prefix}
        if not names <= self.published.tables.keys():
            return []
        logged_names = {table.name for table in query.references if table.is_change_log}
        if logged_names and not any(map(self.has_changed, logged_names)):
            return []
        try:
            return store.engine.fetch_rows(query.render(self._select_table, parameters))
        except duckdb.OutOfMemoryException, duckdb.InterruptException:
            raise
        except duckdb.Error as error:  # This run may be the rebuild that replaces a damaged file.
            log.warning(
                f"Warning: marts.restatements may be incomplete, as its query {query_name} cannot"
                f" read the published tables: {get_first_line(error)}"
            )
            return []

    def has_changed(self, name: str) -> bool:
        return self.relations.store.tables[name].changed_at != self._get_published_version(name)

    def _get_published_version(self, name: str) -> int:
        return self.published.tables[name].changed_at

    def _select_table(self, table: TableReference) -> str:
        store, name = self.relations.store, table.name
        if not table.prefix:
            return self.relations.select_rows(name)
        version = self._get_published_version(name)
        if table.prefix == ADDED:
            return store.select_added(name, version)
        if table.prefix == PREVIOUS or version < store.tables[name].log_starts_at:
            return self.published.select_rows(name)
        return store.select_removed(name, version)
