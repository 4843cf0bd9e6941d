"""Each archive holds `store/` and `lake/` as the first release of a format left them."""

import shutil
from pathlib import Path

import pytest

from web_analytics_assets.operations.verification import verify_tables
from web_analytics_assets.storage.manifest import FORMAT_VERSION, Manifest
from web_analytics_tests.storage import archive_inputs
from web_analytics_tests.support.harness import PipelineHarness, make_event

PARSED_TABLES = ["events_parsed", "load_audit"]
LOADS = [
    [make_event("d1", event_id="a", url="/"), make_event("d1", "10:50:00", event_id="b"), make_event("d2", user="7", event_id="c")],
    [make_event("d1", user="7", on=2, event_id="d", revenue=5), make_event("d3", on=2, event_id="c")],
]  # fmt: skip
ERASED = [
    make_event(device, time, user, event_id=None, coupon=None)
    for device, time, user in [("7.0", "09:00:00", "42.0"), ("8.0", "10:00:00", None), ("8.0", "10:01:00", "42.0"), ("8.0", "15:00:00", "bob")]
]  # fmt: skip


def open_archive(suffix, directory, tables=None):
    shutil.unpack_archive(Path(__file__).with_name(f"format_{suffix}.zip"), directory / "archive")
    return PipelineHarness(directory / "archive", tables)


def test_every_format_version_has_an_archive():
    for version in range(1, FORMAT_VERSION + 1):
        assert Path(__file__).with_name(f"format_{version}.zip").exists()


@pytest.mark.integration
def test_format_1_migrates_without_its_input_files_and_equals_a_rebuild(build, tmp_path):
    late_events = [make_event("d1", "10:25:00"), make_event("d3", user="8", on=3)]
    harness = open_archive(1, tmp_path)
    harness.deliver_events(late_events, "late.jsonl")

    migrated_tables = harness.run(only=["sessions"]).get_all_tables()

    assert {"marts.channels", "gold.user_events"} < migrated_tables.keys()
    assert (
        migrated_tables.items()
        <= build([*LOADS[0], *LOADS[1], *late_events]).get_all_tables().items()
    )
    with harness.open_run() as run:
        assert verify_tables(run) == []


@pytest.mark.integration
def test_a_user_erased_in_format_1_stays_erased(tmp_path):
    """The archive had ERASED loaded, and then `forget 42.0` run on it."""
    harness = open_archive("1_erased", tmp_path, ["events_parsed", "rejected_events"])
    harness.deliver_events([*ERASED, make_event("7.0", on=2), make_event("new", user=42)])

    assert harness.run().get_rows("silver.events_parsed", "device_id, user_id") == [
        ("8", "bob"),
        ("d", "9"),
    ]
    assert harness.forget("9").get_column("silver.rejected_events", "record") == [
        "2026-01-01,d,5,9"
    ]


def open_archive_with_settings(version, directory, tables=PARSED_TABLES):
    harness = open_archive(version, directory, tables)
    harness.write_settings(archive_inputs.SETTINGS)
    assert Manifest.read(harness.data_directory).format_version == version
    return harness


@pytest.fixture(
    scope="module",
    # The archive of the current format needs no migration.
    params=[*range(2, FORMAT_VERSION), pytest.param(FORMAT_VERSION, marks=pytest.mark.integration)],
    ids="format_{}".format,
)
def format_version(request):
    return request.param


@pytest.fixture(scope="module")
def migrated_harness(format_version, tmp_path_factory):
    """The archive after one run without its input files. Tests must not modify it."""
    return open_archive_with_settings(format_version, tmp_path_factory.mktemp("migrated")).run()


@pytest.fixture
def migrated_copy(migrated_harness, tmp_path):
    root = shutil.copytree(migrated_harness.data_directory.root, tmp_path / "copy")
    return PipelineHarness(root, PARSED_TABLES)


def get_event_ids(harness):
    assert harness.rejection_messages == {}
    return harness.get_rows("silver.events_parsed", "event_name, event_id", "event_ts, event_id")


def test_an_archive_opens_with_its_event_ids(migrated_harness):
    assert get_event_ids(migrated_harness) == archive_inputs.PUBLISHED_IDS


@pytest.mark.integration
def test_format_2_builds_every_table_without_its_input_files(tmp_path):
    harness = open_archive_with_settings(2, tmp_path, tables=None)

    assert get_event_ids(harness.run()) == archive_inputs.PUBLISHED_IDS
    assert sorted(harness.get_column("gold.user_events", "event_id")) == sorted(
        event_id for _, event_id in archive_inputs.PUBLISHED_IDS
    )
    with harness.open_run() as run:
        assert verify_tables(run) == []


@pytest.mark.integration
def test_an_archive_keeps_its_event_ids_after_a_full_refresh(format_version, tmp_path):
    harness = open_archive_with_settings(format_version, tmp_path)
    harness.models_only = True
    with harness.open_run() as run:
        run.reset_derived_tables()

    assert get_event_ids(harness.run()) == archive_inputs.PUBLISHED_IDS


def test_an_archive_does_not_load_its_input_files_twice(migrated_copy):
    loads = migrated_copy.run().get_rows("silver.load_audit")
    for name, content in archive_inputs.FILES.items():
        migrated_copy.write_input(name, content)

    assert get_event_ids(migrated_copy.run()) == archive_inputs.PUBLISHED_IDS
    assert migrated_copy.get_rows("silver.load_audit") == loads


@pytest.mark.integration
def test_an_archive_drops_duplicate_and_erased_events_in_new_files(migrated_copy):
    files = {name: text for name, text in archive_inputs.FILES.items() if name != "unloaded.csv"}
    load_count = len(migrated_copy.run().get_rows("silver.load_audit"))
    for name, content in files.items():
        # CRLF line endings change the file's digest, but none of its events.
        migrated_copy.write_input(f"redelivered/{name}", content.replace("\n", "\r\n"))

    assert get_event_ids(migrated_copy.run()) == archive_inputs.PUBLISHED_IDS
    assert len(migrated_copy.get_rows("silver.load_audit")) == load_count + len(files)
    assert migrated_copy.fetch_rows("from bronze.raw_events where record like '%erased%'") == []


def test_an_archived_erasure_covers_new_events(migrated_copy):
    migrated_copy.deliver_events(
        [
            make_event("new-device", user="erased-user"),
            make_event("own-device"),
            make_event("shared", "23:00:00", event_name="new anonymous", event_id="new-id-0001"),
        ]
    )

    expected = [*archive_inputs.PUBLISHED_IDS, ("new anonymous", "new-id-0001")]
    assert get_event_ids(migrated_copy.run()) == expected
