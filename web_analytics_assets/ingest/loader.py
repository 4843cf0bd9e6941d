"""Loads new input files: the valid ones in one commit, and no record of a rejected one."""

import hashlib
import json
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from web_analytics_assets.common.urls import is_url
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import RejectedFilesError, UserError
from web_analytics_assets.ingest.bronze import load_table, record_removal, record_store
from web_analytics_assets.ingest.bronze.spool_input import create_spool_input
from web_analytics_assets.ingest.bronze.staging import InputFile, stage_files, wrap_reader_errors
from web_analytics_assets.ingest.discovery import (
    digests,
    local_files,
    sidecar_files,
    sources,
    spool,
)
from web_analytics_assets.ingest.discovery.load_history import LoadHistory
from web_analytics_assets.ingest.discovery.partitions import PartitionRoots
from web_analytics_assets.ingest.discovery.remote_files import ObjectFetcher
from web_analytics_assets.ingest.mapping import functions
from web_analytics_assets.ingest.mapping.file_rules import get_file_rule
from web_analytics_assets.ingest.readers import append_detection
from web_analytics_assets.ingest.rejection import RejectedFileError, Rejections, create_access_error
from web_analytics_assets.ingest.validation import AMBIGUITIES, validate_parsed_files
from web_analytics_assets.storage.table_store import TableStore

MAX_SPOOL_SPLITS = 30  # In one run. The next run continues with the files that still fail.


@dataclass
class LoadResult:
    loaded: list[InputFile] = field(default_factory=list)
    rejected: Rejections = field(default_factory=dict)
    duplicates: dict[str, str] = field(default_factory=dict)
    """The digest, by file name, of each file whose content was already loaded or unloaded."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The digest, by file name, of each sidecar file, marker and empty file."""
    personal_data_sidecars: list[str] = field(default_factory=list)
    """The names of the newly read sidecar files that can contain personal data."""


