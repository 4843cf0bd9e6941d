"""Publishes a database, and deletes only the data files that no reader can still need.

Readers have snapshot isolation, and a snapshot's views reference data files. So while a snapshot is
open, the store keeps a hard link to it and a copy of its manifest.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.storage.manifest import (
    FORMAT_VERSION,
    Manifest,
    sync_to_disk,
    write_atomically,
)
from web_analytics_assets.storage.private_temp import delete_abandoned_directories
from web_analytics_assets.storage.published_database import require_published_database
from web_analytics_assets.storage.reader_locks import has_reader, lock_process_descriptors

MIN_SNAPSHOT_COUNT = 2  # The current snapshot, and one that a reader may be opening.


def publish_snapshot(data_directory: DataDirectory, manifest: Manifest) -> None:
    """Rename the temp database to the published path, and record it as a snapshot."""
    data_directory.snapshots.mkdir(exist_ok=True)
    sync_to_disk(data_directory.temp_database)
    # A killed run can leave a snapshot with the same version. The timestamp orders the two.
    snapshot = data_directory.snapshots / f"{manifest.next_version():012}-{time.time_ns()}.json"
    with suppress(OSError):  # Without hard links, only the newest snapshots are protected.
        os.link(data_directory.temp_database, snapshot.with_suffix(".duckdb"))
    write_atomically(snapshot, manifest.model_dump_json())
    # A WAL left by a writer of the old file would be replayed into the new one.
    Path(f"{data_directory.published_database}.wal").unlink(missing_ok=True)
    data_directory.temp_database.replace(data_directory.published_database)
    sync_to_disk(data_directory.root)


@contextmanager
def pin_newest_snapshot(data_directory: DataDirectory) -> Iterator[Path]:
    """Yield the snapshot's path. Only an erasure deletes its files before the block ends."""
    require_published_database(data_directory)
    if not (snapshot := data_directory.newest_snapshot):
        raise UserError(f"{data_directory.snapshots} has no snapshot. Run `web-analytics run`.")
    database = snapshot.with_suffix(".duckdb")
    with ExitStack() as stack:
        if database.exists():
            stack.enter_context(database.open("rb"))
            lock_process_descriptors(database)
        stack.callback(require_snapshot, snapshot)  # It replaces the error of a deleted file.
        yield snapshot


def require_snapshot(snapshot: Path) -> None:
    if not snapshot.exists():
        raise UserError(
            "`forget` deleted the snapshot that this command was reading. Run the command again,"
            " as its output may contain the erased people."
        )


def require_current_format(data_directory: DataDirectory, snapshot_manifest: Manifest) -> None:
    if snapshot_manifest.format_version < FORMAT_VERSION:
        raise UserError(
            f"An earlier version wrote {data_directory.published_database}."
            " Run `web-analytics run` first."
        )


def read_snapshots(data_directory: DataDirectory) -> list[Manifest]:
    return [
        Manifest.read_snapshot(snapshot) for snapshot in data_directory.snapshots.glob("*.json")
    ]


def delete_unread_snapshots(
    data_directory: DataDirectory, keep: int = MIN_SNAPSHOT_COUNT, *, even_if_open: bool = False
) -> None:
    for snapshot in sorted(data_directory.snapshots.glob("*.json"))[:-keep]:
        if even_if_open or not _is_in_use(snapshot.with_suffix(".duckdb")):
            snapshot.with_suffix(".duckdb").unlink(missing_ok=True)
            snapshot.unlink()


def collect_garbage(data_directory: DataDirectory) -> None:
    """Delete temp files, snapshots without readers, and unreferenced data files."""
    shutil.rmtree(data_directory.temp, ignore_errors=True)
    delete_abandoned_directories(data_directory)
    _delete_unpublished_snapshots(data_directory)
    shutil.rmtree(data_directory.temp_database.parent, ignore_errors=True)
    for database in data_directory.snapshots.glob("*.duckdb"):
        lock_process_descriptors(database)
    delete_unread_snapshots(data_directory)
    delete_unlisted_files(data_directory)


def _delete_unpublished_snapshots(data_directory: DataDirectory) -> None:
    """Delete what `publish_snapshot` wrote in a run that stopped before the rename."""
    for database in data_directory.snapshots.glob("*.duckdb"):
        snapshot = database.with_suffix(".json")
        if not snapshot.exists() or (
            data_directory.temp_database.exists()
            and database.samefile(data_directory.temp_database)
        ):
            snapshot.unlink(missing_ok=True)
            database.unlink()
    for partial_snapshot in data_directory.snapshots.glob(".*.draft"):
        partial_snapshot.unlink()


def delete_unlisted_files(data_directory: DataDirectory) -> None:
    manifests = [Manifest.read(data_directory), *read_snapshots(data_directory)]
    live_paths = {path for manifest in manifests for path in manifest.get_live_paths()}
    delete_unreferenced_files(data_directory.tables, "**", live_paths)


def delete_unreferenced_files(root: Path, pattern: str, referenced: set[str]) -> int:
    """Delete and count the unreferenced files that match `pattern`. Empty directories go too."""
    deleted_count = 0
    for parent, _, names in root.walk(top_down=False):
        prefix = parent.relative_to(root).as_posix()
        for name in names:
            if f"{prefix}/{name}" not in referenced and Path(prefix, name).full_match(pattern):
                (parent / name).unlink()
                deleted_count += 1
        with suppress(OSError):
            parent.rmdir()
    return deleted_count


def _is_in_use(database: Path) -> bool:
    if not database.exists():
        return False
    if database.stat().st_nlink > 1:  # It is the published file, which a probe would lock.
        return True
    return has_reader(database)
