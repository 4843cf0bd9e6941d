"""Builds with another config directory in a sandbox, and compares with the published tables."""

from collections.abc import Iterator
from dataclasses import dataclass

from web_analytics_assets.catalog.nodes import Model
from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.engines.duckdb_engine import DuckDBEngine
from web_analytics_assets.export.tables import TableSelection, quote_table_name
from web_analytics_assets.incremental.checks import CheckResult
from web_analytics_assets.incremental.planner import Action
from web_analytics_assets.operations.sandbox import Sandbox, open_sandbox
from web_analytics_assets.operations.table_diff import TableDiff, TableVersion, compare_versions
from web_analytics_assets.storage.manifest import RESTATEMENTS_TABLE
from web_analytics_assets.storage.published_database import open_published_database


@dataclass
class ConfigDiff:
    changed_settings: list[str]
    computed_models: list[str]
    reused_model_count: int
    tables: list[TableDiff]
    failed_checks: list[CheckResult]
    """Blocking checks, and the warnings that the published tables do not have."""


def compute_config_diff(data_directory: DataDirectory) -> ConfigDiff:
    """Compare a build with `data_directory.config` to the published tables, on the same events."""
    settings = Settings.load(data_directory)
    with open_sandbox(data_directory, settings) as sandbox:
        run, published = sandbox.run, sandbox.published
        changed_settings = published.list_changed_settings(settings)
        if "retention_days" in changed_settings:
            run.expire_records()
        # Events that wait for their day stay out. Otherwise another zone may add a day.
        has_waiting_events = bool(
            published.horizon and published.newest_day and published.newest_day > published.horizon
        )
        run.advance_horizon(published.horizon if has_waiting_events else None)
        models = [
            model
            for model in run.catalog.models.values()
            if model.name in published.progress
            or model.is_user_defined
            or (model.name == "gold.user_events" and "user_events" in changed_settings)
        ]
        names = [model.name for model in models if model.name != RESTATEMENTS_TABLE]
        checks = [
            check
            for check in run.catalog.checks
            if check.table in names
            and (check.is_blocking or check.name not in published.failing_checks)
        ]
        run.schedule_nodes(names, checks)
        run.build_models(*names)
        failed_checks = [result for result in map(run.run_check, checks) if not result.passed]
        actions = {
            name: result.plan.action
            for name, result in run.builder.model_results.items()
            if run.catalog.models[name].is_stored and name != RESTATEMENTS_TABLE
        }
        computed_models = [name for name in actions if actions[name] is not Action.SKIP]
        return ConfigDiff(
            changed_settings,
            computed_models,
            len(actions) - len(computed_models),
            list(filter(None, _compare_tables(data_directory, sandbox, models))),
            failed_checks,
        )


def _compare_tables(
    data_directory: DataDirectory, sandbox: Sandbox, models: list[Model]
) -> Iterator[TableDiff | None]:
    """Compare each published table that the run changed or added, or that the config removes."""
    run = sandbox.run
    with open_published_database(data_directory, sandbox.snapshot) as connection:
        spill_directory = quote_literal(run.store.data_directory.temp / "published")
        connection.execute(f"set temp_directory = {spill_directory}")
        engine = DuckDBEngine(connection)
        old_names = TableSelection.from_connection(connection, ()).published.keys()

        def open_old_version(name: str) -> TableVersion | None:
            select = f"from {quote_table_name(name)}"
            return TableVersion(engine, select) if name in old_names else None

        for model in models:
            if model.is_published and _has_changed(sandbox, model):
                new_version = TableVersion(
                    run.store.engine, run.relations.select_public_rows(model)
                )
                yield compare_versions(
                    model.name, open_old_version(model.name), new_version, model.grain
                )
        for name in sorted(
            old_names & sandbox.published.progress.keys() - run.catalog.models.keys()
        ):
            yield compare_versions(name, open_old_version(name), None, [])


def _has_changed(sandbox: Sandbox, model: Model) -> bool:
    """Return whether the definition of `model`, or a table behind it, differs from the snapshot."""
    run, published = sandbox.run, sandbox.published
    return (
        model.name not in published.progress
        or published.progress[model.name].fingerprint
        != run.store.manifest.progress[model.name].fingerprint
        or any(
            table.changed_at > published.version
            for table in run.relations.get_backing_tables(model)
        )
    )
