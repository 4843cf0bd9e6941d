"""Temp directories outside the data directory, for rows that must not outlive a kill."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from web_analytics_assets.config.data_directory import DataDirectory

DELETE_AT_END_OF_INPUT = 'read -r _; rm -rf -- "$1"'


@contextmanager
def create_private_temp_directory(data_directory: DataDirectory) -> Iterator[Path]:
    """Yield a directory that a child process deletes once this one exits the block, or dies."""
    path = Path(tempfile.mkdtemp(prefix=_get_prefix(data_directory))).resolve()
    with (
        _lock_directory(path),
        subprocess.Popen(
            ["/bin/sh", "-c", DELETE_AT_END_OF_INPUT, "sh", path],
            stdin=subprocess.PIPE,
            start_new_session=True,  # A signal to this process's group must not reach it.
        ),
    ):
        yield path


def delete_abandoned_directories(data_directory: DataDirectory) -> None:
    """Delete the directories whose child process died too, as in a power loss."""
    for path in Path(tempfile.gettempdir()).glob(f"{_get_prefix(data_directory)}*"):
        with suppress(OSError), _lock_directory(path):
            shutil.rmtree(path)


@contextmanager
def _lock_directory(path: Path) -> Iterator[None]:
    """Raise `BlockingIOError` if `path` is in use."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _get_prefix(data_directory: DataDirectory) -> str:
    return f"web-analytics-{hashlib.sha256(bytes(data_directory.root)).hexdigest()[:16]}-"
