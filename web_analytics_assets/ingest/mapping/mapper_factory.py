"""Creates the mapper for each group of bronze records."""

from collections.abc import Iterable, Iterator

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.settings import FileRule, Settings
from web_analytics_assets.errors import InvalidFileError, UserError
from web_analytics_assets.ingest.bronze import record_store
from web_analytics_assets.ingest.bronze.load_table import Load
from web_analytics_assets.ingest.discovery.local_files import locate_loaded_file
from web_analytics_assets.ingest.mapping import functions
from web_analytics_assets.ingest.mapping.file_rules import get_file_rule
from web_analytics_assets.ingest.mapping.mapper import RecordMapper
from web_analytics_assets.ingest.mapping.record_source import RecordSource
from web_analytics_assets.storage.manifest import BronzeFile, BronzeSchema
from web_analytics_assets.storage.table_store import TableStore


def create_mappers(
    store: TableStore, settings: Settings, bronze_files: Iterable[BronzeFile]
) -> Iterator[tuple[RecordMapper, str]]:
    """Yield a mapper and a SELECT of its loads for each bronze schema and file rule."""
    functions.install_functions(store.engine.connection)
    for source, loads, first_file in _generate_sources(store, settings, bronze_files):
        try:
            mapper = RecordMapper(source, settings)
        except UserError as error:
            raise InvalidFileError(
                store.data_directory.settings,
                f"the [[files]] entry {source.rule.pattern!r} does not fit the loaded file"
                f" {first_file}: {error}. Correct the entry, or narrow its pattern.",
            ) from None
        yield mapper, loads


def create_sources(
    store: TableStore, settings: Settings, bronze_files: Iterable[BronzeFile]
) -> list[tuple[RecordSource, str]]:
    """Return the groups of `create_mappers`, without the cost of translating their fields."""
    return [group[:2] for group in _generate_sources(store, settings, bronze_files)]


def _generate_sources(
    store: TableStore, settings: Settings, bronze_files: Iterable[BronzeFile]
) -> Iterator[tuple[RecordSource, str, str]]:
    """Yield each source, a SELECT of its loads, and the file name of the first."""
    for schema, group in record_store.group_by_schema(store, bronze_files):
        if schema.kind == "malformed":
            continue
        first_load_id = min(bronze_file.first_load_id for bronze_file in group)
        last_load_id = max(bronze_file.last_load_id for bronze_file in group)
        loads = (
            f"select * from ({store.select_rows('loads')})"
            f" where load_id between {first_load_id} and {last_load_id}"
        )
        loads_by_rule = _group_loads_by_rule(store, settings, schema, group, loads)
        for rule, rule_loads in loads_by_rule:
            load_ids = quote_literal([load["load_id"] for load in rule_loads])
            yield (
                RecordSource(store, schema, group, rule),
                f"{loads} and load_id in {load_ids}" if loads_by_rule[1:] else loads,
                rule_loads[0]["file"],
            )


def _group_loads_by_rule(
    store: TableStore,
    settings: Settings,
    schema: BronzeSchema,
    bronze_files: list[BronzeFile],
    loads: str,
) -> list[tuple[FileRule, list[Load]]]:
    """Return each rule with its loads, of those that have a record in `bronze_files`.

    The range of load ids that `loads` selects also spans the files of other schemas.
    """
    if not settings.files:
        return [(get_file_rule("", settings, schema.rule), [{"file": "", "load_id": 0}])]
    groups: dict[str, tuple[FileRule, list[Load]]] = {}
    records = record_store.select_records(store, schema, bronze_files)
    for load in store.engine.fetch_rows(
        f"select load_id, file from ({loads})"
        f" semi join ({records}) using (load_id) order by load_id"
    ):
        rule = get_file_rule(
            locate_loaded_file(load["file"], store.data_directory), settings, schema.rule
        )
        groups.setdefault(rule.model_dump_json(), (rule, []))[1].append(load)
    return list(groups.values())
