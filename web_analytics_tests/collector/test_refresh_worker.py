"""When the refresh worker starts a run and alerts, and how it is restarted."""

import asyncio
import sys
from types import SimpleNamespace

import dagster as dg

from web_analytics_assets.collector import refresh_supervisor
from web_analytics_assets.orchestration import alert_throttle, refresh_worker
from web_analytics_assets.orchestration.launch import JobResult
from web_analytics_assets.orchestration.monitoring import RunMonitor
from web_analytics_tests.support.collector import create_client, make_message

# It exits with an error once, and then runs until its standard input closes.
WORKER_SCRIPT = """
import os, sys
if not os.path.exists("crashed"):
    open("crashed", "w"), sys.exit(3)
open("restarted", "w"), sys.stdin.read(), open("stopped", "w")
"""


def test_the_worker_runs_only_for_new_events_and_backs_off_while_runs_fail(harness, monkeypatch):
    published = JobResult(asset_metadata={"published/analytics_duckdb": {}})
    results = iter([*[JobResult(errors=["The disk is full."])] * 3, published])
    monkeypatch.setattr(refresh_worker, "launch_job", lambda *_: next(results))
    worker = refresh_worker.RefreshWorker(harness.data_directory, 60)

    def refresh_tables():
        worker.refresh_tables()
        return worker.run_count, worker.interval_seconds

    create_client(harness).get("/healthz")
    assert refresh_tables() == (0, 60)
    create_client(harness).post("/v1/track", json=make_message())
    assert [refresh_tables() for _ in range(4)] == [(1, 120), (2, 240), (3, 300), (4, 60)]
    harness.write_settings("invalid")
    assert refresh_tables() == (4, 120)


def test_a_worker_that_dies_is_restarted_and_stops_with_the_collector(
    harness, monkeypatch, tmp_path
):
    monkeypatch.setattr(
        refresh_supervisor, "WORKER_COMMAND", [sys.executable, "-Sc", WORKER_SCRIPT]
    )
    monkeypatch.setattr(refresh_supervisor, "MIN_RESTART_DELAY_SECONDS", 0)
    monkeypatch.setattr(refresh_supervisor, "MAX_RESTART_DELAY_SECONDS", 0)

    async def supervise_worker():
        async with (
            asyncio.timeout(30),
            refresh_supervisor.run_refresh_worker(harness.data_directory, 5),
        ):
            while not (tmp_path / "restarted").exists():
                await asyncio.sleep(0.02)
            assert not (tmp_path / "stopped").exists()

    asyncio.run(supervise_worker())

    assert (tmp_path / "stopped").exists()


def test_a_refresh_repeats_the_alert_for_one_cause_only_after_an_hour(harness, monkeypatch):
    instance, alerts = dg.DagsterInstance.ephemeral(), harness.data_directory.alerts
    harness.data_directory.store.mkdir()

    def fail_run(seconds, error, tags=alert_throttle.REFRESH_TAGS):
        """Return the number of alerts so far."""
        monkeypatch.setattr(alert_throttle, "time", SimpleNamespace(time=lambda: seconds))
        run = instance.add_run(dg.DagsterRun("all_assets", tags=tags))
        RunMonitor(
            harness.data_directory, instance, run.run_id, "all_assets", print, [error]
        ).record_end()
        return len(alerts.read_text().splitlines())

    assert [fail_run(0, "a"), fail_run(5, "a"), fail_run(10, "b"), fail_run(3599, "a")] == [
        1,
        1,
        2,
        2,
    ]
    assert [fail_run(3599, "a", tags={}), fail_run(3601, "a")] == [3, 4]
