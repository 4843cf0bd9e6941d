"""Exports the tables as a build of only the events up to a cutoff would have them."""

from collections.abc import Sequence
from datetime import datetime

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.export import targets
from web_analytics_assets.export.tables import resolve_table_name
from web_analytics_assets.ingest.bronze import load_table, record_removal
from web_analytics_assets.operations.cutoff import parse_cutoff
from web_analytics_assets.operations.sandbox import open_sandbox
from web_analytics_assets.pipeline.run import PipelineRun
from web_analytics_assets.storage import snapshots
from web_analytics_assets.storage.manifest import RESTATEMENTS_TABLE
from web_analytics_assets.storage.table_store import TableStore


def export_tables_as_of(
    data_directory: DataDirectory, target: str, as_of: str, names: Sequence[str] = ()
) -> list[str]:
    """Export the tables in `names` (the default tables if empty), and return their names."""
    settings = Settings.load(data_directory)
    cutoff = parse_cutoff(as_of, settings.timezone)
    targets.validate_target(data_directory, target)
    if targets.normalize_target(target) in targets.list_configured_targets(
        data_directory, settings
    ):
        raise UserError(
            f"Nothing was exported: {targets.normalize_target(target)} is in the `exports` setting,"
            " so its readers expect current tables. Choose another target for --as-of."
        )
    with open_sandbox(data_directory, settings) as sandbox:
        run = sandbox.run
        published_names = [name for name, model in run.catalog.models.items() if model.is_published]
        model_names = [resolve_table_name(name, published_names) for name in names]
        _reset_to_cutoff(run, cutoff)
        run.advance_horizon()
        run.schedule_nodes(model_names or published_names, [])
        run.build_models(*(model_names or published_names))
        run.publish_tables()
        snapshots.require_snapshot(sandbox.snapshot)
        sandbox_directory = run.store.data_directory
        return targets.write_tables(sandbox_directory, target, model_names, sandbox_directory.temp)


def _reset_to_cutoff(run: PipelineRun, cutoff: datetime) -> None:
    """Leave only the loads and the bronze records up to `cutoff`, as before a first build."""
    run.build_models(record_removal.PARSED_RECORDS)
    store = run.store
    records = store.select_rows(record_removal.PARSED_RECORDS)
    first_time = store.engine.fetch_value(
        f"select min(event_ts) from ({records})"
        " where coalesce(reason, 'no_identity') = 'no_identity'"
    )
    if not first_time or first_time > cutoff.replace(tzinfo=None):
        raise UserError(
            f"Nothing was exported: there is no event up to {cutoff:%Y-%m-%d %H:%M:%S} UTC."
            + (f" The first is at {first_time:%Y-%m-%d %H:%M:%S} UTC." if first_time else "")
        )
    later_records = record_removal.find_records(
        store, [f"from ({records}) where event_ts > {quote_literal(cutoff)}"]
    )
    with store.transaction():
        record_removal.delete_records(store, later_records)
        _subtract_from_loads(store, later_records)
        manifest = store.manifest
        manifest.reset_derived_tables()
        manifest.progress, manifest.horizon = {}, None
        del manifest.tables["open_days"]
        manifest.tables.pop(RESTATEMENTS_TABLE, None)


def _subtract_from_loads(store: TableStore, records: record_removal.RecordsToDelete) -> None:
    """Make each load look as if its file never had `records`, and drop those with no others."""
    loads = [
        load | {"rows_read": load["rows_read"] - records.by_load[load["load_id"]]}
        for load in load_table.read_loads(store)
    ]
    del store.tables[load_table.TABLE]
    load_table.save_loads(store, (load for load in loads if load["rows_read"]))
