import subprocess
import sys

import duckdb
import pytest

from web_analytics_tests.support.data_files import list_data_files
from web_analytics_tests.support.harness import make_event

TABLES = ["eventstream_with_identity"]
READER = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
for _ in sys.stdin:
    print(connection.execute("select count(session_id) from gold.eventstream_with_identity").fetchone()[0], flush=True)
"""


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.integration
def test_a_reader_keeps_its_snapshot_across_rebuilds_until_it_exits(build, read_only):
    harness = build([make_event("d1")])
    first_files = {file for file in list_data_files(harness) if file.parent.name == "sessions"}
    arguments = [
        sys.executable,
        "-c",
        READER,
        harness.data_directory.published_database,
        str(read_only),
    ]
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as reader:

        def read_event_count():
            print(file=reader.stdin, flush=True)
            return reader.stdout.readline()

        assert read_event_count() == "1\n"
        for timeout in (100, 200, 300):
            harness.write_settings(f"session_timeout_seconds = {timeout}")
            harness.deliver_events([make_event("d2")])
            harness.run(only=["sessions"])
        assert read_event_count() == "1\n"

    assert len(harness.run().get_rows("silver.events_parsed")) == 4
    assert not first_files & list_data_files(harness)


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.integration
def test_a_reader_in_the_process_of_the_run_keeps_its_snapshot(harness, read_only):
    harness.tables = ["events_parsed"]
    harness.deliver_events([make_event("d1")])
    snapshot = harness.run().data_directory.newest_snapshot
    with duckdb.connect(harness.data_directory.published_database, read_only=read_only) as reader:
        with harness.open_run():
            harness.data_directory.published_database.read_bytes()  # Closing the file drops DuckDB's POSIX lock.
        for _ in range(3):
            with harness.open_run() as run:
                run.reset_derived_tables()
            harness.run()
        assert harness.run_cli("maintenance").returncode == 0

        assert reader.sql("select device_id from silver.events_parsed").fetchall() == [("d1",)]
    assert snapshot.exists()
    harness.run()
    assert not snapshot.exists()
