"""Reverts the loads of a file, removing all of its records."""

from contextlib import suppress
from pathlib import Path

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.bronze import load_table, record_removal
from web_analytics_assets.ingest.bronze.load_table import Load
from web_analytics_assets.ingest.discovery import digests, local_files, remote_files
from web_analytics_assets.storage.table_store import TableStore


def find_loads(store: TableStore, file: Path | str) -> list[Load]:
    """Find every load of `file`, including all parts, by path or else by file name."""
    all_loads = load_table.read_loads(
        store, f"{load_table.IS_FROM_FILE} or file = {quote_literal(str(file))}"
    )
    if isinstance(location := local_files.resolve_input(file), Path):
        name, digest = local_files.get_display_name(location, store.data_directory), ""
        with suppress(OSError):
            digest = digests.hash_file(location).digest
    else:
        indexed_object = remote_files.read_object_index(store.data_directory).get(location)
        name, digest = location, indexed_object.digest if indexed_object else ""
    names = (name, str(file))
    matches = [load for load in all_loads if load["file"] in names]
    if not matches:
        matches = [load for load in all_loads if Path(load["file"]).name == str(file)]
        if len({load["file"] for load in matches}) > 1:
            raise UserError(f"Several loaded files are named {file}. Specify the path.")
    if not matches and (
        originals := [load["file"] for load in all_loads if load["digest"] == digest]
    ):
        raise UserError(
            f"{file} was never loaded, as it has the same content as {originals[0]}. No event was"
            f" removed. To remove those events, unload {originals[0]}."
        )
    if not matches:
        raise UserError(f"{file} is not among the loaded files, which silver.load_audit lists.")
    first_load_ids = {load["first_load_id"] for load in matches}
    return [load for load in all_loads if load["first_load_id"] in first_load_ids]


def revert_loads(store: TableStore, loads: list[Load]) -> None:
    """Delete `loads` and their records. `parsed_records` must be up to date."""
    load_ids = [load["load_id"] for load in loads]
    parsed_records = store.select_rows(record_removal.PARSED_RECORDS)
    records = f"from ({parsed_records}) where load_id in {quote_literal(load_ids)}"
    with store.transaction():
        record_removal.delete_records(store, record_removal.find_records(store, [records]))
        load_table.delete_loads(store, load_ids)
        manifest = store.manifest
        file_loads = [load for load in loads if load["digest"]]  # A spool file no longer exists.
        for load in file_loads:
            if load["folders"] == "{}":
                manifest.unloaded_digests.append(load["digest"])
            else:
                manifest.unloaded_partitions.setdefault(load["digest"], []).append(load["folders"])
        manifest.duplicate_files |= {load["file"]: load["digest"] for load in file_loads}
        manifest.pending_purge = manifest.pending_purge or "remove"
