import re
import shutil

import pytest

from web_analytics_assets.errors import UserError
from web_analytics_tests.support.harness import make_event

TABLES = ["events_parsed"]


def run_full_refresh(harness):
    with harness.open_run() as run:
        run.reset_derived_tables()
    return harness.run()


@pytest.mark.parametrize(
    "state",
    [
        "older",
        pytest.param("damaged", marks=pytest.mark.integration),
        pytest.param("missing", marks=pytest.mark.integration),
    ],
)
def test_the_advice_for_an_invalid_manifest_recovers_every_load(build, state):
    harness = build([make_event("a")])
    backup = harness.data_directory.manifest.read_bytes()
    build([make_event("b")])
    shutil.rmtree(harness.data_directory.landing)
    harness.data_directory.manifest.unlink()
    if state != "missing":
        harness.data_directory.manifest.write_bytes(backup if state == "older" else backup[:100])
    files = set(harness.data_directory.tables.rglob("*"))

    with pytest.raises(UserError, match=f"manifest.json is {state}") as error:
        run_full_refresh(harness)

    assert set(harness.data_directory.tables.rglob("*")) == files
    shutil.copyfile(
        re.search("Replace it with a copy of (.*), and run", str(error.value))[1],
        harness.data_directory.manifest,
    )
    assert harness.run().get_column("silver.events_parsed", "device_id") == ["a", "b"]
    assert run_full_refresh(harness).get_column("silver.events_parsed", "device_id") == ["a", "b"]


def test_the_advice_for_a_damaged_snapshot_keeps_the_manifest(build):
    harness = build([make_event("a")])
    snapshot = harness.data_directory.newest_snapshot
    snapshot.write_text("{")

    with pytest.raises(UserError, match=f"{snapshot.name} is damaged. Delete it.*--full-refresh"):
        harness.run()

    snapshot.unlink()
    assert run_full_refresh(harness).get_column("silver.events_parsed", "device_id") == ["a"]


def test_a_damaged_snapshot_is_not_recommended(build):
    harness = build([make_event("a")])
    harness.data_directory.newest_snapshot.write_text("{")
    harness.data_directory.manifest.write_text("{")

    with pytest.raises(UserError, match=r"no intact snapshot.*Restore all of"):
        harness.run()
