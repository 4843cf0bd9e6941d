"""Exports one snapshot of the published tables to any kind of target."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.common.urls import (
    POSTGRES,
    get_scheme,
    is_url,
    redact_secrets,
    validate_location,
)
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError, get_first_line
from web_analytics_assets.export import duckdb_file, parquet_files, postgres
from web_analytics_assets.export.tables import ExportTable, TableSelection
from web_analytics_assets.storage.manifest import Manifest, write_atomically
from web_analytics_assets.storage.origins import find_origins
from web_analytics_assets.storage.private_temp import create_private_temp_directory
from web_analytics_assets.storage.published_database import (
    open_published_database,
    require_published_database,
)
from web_analytics_assets.storage.system_errors import translate_system_errors


def export_tables(
    data_directory: DataDirectory, target: str, names: Iterable[str] = ()
) -> list[str]:
    """Export the tables in `names` (the default tables if empty), and return their names."""
    validate_target(data_directory, target)
    require_published_database(data_directory)
    names = list(names)
    purged_at = Manifest.read(data_directory).purged_at  # Read first: the export can only be newer.
    # Serialize exports, so that one from before an erasure cannot finish after its refresh.
    with (
        translate_system_errors(data_directory.root),
        FileLock(data_directory.store / "export.lock"),
        create_private_temp_directory(data_directory) as temp_directory,
    ):
        previous_targets = list_written_targets(data_directory)
        # Recorded first, so that `forget` also lists a target that an interrupted export wrote to.
        write_atomically(
            data_directory.export_targets,
            json.dumps(sorted({*previous_targets, normalize_target(target)})),
        )
        try:
            exported_names = write_tables(data_directory, target, names, temp_directory)
        except UserError:
            write_atomically(data_directory.export_targets, json.dumps(sorted(previous_targets)))
            raise
        if not names:
            versions = _read_versions(data_directory) | {normalize_target(target): purged_at}
            write_atomically(data_directory.export_versions, json.dumps(versions))
    return exported_names


def validate_target(data_directory: DataDirectory, target: str) -> None:
    """Raise unless `data_directory` may write to `target`."""
    if get_scheme(target) not in POSTGRES:
        try:
            validate_location(target)
        except ValueError as error:
            raise UserError(f"Nothing was exported: {error}.") from None
    location = normalize_target(target)
    for origin in map(DataDirectory, find_origins(data_directory, Manifest.read(data_directory))):
        if location in _read_recorded_targets(origin):
            raise UserError(
                f"Nothing was exported: {location} belongs to {origin.root}, of which"
                f" {data_directory.root} is a copy. Choose another target for the copy, or none"
                " with WEB_ANALYTICS_EXPORTS='[]'. To hand the target over, move or delete"
                f" {origin.root}. To try a change, use `web-analytics diff`."
            )
    with _wrap_export_errors(target):
        _validate_target_kind(data_directory, target)


def write_tables(
    source: DataDirectory, target: str, names: Iterable[str], temp_directory: Path
) -> list[str]:
    """Write published tables of `source` to a validated `target`, and return their names."""
    with ExitStack() as stack:
        connection = stack.enter_context(open_published_database(source))
        connection.execute(f"set temp_directory = {quote_literal(temp_directory / 'export')}")
        selection = TableSelection.from_connection(connection, names)
        # The database's context exits first, as it translates the error of a moved `source`.
        with _wrap_export_errors(target), stack.pop_all():
            tables = _write_target(connection, selection, target, temp_directory)
    return [table.name for table in tables]


@contextmanager
def _wrap_export_errors(target: str) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError, duckdb.Error) as error:
        message = f"The export to {target} failed: {get_first_line(error).rstrip('.')}."
        raise UserError(redact_secrets(message, target)) from None


def is_stale(data_directory: DataDirectory, target: str, purged_at: int) -> bool:
    """Return whether the last full export to `target` predates the purge at version `purged_at`."""
    location = normalize_target(target)
    return (
        location in list_written_targets(data_directory)
        and _read_versions(data_directory).get(location, 0) < purged_at
    )


def _read_versions(data_directory: DataDirectory) -> dict[str, int]:
    path = data_directory.export_versions
    return json.loads(path.read_bytes()) if path.exists() else {}


def list_written_targets(data_directory: DataDirectory) -> set[str]:
    """Return the location of every previous export, except local paths that no longer exist."""
    return {
        location
        for location in _read_recorded_targets(data_directory)
        if is_url(location)
        or Path(location).exists()
        or duckdb_file.get_temp_directory(location).exists()
    }


def _read_recorded_targets(data_directory: DataDirectory) -> list[str]:
    path = data_directory.export_targets
    return json.loads(path.read_bytes()) if path.exists() else []


def list_configured_targets(data_directory: DataDirectory, settings: Settings) -> set[str]:
    """Return the location of each target in the `exports` setting."""
    return {
        normalize_target(resolve_configured_target(data_directory, target))
        for target in settings.exports
    }


def normalize_target(target: str) -> str:
    """Return `target` as an absolute path, or as a URL without its password."""
    if is_url(target):
        return redact_secrets(target, target)
    return str(Path(target).expanduser().resolve())


def resolve_configured_target(data_directory: DataDirectory, target: str) -> str:
    """Resolve `target` from the settings. A relative path is relative to the data directory."""
    return target if is_url(target) else str(data_directory.root / Path(target).expanduser())


def _validate_target_kind(data_directory: DataDirectory, target: str) -> None:
    if is_url(target):
        if get_scheme(target) not in POSTGRES and target.endswith(".duckdb"):
            raise UserError("a .duckdb file must be local. Only Parquet can be written to a bucket")
        return
    path = Path(normalize_target(target))
    reserved_paths = (
        data_directory.published_database,
        data_directory.landing,
        data_directory.store,
        data_directory.tables,
        data_directory.lake,
    )
    if any(path.is_relative_to(reserved_path.resolve()) for reserved_path in reserved_paths):
        raise UserError("that path is reserved for the pipeline")
    if path.suffix != ".duckdb" and path.is_file():
        raise UserError("it is a file. Specify a directory, or a file that ends in .duckdb")


def _write_target(
    connection: duckdb.DuckDBPyConnection,
    selection: TableSelection,
    target: str,
    temp_directory: Path,
) -> list[ExportTable]:
    if get_scheme(target) in POSTGRES:
        return postgres.write_tables(connection, selection, target)
    if is_url(target):
        return parquet_files.write_files(connection, selection, target, temp_directory)
    path = Path(normalize_target(target))
    if path.suffix == ".duckdb":
        return duckdb_file.write_database(connection, selection, path)
    return parquet_files.write_files(connection, selection, path, temp_directory)
