"""Maps the records of bronze files to the native fields, by their format and file rule."""

import re
from collections.abc import Sequence, Set
from contextlib import AbstractContextManager, suppress

import duckdb

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.settings import FileRule, Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.bronze import record_store
from web_analytics_assets.ingest.discovery import spool
from web_analytics_assets.ingest.mapping import attributes, dimensions, expressions, key_search
from web_analytics_assets.ingest.mapping.column_resolver import ABSENT_VALUE
from web_analytics_assets.ingest.mapping.event_properties import (
    list_property_columns,
    list_property_entries,
)
from web_analytics_assets.ingest.mapping.field_parsing import SERVER_PLATFORMS, render_parsed_value
from web_analytics_assets.ingest.mapping.fields import FIELDS, UNVALIDATED_FIELDS
from web_analytics_assets.ingest.mapping.formats import (
    NATIVE,
    get_format,
    normalize_column_name,
)
from web_analytics_assets.ingest.mapping.record_source import RecordSource
from web_analytics_assets.ingest.readers.structure_detection import (
    FormatDetector,
    detect_format_name,
)
from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode
from web_analytics_assets.storage.manifest import BronzeFile, BronzeSchema, DataFile
from web_analytics_assets.storage.table_store import TableStore

GROUP_CALLS = ["group", "$groupidentify"]


def create_format_detector(
    rule: FileRule, forced_format: str | None, partition_keys: tuple[str, ...]
) -> FormatDetector:
    """Return a function that maps column names to a format name, or to None if none matches."""
    for name in rule.fields.keys() - {*FIELDS, "payload"}:
        raise UserError(
            f"settings.toml, files matching {rule.pattern}: there is no field {name}."
            f" Choose from: {', '.join(FIELDS)}, payload."
        )
    format_name = rule.format or forced_format

    def detect_format(columns: tuple[str, ...]) -> str | None:
        return detect_format_name(columns) or detect_format_name((*columns, *partition_keys))

    if not format_name and not rule.fields:
        return detect_format
    time_entry = rule.fields.get("event_ts")

    def detect_configured_format(columns: tuple[str, ...]) -> str | None:
        names = set(map(normalize_column_name, (*columns, *partition_keys)))
        if time_entry:
            required_names = set(
                map(normalize_column_name, expressions.find_columns(time_entry))
            ) - set(map(normalize_column_name, partition_keys))
            has_time_column = normalize_column_name(time_entry) in names or (
                required_names <= names and sum(map(bool, columns)) > 1
            )
        else:
            entries = get_format(format_name or detect_format_name(columns) or NATIVE).get_entries(
                "event_ts"
            )
            has_time_column = any(
                normalize_column_name(column) in names
                for entry in entries
                for column in expressions.find_columns(entry)
            )
        return (
            get_format(format_name or detect_format_name(columns) or NATIVE).name
            if has_time_column
            else None
        )

    return detect_configured_format


