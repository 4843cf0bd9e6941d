"""Looks up people's rows in the lake's sorted files, and resolves each row's identity."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from web_analytics_assets.common.ids import normalize_id
from web_analytics_assets.user_events.partitioning import FILE_SCHEMA, SCHEMA, LakeFile, get_bucket

PERSON_COLUMN_INDEX = FILE_SCHEMA.get_field_index("person_id")
SUBJECT_COLUMN_INDEX = SCHEMA.get_field_index("subject")
MAX_INDEXED_ROWS = 4096  # The person ids of a file this small, such as one day's, are cached.
MIN_PARALLEL_BUCKETS = 8
OLDEST_FIRST = [("event_time_unix_nano", "ascending"), ("event_id", "ascending")]
ASSIGNMENT_SCHEMA = pa.schema(
    dict.fromkeys(["resolved_id", "device_id", "user_id", "event_id"], pa.string())
)


class SortedFile:
    """The `person_id` range of each row group in a file. Cacheable, since files are immutable."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._metadata = pq.read_metadata(path)
        self._row_group_ranges: list[tuple[int, str, str]] = []
        for index in range(self._metadata.num_row_groups):
            group = self._metadata.row_group(index)
            statistics = group.column(PERSON_COLUMN_INDEX).statistics
            if statistics and statistics.has_min_max:
                self._row_group_ranges.append((index, statistics.min, statistics.max))
            elif (
                not statistics or statistics.null_count < group.num_rows
            ):  # Very long ids get no range.
                self._row_group_ranges.append((index, "", "\U0010ffff"))
        self._person_ids = None
        if self._metadata.num_rows <= MAX_INDEXED_ROWS:
            person_ids = self._open_file().read(["person_id"], use_threads=False)["person_id"]
            self._person_ids = frozenset(person_ids.unique().to_pylist())

    def read_rows(self, person_ids: list[str]) -> Any:
        """Read the rows of `person_ids`, which must be sorted. Return None if there are none."""
        if self._person_ids is not None:
            person_ids = [person_id for person_id in person_ids if person_id in self._person_ids]
        if not person_ids:
            return None
        groups = [
            index
            for index, min_id, max_id in self._row_group_ranges
            if bisect_left(person_ids, min_id) < bisect_right(person_ids, max_id)
        ]
        if not groups:
            return None
        file, requested_ids = self._open_file(), create_string_array(person_ids)
        ids = file.read_row_groups(groups, ["person_id"], use_threads=False)["person_id"]
        is_match = pc.is_in(ids, requested_ids).to_numpy()
        # A range often spans an absent id, so only row groups with a match are decoded.
        matching_groups, start = [], 0
        for index in groups:
            end = start + self._metadata.row_group(index).num_rows
            matching_groups += [index] if is_match[start:end].any() else []
            start = end
        if not matching_groups:
            return None
        rows = file.read_row_groups(matching_groups, use_threads=False)
        return rows.filter(pc.is_in(rows["person_id"], requested_ids))

    def _open_file(self) -> Any:
        return pq.ParquetFile(self._path, metadata=self._metadata, memory_map=True)


get_sorted_file = lru_cache(maxsize=20_000)(SortedFile)


class LakeSnapshot:
    """One version of the table."""

    def __init__(self, root: Path, files: Iterable[LakeFile]) -> None:
        self.files = list(files)
        self._bucket_counts = {file.bucket_count for file in self.files}
        self._by_bucket = defaultdict(list)
        for file in self.files:
            self._by_bucket[file.bucket].append((root / file.path, file.subject))

    def read_rows(self, person_ids: Collection[str]) -> Any:
        by_bucket = defaultdict(list)
        for person_id in sorted(person_ids):
            for bucket_count in self._bucket_counts:
                by_bucket[get_bucket(person_id, bucket_count)].append(person_id)
        if len(by_bucket) < MIN_PARALLEL_BUCKETS:
            bucket_tables = list(map(self._read_bucket, by_bucket, by_bucket.values(), strict=True))
        else:
            with ThreadPoolExecutor(pa.cpu_count()) as pool:
                bucket_tables = list(pool.map(self._read_bucket, by_bucket, by_bucket.values()))
        tables = [table for tables in bucket_tables for table in tables]
        return pa.concat_tables(tables) if tables else SCHEMA.empty_table()

    def _read_bucket(self, bucket: str, person_ids: list[str]) -> list[Any]:
        tables = []
        for path, subject in self._by_bucket.get(bucket, ()):
            if (rows := get_sorted_file(path).read_rows(person_ids)) is not None:
                subjects = pa.repeat(create_string_array([subject])[0], len(rows))
                tables.append(rows.add_column(SUBJECT_COLUMN_INDEX, "subject", subjects))
        return tables


