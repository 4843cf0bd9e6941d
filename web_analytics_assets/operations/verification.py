"""Rebuilds from bronze in a temp directory, and compares the result with the published tables."""

import logging
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import duckdb

from web_analytics_assets.catalog.external_inputs import stat_external_files
from web_analytics_assets.catalog.nodes import Model
from web_analytics_assets.catalog.query import PREVIOUS
from web_analytics_assets.common.quoting import quote_identifier, quote_identifiers, quote_literal
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError, get_first_line
from web_analytics_assets.incremental.fingerprint import compute_fingerprint
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.incremental.size_estimates import get_max_row_count
from web_analytics_assets.models.registry import RAW_EVENTS
from web_analytics_assets.models.user_events.intermediate import user_event_files as lake_sink
from web_analytics_assets.operations.sandbox import link_store, restore_published_clock
from web_analytics_assets.pipeline.days import count_events_by_day
from web_analytics_assets.pipeline.run import PipelineRun, start_run
from web_analytics_assets.storage.manifest import (
    PRIMARY_TABLES,
    RESTATEMENTS_TABLE,
    Manifest,
)
from web_analytics_assets.storage.snapshots import require_current_format
from web_analytics_assets.storage.table_store import TableStore
from web_analytics_assets.user_events.lake_maintenance import find_damage

MAX_SAMPLE_ROWS = 5
MAX_SLICE_ROWS = 2_000_000
SURROGATE_KEY = re.compile(r"_(?!session|order)\w+_key")  # Those two derive from record ids.
TIME_COLUMNS = ("event_date", "event_time")

log = logging.getLogger(__name__)


@dataclass
class TableComparison:
    table: str
    error: str = ""
    sample: list[dict[str, Any]] = field(default_factory=list)
    fix_hint: str = "`web-analytics run --full-refresh` rebuilds and publishes every table."


def summarize_differences(differing: list[TableComparison]) -> str:
    """Return a message that lists the `differing` tables and how to fix them."""
    tables = ", ".join(comparison.table for comparison in differing)
    fix_hints = " ".join(dict.fromkeys(comparison.fix_hint for comparison in differing))
    first_difference = f" The first to differ is {differing[0].table}." if differing[1:] else ""
    return f"Not equal to a rebuild: {tables}.{first_difference} {fix_hints}"


def verify_tables(
    run: PipelineRun, on_table: Callable[[TableComparison], None] = lambda _: None
) -> list[TableComparison]:
    """Rebuild from the published loads and settings, and return the tables that differ."""
    data_directory, snapshot = run.store.data_directory, run.store.data_directory.newest_snapshot
    if not snapshot or not data_directory.published_database.exists():
        raise UserError(
            f"There is no {data_directory.published_database} to verify."
            " Create it with `web-analytics run`."
        )
    published = TableStore(data_directory, run.store.engine, Manifest.read_snapshot(snapshot))
    require_current_format(data_directory, published.manifest)
    results = []
    if "user_event_files" in published.tables and (message := find_damage(run.store, published)):
        fix_hint = f"Delete {data_directory.lake}, and `web-analytics run` rebuilds it."
        results.append(TableComparison("lake/user_events", message, fix_hint=fix_hint))
        on_table(results[-1])
    rebuild_directory = DataDirectory(data_directory.temp / "verify")
    _copy_primary_tables(rebuild_directory, published)
    if data_directory.models.is_dir():
        rebuild_directory.models.symlink_to(data_directory.models)
    for path in filter(Path.exists, (data_directory.exchange_rates, data_directory.ad_spend)):
        (rebuild_directory.config / path.name).symlink_to(path)
    # Copy the database, since a notebook may hold a lock on it.
    shutil.copyfile(data_directory.published_database, rebuild_directory.published_database)
    resource_settings = (
        "memory_limit",
        "threads",
        "engine",
        "spark_master",
        "spark_min_rows",
        "spark_options",
    )
    # Unset `storage_path`: `rebuild_directory` is already under it, and must not reuse its tables.
    overrides = {name: getattr(run.settings, name) for name in resource_settings} | {
        "storage_path": None
    }
    settings = Settings.model_validate(published.manifest.settings).model_copy(update=overrides)

    with start_run(rebuild_directory, settings=settings) as rebuild:
        progress = published.manifest.progress
        restore_published_clock(rebuild, published.manifest)
        models = [
            model
            for model in rebuild.catalog.models.values()
            if model.name in progress and model.is_published
        ]
        models = _exclude_outdated_marts(rebuild, models, published.manifest)
        rebuild.build_models(*(model.name for model in models))
        database_path = quote_literal(rebuild_directory.published_database)
        try:
            rebuild.store.engine.execute(f"attach {database_path} as published (read_only)")
        except duckdb.Error:
            return [*results, TableComparison(data_directory.published_database.name, "is damaged")]
        stored = replace(rebuild.relations, store=published)
        for model in rebuild.catalog.get_build_order(model.name for model in models):
            if model in models and model.name not in (RAW_EVENTS, RESTATEMENTS_TABLE):
                results.append(_compare_published(rebuild, stored, model))
            elif _is_comparable(model) and model.name in published.tables:
                results.append(_compare_intermediate(rebuild, published, model))
            else:
                continue
            on_table(results[-1])
    return [result for result in results if result.error]