class RecordMapper:
    def __init__(
        self,
        source: RecordSource,
        settings: Settings,
        absent_keys: Set[tuple[str, str]] = frozenset(),
        partition_keys: Sequence[str] | None = None,
    ) -> None:
        """`partition_keys` defaults to those of the loads of `source`."""
        self.source, self.settings, self.format = source, settings, source.format
        self._schema, self._rule = source.schema, source.rule
        if partition_keys is None:
            partition_keys = source.list_partition_keys()
        self.resolver = source.create_resolver(absent_keys, partition_keys)
        self.entries = {name: self._resolve_entries(name) for name in (*FIELDS, "payload")}
        """For each field, the (entry, SQL) pairs that apply to this bronze schema."""
        user_payload = self._rule.fields.get("payload", "").strip()
        self.property_entries = [
            *([user_payload] if user_payload else self.format.payload[::-1]),
            *self.format.traits,
        ]
        """The entries that contain properties. The first non-null value is used."""

    def has_source(self, name: str) -> bool:
        """Return whether field `name` reads a column, or a key that some record may have."""
        return any(sql != ABSENT_VALUE for _, sql in self.entries[name])

    def _resolve_entries(self, name: str) -> list[tuple[str, str]]:
        """Return the entries of field `name`. Partition values never replace an id or a time."""
        if name in ("event_id", "event_ts", "payload") and name not in self._rule.fields:
            with self.freeze_partitions():
                if (entries := self.translate_entries(name)) or name != "event_ts":
                    return entries
        return self.translate_entries(name)

    def freeze_partitions(self, name: str = "") -> AbstractContextManager[None]:
        """Restrict the resolver to the partition values that derived ids read for field `name`."""
        is_mapped = name in self._rule.fields
        keys = self.resolver.partition_keys if is_mapped else self._schema.partition_keys
        return self.resolver.restrict_partitions(keys)

    def reads_partitions(self, name: str) -> bool:
        """Return whether field `name` reads partition values that `freeze_partitions` changes."""
        if not self.resolver.partition_keys:
            return False
        with self.freeze_partitions(name):
            return self.translate_entries(name) != self.entries[name]

    def prune_absent_keys(self, loads: str) -> RecordMapper:
        """Return a mapper that skips JSON keys absent from all records, as each has a row cost."""
        if self.source.row_count < key_search.MIN_ROW_COUNT:
            return self
        self.select_mapped_records(loads)
        absent_keys = key_search.find_absent_keys(
            self.source.store.engine, self.source.rows, self.resolver.requested_keys
        )
        return RecordMapper(self.source, self.settings, absent_keys)

    def select_mapped_batches(self, loads: str, max_row_count: int) -> list[str]:
        """Return `select_mapped_records` for each batch of about `max_row_count` records."""
        return [
            self.select_mapped_records(loads, self.source.select_record_range(*id_range))
            for id_range in record_store.split_record_ids(self.source.bronze_files, max_row_count)
        ] or [self.select_mapped_records(loads)]

    def select_mapped_records(self, loads: str, stored_rows: str | None = None) -> str:
        """Return the SELECT for `mapped`: the stored columns plus one column per native field."""
        # Alias each value first, because a macro evaluates its argument at every use.
        raw_columns, text_columns, integer_columns, columns = [], [], [], []
        for name, field in FIELDS.items():
            values = [f"{name}_{number}" for number in range(len(self.entries[name]))]
            raw_columns += [
                f"{sql} as {alias}"
                for alias, (_, sql) in zip(values, self.entries[name], strict=True)
            ]
            if field.type in ("id", "user", "platform"):
                text_columns += [f"trimmed(as_text({alias})) as {alias}_text" for alias in values]
                integer_columns += [
                    f"whole_number({alias}_text) as {alias}_whole" for alias in values
                ]
                values = [f"{alias}_whole" for alias in values]
            columns.append(f"{self.render_field(name, values, self.settings)} as {name}")
        platforms = "".join(f"platform_{n}_text, " for n in range(len(self.entries["platform"])))
        columns += [
            f"{self._render_first_non_null('date_style', 'event_ts', 'received_at')} as date_style",
            f"{self._render_first_non_null('decimal_style', 'revenue')} as decimal_style",
            f"{self._render_first_non_null('as_text', 'revenue')} as sent_revenue",
            f"lower(coalesce({platforms}'')) in {SERVER_PLATFORMS} as is_server",
            f"{quote_literal(self.format.name)} as tracker",
            f"{self._render_malformed_test()} as malformed",
            f"{self._render_provisional_test()} as is_provisional",
            f"{self._translate_duplicate_key()} as duplicate_key",
        ]
        projections = [
            *(raw_columns, text_columns, integer_columns, columns),
            [f"coalesce(lower(event_name) in {GROUP_CALLS}, false) as is_group_call"],
            *dimensions.render_projections(
                self.settings, self.resolver, self.property_entries, self._get_group_scope()
            ),
        ]
        rows = self.resolver.add_extracted_columns(
            self._join_loads(stored_rows or self.source.rows, loads)
        )
        for projection in filter(None, projections):
            rows = f"select *, {', '.join(projection)} from ({rows})"
        return rows

    def _get_group_scope(self) -> dimensions.GroupScope | None:
        """Return what dimensions can read on a group call, or None if no call has an account."""
        if not (self.settings.dimensions and self.has_source("account_id")):
            return None
        traits = self.format.group_traits
        containers = list_property_entries(self.source) if traits is None else traits
        columns = [
            [self._schema.columns[index]]
            for index, key in list_property_columns(self.source).items()
            # A flattened member of an object belongs to that object.
            if key.lower() == self._schema.columns[index].lower()
        ]
        account_paths = [
            path
            for entry, _ in self.entries["account_id"]
            for path in ([entry], *expressions.find_column_paths(entry))
        ]
        return dimensions.GroupScope(self._bind_group_type(containers), columns + account_paths)

    def render_field(
        self, name: str, values: list[str], settings: Settings, amount_macro: str = "amount_of"
    ) -> str:
        """Render the first of `values` that parses as the type of field `name`."""
        zone = self.format.zone or settings.source_timezone
        return render_parsed_value(FIELDS[name], values, settings, zone, amount_macro)

    def select_with_attributes(
        self, events: str, loads: str, first_record_id: int, last_record_id: int
    ) -> str:
        """Return a SELECT of `events` in the record id range, with their attributes as JSON."""
        payload = self.render_payload()
        stored = self.source.select_record_range(first_record_id, last_record_id)
        # Joined first, so that no JSON function sees a malformed record.
        rows = (
            f"select source.*, events as event from ({self._join_loads(stored, loads)}) as source"
            f" join ({events}) as events using (_record_id)"
        )
        return attributes.select_attributes(
            self.source, self.resolver.add_extracted_columns(rows), payload
        )

    def describe_source_columns(self, name: str) -> str:
        """Return the source columns of field `name` for display, in order of precedence."""
        if name in self._rule.fields:
            return self._rule.fields[name]
        paths = (
            path for entry, _ in self.entries[name] for path in expressions.find_column_paths(entry)
        )
        return ", ".join(dict.fromkeys(filter(None, map(self.resolver.get_source_spelling, paths))))

    def translate_entries(
        self, name: str, built_in_entries: list[str] | None = None
    ) -> list[tuple[str, str]]:
        is_id = name in FIELDS and FIELDS[name].type in ("id", "user")
        if name in self._rule.fields:
            entry = self._rule.fields[name].strip()
            sql = entry and expressions.translate_user_entry(entry, self.resolver, is_id=is_id)
            return [(entry, sql)] if entry else []
        entries = self.format.get_entries(name) if built_in_entries is None else built_in_entries
        translated = []
        for entry in self._bind_group_type(entries):
            with suppress(*([RejectedFileError] if name in UNVALIDATED_FIELDS else [])):
                if entry_sql := expressions.translate_entry(entry, self.resolver, is_id=is_id):
                    translated.append((entry, entry_sql))
        return translated

    def _bind_group_type(self, entries: list[str]) -> list[str]:
        group_type = self.settings.account_group_type or None
        return list(
            filter(None, (expressions.bind_group_type(entry, group_type) for entry in entries))
        )

    def _join_loads(self, rows: str, loads: str) -> str:
        is_collected = self._rule.pattern == spool.NAME_PREFIX
        earliest_time = f"epoch_ns(loads.loaded_at - interval {spool.MAX_EVENT_AGE_YEARS} year)"
        return f"""
            select source.*, epoch_ns(loads.loaded_at) as load_time, loads.folders,
                {earliest_time if is_collected else 0} as earliest_time,
                loads.file, loads.first_load_id,
                coalesce(loads.date_order, {quote_literal(self._rule.date_order)}) as date_order,
                coalesce(loads.decimal_separator, {quote_literal(self._rule.decimal_separator)})
                    as decimal_separator
            from ({rows}) as source join ({loads}) as loads using (load_id)
        """

    def _render_first_non_null(self, macro: str, *names: str) -> str:
        values = [f"{macro}({name}_{n})" for name in names for n in range(len(self.entries[name]))]
        return f"coalesce({', '.join([*values, 'null::text'])})"

    def _render_malformed_test(self) -> str:
        conditions = ["false"]
        if self._schema.kind == "json":
            conditions.append("top is null or not is_object(record) or too_deep(record)")
        for entry, sql in self.entries["payload"]:
            if expressions.is_column(entry):
                conditions.append(self.resolver.render_invalid_json_test(sql))
        return f"({' or '.join(conditions)})"

    def _translate_duplicate_key(self) -> str:
        entry = None if "event_id" in self._rule.fields else self.format.duplicate_key
        sql = entry and expressions.translate_entry(entry, self.resolver, is_id=True)
        return f"trimmed({sql})" if sql else "null::text"

    def _render_provisional_test(self) -> str:
        columns, path = self.format.provisional_columns, self.format.provisional_path
        if columns and all(
            re.fullmatch(columns, normalize_column_name(name)) for name in self._schema.columns
        ):
            return "true"
        return f"regexp_matches(file, {quote_literal(path)})" if path else "false"

    def render_payload(self) -> str:
        objects = [f"as_object({sql})" for _, sql in self.entries["payload"]] or ["'{}'"]
        return f"json_merge_patch({', '.join(objects)})" if objects[1:] else objects[0]


