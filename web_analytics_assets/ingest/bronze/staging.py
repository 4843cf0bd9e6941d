"""Writes input files to bronze as delivered. Small files with one structure share a bronze file."""

import json
import re
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import duckdb

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import FileRule
from web_analytics_assets.engines.duckdb_engine import DuckDBEngine
from web_analytics_assets.engines.selection import estimate_row_count
from web_analytics_assets.ingest import limits
from web_analytics_assets.ingest.bronze import record_store
from web_analytics_assets.ingest.bronze.load_table import Load
from web_analytics_assets.ingest.bronze.scanning import list_json_keys, scan_parts
from web_analytics_assets.ingest.discovery import sidecar_files, spool
from web_analytics_assets.ingest.mapping import functions
from web_analytics_assets.ingest.mapping.mapper import create_format_detector, validate_mapping
from web_analytics_assets.ingest.mapping.member_paths import ZipMember, verify_member_paths
from web_analytics_assets.ingest.readers import append_detection
from web_analytics_assets.ingest.readers.decompression import FilePart, Unpacker
from web_analytics_assets.ingest.readers.structure_detection import (
    FileStructure,
    FormatDetector,
    detect_structure,
)
from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode
from web_analytics_assets.storage.manifest import BronzeFile, BronzeSchema, Manifest
from web_analytics_assets.storage.table_store import TableStore

SYSTEM_ERROR_PATTERN = "(?i)could not write|no space|quota|read-only|too many open|file too large"
SCHEMA_KINDS: dict[str, Literal["typed", "text", "json"]] = {
    "parquet": "typed",
    "delimited": "text",
}
MIN_COPY_BYTES = 4 * limits.MIB
MAX_PENDING_BYTES = 2048 * limits.MIB  # Unpacked text is flushed to bronze above this size.


@dataclass
class InputFile:
    """An input file and the state of its load."""

    path: Path
    name: str
    digest: str
    rule: FileRule
    prefix_digests: dict[int, str] = field(default_factory=dict)
    """The digests of its prefixes by length, if they were computed together with `digest`."""
    partition_values: dict[str, str] = field(default_factory=dict)
    """The values of its `key=value` directories, still percent-encoded."""
    load_id: int = 0
    format: str = ""
    row_count: int = 0
    detected_settings: dict[str, str] = field(default_factory=dict)
    """The date order and decimal separator detected from its values."""
    rejection: RejectedFileError | None = None
    skip_reason: str | None = None
    """The sidecar kind or `sidecar_files.EMPTY`, if the file is skipped."""
    delimiters: set[str] = field(default_factory=set)
    """The delimiter of each part. It is "" for a part that is not delimited text with a header."""
    may_continue: bool = True
    """False once another file has been chosen to continue the load of this file's prefix."""
    previous_load: Load | None = None
    """The load of this file's prefix, if the file was appended to."""
    append_state: Load = field(default_factory=dict)
    """The `loads` columns for append detection, such as `text_bytes` and `resume_at`."""
    spool_structure: FileStructure | None = None
    """Set for a spool file, whose structure is fixed."""

    @property
    def first_load_id(self) -> int:
        return int(self.previous_load["first_load_id"]) if self.previous_load else self.load_id


Members = list[tuple[InputFile, FilePart]]


class StagedFile(NamedTuple):
    schema: BronzeSchema
    bronze_file: BronzeFile
    is_unfinished: bool


@contextmanager
def wrap_reader_errors() -> Iterator[None]:
    """Convert a DuckDB error to a `RejectedFileError`. Re-raise disk and memory errors."""
    try:
        yield
    except duckdb.OutOfMemoryException, duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        message = str(error)
        if isinstance(error, duckdb.IOException) and re.search(SYSTEM_ERROR_PATTERN, message):
            raise
        if "maximum line size" in message.lower() or "maximum_object_size" in message:
            limit_mib = limits.MAX_RECORD_BYTES // limits.MIB
            raise RejectedFileError(RejectionCode.RECORD_TOO_LARGE, limit_mib=limit_mib) from None
        cause = message.partition("\n")[0].partition("Error: ")[2] or message
        before, _, after = cause.partition(' in file "')
        cause = before + after.partition('"')[2]
        cause = cause.replace("input length is 0", "a comma has no record after it")
        raise RejectedFileError(RejectionCode.DAMAGED, detail=cause.strip(" .")) from None


