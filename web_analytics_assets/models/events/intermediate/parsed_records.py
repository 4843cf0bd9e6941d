"""Runs the model's SELECT over each group of bronze records that share a mapper."""

from importlib.metadata import version
from operator import attrgetter

import duckdb
from duckdb.sqltypes import VARCHAR

from web_analytics_assets.catalog.nodes import PACKAGE_DIRECTORY, Model
from web_analytics_assets.catalog.query import normalize_sql
from web_analytics_assets.common.quoting import Sql, quote_literal
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.engines.engine import Engine
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.ingest.mapping import dimensions, functions
from web_analytics_assets.ingest.mapping.conditions import compile_condition, get_event_column_types
from web_analytics_assets.ingest.mapping.fields import FIELDS, render_null
from web_analytics_assets.ingest.mapping.formats import load_formats
from web_analytics_assets.models.breakdowns import devices
from web_analytics_assets.models.channels import urls
from web_analytics_assets.models.channels.intermediate.source_kinds import SOURCES
from web_analytics_assets.models.events import sparse_columns
from web_analytics_assets.models.events.parsing_batches import Batch, generate_batches
from web_analytics_assets.storage.manifest import DataFile

INPUTS = ["bronze.raw_events"]
MAX_BATCH_ROWS = 8 * 122_880  # A batch is held in memory. This is whole row groups.
ABSENT_FIELD_VALUES = {name: render_null(field) for name, field in FIELDS.items()} | {
    "items": "null::bool"  # This type selects the empty overload of `normalize_items`.
}
LIBRARIES = ("crawlerdetect", "duckdb", "publicsuffixlist", "pycountry", "ua-parser-builtins")
PARSING_SETTINGS = {
    *("source_timezone", "placeholder_ids", "placeholder_user_ids"),
    *("date_order", "decimal_separator", "files", "dimensions", "account_group_type"),
}
MACROS = "".join(
    path.read_text(encoding="utf-8")
    for path in sorted(PACKAGE_DIRECTORY.glob("models/*/parsing.macros.sql"))
)
SQL_FUNCTIONS = {
    "describe_device": devices.describe_device,
    "country_code": devices.get_country_code,
    "tags_in": urls.extract_tags,
    "known_tags": urls.remove_placeholder_tags,
    "other_site": urls.get_external_host,
    "page_domain": urls.get_page_domain,
}
IDENTITY_CALLS = (
    *("identify", "group", "alias", "$identify", "$groupidentify", "$create_alias", "$merge"),
    *("$merge_dangerously", "$set"),
)


def normalize_event_name(event_name: str) -> str:
    """Return the key shared by all spellings of `event_name`."""
    return event_name.strip().lower().replace(" ", "_")


def get_parsing_parameters(settings: Settings) -> dict[str, object]:
    """Return the model's SQL parameters from `settings`. Each role column is true or null."""
    roles = {
        "is_view": settings.page_view_events,
        "is_conversion": settings.conversion_events,
        "is_refund": settings.refund_events,
        "is_step": settings.non_revenue_events,
        "is_product_view": settings.product_view_events,
        "is_cart_add": settings.cart_add_events,
        "is_named_passive": settings.passive_events,
        "is_call": IDENTITY_CALLS,
    }
    keys = [set(map(normalize_event_name, names)) for names in roles.values()]
    rows = []
    for key in sorted(set().union(*keys)):
        flags = ("true" if key in role_keys else "null::bool" for role_keys in keys)
        rows.append(f"({quote_literal(key)}, {', '.join(flags)})")
    column_sql = {name: dimensions.PREFIX + name for name in settings.dimensions} | {
        "event_id": "claimed_id",
        "amplitude_id": "coalesce('u:' || user_id, 'd:' || device_id)",
        "is_passive": f"(is_passive or is_background and {not settings.server_events_are_active})",
    }
    exclude_conditions = [
        compile_condition(
            f"exclude, {rule.name}", rule.where, get_event_column_types(settings), column_sql
        )
        for rule in settings.exclude
    ]
    return {
        "event_roles": Sql(f"(values {', '.join(rows)}) as roles(name_key, {', '.join(roles)})"),
        "click_ids": "|".join(SOURCES["click_ids"]),
        "reissued_formats": [name for name, value in load_formats().items() if value.is_reissued],
        "is_excluded": Sql(f"({' or '.join(exclude_conditions) or 'false'})"),
    }


