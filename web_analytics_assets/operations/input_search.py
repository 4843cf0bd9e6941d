"""Finds the input files that contain an erased person, since erasure never modifies input files."""

from contextlib import suppress
from dataclasses import dataclass

from web_analytics_assets.deletion import tombstones
from web_analytics_assets.deletion.erasure import Erasure
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.bronze import load_table, record_removal
from web_analytics_assets.ingest.discovery import local_files
from web_analytics_assets.ingest.rejection import Rejections
from web_analytics_assets.models.identity.identity_overrides import read_overrides
from web_analytics_assets.operations.dry_run import start_dry_run
from web_analytics_assets.pipeline.run import PipelineRun


@dataclass
class InputSearchResult:
    matching: list[str]
    unreadable: list[str]
    unsearched_count: int
    """The number of other files not searched for records already deleted from bronze."""


def search_input_files(run: PipelineRun, erasure: Erasure) -> InputSearchResult:
    """Search bronze for loaded files and their duplicates, and a dry run for all other files."""
    store, all_loads = run.store, load_table.read_loads(run.store, load_table.IS_FROM_FILE)
    first_load_ids = {
        load["first_load_id"] for load in all_loads if load["load_id"] in erasure.records.by_load
    }
    matching_loads = [load for load in all_loads if load["first_load_id"] in first_load_ids]
    digests = {load["digest"] for load in matching_loads}
    unreachable: Rejections = {}
    input_files = run.loader.discover_files([], unreachable)
    run.loader.fetcher.delete_local_copies()
    # The index includes buckets that were only passed as arguments to `run`.
    indexed_objects = run.loader.fetcher.object_index.items()
    input_files += [
        run.loader.create_remote_input(url, entry.digest)
        for url, entry in indexed_objects
        if entry.digest
    ]
    digests_by_name = store.manifest.duplicate_files | {
        file.name: file.digest for file in input_files
    }
    matching_names = {load["file"] for load in matching_loads} | {
        name for name, digest in digests_by_name.items() if digest in digests
    }
    if erasure.request.users & set(
        read_overrides(store.data_directory.overrides, run.settings).values()
    ):
        matching_names.add(store.data_directory.overrides.name)

    loaded_digests = {load["digest"] for load in all_loads}
    not_loaded = {
        local_files.locate_loaded_file(name, store.data_directory): name
        for name, digest in digests_by_name.items()
        if digest not in loaded_digests
    }
    names = {
        str(location): name
        for location, name in not_loaded.items()
        if isinstance(location, str) or location.is_file()
    }
    unreadable = set(names.values())
    if names:
        settings = run.settings.model_copy(update={"retention_days": None})
        with suppress(UserError), start_dry_run(settings) as dry_run:
            dry_run.store.manifest.salt = store.manifest.salt
            dry_run.store.commit()
            # `dry_run.load_files` would raise if the files contain no event.
            load_result = dry_run.loader.load_files(names, None)
            if load_result.loaded:
                records = dry_run.store.select_rows(record_removal.PARSED_RECORDS)
                matches = record_removal.find_records(
                    dry_run.store,
                    tombstones.select_matching_records(dry_run.store, records, erasure.digests),
                )
                digests = {
                    file.digest for file in load_result.loaded if file.load_id in matches.by_load
                }
                matching_names |= {
                    name for name, digest in digests_by_name.items() if digest in digests
                }
            paths = (*load_result.rejected, *load_result.personal_data_sidecars)
            unreadable = {names.get(path, path) for path in paths}
            digests = {digest for name, digest in digests_by_name.items() if name in unreadable}
            unreadable |= {name for name in names.values() if digests_by_name[name] in digests}
    unsearched_names = {load["file"] for load in all_loads if load["rows_removed"]} - matching_names
    return InputSearchResult(
        sorted(matching_names),
        sorted({*unreadable, *unreachable}),
        len(unsearched_names) * bool(run.settings.retention_days),
    )