def stage_files(
    store: TableStore,
    input_files: list[InputFile],
    forced_format: str | None,
    previous_loads: append_detection.PreviousLoads,
) -> None:
    """Write `input_files` to bronze, and set the `row_count` or `rejection` of each."""
    engine = store.choose_engine(estimate_row_count(input_file.path for input_file in input_files))
    task = partial(_stage_batch, store.data_directory, forced_format, previous_loads)
    manifest = store.manifest
    files_by_load_id = {input_file.load_id: input_file for input_file in input_files}
    for updated_files, staged_files in engine.map_tasks(
        task, engine.split_into_batches(input_files)
    ):
        for updated_file in updated_files:
            # A task on an executor updates a copy of the input file.
            vars(files_by_load_id[updated_file.load_id]).update(vars(updated_file))
        for schema, bronze_file, is_unfinished in staged_files:
            bronze_file.schema_index = manifest.register_schema(schema)
            bronze_file.file = store.register_file(
                store.get_path(bronze_file.file), bronze_file.file.row_count
            )
            manifest.bronze_files.append(bronze_file)
            records = record_store.select_records(store, schema, [bronze_file])
            id_query = f"select load_id, _record_id from ({records})"
            for row in store.engine.fetch_rows(id_query) if is_unfinished else ():
                append_state = files_by_load_id[row["load_id"]].append_state
                append_state.setdefault("unfinished_records", []).append(row["_record_id"])


def _stage_batch(
    data_directory: DataDirectory,
    forced_format: str | None,
    previous_loads: append_detection.PreviousLoads,
    engine: DuckDBEngine,
    input_files: list[InputFile],
) -> tuple[list[InputFile], list[StagedFile]]:
    functions.install_functions(engine.connection)
    stager = Stager(TableStore(data_directory, engine, Manifest()), forced_format, previous_loads)
    stager.stage(input_files)
    return input_files, stager.staged_files


