import shutil

import pytest

from web_analytics_assets.errors import UserError
from web_analytics_assets.export.targets import export_tables
from web_analytics_assets.storage.manifest import Manifest
from web_analytics_tests.support.harness import PipelineHarness, make_event

TABLES = ["load_audit"]


def export_audit(harness, target):
    return export_tables(harness.data_directory, str(target), TABLES)


def test_a_copy_writes_to_the_target_of_the_original_only_once_that_is_gone(build, tmp_path):
    original, target = build([make_event("d1")]), tmp_path / "production"
    root = original.data_directory.root
    copy = PipelineHarness(shutil.copytree(root, tmp_path / "copy"), TABLES)
    export_audit(original, target)
    manifest = Manifest.read(copy.data_directory)
    manifest.published_roots = []  # As in format 2.
    copy.data_directory.manifest.write_text(manifest.model_dump_json())

    for _ in ("before", "after its first run"):
        with pytest.raises(UserError, match=f"{target} belongs to {root}, of which"):
            export_audit(copy, target)
        copy.run()
    assert export_audit(copy, tmp_path / "trial") == ["silver.load_audit"]
    assert export_audit(original, target) == ["silver.load_audit"]

    moved = PipelineHarness(root.rename(tmp_path / "moved"), TABLES)
    with pytest.raises(UserError, match="has moved since it was published"):
        export_audit(moved, target)
    assert export_audit(moved.run(), target) == ["silver.load_audit"]
    shutil.copytree(moved.data_directory.root, root)  # A copy at the old path owns nothing.
    assert export_audit(moved, target) == ["silver.load_audit"]
