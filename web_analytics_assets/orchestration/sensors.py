"""The sensors: for new input files, failed runs and unsent alerts."""

import hashlib
import time
from datetime import date

import dagster as dg
from pydantic import BaseModel

from web_analytics_assets.alerts.delivery import AlertSender
from web_analytics_assets.catalog.query import LAYERS
from web_analytics_assets.common.file_signature import get_file_signature
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.ingest.discovery.sources import (
    get_collected_signature,
    get_input_signature,
)
from web_analytics_assets.orchestration import internals
from web_analytics_assets.orchestration.monitoring import get_run_url
from web_analytics_assets.orchestration.site import Site
from web_analytics_assets.pipeline.days import find_due_day
from web_analytics_assets.storage.lock import is_locked
from web_analytics_assets.storage.manifest import Manifest

START_TIMEOUT_SECONDS = 300  # A run that has not acquired the lock by then is presumed dead.
INITIAL_BACKOFF_SECONDS = 300
MAX_BACKOFF_SECONDS = 6 * 3600


class NewFilesCursor(BaseModel):
    """The last run request: its file signature, partition, Unix time and backoff in seconds."""

    files: str = ""
    day: date | None = None
    at: float = 0
    wait: float = 0


def build_sensors(site: Site, settings: Settings) -> list[dg.SensorDefinition]:
    @dg.run_failure_sensor(
        name=site.prefix_name("failed_runs"),
        monitor_all_code_locations=True,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Alerts for a run that failed before it could do so itself.",
    )
    def alert_on_run_failure(context: dg.RunFailureSensorContext) -> None:
        run = context.dagster_run
        # A failed step of this site sends its own alert. Other failed steps are out of scope.
        should_alert = site.tags.items() <= run.tags.items() or (
            _has_site_assets(site, run) and not context.get_step_failure_events()
        )
        if should_alert:
            lines = [
                "The run stopped before any step reported an error.",
                get_run_url(site.data_directory, run.run_id),
            ]
            title = f"{internals.get_job_name(run)} failed"
            AlertSender(site.data_directory, context.log.warning).send_alert(
                run.run_id, title, lines
            )

    @dg.sensor(
        name=site.prefix_name("unsent_alerts"),
        minimum_interval_seconds=300,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Retries the alerts whose delivery failed.",
    )
    def flush_unsent_alerts(context: dg.SensorEvaluationContext) -> None:
        AlertSender(site.data_directory, context.log.warning).flush_outbox()

    return [_build_new_files_sensor(site, settings), alert_on_run_failure, flush_unsent_alerts]


def _has_site_assets(site: Site, run: dg.DagsterRun) -> bool:
    layers = {site.build_key(layer) for layer in (*LAYERS, "published")}
    return any(dg.AssetKey(key.path[:-1]) in layers for key in run.asset_selection or ())


def _build_new_files_sensor(site: Site, settings: Settings) -> dg.SensorDefinition:
    """Request runs until all input, and every loaded event up to today, is published."""

    @dg.sensor(
        name=site.prefix_name("new_files"),
        job_name=site.prefix_name("all_assets"),
        minimum_interval_seconds=settings.sensor_interval_seconds,
        description="Runs through today when a file or an event up to today is unpublished.",
    )
    def request_run_for_new_files(
        context: dg.SensorEvaluationContext,
    ) -> dg.RunRequest | dg.SkipReason:
        input_signature, manifest = (
            get_input_signature(site.data_directory, settings),
            Manifest.read(site.data_directory),
        )
        today = settings.get_today()
        due_day = find_due_day(site.data_directory, manifest, today)
        collected_signature = get_collected_signature(site.data_directory, manifest)
        is_published = input_signature in ("", manifest.published_input_signature) and not (
            due_day or collected_signature
        )
        last_cursor = NewFilesCursor.model_validate_json(context.cursor or "{}")
        signature = f"{input_signature} {_get_config_signature(site.data_directory)}"
        signature += collected_signature
        if is_published and not manifest.rejected_files:
            return dg.SkipReason("There is nothing new.")
        if is_locked(site.data_directory) or _is_run_starting(site, context.instance):
            return dg.SkipReason("A run is in progress.")
        backoff_seconds: float = INITIAL_BACKOFF_SECONDS
        if signature == last_cursor.files and (not due_day or last_cursor.day == today):
            if is_published:
                return dg.SkipReason("A file was rejected, and nothing has changed since.")
            # The cause may be external, such as a full disk, so retry with exponential backoff.
            if (remaining := last_cursor.at + last_cursor.wait - time.time()) > 0:
                return dg.SkipReason(f"The last run failed. Retrying in {remaining:.0f} s.")
            backoff_seconds = min(2 * last_cursor.wait, MAX_BACKOFF_SECONDS)
        cursor = NewFilesCursor(files=signature, day=today, at=time.time(), wait=backoff_seconds)
        context.update_cursor(cursor.model_dump_json())
        return dg.RunRequest(partition_key=str(today))

    return request_run_for_new_files


def _get_config_signature(data_directory: DataDirectory) -> str:
    paths = [
        data_directory.settings,
        data_directory.overrides,
        data_directory.exchange_rates,
        data_directory.ad_spend,
    ]
    paths += [*data_directory.models.rglob("*"), *data_directory.checks.rglob("*")]
    signatures = {str(path): get_file_signature(path) for path in sorted(paths)}
    return hashlib.sha256(ascii(signatures).encode()).hexdigest()


def _is_run_starting(site: Site, instance: dg.DagsterInstance) -> bool:
    status = dg.DagsterRunStatus
    unfinished_statuses = [status.QUEUED, status.NOT_STARTED, status.STARTING, status.STARTED]
    return any(
        record.dagster_run.status == status.QUEUED
        or time.time() - record.update_timestamp.timestamp() < START_TIMEOUT_SECONDS
        for record in instance.get_run_records(
            dg.RunsFilter(statuses=unfinished_statuses, tags=site.tags)
        )
    )