def _exclude_outdated_marts(
    rebuild: PipelineRun, models: list[Model], published: Manifest
) -> list[Model]:
    """Omit the marts whose external files changed since publishing, and their dependants."""
    outdated: list[str] = []
    for model in (model for model in models if model.is_user_defined):
        has_changed = stat_external_files(model) and (
            compute_fingerprint(rebuild.relations, model).digest
            != published.progress[model.name].fingerprint
        )
        if has_changed or set(model.inputs).intersection(outdated):
            outdated.append(model.name)
    if outdated:
        log.warning(
            f"Not verified, as their input files changed after publishing: {', '.join(outdated)}."
            " `web-analytics run` recomputes them."
        )
    return [model for model in models if model.name not in outdated]


def _copy_primary_tables(rebuild_directory: DataDirectory, source: TableStore) -> None:
    """Populate `rebuild_directory` with the bronze, days and overrides of `source` only."""
    manifest = source.manifest.model_copy(deep=True)
    manifest.reset_derived_tables()
    manifest.progress = {}
    link_store(rebuild_directory, source.data_directory, manifest)
    if "bronze.identity_overrides" in source.tables:
        overrides = source.select_rows("bronze.identity_overrides")
        source.engine.execute(
            f"copy ({overrides}) to {quote_literal(rebuild_directory.overrides)} (force_quote *)"
        )


def _compare_published(rebuild: PipelineRun, stored: Relations, model: Model) -> TableComparison:
    store, expected = rebuild.store, rebuild.relations.select_public_rows(model)
    engine = store.choose_engine(get_max_row_count(rebuild.relations.get_backing_tables(model)))
    if engine is store.engine or model.layer == "marts":
        engine, slices = store.engine, _build_slice_conditions(rebuild, model)
        actual = f"select * from published.{model.layer}.{quote_identifier(model.table)}"
    else:  # Only this process has the published database attached, so compare the view's files.
        actual, slices = stored.select_public_rows(model), ["true"]
    columns = quote_identifiers(rebuild.relations.get_public_columns(model))
    difference_count = 0
    sample: list[dict[str, Any]] = []
    try:
        for condition in slices:
            differences = f"""
                select if(sum(_side) > 0, 'published', 'rebuild') as only_in, {columns} from (
                    select *, 1 as _side from ({actual}) where {condition}
                    union all
                    select *, -1 from ({expected}) where {condition}
                )
                group by {columns} having sum(_side) <> 0
            """
            with engine.create_temp_table(differences) as temp_table:
                difference_count += store.engine.fetch_value(f"select count(*) from {temp_table}")
                sample += store.engine.fetch_rows(
                    f"select columns(*)::varchar from (from {temp_table}"
                    f" order by {columns} limit {MAX_SAMPLE_ROWS - len(sample)})"
                )
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        return TableComparison(model.name, f"cannot be compared: {get_first_line(error)}")
    return TableComparison(
        model.name, f"{difference_count:,} rows differ" if difference_count else "", sample
    )


def _is_comparable(model: Model) -> bool:
    """Return whether `model` is an intermediate table that is independent of run order."""
    is_resumed = model.query and any(table.prefix == PREVIOUS for table in model.query.references)
    is_derived = model.name not in (*PRIMARY_TABLES, lake_sink.TABLE)
    return model.is_stored and not model.is_published and is_derived and not is_resumed


def _compare_intermediate(
    rebuild: PipelineRun, published: TableStore, model: Model
) -> TableComparison:
    """Compare checksums, excluding the surrogate keys, which a rebuild reassigns."""
    columns = [
        name
        for name in rebuild.store.tables[model.name].columns
        if not SURROGATE_KEY.fullmatch(name)
    ]
    checksum = f"select count(*) as row_count, sum(hash({quote_identifiers(columns)}))"
    try:
        actual, expected = (
            rebuild.store.engine.fetch_rows(f"{checksum} from ({store.select_rows(model.name)})")[0]
            for store in (published, rebuild.store)
        )
    except duckdb.Error as error:
        return TableComparison(model.sql_name, f"cannot be compared: {get_first_line(error)}")
    message = (
        f"its {actual['row_count']:,} rows differ from the rebuild's {expected['row_count']:,}"
    )
    return TableComparison(model.sql_name, message if actual != expected else "")


def _build_slice_conditions(rebuild: PipelineRun, model: Model) -> list[str]:
    """Return date-range conditions that cover every row of a view and each fit in memory."""
    time_column = next((name for name in TIME_COLUMNS if name in model.columns), None)
    starts, row_count = [], 0
    if time_column and not model.is_stored:
        for day, event_count in sorted(count_events_by_day(rebuild.relations).items()):
            if row_count and row_count + event_count > MAX_SLICE_ROWS:
                starts.append(quote_literal(day))
                row_count = 0
            row_count += event_count
    if not starts:
        return ["true"]
    between = (
        f"{time_column} >= {start} and {time_column} < {end}" for start, end in pairwise(starts)
    )
    return [
        f"{time_column} < {starts[0]} or {time_column} is null",
        *between,
        f"{time_column} >= {starts[-1]}",
    ]
