"""Which runs send an alert, and how it reaches a channel."""

import json
import uuid

import pytest
from apprise.plugins.custom_json import NotifyJSON

from web_analytics_assets.alerts import delivery
from web_analytics_assets.alerts.delivery import AlertSender
from web_analytics_assets.orchestration.definitions import build_definitions
from web_analytics_assets.storage.last_run import LastRun
from web_analytics_tests.support.harness import make_event

pytestmark = pytest.mark.integration

TABLES = ["events_parsed"]


def run_job(harness, name="identity"):
    job = build_definitions(harness.data_directory).resolve_job_def(name)
    return job.execute_in_process(
        partition_key="2026-01-20" if name == "identity" else None, raise_on_error=False
    )


def test_a_warning_and_a_failed_check_each_send_one_alert_without_ids(build, webhook, cli):
    harness = build([make_event("d1", on=1), make_event("d1", on=20)])
    harness.deliver_events([make_event("private-device", on=2, event_id="private-event")])

    result = run_job(harness)

    (alert,) = webhook.received
    assert result.success
    assert (
        "Warning on silver.events_parsed: arrived_within_lookback found 1 offending row (2026-01-02)"
        in alert
    )
    assert f"http://127.0.0.1:3000/runs/{result.run_id}" in alert
    assert "private" not in alert

    with harness.open_run() as run, run.store.transaction():
        run.store.overwrite_table(
            "silver.sessions",
            f"select * replace (9 as event_count) from ({run.store.select_rows('silver.sessions')})",
        )

    assert not run_job(harness).success
    assert len(webhook.received) == 2
    assert (
        "identity failed\nError on silver.sessions: no_gap_or_second_platform found 3"
        in webhook.received[1]
    )
    assert webhook.notify_types == ["warning", "failure"]
    assert "sessions/no_gap_or_second_platform" in cli(harness, "status").stdout


def test_an_unavailable_channel_fails_no_run_and_receives_the_alert_later(build, webhook):
    harness = build([make_event("d1", on=1)])
    LastRun(run_id="killed", job="all_assets").write(harness.data_directory)
    webhook.is_up = False
    assert run_job(harness, "maintenance").success
    assert (
        "secret-path"
        not in harness.data_directory.outbox.read_text() + harness.data_directory.alerts.read_text()
    )

    webhook.is_up = True
    assert run_job(harness, "verify").success
    AlertSender(harness.data_directory, print).send_alert("killed", "again", [])

    (alert,) = webhook.received
    assert "all_assets failed\nIt was killed" in alert


def test_without_a_channel_a_failed_run_is_written_to_a_file(harness):
    harness.deliver_events([make_event("d1")])
    harness.write_input("bad.csv", "someone@example.com,2\n")

    assert not run_job(harness).success

    (line,) = harness.data_directory.alerts.read_text().splitlines()
    assert "Loading failed: 1 file could not be loaded: landing/bad.csv" in line
    assert "someone" not in line


def test_alerts_test_sends_a_message_and_fails_if_the_channel_is_unavailable(harness, webhook, cli):
    assert cli(harness, "alerts", "test").returncode == 0
    assert "This is a test" in webhook.received[0]
    assert webhook.notify_types == ["info"]

    webhook.is_up = False
    result = cli(harness, "alerts", "test")
    assert result.returncode == 1
    assert "secret-path" not in result.stdout + result.stderr


@pytest.mark.parametrize("max_length", [160, 1024])
def test_a_long_alert_is_truncated_and_keeps_its_link(harness, webhook, monkeypatch, max_length):
    # These are the limits of SMS and of PagerDuty, which have no separate title.
    monkeypatch.setattr(NotifyJSON, "body_maxlen", max_length)
    monkeypatch.setattr(NotifyJSON, "title_maxlen", 0)
    webhook.accepts_message = lambda message: len(message) <= max_length
    run_id = str(uuid.uuid4())
    lines = [*(f"Step {n} failed" for n in range(200)), f"http://127.0.0.1:3000/runs/{run_id}"]

    AlertSender(harness.data_directory, print).send_alert(run_id, "all_assets failed", lines)

    (alert,) = webhook.received
    assert all(text in alert for text in ("all_assets failed", lines[0], lines[-1]))
    assert AlertSender(harness.data_directory, print).read_outbox() == []
    assert json.loads(harness.data_directory.alerts.read_text())["body"] == "\n".join(lines)


@pytest.mark.parametrize("budget_seconds", [0, 60])
def test_a_rejected_alert_blocks_no_other(harness, webhook, monkeypatch, budget_seconds):
    monkeypatch.setattr(delivery, "RETRY_BUDGET_SECONDS", budget_seconds)
    webhook.accepts_message = lambda message: message != "rejected"
    sender = AlertSender(harness.data_directory, print)

    for number, body in enumerate(["rejected", "rejected", "first", "second"]):
        sender.send_alert(f"run-{number}", "all_assets failed", [body])

    assert [alert.split("\n")[1] for alert in webhook.received] == ["first", "second"]
    assert [alert["body"] for alert in sender.read_outbox()] == ["rejected", "rejected"]
