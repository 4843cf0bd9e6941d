"""Loads the catalog of built-in models, and adds the user-defined ones."""

from contextlib import suppress
from pathlib import Path
from typing import get_args

from web_analytics_assets.catalog.catalog import Catalog
from web_analytics_assets.catalog.loader import (
    list_user_files,
    read_subject,
    read_user_check,
    read_user_model,
)
from web_analytics_assets.common.package_cache import cache_across_processes
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import AttributionModel, Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.mapping.fields import DERIVED_COLUMNS, FIELDS, render_select_list

RAW_EVENTS = "bronze.raw_events"
TABLES_WITH_DIMENSIONS = (
    "gold.eventstream_with_identity",
    "gold.sessions",
    "gold.people",
    "gold.accounts",
    "gold.events",
)
INTERNAL_PARAMETERS = {
    *("first_day", "version", "servers_are_active", "user_defined_channel", "funnel_steps"),
    *("content", "comparable_content", "event_roles", "click_ids", "is_excluded"),
    *("reissued_formats", "ignored_hosts_pattern", "absent_fields", "absent_field_nulls"),
}
"""The `$name` parameters that only built-in SQL can use."""


@cache_across_processes
def load_built_in_catalog(*, user_events: bool = True, dimensions: tuple[str, ...] = ()) -> Catalog:
    template_variables = {
        "record_fields": render_select_list("records", "events"),
        "derived_fields": ", ".join(DERIVED_COLUMNS),
        "event_fields": render_select_list("events"),
        "event_field_names": [
            name for name, field in FIELDS.items() if field.last_stage == "events"
        ],
        "dimensions": dimensions,
        "attribution_models": list(get_args(AttributionModel)),
    }
    subjects = [
        read_subject(directory, template_variables)
        for directory in sorted(Path(__file__).parent.glob("[!_]*/"))
        if user_events or directory.name != "user_events"
    ]
    return Catalog({}, [], {}).add_nodes(
        (model for models, _ in subjects for model in models),
        (check for _, checks in subjects for check in checks),
        INTERNAL_PARAMETERS,
    )


def load_catalog(data_directory: DataDirectory, settings: Settings) -> Catalog:
    """Load the enabled built-in models and the user-defined models and checks."""
    catalog = load_built_in_catalog(
        user_events=settings.user_events, dimensions=tuple(settings.dimensions)
    )
    for table in TABLES_WITH_DIMENSIONS:
        names = catalog.models[table].queries[0].column_names
        for name in (dimension for dimension in settings.dimensions if names.count(dimension) > 1):
            raise UserError(
                f"{data_directory.settings}: dimensions, {name}: {table} has that column."
            )
    return _add_user_nodes(catalog, data_directory, list_user_files(data_directory))


def load_valid_nodes(data_directory: DataDirectory, settings: Settings) -> Catalog:
    """Load the catalog without the invalid user-defined files and their dependents."""
    with suppress(UserError):
        return load_catalog(data_directory, settings)
    catalog, pending_paths = (
        load_built_in_catalog(user_events=settings.user_events),
        list_user_files(data_directory),
    )
    for _ in range(len(pending_paths)):  # A file may depend on a later one.
        pending_count = len(pending_paths)
        for path in list(pending_paths):
            with suppress(UserError):
                catalog = _add_user_nodes(catalog, data_directory, [path])
                pending_paths.remove(path)
        if len(pending_paths) == pending_count:
            break
    return catalog


def _add_user_nodes(catalog: Catalog, data_directory: DataDirectory, paths: list[Path]) -> Catalog:
    checks = [path for path in paths if path.is_relative_to(data_directory.checks)]
    models = [read_user_model(path) for path in paths if path not in checks]
    tables = [*catalog.models.values(), *models]
    return catalog.add_nodes(
        models, (read_user_check(path, data_directory.checks, tables) for path in checks)
    )