def validate_mapping(
    store: TableStore, schema: BronzeSchema, file: DataFile, is_copy: bool
) -> None:
    """Reject `file` if its mapping does not bind, or if a column not yet read is corrupt."""
    assert schema.rule
    bronze_files = [
        BronzeFile(file=file, schema_index=0, first_load_id=0, last_load_id=0, is_copy=is_copy)
    ]
    try:
        mapper = RecordMapper(
            RecordSource(store, schema, bronze_files, schema.rule), Settings.model_construct()
        )
        if schema.rule.fields:
            values = ", ".join(sql for entries in mapper.entries.values() for _, sql in entries)
            stored = record_store.select_records(store, schema, bronze_files)
            rows = f"select *, '{{}}' as folders, '' as file from ({stored})"
            store.engine.connection.sql(
                f"select {values} from ({mapper.resolver.add_extracted_columns(rows)})"
            )
    except RejectedFileError:
        raise
    except (UserError, duckdb.BinderException, duckdb.CatalogException) as error:
        cause = str(error).partition("\n")[0]
        hint = " Columns of a text file are text until cast." if schema.kind != "typed" else ""
        raise RejectedFileError(RejectionCode.INVALID_MAPPING, detail=f"{cause}.{hint}") from None
    unread_columns = [
        f"c{index}"
        for index in range(len(schema.columns))
        if index not in mapper.resolver.used_indexes
    ]
    if is_copy and unread_columns:
        records = record_store.select_records(store, schema, bronze_files)
        store.engine.fetch_value(f"select max(hash({', '.join(unread_columns)})) from ({records})")
