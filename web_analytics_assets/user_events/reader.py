"""Reads `user_events` as Arrow tables, for the Python API, the CLI and the server."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb

from web_analytics_assets.common.duckdb_config import OFFLINE
from web_analytics_assets.common.file_signature import get_file_signature
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.engines.duckdb_engine import DuckDBEngine
from web_analytics_assets.errors import UserError
from web_analytics_assets.storage.manifest import Manifest
from web_analytics_assets.storage.table_store import read_store
from web_analytics_assets.user_events import partitioning
from web_analytics_assets.user_events.delta_table import LakeTable
from web_analytics_assets.user_events.partitioning import SCHEMA, SUBJECTS
from web_analytics_assets.user_events.person_lookup import (
    IdentityAssignments,
    LakeSnapshot,
    PersonRequest,
    create_string_array,
)

MAX_DAYS = 36_500


@dataclass(frozen=True, eq=False)
class PublishedLake:
    manifest: Manifest
    lake: LakeSnapshot
    assignments: IdentityAssignments


class UserEventsReader:
    def __init__(self, data_directory: DataDirectory) -> None:
        self.data_directory = data_directory
        self._get_latest_snapshot = lru_cache(maxsize=1)(self._open_latest_snapshot)
        self._get_published_snapshot = lru_cache(maxsize=1)(self._open_published_snapshot)

    def read_people(
        self, ids: Iterable[object], days: float | None = None, stitched: bool = True
    ) -> Any:
        """Read the events of `ids`, oldest first. Stitched rows also have `resolved_id`."""
        start_time, request = compute_start_time(days), PersonRequest(ids)
        if not stitched:
            rows = self._get_unstitched_snapshot().read_rows(request.raw_ids)
            return request.select_rows(rows, start_time)
        published = self.get_published_lake()
        assigned = published.assignments.find_assignments(
            {f"u:{id}" for id in request.possible_users}
        )
        rows = published.lake.read_rows(
            request.raw_ids | {row["user_id"] or row["device_id"] for row in assigned}
        )
        identities = create_string_array(published.assignments.resolve_identities(rows))
        return request.select_rows(rows.append_column("resolved_id", identities), start_time)

    def read_subject(
        self, name: str, days: float | None = None, limit: int | None = None, offset: int = 0
    ) -> Any:
        if name not in SUBJECTS:
            raise UserError(f"There is no subject {name!r}. Choose from: {', '.join(SUBJECTS)}.")
        start_time = compute_start_time(days) or datetime.fromtimestamp(0, UTC)
        files = self._get_unstitched_snapshot().files
        files = [
            file
            for file in files
            if file.subject == name and file.may_contain_since(start_time.date())
        ]
        with duckdb.connect(config=OFFLINE) as connection:
            rows = DuckDBEngine(connection).fetch_arrow(f"""
                from ({partitioning.select_lake_rows(self.data_directory.lake, files)})
                where event_time_unix_nano >= {int(start_time.timestamp() * 10**6) * 1000}
                order by event_time_unix_nano, event_id
                {"" if limit is None else f"limit {int(limit)}"} offset {int(offset)}
            """)
        return rows.cast(SCHEMA)

    def get_summary(self) -> dict[str, Any]:
        files = self._get_unstitched_snapshot().files
        watermark = LakeTable(self.data_directory.lake).read_watermark()
        with read_store(self.data_directory) as store:
            rows = partitioning.select_lake_rows(self.data_directory.lake, files)
            person_count = store.engine.fetch_value(
                f"select count(distinct person_id) from ({rows})"
            )
            last_load_id = watermark.batch if watermark else 0
            (lag,) = store.engine.fetch_rows(f"""
                select count(*) as loads_behind, coalesce(sum(rows_read), 0)::bigint as rows_behind
                from ({store.select_rows("loads")}) where load_id > {last_load_id}
            """)
        return {
            "events": sum(file.row_count for file in files),
            "people": person_count,
            **{
                name: sum(file.row_count for file in files if file.subject == name)
                for name in SUBJECTS
            },
            "files": len(files),
            "bytes": sum((self.data_directory.lake / file.path).stat().st_size for file in files),
            "through": watermark and str(watermark.horizon),
            **lag,
        }

    def _get_unstitched_snapshot(self) -> LakeSnapshot:
        """Open the newest version of the Delta table."""
        try:
            latest_commit = max((self.data_directory.lake / "_delta_log").glob("*.json"))
        except OSError, ValueError:
            raise _create_missing_table_error(self.data_directory.lake) from None
        return self._get_latest_snapshot(latest_commit, get_file_signature(latest_commit))

    def get_published_lake(self) -> PublishedLake:
        """Open the published version, whose rows and identity assignments come from one run."""
        return self._get_published_snapshot(self.data_directory.newest_snapshot)

    def _open_latest_snapshot(self, *_cache_key: object) -> LakeSnapshot:
        return LakeSnapshot(
            self.data_directory.lake, LakeTable(self.data_directory.lake).list_files()
        )

    def _open_published_snapshot(self, snapshot_path: Path | None) -> PublishedLake:
        manifest = Manifest.read_snapshot(snapshot_path) if snapshot_path else Manifest()
        if not {"user_event_files", "event_claims"} <= manifest.tables.keys():
            raise _create_missing_table_error(self.data_directory.lake)
        with read_store(self.data_directory, manifest) as store:
            assignments = IdentityAssignments(
                store.engine.fetch_arrow(store.select_rows("event_claims"))
            )
            files = partitioning.list_lake_files(store)
            return PublishedLake(
                manifest, LakeSnapshot(self.data_directory.lake, files), assignments
            )


def _create_missing_table_error(lake: Path) -> UserError:
    return UserError(
        f"{lake} has not been built and published. `web-analytics run` does that, unless"
        " settings.toml sets user_events = false."
    )


def compute_start_time(days: float | None, end_time: datetime | None = None) -> datetime | None:
    """Return the time `days` before `end_time`, which is now by default."""
    if days is not None and not 0 < days <= MAX_DAYS:
        raise UserError(f"days must be greater than 0 and at most {MAX_DAYS:,}.")
    return (end_time or datetime.now(UTC)) - timedelta(days=days) if days else None
