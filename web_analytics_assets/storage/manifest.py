"""The state of a data directory. Atomically replacing the manifest file is the commit."""

import json
import os
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import FileRule, Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.storage.manifest_upgrade import upgrade_field_names

FORMAT_VERSION = 3
ROWS_PER_FILE = 2**36  # Row address = file number * ROWS_PER_FILE + row index.
TOMBSTONES_TABLE = "forgotten"
"""A table of salted hashes of erased users, their unshared devices and their other events."""
RESTATEMENTS_TABLE = "marts.restatements"
PRIMARY_TABLES = ("loads", "open_days", TOMBSTONES_TABLE, RESTATEMENTS_TABLE)


class DataFile(BaseModel, frozen=True):
    number: int
    path: str
    """Relative to the tables directory, so that a data directory can be moved."""
    row_count: int
    is_sparse: bool = False
    """Whether it lacks its table's `sparse_columns`, which then read as null."""


class RemovedRows(BaseModel, frozen=True):
    """A file of the rows removed from a table, each with its `_address` in a data file."""

    file: DataFile
    counts: dict[int, int]
    """Rows removed, by the number of the data file that contains them."""


class Change(BaseModel, frozen=True):
    version: int
    added: list[DataFile]
    removed: list[DataFile]


class Progress(BaseModel):
    """The manifest version up to which a model or a check has processed its inputs."""

    fingerprint: str = ""
    fingerprint_parts: dict[str, str] = {}
    """The hashes that a model's fingerprint is made of, by label."""
    version: int = 0
    passed: bool = True
    is_blocking: bool = False
    message: str = ""
    """The message of a failed check. `forget` does not erase it, so it quotes no row."""
    rows_by_day: dict[date, int] = {}
    """The cached row counts of a table."""
    failed_at: int = 0
    """The version at which a check failed. `version` is not advanced, so it can recheck."""


class Table(BaseModel):
    columns: dict[str, str] = {}
    sparse_columns: list[str] = []
    """Columns that most files omit, since an all-null column is as slow to write as a full one."""
    files: list[DataFile] = []
    removals: list[RemovedRows] = []
    built_at: int = 0
    changed_at: int = 0
    change_log: list[Change] = []
    log_starts_at: int = 0
    """A reader at an earlier version cannot catch up from the change log, and is rebuilt."""

    def count_removed_rows(self, file: DataFile) -> int:
        return sum(removal.counts.get(file.number, 0) for removal in self.removals)

    @property
    def row_count(self) -> int:
        removed = sum(sum(removal.counts.values()) for removal in self.removals)
        return sum(file.row_count for file in self.files) - removed

    def may_have_refilled(self, since_version: int) -> bool:
        """Return whether, after `since_version`, rows were removed and later ones added."""
        removals = (
            change.version
            for change in self.change_log
            if change.version > since_version and change.removed
        )
        first = next(removals, self.changed_at)
        return any(change.added for change in self.change_log if change.version > first)

    def count_changed_rows(self, since_version: int) -> int:
        """Count the rows changed after `since_version`, or all rows if the log starts later."""
        if since_version < self.log_starts_at:
            return self.row_count
        return sum(self.count_changes(since_version))

    def count_changes(self, since_version: int) -> tuple[int, int]:
        """Return the added and removed row counts in the change log after `since_version`."""
        changes = [change for change in self.change_log if change.version > since_version]
        added = sum(file.row_count for change in changes for file in change.added)
        return added, sum(file.row_count for change in changes for file in change.removed)


class BronzeSchema(BaseModel, frozen=True):
    """The structure and read options of the records in a bronze file."""

    kind: Literal["json", "text", "typed", "malformed"]
    format: str
    columns: tuple[str, ...] = ()
    """The names as in the source file. For JSON, the top-level keys of its records."""
    types: str = ""
    partition_keys: tuple[str, ...] = ()
    """For a file with a `[[files]]` mapping, its partition keys, which derived ids can read."""
    rule: FileRule | None = None
    is_continued: bool = False
    """The records were appended to a file, so they may lack keys that its mapping names."""


