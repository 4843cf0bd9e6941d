"""Writes `analytics.duckdb`: marts as tables, other models as views over the store's files."""

import hashlib
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import cast

import duckdb

from web_analytics_assets.catalog.nodes import Model
from web_analytics_assets.common.duckdb_config import OFFLINE
from web_analytics_assets.common.quoting import quote_identifier, quote_literal
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.models.orders.intermediate.reporting_currency import (
    store_reporting_currency,
)
from web_analytics_assets.storage import modified_database, snapshots
from web_analytics_assets.storage.origins import find_origins
from web_analytics_assets.storage.published_database import STORAGE_VERSION


def publish_tables(relations: Relations, models: list[Model], settings: Settings) -> bool:
    """Replace the published database unless it is unchanged. Return whether it was replaced."""
    store, data_directory = relations.store, relations.store.data_directory
    script = ";\n".join(
        statement for model in models for statement in _render_statements(relations, model)
    )
    if (
        _compute_digest(script, data_directory.published_database)
        == store.manifest.published_digest
    ):
        return False
    data_directory.temp_database.parent.mkdir(exist_ok=True)
    config = OFFLINE | {"storage_compatibility_version": STORAGE_VERSION}
    with duckdb.connect(data_directory.temp_database, config=config) as connection:
        connection.execute(f"set enable_progress_bar = false; begin; {script}; commit; checkpoint")
    modified_database.back_up_if_modified(data_directory, [model.name for model in models])
    with store.transaction():
        store.manifest.settings = settings.model_dump(mode="json", exclude={"spark_options"})
        roots = [*find_origins(data_directory, store.manifest), data_directory.root]
        store.manifest.published_roots = list(map(str, roots))
        store_reporting_currency(store)
        store.manifest.today = cast(date, relations.parameters["today"])
        store.manifest.now = cast(datetime, relations.parameters["now"])
        if store.manifest.pending_purge:
            store.manifest.purged_at = store.manifest.version
        snapshots.publish_snapshot(data_directory, store.manifest)
        store.manifest.published_digest = _compute_digest(script, data_directory.published_database)
    return True


def _compute_digest(script: str, database_path: Path) -> str:
    """Hash `script` with the file's mtime, so that a deleted or modified file is rewritten."""
    mtime_ns = database_path.stat().st_mtime_ns if database_path.exists() else None
    return hashlib.sha256(f"{mtime_ns} {STORAGE_VERSION} {script}".encode()).hexdigest()


def _render_statements(relations: Relations, model: Model) -> Iterator[str]:
    name = f"{model.layer}.{quote_identifier(model.table)}"
    kind = "table" if model.layer == "marts" else "view"
    yield f"create schema if not exists {model.layer}"
    yield f"create {kind} {name} as {relations.select_public_rows(model)}"
    yield f"comment on {kind} {name} is {quote_literal(model.description.strip())}"
    for column, description in relations.get_public_columns(model).items():
        if description:
            column_name = f"{name}.{quote_identifier(column)}"
            yield f"comment on column {column_name} is {quote_literal(description)}"
