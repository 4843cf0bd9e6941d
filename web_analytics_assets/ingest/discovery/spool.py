"""The spool: the collector appends events to an open file, which a run seals, loads and deletes.

Each format has one open file, `FORMAT.jsonl`, with an event on each line. Sealing renames it to
`FORMAT.TIME.jsonl`. A last line without a line ending was never acknowledged, and is discarded.
"""

import fcntl
import mmap
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

from web_analytics_assets.common.file_signature import get_file_signature
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.storage.manifest import sync_to_disk, write_atomically

SpoolFormat = Literal["otlp", "segment"]
FORMATS: tuple[SpoolFormat, ...] = get_args(SpoolFormat)
NAME_PREFIX = "spool/"  # Of the `file` of each load of collected events.
OTLP_ID_KEY = "eventId"  # OTLP has no event id, so the collector adds this key to each record.
MAX_EVENT_AGE_YEARS = 5  # Anyone can send an event, and each day since the first is a partition.
UNPARSABLE_PREFIX = "Parsing failed: "


def append_lines(data_directory: DataDirectory, spool_format: SpoolFormat, lines: bytes) -> None:
    """Append `lines` to the open file and sync them. On an `OSError`, none of them remains."""
    with _open_for_append(data_directory, spool_format) as (descriptor, size):
        try:
            _write_and_sync(descriptor, lines)
        except OSError:
            os.ftruncate(descriptor, size)
            raise


def probe_append(data_directory: DataDirectory, spool_format: SpoolFormat, byte_count: int) -> None:
    """Raise the `OSError` that an append of `byte_count` bytes would raise, if any."""
    with _open_for_append(data_directory, spool_format) as (descriptor, size):
        try:
            _write_and_sync(descriptor, b" " * byte_count)
        finally:
            os.ftruncate(descriptor, size)


def list_files(data_directory: DataDirectory) -> list[Path]:
    """Return the sealed and open files that are not empty, the oldest of each format first."""
    files = (file for name in FORMATS for file in data_directory.spool.glob(f"{name}.*"))
    return sorted(file for file in files if file.suffix == ".jsonl" and _has_content(file))


def seal_files(data_directory: DataDirectory) -> list[Path]:
    """Seal the open files, and return all sealed ones. The caller must hold the run lock."""
    for temp_file in data_directory.spool.glob(".*.draft"):  # From a killed `split_file`.
        temp_file.unlink()
    with _lock_spool(data_directory):
        for spool_format in FORMATS:
            if _has_content(path := _get_open_path(data_directory, spool_format)):
                path.rename(_create_sealed_path(path))
        return list_files(data_directory)


def split_file(path: Path) -> list[Path]:
    """Replace a sealed file with its halves. A single line is made malformed by a prefix."""
    lines = list(_read_complete_lines(path))
    middle = len(lines) // 2
    parts = [lines[:middle], lines[middle:]] if middle else [[UNPARSABLE_PREFIX, *lines]]
    paths = []
    for part in parts:
        paths.append(_create_sealed_path(path))
        write_atomically(paths[-1], "".join(part))
    path.unlink()
    return paths


def get_file_format(path: Path) -> str:
    return path.name.partition(".")[0]


def copy_complete_lines(source: Path, target: Path) -> None:
    with target.open("w", encoding="utf-8") as file:
        file.writelines(_read_complete_lines(source))


def _read_complete_lines(path: Path) -> Iterator[str]:
    """Yield valid text, even where a power loss has damaged a write that was not yet synced."""
    with path.open(encoding="utf-8", errors="replace") as file:
        yield from (line.replace("\0", "") for line in file if line.endswith("\n"))


def _get_open_path(data_directory: DataDirectory, spool_format: SpoolFormat) -> Path:
    return data_directory.spool / f"{spool_format}.jsonl"


def _create_sealed_path(path: Path) -> Path:
    return path.with_name(f"{get_file_format(path)}.{time.time_ns()}.jsonl")


def _has_content(path: Path) -> bool:
    return bool((signature := get_file_signature(path)) and signature.size)


@contextmanager
def _lock_spool(data_directory: DataDirectory) -> Iterator[None]:
    """Exclude other appends and sealing. `FileLock` polls, so a busy writer would starve a run."""
    data_directory.store.mkdir(parents=True, exist_ok=True)
    with data_directory.collector_lock.open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def _open_for_append(
    data_directory: DataDirectory, spool_format: SpoolFormat
) -> Iterator[tuple[int, int]]:
    """Yield the descriptor and the size of the open file, truncated to its complete lines."""
    path = _get_open_path(data_directory, spool_format)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _lock_spool(data_directory), path.open("a+b", buffering=0) as file:
        descriptor, size = file.fileno(), file.tell()
        if not size:  # The file or its directory may be new.
            sync_to_disk(data_directory.spool)
            sync_to_disk(data_directory.root)
        elif os.pread(descriptor, 1, size - 1) != b"\n":
            with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as content:
                size = content.rfind(b"\n") + 1
            file.truncate(size)
        yield descriptor, size


def _write_and_sync(descriptor: int, content: bytes) -> None:
    remaining = memoryview(content)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]
    os.fsync(descriptor)