class Stager:
    def __init__(
        self,
        store: TableStore,
        forced_format: str | None,
        previous_loads: append_detection.PreviousLoads,
    ) -> None:
        self._store = store
        self._forced_format = forced_format
        self._previous_loads = previous_loads
        self.staged_files: list[StagedFile] = []
        self._groups: defaultdict[tuple[FileStructure, str], Members] = defaultdict(list)

    def stage(self, input_files: list[InputFile]) -> None:
        """Write the bronze files for each structure in `input_files`."""
        temp_directory = self._store.data_directory.temp / f"input-{secrets.token_hex(4)}"
        unpacker, pending_bytes = Unpacker(temp_directory), 0
        for input_file in input_files:
            input_file.row_count, input_file.previous_load, input_file.append_state = 0, None, {}
            try:
                if structure := input_file.spool_structure:
                    self._group_spool_file(input_file, structure, temp_directory)
                else:
                    pending_bytes += self._unpack_and_group(input_file, unpacker)
            except RejectedFileError as error:
                input_file.rejection, input_file.skip_reason = error, None
            if pending_bytes > MAX_PENDING_BYTES:
                self._write_groups()
                pending_bytes = 0
        self._write_groups()
        shutil.rmtree(temp_directory)
        for input_file in input_files:
            if not (
                input_file.row_count
                or input_file.previous_load
                or input_file.rejection
                or input_file.skip_reason
            ):
                input_file.skip_reason = sidecar_files.EMPTY

    def _group_spool_file(
        self, input_file: InputFile, structure: FileStructure, temp_directory: Path
    ) -> None:
        part = FilePart(temp_directory / input_file.path.name, is_parquet=False)
        spool.copy_complete_lines(input_file.path, part.path)
        input_file.format = structure.format
        if part.path.stat().st_size:
            self._groups[structure, input_file.rule.pattern].append((input_file, part))

    def _unpack_and_group(self, input_file: InputFile, unpacker: Unpacker) -> int:
        """Unpack `input_file`, add its parts to `_groups`, and return their size in bytes."""
        format_detector = create_format_detector(
            input_file.rule, self._forced_format, tuple(input_file.partition_values)
        )
        parts = unpacker.unpack_file(input_file.path, input_file.rule.encoding or "utf-8")
        unpacked_bytes = sum(part.path.lstat().st_size for part in parts)
        structures = (
            self._detect_part_structure(input_file, part, format_detector) for part in parts
        )
        event_parts = [
            (part, structure)
            for part, structure in zip(parts, structures, strict=True)
            if structure
        ]
        if event_parts:  # An archive can contain both sidecar files and events.
            input_file.skip_reason = None
        if (
            len(event_parts) == 1
            and (structure := event_parts[0][1]).container in append_detection.APPENDABLE_CONTAINERS
        ):
            text_part, partition_json = event_parts[0][0], json.dumps(input_file.partition_values)
            prefix_digests = input_file.prefix_digests if text_part.is_verbatim else {}
            previous_loads = self._previous_loads if input_file.may_continue else {}
            appended_text = append_detection.split_appended_text(
                text_part,
                structure,
                input_file.name,
                partition_json,
                previous_loads,
                prefix_digests,
            )
            input_file.previous_load = appended_text.previous_load
            input_file.append_state = appended_text.append_state
            event_parts = [(part, structure) for part in appended_text.parts]
        mapped_keys = list(input_file.partition_values) if input_file.rule.fields else []
        for part, structure in event_parts:
            input_file.format = structure.format
            input_file.delimiters.add(structure.separator if structure.skip else "")
            group_key = f"{input_file.rule.pattern} {mapped_keys} {bool(input_file.previous_load)}"
            self._groups[structure, group_key].append((input_file, part))
        return unpacked_bytes

    def _detect_part_structure(
        self, input_file: InputFile, part: FilePart, format_detector: FormatDetector
    ) -> FileStructure | None:
        """Return the structure of `part`, or None if it is blank or a sidecar file."""
        name = part.member or input_file.name
        try:
            structure = detect_structure(part, format_detector)
        except RejectedFileError as error:
            is_unknown = error.code is RejectionCode.UNKNOWN_FORMAT or part.rejection
            if not (is_unknown and (kind := sidecar_files.detect_sidecar_kind(part, name))):
                raise
        else:
            # A sidecar file can be detected as events, especially if the format is forced.
            is_forced = self._forced_format or input_file.rule.format
            may_be_sidecar = (
                is_forced or sidecar_files.has_sidecar_name(name)
            ) and not input_file.rule.fields
            if not (
                structure
                and may_be_sidecar
                and (kind := sidecar_files.detect_sidecar_kind(part, name))
            ):
                return structure
        if not (
            input_file.skip_reason and sidecar_files.may_hold_personal_data(input_file.skip_reason)
        ):
            input_file.skip_reason = kind
        return None

    def _write_groups(self) -> None:
        for (structure, _), members in self._groups.items():
            small_members = []
            for input_file, part in members:
                if part.is_parquet and part.path.stat().st_size >= MIN_COPY_BYTES:
                    self._write_or_reject(structure, [(input_file, part)])
                else:
                    small_members.append((input_file, part))
            if small_members:
                self._write_or_reject(structure, small_members)
            for _, part in members:
                part.path.unlink()
        self._groups.clear()

    def _write_or_reject(self, structure: FileStructure, members: Members) -> None:
        """Write `members`. On an error, bisect them to find the files to reject."""
        try:
            with wrap_reader_errors():
                self._write_members(structure, members)
        except RejectedFileError as error:
            if len(members) == 1:
                members[0][0].rejection = error
                return
            middle = len(members) // 2
            self._write_or_reject(structure, members[:middle])
            self._write_or_reject(structure, members[middle:])

    def _write_members(self, structure: FileStructure, members: Members) -> None:
        """Write `members` to bronze, with unfinished lines in separate files to identify them."""
        first_file = members[0][0]
        is_copy = structure.container == "parquet" and len(members) == 1
        finished, unfinished = (
            scan_parts(
                self._store,
                structure,
                [
                    (file.load_id, part)
                    for file, part in members
                    if part.is_unfinished == is_unfinished
                ],
                is_copy,
            )
            for is_unfinished in (False, True)
        )
        files = finished.files + unfinished.files
        schema = BronzeSchema(
            kind=SCHEMA_KINDS.get(structure.container, "json"),
            format=structure.format,
            columns=structure.columns or list_json_keys(self._store, files),
            types=structure.types,
            partition_keys=tuple(first_file.partition_values) if first_file.rule.fields else (),
            rule=first_file.rule,
            is_continued=bool(first_file.previous_load and first_file.rule.fields),
        )
        validate_mapping(self._store, schema, files[0], is_copy)
        zip_members = [
            ZipMember(part, file.name, file.partition_values)
            for file, part in members
            if part.member
        ]
        if zip_members:
            verify_member_paths(self._store, structure, schema, zip_members)
        malformed_schema = BronzeSchema(
            kind="malformed",
            format=structure.format,
            columns=structure.columns,
            rule=first_file.rule,
        )
        input_files = {input_file.load_id: input_file for input_file, _ in members}
        for scan_result in (finished, unfinished):
            for file in scan_result.files + scan_result.malformed_files:
                if not file.row_count:
                    continue
                bronze_file = BronzeFile(
                    file=file,
                    schema_index=0,
                    first_load_id=min(input_files),
                    last_load_id=max(input_files),
                    is_copy=is_copy,
                )
                file_schema = malformed_schema if file in scan_result.malformed_files else schema
                self.staged_files.append(
                    StagedFile(file_schema, bronze_file, scan_result is unfinished)
                )
            for load_id, row_count in scan_result.row_counts.items():
                input_files[load_id].row_count += row_count
