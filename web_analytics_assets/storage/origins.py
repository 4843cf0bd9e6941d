"""Tracks the data directories that one was copied from."""

import re
from contextlib import suppress
from pathlib import Path

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.storage.manifest import Manifest
from web_analytics_assets.storage.published_database import open_published_database


def find_origins(data_directory: DataDirectory, manifest: Manifest) -> list[Path]:
    """Return the other paths at which `manifest` was published that are still data directories."""
    roots = map(Path, manifest.published_roots or _read_roots_from_views(data_directory))
    return [
        root
        for root in roots
        if DataDirectory(root).manifest.exists() and not root.samefile(data_directory.root)
    ]


def _read_roots_from_views(data_directory: DataDirectory) -> list[str]:
    """Return the root in the published views' paths, as formats 1 and 2 record it nowhere else."""
    with suppress(UserError), open_published_database(data_directory) as connection:
        for (sql,) in connection.sql(
            "select sql from duckdb_views() where not internal"
        ).fetchall():
            if match := re.search(r"'(/[^']*)/store/tables/", sql):
                return [match[1]]
    return []
