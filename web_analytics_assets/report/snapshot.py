"""The published tables, with the manifest that they were published with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import duckdb
from jinja2 import Environment

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.engines.duckdb_engine import DuckDBEngine
from web_analytics_assets.errors import UserError
from web_analytics_assets.report.templating import ENVIRONMENT
from web_analytics_assets.storage.manifest import FORMAT_VERSION, Manifest
from web_analytics_assets.storage.published_database import open_published_database
from web_analytics_assets.storage.table_store import TableStore

Row = dict[str, Any]
Rows = list[Row]


@dataclass
class ReportSnapshot:
    connection: duckdb.DuckDBPyConnection
    store: TableStore
    environment: Environment
    tables: set[str] = field(default_factory=set)
    """The published tables, and the intermediate ones."""

    @property
    def manifest(self) -> Manifest:
        """After a failed run, the data directory's current manifest is ahead of this one."""
        return self.store.manifest

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.manifest.settings.get("timezone", "UTC"))

    def get_day_start(self, day: date) -> datetime:
        """Return the start of `day` in the reporting zone, as naive UTC like the tables."""
        return datetime.combine(day, time(), self.zone).astimezone(UTC).replace(tzinfo=None)

    @contextmanager
    def open_cursor(self) -> Iterator[ReportSnapshot]:
        """Yield this snapshot on a connection of its own, for use by another thread."""
        with self.connection.cursor() as cursor:
            cursor.execute("use analytics; set enable_progress_bar = false")
            yield replace(self, connection=cursor)

    def has_tables(self, *tables: str) -> bool:
        return self.tables.issuperset(tables)

    def require_tables(self, *tables: str) -> None:
        if missing_tables := [table for table in tables if table not in self.tables]:
            raise UserError(
                f"Not built: {', '.join(missing_tables)}."
                " `web-analytics run` with no --job builds every table."
            )

    def fetch_rows(self, query_name: str, **parameters: object) -> Rows:
        """Render and execute `<query_name>.sql`, and bind those of `parameters` that it names.

        The template reads `parameters` to choose its clauses. `stored(table)` is a subquery on a
        table's files, which have the surrogate keys that the published views omit.
        """
        query = self.environment.get_template(f"{query_name}.sql").render(
            parameters, stored=lambda table: f"({self.store.select_rows(table)})"
        )
        (statement,) = self.connection.extract_statements(query)
        cursor = self.connection.execute(
            statement, {name: parameters[name] for name in statement.named_parameters}
        )
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def fetch_row(self, query_name: str, **parameters: object) -> Row:
        return self.fetch_rows(query_name, **parameters)[0]


@contextmanager
def open_snapshot(
    data_directory: DataDirectory, environment: Environment = ENVIRONMENT
) -> Iterator[ReportSnapshot]:
    with open_published_database(data_directory) as connection:
        snapshot_path = data_directory.newest_snapshot
        manifest = (
            Manifest.read_snapshot(snapshot_path)
            if snapshot_path
            else Manifest.read(data_directory)
        )
        if manifest.format_version < FORMAT_VERSION:
            raise UserError(
                f"An earlier version built {data_directory.root}."
                " `web-analytics run` brings it up to date."
            )
        store = TableStore(data_directory, DuckDBEngine(connection), manifest)
        snapshot = ReportSnapshot(connection, store, environment)
        snapshot.tables |= {name for name in manifest.tables if "." not in name}
        snapshot.tables |= {row["name"] for row in snapshot.fetch_rows("tables")}
        yield snapshot
