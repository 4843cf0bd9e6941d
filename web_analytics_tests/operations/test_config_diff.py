import os
import signal
import subprocess
import tempfile
import time

import pytest

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.operations.as_of_export import export_tables_as_of
from web_analytics_assets.operations.config_diff import compute_config_diff
from web_analytics_assets.operations.sandbox import open_sandbox
from web_analytics_assets.storage.private_temp import create_private_temp_directory
from web_analytics_tests.support.directory_state import read_directory_state
from web_analytics_tests.support.file_search import find_files_containing
from web_analytics_tests.support.harness import PipelineHarness, get_day, make_event

TABLES = ["silver.sessions", "retired"]
SLOW_MODEL = "select sum(hash(range)) as checksum from silver.sessions, range(1000000000000)"


def build_harness(root, tables=TABLES):
    harness = PipelineHarness(root, tables)
    write_files(harness.data_directory.root, {"models/retired.sql": "select 1 as one"})
    harness.deliver_events(
        [
            make_event("idle"),
            make_event("idle", "10:20:00"),
            make_event("erased-device", user="erased-user", on=2),
            make_event("d3", on=3),
        ]
    )
    return harness.run()


def write_files(directory, files):
    directory.mkdir(exist_ok=True)
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return build_harness(tmp_path_factory.mktemp("published"))


@pytest.fixture(autouse=True)
def temp_root(tmp_path, monkeypatch):
    (path := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    return path


@pytest.fixture
def run_diff(published, cli, tmp_path, temp_root):
    """Run `diff` on a config directory with `files`, and check that it leaves no trace."""

    def run_command(files):
        state = read_directory_state(published.data_directory.root)
        result = cli(published, "diff", "--config-dir", write_files(tmp_path / "new", files))
        assert read_directory_state(published.data_directory.root) == state
        assert list(temp_root.iterdir()) == []
        result.lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
        return result

    return run_command


def test_a_new_mart_is_the_only_model_that_is_computed(run_diff):
    result = run_diff({"models/visitors.sql": "select distinct device_id from silver.sessions"})

    assert result.returncode == 0
    assert result.lines[0].startswith("Models 1 computed")
    assert {"marts.visitors (added)", "rows 3", "marts.retired (removed)"} <= set(result.lines)
    assert "Tables 2 would change" in result.lines


def test_a_setting_shows_its_totals_and_days_and_nothing_is_exported(run_diff, tmp_path, webhook):
    result = run_diff(
        {
            "settings.toml": f'session_timeout_seconds = 900\nexports = ["{tmp_path}/out"]',
            "checks/silver.sessions/few.sql": "from silver.sessions where session_start::time > '10:00'",
        }
    )

    index = result.lines.index("silver.sessions")
    assert result.lines[index + 1] == "1 day by session_start_date: 2026-01-01"
    assert result.lines[index + 4] == "rows 3 4 +1 (+33.3%)"
    assert "silver.events_parsed" not in result.lines
    assert result.returncode == 1
    assert "silver.sessions: few found 1 offending row" in result.stderr
    assert not (tmp_path / "out").exists()
    assert webhook.received == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"settings.toml": "timezon = 'UTC'"}, "new/settings.toml: unknown setting timezon"),
        ({"models/broken.sql": "select absent from silver.sessions"}, "new/models/broken.sql: Binder"),
    ],
)  # fmt: skip
def test_an_invalid_file_is_named(run_diff, files, expected):
    result = run_diff(files)

    assert result.returncode == 1
    assert expected in result.stderr


def test_a_missing_directory_is_an_error(published, harness, cli):
    assert "does not exist" in cli(published, "diff", "--config-dir", "absent").stderr
    assert "There is no" in cli(harness, "diff").stderr


def test_a_run_deletes_only_the_temp_directories_that_no_process_uses(published, temp_root):
    with create_private_temp_directory(published.data_directory) as used:
        abandoned = write_files(used.with_name(f"{used.name}-abandoned"), {"rows": "erased-user"})
        with published.open_run():
            assert (used.exists(), abandoned.exists()) == (True, False)


@pytest.mark.integration
def test_a_killed_diff_leaves_the_data_directory_as_it_was(published, tmp_path, temp_root):
    config = write_files(
        tmp_path / "new",
        {"settings.toml": "session_timeout_seconds = 900", "models/slow.sql": SLOW_MODEL},
    )
    state = read_directory_state(published.data_directory.root)
    command = published.build_command("diff", "--config-dir", config)

    with subprocess.Popen(command, process_group=0) as process:
        try:
            wait_until(lambda: any(temp_root.glob("*/store/tables/marts.slow")))
        finally:
            os.killpg(process.pid, signal.SIGKILL)

    wait_until(lambda: not any(temp_root.iterdir()))
    assert read_directory_state(published.data_directory.root) == state


@pytest.mark.integration
def test_forget_leaves_nothing_of_a_person_after_a_diff_and_an_as_of_export(tmp_path, temp_root):
    harness = build_harness(tmp_path / "data", ["restatements", "user_events"])
    excluded = "[[exclude]]\nname = 'idle'\nwhere = \"device_id = 'idle'\""
    config = write_files(tmp_path / "new", {"settings.toml": excluded})

    result = compute_config_diff(DataDirectory(harness.data_directory.root, config))
    export_tables_as_of(harness.data_directory, "past", "2026-01-02", ["gold.sessions"])
    harness.forget("erased-user")

    (lake,) = (table for table in result.tables if table.name == "gold.user_events")
    assert lake.totals == {"rows": (4, 2)}
    assert harness.get_rows("marts.restatements", "distinct event_date, causes") == [
        (get_day(2), "deletion")
    ]
    assert find_files_containing(harness, "erased-") == []
    assert list(temp_root.iterdir()) == []


@pytest.mark.integration
def test_a_sandbox_keeps_its_snapshot_during_runs_but_not_during_an_erasure(tmp_path):
    harness = build_harness(tmp_path / "data")
    settings = Settings.load(harness.data_directory)

    with (
        pytest.raises(UserError, match="`forget` deleted the snapshot"),
        open_sandbox(harness.data_directory, settings) as sandbox,
    ):
        for timeout in (600, 700, 800):
            harness.write_settings(f"session_timeout_seconds = {timeout}")
            harness.run()
        store = sandbox.run.store
        assert len(store.engine.fetch_rows(store.select_rows("silver.sessions"))) == 3
        assert sandbox.snapshot.exists()
        harness.forget("erased-user")
