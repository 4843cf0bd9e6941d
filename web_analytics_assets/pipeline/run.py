"""The pipeline run that Dagster assets call, under the data directory's run lock."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from web_analytics_assets.catalog.nodes import Check, Model
from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.deletion import erasure, retention
from web_analytics_assets.deletion.exports import erase_from_exports, refresh_stale_exports
from web_analytics_assets.deletion.purge import purge_removed_records
from web_analytics_assets.engines.duckdb_engine import DuckDBEngine, create_duckdb_config
from web_analytics_assets.engines.selection import create_engine_selector
from web_analytics_assets.engines.worker_pool import WorkerPool
from web_analytics_assets.errors import AlertSafeError, NoEventsError, RejectedFilesError, UserError
from web_analytics_assets.incremental.builder import Builder
from web_analytics_assets.incremental.checks import CheckResult, CheckRunner
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.ingest.bronze import record_removal
from web_analytics_assets.ingest.bronze.migration import migrate_store
from web_analytics_assets.ingest.discovery.sources import get_input_signature
from web_analytics_assets.ingest.loader import Loader, LoadResult
from web_analytics_assets.models.orders.intermediate.reporting_currency import (
    store_reporting_currency,
)
from web_analytics_assets.models.registry import load_catalog
from web_analytics_assets.models.restatements import restatements
from web_analytics_assets.models.user_events.intermediate import user_event_files as lake_sink
from web_analytics_assets.pipeline import days, maintenance, publish
from web_analytics_assets.pipeline.parameters import get_dataset_parameters, get_parameters
from web_analytics_assets.pipeline.plans import save_last_plans
from web_analytics_assets.storage import snapshots
from web_analytics_assets.storage.lock import acquire_run_lock
from web_analytics_assets.storage.manifest import FORMAT_VERSION, Manifest
from web_analytics_assets.storage.storage_path import link_storage
from web_analytics_assets.storage.system_errors import translate_system_errors
from web_analytics_assets.storage.table_store import TableStore

ConnectionFactory = Callable[[dict[str, Any]], AbstractContextManager[duckdb.DuckDBPyConnection]]


def _connect_duckdb(config: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=config)


@contextmanager
def open_store(
    data_directory: DataDirectory,
    log_message: Callable[[str], None],
    connect: ConnectionFactory = _connect_duckdb,
    settings: Settings | None = None,
) -> Iterator[tuple[TableStore, Settings]]:
    """Lock the data directory, and delete every uncommitted file before and after the block."""
    with (
        translate_system_errors(data_directory.root),
        acquire_run_lock(data_directory, log_message),
    ):
        Manifest.read(data_directory)  # Reject a newer format before modifying any file.
        settings = settings or Settings.load(data_directory)
        data_directory.landing.mkdir(exist_ok=True)
        link_storage(data_directory, settings.storage_path)
        snapshots.collect_garbage(data_directory)
        data_directory.temp.mkdir()
        try:
            with connect(create_duckdb_config(settings, data_directory.temp)) as connection:
                store = TableStore(data_directory, DuckDBEngine(connection))
                store.choose_engine = create_engine_selector(
                    store.engine, settings, data_directory.temp
                )
                yield store, settings
        finally:
            snapshots.collect_garbage(data_directory)
            maintenance.refresh_report(data_directory, log_message)


@contextmanager
def start_run(
    data_directory: DataDirectory,
    log_message: Callable[[str], None] = print,
    connect: ConnectionFactory = _connect_duckdb,
    settings: Settings | None = None,
) -> Iterator[PipelineRun]:
    with open_store(data_directory, log_message, connect, settings) as (store, run_settings):
        workers = WorkerPool(store.engine, run_settings, data_directory.temp)
        run = PipelineRun(store, run_settings, partial(Builder, workers=workers))
        try:
            try:
                run.finish_erasure(log_message)
            except UserError as error:  # This run may fix the cause.
                log_message(f"The erasure is still unfinished: {error}")
            yield run
        finally:
            run.builder.scheduler.cancel_tasks()
            workers.close()
            store.commit_pending()
            save_last_plans(run.builder)


class PipelineRun:
    def __init__(
        self,
        store: TableStore,
        settings: Settings,
        create_builder: Callable[[Relations], Builder] = Builder,
    ) -> None:
        self.store = store
        self.settings = settings
        self.catalog = load_catalog(store.data_directory, settings)
        if store.manifest.format_version < FORMAT_VERSION:
            store_reporting_currency(store)  # The migration commits it.
        migrate_store(
            store, [name for name, model in self.catalog.models.items() if model.is_published]
        )
        self.relations = Relations(self.catalog, store, settings, get_parameters(settings))
        self.builder = create_builder(self.relations)
        self._check_runner = CheckRunner(self.builder)
        self.loader = Loader(
            store,
            settings,
            self.builder.build_models,
            partial(retention.find_erased_or_expired_records, store, settings),
        )
        self.load_result = LoadResult()
        self.check_results: dict[str, CheckResult] = {}
        self.has_scheduled_nodes = False
        self._is_horizon_advanced = False
        self._start_version = store.manifest.version
        self._consumed_versions: dict[str, int] = {}
        self._statistics_cache_key: object = None

    def load_files(
        self, paths: Iterable[Path | str] = (), forced_format: str | None = None
    ) -> LoadResult:
        self._cancel_nodes()
        self.expire_records()
        input_signature = get_input_signature(
            self.store.data_directory, self.settings, self.loader.fetcher
        )
        self.load_result = self.loader.load_files(paths, forced_format)
        self.require_events()
        erasure.reapply_tombstones(self.builder)
        with self.store.transaction():
            # A failed download does not change the listing, but the sensor must retry it.
            self.store.manifest.input_signature = (
                "" if self.loader.fetcher.is_incomplete else input_signature
            )
            self.store.manifest.rejected_files = {
                name: error.code.summary for name, error in self.load_result.rejected.items()
            }
        return self.load_result

    def expire_records(self, *, dry_run: bool = False) -> int:
        """Remove the records that are older than `retention_days`, and return their count."""
        if not self.settings.retention_days or "loads" not in self.store.tables:
            return 0
        self.builder.build_models("parsed_records")
        records = retention.find_expired(self.store, self.settings)
        if records.count and not dry_run:
            with self.store.transaction():
                record_removal.delete_and_count_records(self.store, records)
        return records.count

    def finish_erasure(self, log_message: Callable[[str], None]) -> None:
        request = erasure.ErasureRequest.read_pending(self.store.data_directory)
        if request or self.store.manifest.pending_purge == "erase":
            log_message("Resuming an interrupted erasure...")
            with translate_system_errors(self.store.data_directory.root):
                if request and not request.is_applied:
                    erasure.prepare_erasure(self.builder, request).apply()
                self.publish_tables()
            erase_from_exports(self.store.data_directory, self.settings, log_message)
            return
        if self.store.manifest.pending_purge:  # An unload or an expiry was interrupted.
            with translate_system_errors(self.store.data_directory.root):
                self.publish_tables()
        refresh_stale_exports(
            self.store.data_directory, self.settings, self.store.manifest.purged_at, log_message
        )

    def reset_derived_tables(self) -> None:
        with self.store.transaction():
            self.store.manifest.reset_derived_tables()

    def advance_horizon(
        self, last_day: date | None = None, recompute_days: Iterable[date] = ()
    ) -> None:
        """Advance to `last_day` (default: the newest loaded day). Only the first call applies."""
        if self._is_horizon_advanced:
            return
        self.require_events()
        self._cancel_nodes()
        self._compute_dataset_statistics()
        manifest = self.store.manifest
        today = self.settings.get_today()
        days.advance_horizon(
            self.store, last_day or min(manifest.newest_day or today, today), list(recompute_days)
        )
        self._is_horizon_advanced = True

    def build_models(self, *names: str) -> None:
        if self._prepare_models(names):
            self.require_checks(*lake_sink.AUDITED_TABLES)
        self.builder.build_models(*names)

    def schedule_nodes(self, names: list[str], checks: list[Check]) -> None:
        """Start the models in `names` and `checks`, which later calls then only wait for.

        Loading and advancing the horizon must be complete, as they change these nodes' inputs.
        """
        self.has_scheduled_nodes = True
        if not self.builder.scheduler.is_concurrent:
            return
        names = [*names, *(name for check in checks for name in (check.table, *check.inputs))]
        audits = (
            self._get_blocking_checks(lake_sink.AUDITED_TABLES)
            if self._prepare_models(names)
            else []
        )
        self.builder.schedule_models(
            *names,
            *(name for check in audits for name in (check.table, *check.inputs)),
            extra_prerequisites={lake_sink.TABLE: [check.name for check in audits]},
        )
        for check in (*audits, *checks):
            self._check_runner.schedule_check(check)

    def _cancel_nodes(self) -> None:
        """Discard the scheduled work, before this thread changes the tables that it reads."""
        self.builder.scheduler.cancel_tasks()
        self._check_runner.discard_results()

    def _prepare_models(self, names: Sequence[str]) -> bool:
        """Set the parameters that the models in `names` use. Return whether they need the lake."""
        self.require_events()
        if self.depends_on_horizon(*names):
            if not self.store.manifest.horizon:
                self.advance_horizon()
            self._compute_dataset_statistics()
        if all(model.name != lake_sink.TABLE for model in self.catalog.get_build_order(names)):
            return False
        if not self.builder.scheduler.is_scheduled(lake_sink.TABLE):
            lake_sink.invalidate_if_missing(self.store)
        return True

    def _compute_dataset_statistics(self) -> None:
        """Update the dataset-wide values that models use, which a load or a deletion can change."""
        self.builder.build_models("parsed_records")
        store = self.store
        cache_key = store.tables["parsed_records"].changed_at, store.manifest.horizon
        if cache_key == self._statistics_cache_key:
            return
        event_counts = days.count_events_by_day(self.relations)
        with store.transaction():
            store.manifest.first_day = days.find_first_day(event_counts)
            store.manifest.newest_day = max(event_counts, default=None)
            store.manifest.is_all_from_servers = not store.engine.fetch_rows(
                f"select 1 from ({store.select_rows('parsed_records')}) where not is_server"
                " and reason is null"
                f" and event_date <= {quote_literal(store.manifest.horizon)} limit 1"
            )
        self.relations.parameters |= get_dataset_parameters(store.manifest, self.settings)
        self._statistics_cache_key = cache_key

    def depends_on_horizon(self, *names: str) -> bool:
        return any(model.name == "open_days" for model in self.catalog.get_build_order(names))

    def run_check(self, check: Check, *, full_scan: bool = False) -> CheckResult:
        self.build_models(check.table, *check.inputs)
        self.check_results[check.name] = self._check_runner.run_check(check, full_scan=full_scan)
        return self.check_results[check.name]

    def publish_tables(self) -> bool:
        """Update every previously built model, and publish if the blocking checks pass."""
        self.require_events()
        restatements.invalidate_if_unpublished(self.store, self._start_version)
        names = [model.name for model in self.get_built_models()]
        self.schedule_nodes(names, self._get_blocking_checks(names))
        self.build_models(*names)
        self.require_checks(*(model.name for model in self.get_built_models()))
        self._cancel_nodes()
        maintenance.compact_tables(self.relations, self.settings)
        published_models = [model for model in self.get_built_models() if model.is_published]
        is_replaced = publish.publish_tables(self.relations, published_models, self.settings)
        purge_removed_records(self.store)
        with self.store.transaction():
            self.store.manifest.published_input_signature = self.store.manifest.input_signature
        return is_replaced

    def consume_change(self, model: Model) -> bool:
        """Return whether this run built `model` and changed its rows since the previous call."""
        if model.name not in self.builder.model_results:
            return False
        consumed_version = self._consumed_versions.get(model.name, self._start_version)
        self._consumed_versions[model.name] = self.store.manifest.version
        return any(
            table.changed_at > consumed_version
            for table in self.relations.get_backing_tables(model)
        )

    def get_built_models(self) -> list[Model]:
        progress = self.store.manifest.progress
        return [model for model in self.catalog.models.values() if model.name in progress]

    def get_column_types(self, model: Model) -> dict[str, str]:
        table = self.store.tables.get(model.name)
        return (
            table.columns
            if table
            else self.store.engine.get_column_types(self.relations.select_rows(model.name))
        )

    def require_checks(self, *tables: str) -> None:
        """Raise unless the blocking checks on `tables` pass."""
        if failed := [
            check_result
            for check_result in map(self._resolve_check, self._get_blocking_checks(tables))
            if not check_result.passed
        ]:
            raise AlertSafeError(
                "Nothing was published, as a blocking check fails.\n" + "\n".join(map(str, failed))
            )

    def _get_blocking_checks(self, tables: Sequence[str]) -> list[Check]:
        return [
            check for check in self.catalog.checks if check.is_blocking and check.table in tables
        ]

    def _resolve_check(self, check: Check) -> CheckResult:
        cached_result = self.check_results.get(check.name)
        return (
            cached_result if cached_result and not cached_result.passed else self.run_check(check)
        )

    def require_events(self) -> None:
        if "loads" not in self.store.tables:
            rejected = self.load_result.rejected
            raise (
                RejectedFilesError(rejected)
                if rejected
                else NoEventsError(self.store.data_directory.landing)
            )
