"""Decides from the previous loads whether a file is new, and which load it may continue."""

import json
from collections import defaultdict
from collections.abc import Container, Mapping

from web_analytics_assets.common.urls import is_url
from web_analytics_assets.ingest.bronze import load_table
from web_analytics_assets.ingest.discovery.partitions import PartitionRoots, backfill_values
from web_analytics_assets.ingest.readers.append_detection import PreviousLoads
from web_analytics_assets.storage.table_store import TableStore


class LoadHistory:
    def __init__(self, store: TableStore) -> None:
        loads = load_table.read_loads(store, load_table.IS_FROM_FILE)
        self._root, self._store, self._loads = store.data_directory.root, store, loads
        self._partitions_by_digest: defaultdict[str, set[str]] = defaultdict(set)
        self.files = {(load["file"], load["digest"]) for load in loads}
        self._lengths_by_digest = {load["digest"]: load["text_bytes"] or 0 for load in loads}
        self._latest_by_name = {load["file"]: load for load in loads}
        last_loads = {load["first_load_id"]: load for load in loads}.values()
        self._appendable_loads = [load for load in last_loads if load["text_digest"]]

    def is_loaded(self, name: str, digest: str) -> bool:
        """Return whether the content `digest` of the file `name` is already loaded.

        A file that was loaded in the middle of a rewrite can end up with an earlier digest. It is
        then loaded again, so that its truncated last line is reverted.
        """
        if digest not in self._lengths_by_digest:
            return False
        latest_load = self._latest_by_name.get(name, {})
        return not (
            latest_load.get("unfinished_records")
            and latest_load["text_bytes"] < self._lengths_by_digest[digest]
        )

    def index_partitions(self, roots: PartitionRoots) -> None:
        """Backfill the loads' partition values, and index them for `is_new_partition`."""
        backfill_values(self._store, self._loads, roots)
        for load in self._loads:
            self._partitions_by_digest[load["digest"]].add(load["folders"])

    def get_partition_values(self, name: str) -> dict[str, str]:
        """Return the partition values of the latest load of `name`, if there is one."""
        return dict(json.loads(self._latest_by_name.get(name, {}).get("folders", "{}")))

    def is_new_partition(self, digest: str, values: dict[str, str]) -> bool:
        """Return whether `digest` was loaded only with other partition values than `values`."""
        return bool(values) and self._partitions_by_digest[digest].isdisjoint(
            ("{}", json.dumps(values))
        )

    def add_digest(self, digest: str, partition_values: dict[str, str]) -> None:
        self._partitions_by_digest[digest].add(json.dumps(partition_values))
        self._lengths_by_digest.setdefault(digest, 0)

    def get_loaded_lengths(self) -> dict[str, list[int]]:
        """Return the `text_bytes` of the appendable loads, by file name."""
        lengths = defaultdict(list)
        for load in self._appendable_loads:
            lengths[load["file"]].append(load["text_bytes"])
        return dict(lengths)

    def find_changed_loads(
        self, current_digests: Mapping[str, str], object_urls: Container[str]
    ) -> PreviousLoads:
        """Return the loads whose file was modified or deleted.

        `current_digests` has the digest of each discovered file by name, and `object_urls` the
        indexed objects.
        """
        changed_loads = defaultdict(list)
        for load in self._appendable_loads:
            if (name := load["file"]) in current_digests:
                is_unchanged = current_digests[name] == load["digest"]
            else:
                is_unchanged = name in object_urls if is_url(name) else (self._root / name).exists()
            if not is_unchanged:
                for key in filter(None, (name, load["first_line_digest"])):
                    changed_loads[key].append(load)
        return changed_loads
