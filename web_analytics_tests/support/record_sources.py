"""Loads files to bronze without parsing them, which is most of the cost of a small load."""

from contextlib import contextmanager
from unittest.mock import Mock, patch

from web_analytics_assets.ingest import loader
from web_analytics_assets.ingest.mapping.mapper_factory import create_sources
from web_analytics_tests.support import vendors


@contextmanager
def open_sources(harness, files):
    """Yield the `RecordSource` and the SELECT of the load of each of `files`, by file name.

    `files` has the (row, expected value) pairs of each file name. No two may share a schema.
    """
    for name, cases in files.items():
        harness.write_input(name, vendors.format_file_by_suffix(name, [row for row, _ in cases]))
    with harness.open_run() as run:
        store = run.store
        run.loader.build_model = Mock()
        run.loader.find_erased_or_expired_records = Mock(return_value=Mock(by_load={}))
        with patch.object(loader, "validate_parsed_files", return_value=True):
            assert run.loader.load_files([], None).rejected == {}
        sources = {}
        for source, loads in create_sources(store, run.settings, store.manifest.bronze_files):
            (load,) = store.engine.fetch_rows(
                f"select file from ({loads}) semi join ({source.rows}) using (load_id)"
            )
            sources[load["file"].removeprefix("landing/")] = source, loads
        yield sources
