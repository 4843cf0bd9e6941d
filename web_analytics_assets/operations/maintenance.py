"""Weekly maintenance of a data directory."""

from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.deletion.exports import refresh_exports
from web_analytics_assets.pipeline.run import PipelineRun
from web_analytics_assets.storage import snapshots
from web_analytics_assets.user_events import lake_maintenance


def run_maintenance(run: PipelineRun, *, dry_run: bool = False) -> list[str]:
    """Expire old events, compact and vacuum the lake, and return a summary line for each."""
    if run.settings.retention_days and not dry_run:
        run.loader.load_spool()  # Loading deletes the expired events of the spool.
    run.require_events()
    lines = ["retention_days is not set, so no event expires."]
    if cutoff := run.settings.get_retention_cutoff():
        records = pluralize(run.expire_records(dry_run=dry_run), "record")
        lines = [f"{records} from before {cutoff} {'would expire' if dry_run else 'expired'}."]
    if dry_run:
        return [*lines, "Nothing was changed."]
    has_changed = run.publish_tables()
    if any(model.name == "gold.user_events" for model in run.get_built_models()):
        count_before, count_after = lake_maintenance.compact_files(run.store, run.settings)
        run.publish_tables()
        snapshots.delete_unread_snapshots(run.store.data_directory, keep=1)
        deleted_count = lake_maintenance.vacuum_files(
            run.store, run.settings.user_events_keep_hours
        )
        lines.append(
            f"user_events had {pluralize(count_before, 'file')} and has {count_after:,}."
            f" Deleted {pluralize(deleted_count, 'unreferenced file')}."
        )
    if has_changed:
        refresh_exports(run.store.data_directory, run.settings, lines.append)
    return lines