class BronzeFile(BaseModel):
    """A bronze file. It is a copy of one load, or has a last column with each row's load."""

    file: DataFile
    schema_index: int
    first_load_id: int
    last_load_id: int
    is_copy: bool = False
    stored_ids: tuple[int, int] | None = None
    """A rewritten file also stores each `_record_id`. These are the lowest and the highest."""

    @property
    def record_ids(self) -> tuple[int, int]:
        first = self.file.number * ROWS_PER_FILE
        return self.stored_ids or (first, first + self.file.row_count - 1)

    def overlaps(self, first: int, last: int) -> bool:
        return self.record_ids[0] <= last and first <= self.record_ids[1]

    def is_newer_than(self, version: int) -> bool:
        return self.record_ids[0] // ROWS_PER_FILE > version


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    version: int = 0
    event_origin: Literal["demo", "real"] | None = None
    first_day: date | None = None
    newest_day: date | None = None
    horizon: date | None = None
    is_all_from_servers: bool = False
    reporting_currency: str | None = None
    """The currency of the last publish, which is the default from then on."""
    bronze_schemas: list[BronzeSchema] = []
    bronze_files: list[BronzeFile] = []
    tables: dict[str, Table] = {}
    progress: dict[str, Progress] = {}
    input_signature: str = ""
    """A digest of the names, sizes and times in `landing/` when it was last loaded."""
    rejected_files: dict[str, str] = {}
    """The files that the last load rejected, each with a cause that quotes no content."""
    last_load_id: int = 0
    unloaded_digests: list[str] = []
    """Digests of unloaded files, which are excluded in every partition."""
    unloaded_partitions: dict[str, list[str]] = {}
    """For the digest of an unloaded file with partition values, the JSON of those values."""
    duplicate_files: dict[str, str] = {}
    """The digest of each file that was skipped because its content was already loaded."""
    sidecar_digests: list[str] = []
    """Digests of the files that the last load skipped, so that they are not read again."""
    salt: str = ""
    erased_with_parser: str = ""
    """The fingerprint of `parsed_records` under which no stored record matches a tombstone."""
    pending_purge: Literal["remove", "erase"] | None = None
    """Set while old files contain removed records. `erase` also deletes those of open readers."""
    purged_at: int = 0
    """The version of the last publish that removed records."""
    settings: dict[str, Any] = {}
    """The settings that the published tables were built with."""
    today: date | None = None
    now: datetime | None = None
    """The values of `$today` and `$now` that the published tables were built with."""
    published_roots: list[str] = []
    """The data directory's path at the last publish, after those that it is a copy of."""
    published_digest: str = ""
    """A digest of the state that the published database was built from."""
    published_input_signature: str = ""
    """The `input_signature` at the last publish. Empty if an export has failed since."""

    @classmethod
    def read(cls, data_directory: DataDirectory) -> Manifest:
        """Raise if the manifest is missing, damaged, or older than the newest snapshot."""
        # Listed first, as a concurrent run may add a newer one.
        snapshot = data_directory.newest_snapshot
        if not data_directory.manifest.exists():
            if not snapshot:
                return cls()
            problem = "is missing"
        elif not (manifest := cls._try_parse(data_directory.manifest)):
            problem = "is damaged"
        # Writing a snapshot increments the version, which a killed run has not committed.
        elif snapshot and manifest.version + 1 < get_snapshot_version(snapshot):
            problem = "is older than the published tables, so a run would lose events"
        else:
            return manifest
        if snapshot and cls._try_parse(snapshot):
            raise UserError(
                f"{data_directory.manifest} {problem}. Replace it with a copy of {snapshot}, and"
                " run `web-analytics run`. Repeat any load, unload or forget that was not"
                " published."
            )
        raise UserError(
            f"{data_directory.manifest} {problem}, and there is no intact snapshot of it."
            f" Restore all of {data_directory.root} from one backup, or load the input files into"
            " a new data directory."
        )

    @classmethod
    def read_snapshot(cls, path: Path) -> Manifest:
        """Read a snapshot in `store/editions/`."""
        if manifest := cls._try_parse(path):
            return manifest
        raise UserError(
            f"The snapshot {path} is damaged. Delete it, and run"
            " `web-analytics run --full-refresh`."
        )

    @classmethod
    def _try_parse(cls, path: Path) -> Manifest | None:
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has data format {content['format_version']}, and this version reads"
                    f" up to format {FORMAT_VERSION}. Upgrade web-analytics."
                )
            if content["format_version"] < 3:
                upgrade_field_names(content)
            return cls.model_validate(content)
        except ValueError, KeyError, TypeError:
            return None

    @property
    def failing_checks(self) -> list[str]:
        return sorted(key for key, progress in self.progress.items() if not progress.passed)

    def list_changed_settings(self, settings: Settings) -> list[str]:
        """Return the names of the `settings` that differ from those of the last publish."""
        values = settings.model_dump(mode="json", include=set(self.settings))
        return [name for name, value in values.items() if value != self.settings[name]]

    def reset_derived_tables(self) -> None:
        """Drop every derived table. The next publish rebuilds those that had been built."""
        self.tables = {name: table for name, table in self.tables.items() if name in PRIMARY_TABLES}
        for progress in self.progress.values():
            progress.fingerprint = ""

    def register_schema(self, schema: BronzeSchema) -> int:
        if schema not in self.bronze_schemas:
            self.bronze_schemas.append(schema)
        return self.bronze_schemas.index(schema)

    def next_version(self) -> int:
        self.version += 1
        return self.version

    def get_live_paths(self) -> set[str]:
        files = [bronze_file.file for bronze_file in self.bronze_files]
        for table in self.tables.values():
            files += [*table.files, *(removal.file for removal in table.removals)]
            files += [
                file for change in table.change_log for file in (*change.added, *change.removed)
            ]
        return {file.path for file in files}


def get_snapshot_version(snapshot: Path) -> int:
    return int(snapshot.stem.partition("-")[0])


def sync_to_disk(path: Path) -> None:
    """Flush a file, or a directory's entries, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(path: Path, text: str) -> None:
    temp_file = path.with_name(f".{path.name}.draft")
    try:
        temp_file.write_text(text, encoding="utf-8")
        sync_to_disk(temp_file)
        temp_file.replace(path)
    finally:
        temp_file.unlink(missing_ok=True)
    sync_to_disk(path.parent)
