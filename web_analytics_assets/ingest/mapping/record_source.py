"""A group of bronze records that share a schema and a file rule, before any field is mapped."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from duckdb.sqltypes import DuckDBPyType

from web_analytics_assets.config.settings import FileRule
from web_analytics_assets.ingest.bronze import record_store
from web_analytics_assets.ingest.mapping import expressions
from web_analytics_assets.ingest.mapping.column_resolver import ColumnResolver
from web_analytics_assets.ingest.mapping.formats import Format, load_formats, normalize_column_name
from web_analytics_assets.storage.manifest import BronzeFile, BronzeSchema
from web_analytics_assets.storage.table_store import TableStore


@dataclass
class RecordSource:
    store: TableStore
    schema: BronzeSchema
    bronze_files: list[BronzeFile]
    rule: FileRule
    external_rows: str | None = None
    """For records outside bronze, the SELECT that replaces `bronze_files`."""

    @property
    def format(self) -> Format:
        return load_formats()[self.rule.format.lower() if self.rule.format else self.schema.format]

    @property
    def row_count(self) -> int:
        return sum(bronze_file.file.row_count for bronze_file in self.bronze_files)

    @cached_property
    def rows(self) -> str:
        """The SELECT of the stored columns."""
        return self.external_rows or record_store.select_records(
            self.store, self.schema, self.bronze_files
        )

    @cached_property
    def column_types(self) -> list[DuckDBPyType]:
        """The types of a typed schema's columns. Those of any other schema are text."""
        is_typed = self.schema.kind == "typed"
        return self.store.engine.connection.sql(self.rows).types if is_typed else []

    def create_resolver(
        self, absent_keys: Set[tuple[str, str]] = frozenset(), partition_keys: Sequence[str] = ()
    ) -> ColumnResolver:
        return ColumnResolver(self.schema, self.column_types, absent_keys, partition_keys)

    def select_record_range(self, first_id: int, last_id: int) -> str:
        files = [file for file in self.bronze_files if file.overlaps(first_id, last_id)]
        return record_store.select_record_range(self.store, self.schema, files, first_id, last_id)

    def list_partition_keys(self) -> list[str]:
        """Return the partition keys of the bronze files' loads. A missing key reads as null."""
        keys = list(self.schema.partition_keys)
        if "loads" in self.store.tables:
            first_load_id = min(bronze_file.first_load_id for bronze_file in self.bronze_files)
            last_load_id = max(bronze_file.last_load_id for bronze_file in self.bronze_files)
            rows = self.store.engine.fetch_rows(
                "select distinct unnest(json_keys(folders)) as key"
                f" from ({self.store.select_rows('loads')})"
                f" where load_id between {first_load_id} and {last_load_id} order by key"
            )
            keys += [row["key"] for row in rows if row["key"] not in keys]
        return keys

    def list_remaining_indexes(self, excluded_fields: Iterable[str]) -> list[int]:
        """Return the indexes of the columns other than the source columns of `excluded_fields`."""
        resolver = self.create_resolver()
        excluded_indexes: set[int] = set()
        for name in excluded_fields:
            entries = self.format.id_fields.get(name, self.format.get_entries(name))
            entry = self.rule.fields.get(name) or next(iter(entries), "")
            excludes_all_columns = entry and (name == "payload" or expressions.is_column(entry))
            for column in expressions.find_columns(entry) if excludes_all_columns else [entry]:
                excluded_indexes.update(resolver.match_column_indexes(column))
        return [
            index
            for index, name in enumerate(self.schema.columns)
            # An unnamed column is the row index written by a data frame.
            if index not in excluded_indexes and normalize_column_name(name) not in ("", "unnamed0")
        ]