def create_string_array(values: Iterable[str]) -> Any:
    return pa.array(list(values), pa.string())


def is_in_values(column: Any, values: Iterable[str]) -> Any:
    return pc.is_in(column, create_string_array(values))


def filter_by_values(table: Any, column: str, values: Iterable[str]) -> Any:
    return table.filter(is_in_values(table[column], values)) if len(table) else table


def get_devices(rows: Any) -> Any:
    """Return the `device_id` of each lake row. An event with only a user has `user:ID`."""
    return pc.coalesce(rows["anonymous_id"], _add_prefix("user:", rows["user_id"]))


def _add_prefix(prefix: str, column: Any) -> Any:
    return pc.binary_replace_slice(column, 0, 0, prefix)


class PersonRequest:
    """The ids of a read. An id with no prefix is a user if one exists, and otherwise a device."""

    def __init__(self, ids: Iterable[object]) -> None:
        normalized_ids = {normalize_id(str(id)) for id in ids}
        self._prefixed_ids = {id for id in normalized_ids if id.startswith(("u:", "d:"))}
        self._bare_ids = normalized_ids - self._prefixed_ids
        self.possible_users, self.possible_devices = (
            self._bare_ids | {id[2:] for id in self._prefixed_ids if id[0] == kind} for kind in "ud"
        )
        self.raw_ids = self.possible_users | self.possible_devices

    def select_rows(self, rows: Any, start_time: datetime | None) -> Any:
        """Return the requested people's `rows` from `start_time` on, oldest first.

        Rows go by their `resolved_id` if they have that column, and otherwise by their own ids.
        """
        own_users = _add_prefix("u:", rows["user_id"])
        identities = (
            rows["resolved_id"]
            if "resolved_id" in rows.column_names
            else pc.coalesce(own_users, _add_prefix("d:", rows["person_id"]))
        )
        existing = {*own_users.unique().to_pylist(), *identities.unique().to_pylist()}
        requested = self._prefixed_ids | {
            f"u:{id}" if f"u:{id}" in existing else f"d:{id}" for id in self._bare_ids
        }
        rows = rows.filter(is_in_values(identities, requested))
        if start_time:
            rows = rows.filter(pc.greater_equal(rows["event_time"], start_time))
        return rows.sort_by(OLDEST_FIRST)


class IdentityAssignments:
    """The rows of `event_claims`: events whose `resolved_id` is not their raw user or device."""

    def __init__(self, table: Any) -> None:
        self._table = table.select(ASSIGNMENT_SCHEMA.names).cast(ASSIGNMENT_SCHEMA)

    def find_assignments(self, identities: Collection[str]) -> list[dict[str, Any]]:
        return self._filter_rows("resolved_id", identities)

    def resolve_identities(self, rows: Any) -> list[str]:
        """Return the `resolved_id` of each `user_events` row in `rows`."""
        users, devices = rows["user_id"].to_pylist(), get_devices(rows).to_pylist()
        by_event, by_device_and_user = {}, {}
        for assignment in self._filter_rows("device_id", set(devices)):
            if assignment["event_id"] is None:
                by_device_and_user[assignment["device_id"], assignment["user_id"]] = assignment[
                    "resolved_id"
                ]
            else:
                by_event[assignment["event_id"]] = assignment["resolved_id"]
        events = zip(rows["event_id"].to_pylist(), devices, users, strict=True)
        return [
            by_event.get(event)
            or by_device_and_user.get((device, user))
            or _format_identity(user, device)
            for event, device, user in events
        ]

    def _filter_rows(self, column: str, values: Collection[str]) -> list[dict[str, Any]]:
        return list(filter_by_values(self._table, column, values).to_pylist())


def _format_identity(user: str | None, device: str) -> str:
    return f"u:{user}" if user else f"d:{device}"
