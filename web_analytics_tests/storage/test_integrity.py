import pytest

from web_analytics_assets.errors import DamagedStoreError
from web_analytics_tests.support.harness import make_event

TABLES = ["events_parsed"]


def corrupt_pages(harness, table):
    (path,) = (harness.data_directory.tables / table).rglob("*.parquet")
    content = path.read_bytes()
    footer_start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    path.write_bytes(content[:4] + b"\xff" * (footer_start - 4) + content[footer_start:])
    return path


@pytest.mark.integration
def test_a_corrupt_derived_file_is_named_with_the_command_that_repairs_it(build, cli):
    harness = build([make_event("d1")])
    path = corrupt_pages(harness, "parsed_records")
    harness.deliver_events([make_event("d2")])

    failed = cli(harness, "run", "--job", "identity")

    assert failed.returncode == 1
    assert f"{path} is missing or damaged. `web-analytics run --full-refresh`" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert cli(harness, "run", "--job", "identity", "--full-refresh").returncode == 0
    assert harness.get_rows("silver.events_parsed", "device_id") == [("d1",), ("d2",)]


def test_a_corrupt_bronze_file_needs_a_backup(build):
    harness = build([make_event("d1")])
    path = corrupt_pages(harness, "raw_events")
    with harness.open_run() as run:
        run.reset_derived_tables()

    with pytest.raises(DamagedStoreError, match="from a backup") as raised:
        harness.run()

    assert raised.value.path == path
