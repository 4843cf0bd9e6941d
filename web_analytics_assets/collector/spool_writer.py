"""Group commit: the requests that arrive during one sync share the next."""

import asyncio
import logging

from web_analytics_assets.collector import limits
from web_analytics_assets.collector.errors import RequestError
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.ingest.discovery import spool

MIN_PROBE_BYTES = 4096

logger = logging.getLogger(__name__)


class SpoolWriter:
    def __init__(self, data_directory: DataDirectory, spool_format: spool.SpoolFormat) -> None:
        self._data_directory, self._format = data_directory, spool_format
        self._queued_lines: list[bytes] = []
        self._next_commit: asyncio.Task[str | None] | None = None
        self._commit_lock = asyncio.Lock()
        self._buffered_bytes = 0
        self._failed_byte_count = 0
        """The size of the last write, if it failed."""

    async def append_lines(self, lines: bytes) -> None:
        """Return once `lines` are on disk. Empty `lines` only test that a write would succeed."""
        if self._buffered_bytes + len(lines) > limits.MAX_BUFFERED_BYTES // len(spool.FORMATS):
            raise RequestError(503, "Events arrive faster than the disk stores them.")
        self._buffered_bytes += len(lines)
        self._queued_lines.append(lines)
        self._next_commit = self._next_commit or asyncio.create_task(self._commit_queue())
        if cause := await asyncio.shield(self._next_commit):
            raise RequestError(503, f"The events cannot be stored: {cause}.")

    async def _commit_queue(self) -> str | None:
        """Write the queued lines after the previous commit, and return the cause of a failure."""
        async with self._commit_lock:
            lines = b"".join(self._queued_lines)
            self._queued_lines, self._next_commit = [], None
            byte_count = len(lines) or max(self._failed_byte_count, MIN_PROBE_BYTES)
            try:
                await asyncio.to_thread(self._write_lines, lines, byte_count)
            except OSError as error:
                if not self._failed_byte_count:
                    logger.error("Cannot write to %s: %s", self._data_directory.spool, error)
                self._failed_byte_count = byte_count
                return error.strerror or type(error).__name__
            finally:
                self._buffered_bytes -= len(lines)
            self._failed_byte_count = 0
            return None

    def _write_lines(self, lines: bytes, byte_count: int) -> None:
        if lines:
            spool.append_lines(self._data_directory, self._format, lines)
        else:
            spool.probe_append(self._data_directory, self._format, byte_count)