@dataclass
class Loader:
    store: TableStore
    settings: Settings
    build_model: Callable[[str], object]
    """Brings the named model up to date."""
    find_erased_or_expired_records: Callable[[int], record_removal.RecordsToDelete]
    """Finds the erased or expired records among those parsed after the given version."""

    def __post_init__(self) -> None:
        self.fetcher = ObjectFetcher(self.store.data_directory)
        self.partition_roots: PartitionRoots | None = None
        """Overrides the default roots, for a dry run on a file from another data directory."""
        self._marker_names: list[str] = []

    def load_files(self, paths: Iterable[Path | str], forced_format: str | None) -> LoadResult:
        load_result, history = LoadResult(), LoadHistory(self.store)
        locations = list(map(local_files.resolve_input, paths))
        try:
            discovered_files = self.discover_files(
                locations, load_result.rejected, history.get_loaded_lengths()
            )
            if input_files := self._select_new_files(
                discovered_files, locations, history, load_result
            ):
                self._prepare_parsing()
                current_digests = {file.name: file.digest for file in discovered_files}
                previous_loads = history.find_changed_loads(
                    current_digests, self.fetcher.object_index
                )
                self._load_with_retries(input_files, forced_format, previous_loads)
        finally:
            self.fetcher.delete_local_copies()
        load_result.loaded = [
            file for file in input_files if not (file.rejection or file.skip_reason)
        ]
        load_result.skipped |= {file.name: file.digest for file in input_files if file.skip_reason}
        load_result.personal_data_sidecars = [
            file.name
            for file in input_files
            if file.skip_reason and sidecar_files.may_hold_personal_data(file.skip_reason)
        ]
        load_result.rejected |= {
            file.name: file.rejection for file in input_files if file.rejection
        }
        self.fetcher.save_index(filter(is_url, load_result.skipped))
        loaded_files = history.files | {(file.name, file.digest) for file in load_result.loaded}
        with self.store.transaction():
            manifest = self.store.manifest
            duplicates = manifest.duplicate_files | _exclude_urls(load_result.duplicates)
            manifest.duplicate_files = {
                name: digest
                for name, digest in duplicates.items()
                if (name, digest) not in loaded_files
            }
            manifest.sidecar_digests = sorted(set(_exclude_urls(load_result.skipped).values()))
        spool_result = self.load_spool()
        load_result.loaded += spool_result.loaded
        load_result.rejected |= spool_result.rejected
        return load_result

    def load_spool(self) -> LoadResult:
        """Move the collected events from the spool to bronze. A dry run changes no spool file.

        A file that a killed run loaded but did not delete is loaded again, as duplicates. One on
        which parsing fails is bisected, so that an event cannot block the others.
        """
        store, load_result = self.store, LoadResult()
        list_files = spool.list_files if store.is_dry_run else spool.seal_files
        paths, remaining_splits = deque(list_files(store.data_directory)), MAX_SPOOL_SPLITS
        while paths:
            input_file = self._load_spool_file(path := paths.popleft())
            if not input_file.rejection:
                load_result.loaded += [input_file] if input_file.row_count else []
                if not store.is_dry_run:
                    path.unlink()
            elif remaining_splits and not store.is_dry_run:
                remaining_splits -= 1
                paths += spool.split_file(path)
            else:
                name = local_files.get_display_name(path, store.data_directory)
                load_result.rejected[name] = input_file.rejection
        return load_result

    def _load_spool_file(self, path: Path) -> InputFile:
        self._prepare_parsing()
        input_file = create_spool_input(path)
        with self.store.transaction():
            self._load_with_retries([input_file], None, {})
            if input_file.row_count and not input_file.rejection:
                sources.mark_unpublished(self.store.manifest)
        return input_file

    def _prepare_parsing(self) -> None:
        functions.install_functions(self.store.engine.connection)
        if load_table.TABLE in self.store.tables:
            self.build_model("repeated_records")  # So that a load parses only its own files.

    def inspect_file(self, location: Path | str, forced_format: str | None) -> InputFile:
        """Load `location` into a temporary store, and keep its records even if it is rejected."""
        functions.install_functions(self.store.engine.connection)
        load_result, location = LoadResult(), local_files.resolve_input(location)
        if isinstance(location, str) and isinstance(
            listing := self.fetcher.list_objects(location), dict
        ):
            for first_url in sorted(listing.keys() - {location})[:1]:
                raise UserError(f"{location} is a prefix. Name one object, such as {first_url}")
        discovered_files = self.discover_files([location], load_result.rejected)
        input_files = self._select_new_files(
            discovered_files, [location], LoadHistory(self.store), load_result
        )
        path = self.fetcher.get_local_path(location) if isinstance(location, str) else location
        if sidecar_files.is_marker(path.name, path):
            rule = get_file_rule(location, self.settings)
            return InputFile(path, path.name, "", rule, skip_reason=sidecar_files.MARKER)
        for input_file in input_files:
            with self.store.transaction():
                while (
                    not self._try_load_files([input_file], forced_format, {})
                    and not input_file.rejection
                ):
                    self.store.roll_back()
            return input_file
        raise RejectedFilesError(load_result.rejected)

    def discover_files(
        self,
        locations: list[Path | str],
        rejections: Rejections,
        loaded_lengths: Mapping[str, list[int]] | None = None,
    ) -> list[InputFile]:
        """Return every input file with its digest. Add inaccessible ones to `rejections`."""
        data_directory, input_files = self.store.data_directory, []
        paths = [location for location in locations if isinstance(location, Path)]
        for source in sources.list_source_directories(data_directory, self.settings):
            if source.exists():
                paths.append(source)
            else:
                name = local_files.get_display_name(source, data_directory)
                rejections[name] = create_access_error("there is no such directory")
        file_paths = local_files.list_delivered_files(data_directory, paths)
        names = {
            file: local_files.get_display_name(file, data_directory)
            for file in file_paths
            if not sidecar_files.is_marker(file.name, file)
        }
        self._marker_names = [
            local_files.get_display_name(file, data_directory)
            for file in file_paths
            if file not in names
        ]
        prefix_lengths = {
            file: (loaded_lengths or {}).get(name, []) for file, name in names.items()
        }
        for path, file_digest in digests.hash_files(self.store, prefix_lengths).items():
            if isinstance(file_digest, OSError):
                rejections[names[path]] = create_access_error(file_digest.strerror or file_digest)
            else:
                input_files.append(self._create_input_file(path, names[path], file_digest.digest))
                input_files[-1].prefix_digests = file_digest.prefixes
        urls = [location for location in locations if isinstance(location, str)]
        for url in urls:
            if self.fetcher.list_objects(url) == {}:
                rejections[url] = create_access_error(
                    "there is no such object, and none under that prefix"
                )
        object_urls = self.fetcher.discover_objects(
            [*urls, *sources.list_source_urls(self.settings)], rejections
        )
        return input_files + [
            self.create_remote_input(url, self.fetcher.object_index[url].digest)
            for url in object_urls
        ]

    def create_remote_input(self, url: str, digest: str) -> InputFile:
        return self._create_input_file(self.fetcher.get_local_path(url), url, digest)

    def _create_input_file(self, path: Path, name: str, digest: str) -> InputFile:
        input_file = InputFile(
            path, name, digest, get_file_rule(name if is_url(name) else path, self.settings)
        )
        if input_file.rule.fields:  # A mapping can name any directory of the path.
            input_file.partition_values = local_files.parse_partition_values(
                Path(name) if is_url(name) else path
            )
        if input_file.partition_values:
            hash_input = input_file.digest + json.dumps(input_file.partition_values)
            input_file.digest = hashlib.sha256(hash_input.encode()).hexdigest()
        return input_file

    def _fetch_missing_objects(
        self, input_files: list[InputFile], rejections: Rejections
    ) -> list[InputFile]:
        """Fetch the indexed objects that have no local copy. Omit those whose fetch fails."""
        missing_urls = {
            file.name for file in input_files if is_url(file.name) and not file.path.exists()
        }
        fetched_digests = self.fetcher.fetch_objects(sorted(missing_urls), rejections)
        return [
            replace(
                self.create_remote_input(file.name, fetched_digests[file.name]),
                partition_values=file.partition_values,
            )
            if file.name in missing_urls
            else file
            for file in input_files
            if file.name not in missing_urls or fetched_digests.get(file.name)
        ]

    def _select_new_files(
        self,
        discovered_files: list[InputFile],
        locations: list[Path | str],
        history: LoadHistory,
        load_result: LoadResult,
    ) -> list[InputFile]:
        """Return the files to load. Record the others in `load_result` as duplicates or skipped."""
        manifest, input_files = self.store.manifest, []
        unloaded_digests, explicit_locations = set(manifest.unloaded_digests), set(locations)
        sidecar_digests = {
            entry.digest for entry in self.fetcher.object_index.values() if entry.is_sidecar
        }
        sidecar_digests.update(manifest.sidecar_digests)
        roots = self.partition_roots or PartitionRoots(
            self.store.data_directory, self.settings, locations
        )
        history.index_partitions(roots)
        loaded_digests = {digest for _, digest in history.files}
        load_result.skipped |= dict.fromkeys(self._marker_names, "")
        for file in discovered_files:
            if not file.rule.fields:
                location = file.name if is_url(file.name) else file.path
                stored_values = history.get_partition_values(file.name)
                file.partition_values = stored_values or roots.parse_values(location)
            # A file that was skipped as a duplicate remains a duplicate, in any partition.
            was_fetched = self.fetcher.was_fetched_before(file.name, file.digest)
            was_discovered = was_fetched or manifest.duplicate_files.get(file.name) == file.digest
            unloaded_partitions = manifest.unloaded_partitions.get(file.digest, [])
            is_unloaded_partition = json.dumps(file.partition_values) in unloaded_partitions
            was_skipped = (
                was_discovered and file.digest in loaded_digests and not is_unloaded_partition
            )
            is_duplicate = history.is_loaded(file.name, file.digest) and (
                was_skipped or not history.is_new_partition(file.digest, file.partition_values)
            )
            is_unloaded_copy = bool(unloaded_partitions) and (
                was_discovered or not file.partition_values
            )
            is_unloaded = (
                file.digest in unloaded_digests or is_unloaded_partition or is_unloaded_copy
            )
            remains_unloaded = is_unloaded and explicit_locations.isdisjoint((file.path, file.name))
            if remains_unloaded or is_duplicate:
                load_result.duplicates[file.name] = file.digest
            elif file.digest in sidecar_digests and not file.rule.fields:
                load_result.skipped[file.name] = file.digest
            else:
                history.add_digest(file.digest, file.partition_values)
                input_files.append(file)
        return self._fetch_missing_objects(input_files, load_result.rejected)

    def _load_with_retries(
        self,
        input_files: list[InputFile],
        forced_format: str | None,
        previous_loads: append_detection.PreviousLoads,
    ) -> None:
        """Load `input_files` in one transaction.

        On a rejection, roll back and retry without the rejected files. Bisect `input_files` if the
        error does not identify a file.
        """
        while remaining := [
            file for file in input_files if not (file.rejection or file.skip_reason)
        ]:
            try:
                with self.store.transaction():
                    if self._try_load_files(remaining, forced_format, previous_loads):
                        _remove_continued_loads(previous_loads, remaining)
                        return
                    self.store.roll_back()
            except RejectedFileError as error:
                if len(remaining) == 1:
                    remaining[0].rejection = error
                    return
                middle = len(remaining) // 2
                self._load_with_retries(remaining[:middle], forced_format, previous_loads)
                self._load_with_retries(remaining[middle:], forced_format, previous_loads)
                return

    def _try_load_files(
        self,
        input_files: list[InputFile],
        forced_format: str | None,
        previous_loads: append_detection.PreviousLoads,
    ) -> bool:
        """Stage, parse and validate `input_files`. Return False if the caller must roll back."""
        store, since_version = self.store, self.store.manifest.version
        for load_id, input_file in enumerate(input_files, store.manifest.last_load_id + 1):
            input_file.load_id = store.manifest.last_load_id = load_id
        stage_files(store, input_files, forced_format, previous_loads)
        if any(input_file.rejection for input_file in input_files):
            return False
        input_files = [file for file in input_files if not file.skip_reason]
        if not input_files:
            return True
        if competing_files := _find_competing_continuations(input_files):
            for input_file in competing_files:
                input_file.may_continue = False
            return False
        self._update_event_origin(input_files)
        record_removal.revert_unfinished_lines(
            store, [file.previous_load for file in input_files if file.previous_load]
        )
        manifest_before_parsing = store.manifest.model_copy(deep=True)
        self._save_loads_and_parse(input_files, {})
        # A spool file mixes the events of unrelated clients, so it is never rejected as a whole.
        is_spool = any(file.spool_structure for file in input_files)
        if not (is_spool or validate_parsed_files(store, input_files, since_version)):
            return False
        erased_or_expired = self.find_erased_or_expired_records(since_version)
        if erased_or_expired.by_load:
            # Erased and expired records are detected by parsing, and are never committed.
            store.manifest = manifest_before_parsing
            record_store.rewrite_files(
                store,
                record_store.find_files_with_records(store, erased_or_expired.table),
                erased_or_expired.table,
            )
            self._save_loads_and_parse(input_files, erased_or_expired.by_load)
        return True

    def _save_loads_and_parse(
        self, input_files: list[InputFile], removed_counts: Mapping[int, int]
    ) -> None:
        now = datetime.now(UTC)
        load_table.save_loads(
            self.store,
            (
                {
                    "load_id": input_file.load_id,
                    "first_load_id": input_file.first_load_id,
                    "file": input_file.name,
                    "digest": input_file.digest,
                    "format": input_file.format,
                    "loaded_at": now,
                    "horizon_found": self.store.manifest.horizon,
                    "rows_read": input_file.row_count,
                    "rows_removed": removed_counts.get(input_file.load_id, 0),
                    "folders": json.dumps(input_file.partition_values),
                    **{name: (input_file.previous_load or {}).get(name) for name in AMBIGUITIES},
                    **input_file.detected_settings,
                    **input_file.append_state,
                }
                for input_file in input_files
            ),
        )
        with wrap_reader_errors():  # Excludes deduplication, which also reads stored records.
            self.build_model("parsed_records")
        self.build_model("repeated_records")

    def _update_event_origin(self, input_files: list[InputFile]) -> None:
        data_directory, manifest = self.store.data_directory, self.store.manifest
        real_files = [
            file for file in input_files if not file.path.is_relative_to(data_directory.demo_events)
        ]
        has_demo_events = manifest.event_origin == "demo" or len(real_files) < len(input_files)
        if has_demo_events and (real_files or manifest.event_origin == "real"):
            raise local_files.DemoEventsError(data_directory.root)
        manifest.event_origin = "demo" if has_demo_events else "real"


def _find_competing_continuations(input_files: list[InputFile]) -> list[InputFile]:
    """Return the files that lose to another file with the same `previous_load`.

    The file with that load's name wins, or else the first one.
    """
    ranked = sorted(
        input_files, key=lambda file: file.name != (file.previous_load or {}).get("file")
    )
    winners = {input_file.first_load_id: input_file for input_file in reversed(ranked)}
    return [
        input_file
        for input_file in input_files
        if winners[input_file.first_load_id] is not input_file
    ]


def _remove_continued_loads(
    previous_loads: append_detection.PreviousLoads, loaded: list[InputFile]
) -> None:
    """Remove from `previous_loads` those that `loaded` continued, so no later file does."""
    continued_ids = {
        input_file.previous_load["load_id"] for input_file in loaded if input_file.previous_load
    }
    for matches in previous_loads.values():
        matches[:] = [load for load in matches if load["load_id"] not in continued_ids]


def _exclude_urls(digests_by_name: dict[str, str]) -> dict[str, str]:
    """Omit URLs, which the object index records: there are too many for the manifest."""
    return {name: digest for name, digest in digests_by_name.items() if not is_url(name)}
