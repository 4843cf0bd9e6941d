"""Limits the alerts of the collector's runs, which would repeat one every `refresh_seconds`."""

import hashlib
import json
import time
from collections.abc import Iterable
from contextlib import suppress

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.storage.manifest import write_atomically

REFRESH_TAGS = {"web_analytics/trigger": "collector"}
FAILURE_INTERVAL_SECONDS = 3600
WARNING_INTERVAL_SECONDS = 24 * 3600


def register_causes(
    data_directory: DataDirectory, failures: Iterable[str], warnings: Iterable[str]
) -> bool:
    """Return whether any cause had no alert within its interval. If so, restart all intervals."""
    path, now = data_directory.store / "alerted_causes.json", time.time()
    expiry_times: dict[str, float] = {}
    with suppress(OSError, ValueError):
        expiry_times = {key: end for key, end in json.loads(path.read_bytes()).items() if end > now}
    intervals = dict.fromkeys(warnings, WARNING_INTERVAL_SECONDS)
    intervals |= dict.fromkeys(failures, FAILURE_INTERVAL_SECONDS)
    new_times = {
        hashlib.sha256(ascii(cause).encode()).hexdigest()[:16]: now + seconds
        for cause, seconds in intervals.items()
    }
    if new_times.keys() <= expiry_times.keys():
        return False
    with suppress(OSError):  # A full disk must not suppress its own alert.
        write_atomically(path, json.dumps(expiry_times | new_times))
    return True
