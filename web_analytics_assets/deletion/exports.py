"""Propagates record deletions to the exports of the published tables."""

from collections.abc import Callable

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.export import targets
from web_analytics_assets.storage import modified_database


def erase_from_exports(
    data_directory: DataDirectory, settings: Settings, log_message: Callable[[str], None]
) -> None:
    """Complete an erasure: list the remaining copies, and refresh the targets in `exports`."""
    if data_directory.external_history_marker.exists():
        log_message(
            "Runs were recorded in a Dagster instance outside the data directory, which cannot be"
            " redacted from here. Its previews, samples and errors may still show the erased"
            " people. Delete this site's runs there, and wipe its assets' materializations."
        )
    if backups := modified_database.list_backups(data_directory):
        log_message("These database backups may still contain the erased people. Delete them:")
        log_message("\n".join(f"  {file}" for file in backups))
    refreshed = targets.list_configured_targets(data_directory, settings)
    if unconfigured_targets := sorted(targets.list_written_targets(data_directory) - refreshed):
        log_message(
            "These earlier exports may still contain the erased people."
            " Export to each again, or delete it:"
        )
        log_message("\n".join(f"  {target}" for target in unconfigured_targets))
    refresh_exports(data_directory, settings, log_message)
    data_directory.erasure_request.unlink(missing_ok=True)


def refresh_stale_exports(
    data_directory: DataDirectory,
    settings: Settings,
    purged_at: int,
    log_message: Callable[[str], None],
) -> None:
    """Refresh the configured exports that predate the purge at version `purged_at`."""
    stale_targets = [
        target
        for target in settings.exports
        if targets.is_stale(
            data_directory, targets.resolve_configured_target(data_directory, target), purged_at
        )
    ]
    refresh_exports(
        data_directory, settings.model_copy(update={"exports": stale_targets}), log_message
    )


def refresh_exports(
    data_directory: DataDirectory, settings: Settings, log_message: Callable[[str], None]
) -> None:
    failed = {}
    for target in settings.exports:
        try:
            targets.export_tables(
                data_directory, targets.resolve_configured_target(data_directory, target)
            )
            log_message(f"Refreshed {target}.")
        except UserError as error:
            failed[target] = str(error)
    if failed:
        causes = "\n".join(failed.values())
        raise UserError(
            f"{causes}\nThese exports still contain the removed records: {', '.join(failed)}."
            " Fix the error, and `web-analytics run` refreshes them."
        )
