"""The paths in a data directory."""

import os
from pathlib import Path

from web_analytics_assets.common.urls import require_local_path

DATA_DIR_VARIABLE = "WEB_ANALYTICS_DATA_DIR"
CONFIG_DIR_VARIABLE = "WEB_ANALYTICS_CONFIG_DIR"


class DataDirectory:
    def __init__(self, root: Path, config: Path | None = None) -> None:
        self.config = config or root  # The directory of all user-written files.
        self.settings = self.config / "settings.toml"
        self.overrides = self.config / "identity_overrides.csv"
        self.exchange_rates = self.config / "exchange_rates.csv"
        self.ad_spend = self.config / "ad_spend.csv"
        self.models = self.config / "models"
        self.checks = self.config / "checks"

        self.root = root
        self.landing = root / "landing"
        self.spool = root / "spool"  # The collector's events, until a run has loaded them.
        self.report = root / "report.html"
        self.published_database = root / "analytics.duckdb"
        self.backups = root / "set_aside"
        self.alerts = root / "alerts.jsonl"
        self.demo = root / "demo"
        self.demo_events = self.demo / "events"
        self.dagster_home = root / "dagster"

        self.store = root / "store"
        self.manifest = self.store / "manifest.json"
        self.lock = self.store / "run.lock"
        self.collector_lock = self.store / "collector.lock"
        self.snapshots = self.store / "editions"
        self.temp_database = self.store / "drafts" / self.published_database.name
        self.last_plans = self.store / "last_plans.json"
        self.object_index = self.store / "objects.json"
        self.export_targets = self.store / "exported.json"
        # For each export target, the manifest's `purged_at` at its last complete export.
        self.export_versions = self.store / "export_versions.json"
        self.outbox = self.store / "unsent_alerts.json"
        self.ui_url = self.store / "ui_url"
        # Exists once a run has been recorded in a Dagster instance that `forget` cannot redact.
        self.external_history_marker = self.store / "outside_history"
        # Contains the ids passed to `forget` until they are erased from the rest of the data
        # directory. It then remains, empty, until the exports are refreshed.
        self.erasure_request = self.store / "erasing.json"
        # Links to `storage_path`, so that a reader finds the tables without the settings.
        self.storage_link = self.store / "storage"

    @classmethod
    def locate(
        cls, path: str | Path | None = None, config: str | Path | None = None
    ) -> DataDirectory:
        root = require_local_path(
            path or os.environ.get(DATA_DIR_VARIABLE) or "data",
            f"The data directory (--data-dir, {DATA_DIR_VARIABLE})",
        )
        config = require_local_path(
            config or os.environ.get(CONFIG_DIR_VARIABLE) or root,
            f"The config directory (--config-dir, {CONFIG_DIR_VARIABLE})",
        )
        return cls(root.expanduser().resolve(), config.expanduser().resolve())

    @property
    def outputs(self) -> list[Path]:
        return [self.published_database, self.lake, self.report]

    @property
    def newest_snapshot(self) -> Path | None:
        """The path of the most recently published manifest."""
        return max(self.snapshots.glob("*.json"), default=None)

    @property
    def lake(self) -> Path:
        return self._get_storage_root(self.root) / "lake" / "user_events"

    @property
    def tables(self) -> Path:
        return self._get_storage_root(self.store) / "tables"

    @property
    def temp(self) -> Path:
        return self._get_storage_root(self.store) / "scratch"

    def _get_storage_root(self, default: Path) -> Path:
        return self.storage_link.readlink() if self.storage_link.is_symlink() else default
