"""Records how each run ends, sends its one alert, and prunes the history."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import dagster as dg

from web_analytics_assets.alerts.advice import format_check_alert
from web_analytics_assets.alerts.delivery import WARNING_SUFFIX, AlertSender, describe_error
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import RejectedFilesError, UserError
from web_analytics_assets.incremental.checks import CheckResult
from web_analytics_assets.orchestration import alert_throttle, internals
from web_analytics_assets.orchestration.history import is_in_history, prune_history
from web_analytics_assets.report.page import record_failed_start
from web_analytics_assets.storage.last_run import LastRun


def get_run_url(data_directory: DataDirectory, run_id: str) -> str:
    """Return the run's URL under the `ui_url` setting, or else where `ui` was last started."""
    base_url = Settings.model_fields["ui_url"].default
    with suppress(OSError):
        base_url = data_directory.ui_url.read_text(encoding="utf-8")
    with suppress(UserError):
        if "ui_url" in (settings := Settings.load(data_directory)).model_fields_set:
            base_url = settings.ui_url
    return f"{base_url.rstrip('/')}/runs/{run_id}"


@dataclass
class RunMonitor:
    data_directory: DataDirectory
    instance: dg.DagsterInstance
    run_id: str
    job: str
    log: Callable[[str], None]
    errors: list[str] = field(default_factory=list)
    _run_record: LastRun | None = None
    _is_interrupted: bool = False
    _had_failed: bool = False

    def record_start(self) -> bool:
        """Record the start, under the lock. Return False if another step of the run did so."""
        last_run = LastRun.read(self.data_directory)
        if last_run and last_run.state == "running" and last_run.run_id != self.run_id:
            internals.fail_if_unfinished(self.instance, last_run.run_id, "Its process was killed.")
            lines = ["It was killed. Nothing is lost, and this run resumes from its last commit."]
            self._send_alert(last_run.run_id, f"{last_run.job} failed", lines)
        if internals.is_persistent(self.instance) and not is_in_history(
            self.data_directory, self.run_id
        ):
            self.data_directory.external_history_marker.touch()
        self._run_record = LastRun(run_id=self.run_id, job=self.job)
        if last_run and last_run.run_id == self.run_id:
            self._run_record.started, self._had_failed = (
                last_run.started,
                last_run.state == "failed",
            )
        self._run_record.write(self.data_directory)
        return not last_run or last_run.run_id != self.run_id

    def record_error(self, step_name: str, error: BaseException) -> None:
        if isinstance(error, dg.DagsterExecutionInterruptedError):
            self._is_interrupted = True
            return
        step_name = "Loading" if isinstance(error, RejectedFilesError) else step_name
        self.errors.append(f"{step_name} failed: {describe_error(error)}")

    def record_end(self, check_results: Iterable[CheckResult] = ()) -> None:
        failed_results = [check_result for check_result in check_results if not check_result.passed]
        has_failed = bool(self.errors) or any(
            check_result.check.is_blocking for check_result in failed_results
        )
        is_terminated = self._is_terminated()
        if self._run_record:
            is_failure = has_failed or is_terminated or self._had_failed
            self._run_record.state = "failed" if is_failure else "succeeded"
            self._run_record.write(self.data_directory)
        elif has_failed:
            record_failed_start(self.data_directory, self.run_id, self.job)
        lines = [
            f"{'Error' if result.check.is_blocking else 'Warning'} on {format_check_alert(result)}"
            for result in failed_results
        ]
        if is_terminated:
            resume_note = "Nothing is lost, and the next run resumes from its last commit."
            self._send_alert(self.run_id, f"{self.job} was terminated", [*lines, resume_note])
        elif (lines or self.errors) and not self._is_throttled(failed_results):
            title = f"{self.job} {'failed' if has_failed else WARNING_SUFFIX}"
            self._send_alert(self.run_id, title, [*lines, *dict.fromkeys(self.errors)])
        else:
            AlertSender(self.data_directory, self.log).flush_outbox()
        # If the settings are unreadable, `keep_runs` is unknown, so no run is deleted.
        try:
            prune_history(
                self.data_directory, self.run_id, Settings.load(self.data_directory).keep_runs
            )
        except (OSError, sqlite3.Error, UserError) as error:
            self.log(f"Old runs were not deleted, and the next run retries: {error}")

    def _is_throttled(self, failed_results: list[CheckResult]) -> bool:
        run = self.instance.get_run_by_id(self.run_id)
        if not (run and alert_throttle.REFRESH_TAGS.items() <= run.tags.items()):
            return False
        checks = [result.check for result in failed_results]
        failures = [*self.errors, *(check.name for check in checks if check.is_blocking)]
        warnings = [check.name for check in checks if not check.is_blocking]
        return not alert_throttle.register_causes(self.data_directory, failures, warnings)

    def _is_terminated(self) -> bool:
        """Check the run status too: a cancel can come between steps, or as a DuckDB error."""
        cancel_statuses = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)
        run = self.instance.get_run_by_id(self.run_id)
        return self._is_interrupted or bool(run and run.status in cancel_statuses)

    def _send_alert(self, run_id: str, title: str, lines: list[str]) -> None:
        AlertSender(self.data_directory, self.log).send_alert(
            run_id, title, [*lines, get_run_url(self.data_directory, run_id)]
        )
