"""Lists local input files, and resolves their paths and names."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from web_analytics_assets.common.file_signature import get_file_signature
from web_analytics_assets.common.urls import is_url, validate_location
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.discovery import spool

SKIPPED_NAMES = re.compile(
    r"""
    \..* | ~\$.* | .*~ | __MACOSX | Thumbs\.db | desktop\.ini                 # hidden
    | _(SUCCESS|started|committed).* | _(common_)?metadata | _temporary       # writers' markers
    | _delta_log | _change_data | _symlink_format_manifest                    # Delta Lake
    | deletion_vector_[\da-f-]{36}\.bin
    | .*\.crc | .*_\$folder\$
    | .*\.(part|partial|filepart|crdownload|download|opdownload|aria2|tmp|temp|gstmp)
    | .*\.(inprogress|_COPYING_)                                              # incomplete transfers
    | (README|LICENSE|NOTICE)(\.md|\.txt)?
    """,
    re.VERBOSE | re.IGNORECASE,
)


class DemoEventsError(UserError):
    def __init__(self, root: Path) -> None:
        super().__init__(
            f"{root} contains demo events, which must not mix with real events."
            " Run `web-analytics demo --remove` first, or use another --data-dir."
        )


def list_input_files(data_directory: DataDirectory, paths: Iterable[Path] = ()) -> list[Path]:
    """Return all local files that a run reads: the delivered ones, then those of the spool."""
    return list_delivered_files(data_directory, paths) + spool.list_files(data_directory)


def list_delivered_files(data_directory: DataDirectory, paths: Iterable[Path] = ()) -> list[Path]:
    """Return the files in or under `paths` and the landing directory, in load order."""
    landing_directories = [data_directory.landing, data_directory.demo_events]
    files = [file for directory in landing_directories for file in _walk_files(directory, set())]
    for path in map(resolve_path, paths):
        if path.is_dir():
            files += _walk_files(path, {data_directory.root, data_directory.store})
        elif path.is_file():
            files.append(path)
        else:
            raise UserError(f"{path}: there is no such file or directory.")
    return sorted({file for file in files if file.parent != data_directory.spool}, key=str)


def resolve_path(path: Path) -> Path:
    """Resolve the directories of `path`, as for the data directory. A file symlink is kept."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def resolve_input(location: Path | str) -> Path | str:
    """Return `location` as a validated bucket URL (`str`) or an absolute `Path`."""
    try:
        return (
            validate_location(str(location)) if is_url(location) else resolve_path(Path(location))
        )
    except ValueError as error:
        raise UserError(f"Invalid input location: {error}.") from None


def locate_loaded_file(name: str, data_directory: DataDirectory) -> Path | str:
    """Return the path or URL for `name`, a result of `get_display_name`."""
    return name if is_url(name) else data_directory.root / name


def get_landing_signature(data_directory: DataDirectory, extra_paths: Iterable[Path] = ()) -> str:
    """Return a hash of the signatures of all files in `landing/` and `extra_paths`, or ""."""
    signatures = {
        get_display_name(file, data_directory): get_file_signature(file)
        for file in list_delivered_files(data_directory, extra_paths)
    }
    return (
        hashlib.sha256(ascii(signatures).encode()).hexdigest() if any(signatures.values()) else ""
    )


def _walk_files(directory: Path, visited: set[Path]) -> Iterator[Path]:
    if not directory.is_dir() or directory.resolve() in visited:
        return
    visited.add(directory.resolve())
    for entry in sorted(directory.iterdir()):
        if SKIPPED_NAMES.fullmatch(entry.name):
            continue
        if entry.is_dir():
            yield from _walk_files(entry, visited)
        elif entry.is_file() or not entry.exists():  # A broken symlink fails when it is read.
            yield entry


def get_display_name(path: Path, data_directory: DataDirectory) -> str:
    """Return the name of `path` in tables and messages."""
    is_internal = path.is_relative_to(data_directory.root)
    return os.fsencode(path.relative_to(data_directory.root) if is_internal else path).decode(
        errors="replace"
    )


def parse_partition_values(path: PurePath) -> dict[str, str]:
    """Return the values of the Hive partition directories in `path`, such as `date=2026-01-31`."""
    return dict(part.split("=", 1) for part in path.parent.parts if re.match(r"\w+=", part))