def install_parsing_functions(connection: duckdb.DuckDBPyConnection) -> None:
    functions.install_functions(connection)
    try:
        connection.execute("select page_of('/')").fetchall()
    except duckdb.CatalogException:
        for name, function in SQL_FUNCTIONS.items():
            functions.register_function(connection, name, function, VARCHAR)
        connection.execute(MACROS).fetchall()


def get_fingerprint_inputs(relations: Relations) -> dict[str, object]:
    """Return the inputs of parsing other than this module, its imports and the model's SQL."""
    settings = relations.settings.model_dump(mode="json", include=PARSING_SETTINGS)
    return {
        **{f"version of {library}": version(library) for library in LIBRARIES},
        **{f"setting {name}": value for name, value in settings.items()},
        "a parsing.macros.sql": normalize_sql(MACROS),
    }


def sync_rows(relations: Relations, model: Model, since_version: int | None) -> dict[str, int]:
    store = relations.store
    new_files = [
        bronze_file
        for bronze_file in store.manifest.bronze_files
        if bronze_file.is_newer_than(since_version or 0)
    ]
    row_count = sum(bronze_file.file.row_count for bronze_file in new_files)
    if since_version is None or new_files:
        engine = store.choose_engine(row_count)
        install_parsing_functions(store.engine.connection)  # Concurrent tasks must not race.
        batches = [
            batch
            for files in engine.split_into_batches(new_files) or [[]]
            for batch in generate_batches(relations, files, engine, MAX_BATCH_ROWS)
        ]
        sparse_types = (
            sparse_columns.get_null_column_types(
                max(batches, key=attrgetter("row_count")).absent_fields
            )
            if since_version is None
            else dict.fromkeys(store.tables[model.name].sparse_columns, "")
        )
        files = _write_batches(relations, model, batches, list(sparse_types), engine)
        if since_version is None:
            store.reset_table(model.name, files, sparse_types)
        else:
            store.record_change(model.name, files)
    return {"records_parsed": row_count}


def _write_batches(
    relations: Relations, model: Model, batches: list[Batch], omitted: list[str], engine: Engine
) -> list[DataFile]:
    """Write `batches`, without the `omitted` columns where they are all null."""
    selects: dict[bool, list[str]] = {True: [], False: []}
    for batch in batches:
        null_columns = sparse_columns.get_null_column_types(batch.absent_fields)
        is_sparse = bool(omitted) and null_columns.keys() >= set(omitted)
        nulls = (f"{ABSENT_FIELD_VALUES[name]} as {name}" for name in batch.absent_fields)
        values = relations.parameters | {
            "content": Sql(batch.content),
            "comparable_content": Sql(batch.comparable_content),
            "absent_fields": Sql(f"{quote_literal(batch.absent_fields)}::text[]"),
            "absent_field_nulls": Sql(", ".join([*nulls, "null as _unused"])),
        }
        assert model.query
        columns = f"* exclude ({', '.join(omitted)})" if is_sparse else "*"
        selects[is_sparse].append(
            f"with mapped as ({batch.mapped})"
            f" select {columns} from ({model.query.render(str, values)})"
        )
    return [
        file.model_copy(update={"is_sparse": is_sparse})
        for is_sparse, group in selects.items()
        if group
        for file in relations.store.write_in_tasks(
            model.name, group, engine, install_parsing_functions
        )
    ]
