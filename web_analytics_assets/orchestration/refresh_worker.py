"""The collector's refresh worker: runs `all_assets` while collected events are unpublished."""

import gc
import logging
import select
import sys
import time

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.discovery.sources import get_collected_signature
from web_analytics_assets.orchestration.alert_throttle import REFRESH_TAGS
from web_analytics_assets.orchestration.launch import launch_job
from web_analytics_assets.pipeline.days import find_due_day
from web_analytics_assets.storage.lock import acquire_run_lock
from web_analytics_assets.storage.manifest import Manifest
from web_analytics_assets.storage.system_errors import translate_system_errors

JOB_NAME = "all_assets"
MAX_BACKOFF_SECONDS = 300
MAX_RUNS_PER_PROCESS = 200  # The collector then starts a new process, which bounds all caches.

logger = logging.getLogger(__name__)


class RefreshWorker:
    def __init__(self, data_directory: DataDirectory, refresh_seconds: float) -> None:
        self._data_directory, self._refresh_seconds = data_directory, refresh_seconds
        self.interval_seconds = refresh_seconds
        """The time from the start of one refresh to the next. It doubles after each failure."""
        self.run_count = 0

    def refresh_tables(self) -> None:
        try:
            with translate_system_errors(self._data_directory.root):
                is_published = not self._has_unpublished_events() or self._run_job()
        except UserError as error:
            is_published = False
            logger.error("The refresh failed: %s", error)
        backoff_seconds = min(2 * self.interval_seconds, MAX_BACKOFF_SECONDS)
        self.interval_seconds = max(self._refresh_seconds, 0 if is_published else backoff_seconds)

    def _has_unpublished_events(self) -> bool:
        data_directory = self._data_directory
        manifest, today = Manifest.read(data_directory), Settings.load(data_directory).get_today()
        return bool(
            get_collected_signature(data_directory, manifest)
            or find_due_day(data_directory, manifest, today)
        )

    def _run_job(self) -> bool:
        """Return whether the run published, as it does despite a rejected file or failed export."""
        self.run_count += 1
        with acquire_run_lock(self._data_directory, logger.warning):
            result = launch_job(self._data_directory, JOB_NAME, lambda *_: None, REFRESH_TAGS)
        for message in dict.fromkeys([*result.failed_checks, *result.errors]):
            logger.error("The refresh failed: %s", message)
        gc.collect()
        if self.run_count == 1:
            gc.freeze()  # The imported modules and the catalog, which no later collection scans.
        return "published/analytics_duckdb" in result.asset_metadata


def run_worker(data_directory: DataDirectory, refresh_seconds: int) -> None:
    """Refresh until standard input closes, as it does when the collector exits or is killed."""
    worker = RefreshWorker(data_directory, refresh_seconds)
    start_time = -float("inf")
    while worker.run_count < MAX_RUNS_PER_PROCESS:
        timeout_seconds = max(start_time + worker.interval_seconds - time.monotonic(), 0)
        if select.select([sys.stdin], [], [], timeout_seconds)[0]:
            return
        start_time = time.monotonic()
        worker.refresh_tables()
