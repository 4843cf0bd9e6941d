"""Runs a job in this process, for the CLI, and collects its result."""

import os
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
from sqlalchemy.exc import DBAPIError

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import AlertSafeError, UserError
from web_analytics_assets.models.registry import load_catalog
from web_analytics_assets.orchestration import internals
from web_analytics_assets.orchestration.history import configure_dagster_home
from web_analytics_assets.orchestration.jobs import build_assets_and_jobs
from web_analytics_assets.orchestration.site import Site

QUIET_RUN_CONFIG = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class JobResult:
    success: bool = False
    asset_metadata: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The metadata of each materialized asset."""
    passed_check_count: int = 0
    warnings: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """Sample violations by check message. `failed_checks` has the same form."""
    failed_checks: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


def launch_job(
    data_directory: DataDirectory,
    job_name: str,
    on_step: Callable[[str, int], None],
    tags: dict[str, str] | None = None,
    **options: Any,
) -> JobResult:
    """Run the job. `on_step` gets each step's name as it starts, and the number of steps."""
    settings = Settings.load(data_directory)
    catalog = load_catalog(data_directory, settings)
    definitions = build_assets_and_jobs(Site(data_directory), settings, catalog, None, **options)
    jobs = {job.name: job for job in definitions.jobs or ()}
    if job_name not in jobs:
        raise UserError(f"There is no job {job_name!r}. Choose from: {', '.join(jobs)}.")
    job = definitions.resolve_job_def(job_name)
    job_result, run_id = JobResult(), str(uuid.uuid4())

    def handle_event(entry: dg.EventLogEntry) -> None:
        if entry.dagster_event and entry.dagster_event.is_step_start:
            on_step((entry.step_key or "").rpartition("__")[2], len(job.nodes))
        elif entry.dagster_event:
            _record_event(job_result, entry.dagster_event)

    configure_dagster_home(data_directory)
    try:
        with dg.DagsterInstance.get() as instance:
            internals.add_event_listener(instance, run_id, handle_event)
            execution = job.execute_in_process(
                QUIET_RUN_CONFIG, instance, raise_on_error=False, run_id=run_id, tags=tags
            )
    except DBAPIError as error:
        raise AlertSafeError(
            f"The run's history cannot be written to {os.environ['DAGSTER_HOME']}: {error.orig}."
            " The published data is intact. Fix the cause, and the next run resumes."
        ) from None
    job_result.success = execution.success
    return job_result


def _record_event(job_result: JobResult, event: dg.DagsterEvent) -> None:
    data = internals.get_event_data(event)
    if event.is_step_materialization:
        values = {name: entry.value for name, entry in data.materialization.metadata.items()}
        job_result.asset_metadata[data.materialization.asset_key.to_user_string()] = values
    elif event.event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION:
        if data.passed:
            job_result.passed_check_count += 1
        elif "sample" in data.metadata:  # Rejected files are reported by the step's error.
            is_warning = data.severity == dg.AssetCheckSeverity.WARN
            samples = job_result.warnings if is_warning else job_result.failed_checks
            samples[data.description] = [record.data for record in data.metadata["sample"].records]
    elif (event.is_step_failure or event.is_resource_init_failure) and data.error:
        error = data.error
        while error.cause and error.cls_name != "Failure":
            error = error.cause
        if error.cls_name == "Failure":
            job_result.errors.append(error.message.partition("Failure: ")[2].strip())
        elif "Interrupt" in error.cls_name:
            job_result.errors.append("Interrupted. The next run resumes from here.")
        elif error.cls_name != "DagsterAssetCheckFailedError":
            job_result.errors.append(f"Internal error in web-analytics:\n{error.to_string()}")
