"""Runs the pipeline on a temp copy of the published state, and leaves the data directory as it is.

The copy is a manifest and symbolic links. Data files are immutable, so a run only adds files of its
own and removes links.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.deletion.erasure import reapply_tombstones
from web_analytics_assets.models.user_events.intermediate import user_event_files as lake_sink
from web_analytics_assets.pipeline.run import PipelineRun, start_run
from web_analytics_assets.storage import snapshots
from web_analytics_assets.storage.manifest import Manifest, write_atomically
from web_analytics_assets.storage.private_temp import create_private_temp_directory
from web_analytics_assets.storage.system_errors import translate_system_errors
from web_analytics_assets.storage.table_store import read_store
from web_analytics_assets.user_events.partitioning import list_lake_files

# A Spark cluster cannot read this machine's temp directory.
SANDBOX_SETTINGS: dict[str, object] = {"exports": [], "storage_path": None, "engine": "duckdb"}


@dataclass(frozen=True)
class Sandbox:
    run: PipelineRun
    snapshot: Path
    published: Manifest
    """The manifest in `snapshot`, which `run` started from."""


@contextmanager
def open_sandbox(data_directory: DataDirectory, settings: Settings) -> Iterator[Sandbox]:
    """Start a run with `settings` and the files in `data_directory.config`. It loads no input."""
    with (
        snapshots.pin_newest_snapshot(data_directory) as snapshot,
        create_private_temp_directory(data_directory) as root,
        translate_system_errors(root),
    ):
        published = Manifest.read_snapshot(snapshot)
        snapshots.require_current_format(data_directory, published)
        directory = DataDirectory(root, data_directory.config)
        link_store(directory, data_directory, published)
        if lake_sink.TABLE in published.tables:
            with read_store(data_directory, published) as store:
                lake_paths = [file.path for file in list_lake_files(store)]
            _link_files(directory.lake, data_directory.lake, lake_paths)
        with start_run(directory, settings=settings.model_copy(update=SANDBOX_SETTINGS)) as run:
            restore_published_clock(run, published)
            reapply_tombstones(run.builder)
            yield Sandbox(run, snapshot, published)


def link_store(target: DataDirectory, source: DataDirectory, manifest: Manifest) -> None:
    """Create the data directory `target` with `manifest`, and links to its files in `source`."""
    target.store.mkdir(parents=True)
    target.demo.symlink_to(source.demo)  # It has the demo's rates and ad spend.
    _link_files(target.tables, source.tables, manifest.get_live_paths())
    write_atomically(
        target.manifest, manifest.model_copy(update={"pending_purge": None}).model_dump_json()
    )


def restore_published_clock(run: PipelineRun, published: Manifest) -> None:
    """Give `$today` and `$now` the values that the published tables were built with."""
    if published.now:
        run.relations.parameters |= published.model_dump(include={"today", "now"})


def _link_files(target_root: Path, source_root: Path, relative_paths: Iterable[str]) -> None:
    for path in relative_paths:
        (target_root / path).parent.mkdir(parents=True, exist_ok=True)
        (target_root / path).symlink_to(source_root / path)
