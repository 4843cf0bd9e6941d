"""Writes the report: one HTML file with no scripts and no external requests."""

import hashlib
from contextlib import suppress
from datetime import date
from pathlib import Path

from web_analytics_assets.common.file_signature import get_file_signature
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.report import data_quality
from web_analytics_assets.report.context import build_report_context
from web_analytics_assets.report.site import read_site
from web_analytics_assets.report.snapshot import open_snapshot
from web_analytics_assets.report.templating import ENVIRONMENT
from web_analytics_assets.storage.last_run import LastRun
from web_analytics_assets.storage.lock import acquire_run_lock
from web_analytics_assets.storage.manifest import Manifest, write_atomically

FINGERPRINT_SEARCH_BYTES = 1000


def is_outdated(data_directory: DataDirectory) -> bool:
    """Return whether the report predates the published database or the latest run findings."""
    if not (data_directory.report.exists() and data_directory.published_database.exists()):
        return True
    fingerprint = compute_fingerprint(data_directory, data_quality.get_run_findings(data_directory))
    with data_directory.report.open("rb") as report:
        return fingerprint.encode() not in report.read(FINGERPRINT_SEARCH_BYTES)


def write_report(
    data_directory: DataDirectory,
    output_path: Path,
    first: date | None = None,
    last: date | None = None,
) -> None:
    """Report on `first` to `last`, or by default on the last day, 7 days and 30 days."""
    with open_snapshot(data_directory) as snapshot:
        findings = data_quality.get_run_findings(data_directory)
        fingerprint = "" if first or last else compute_fingerprint(data_directory, findings)
        context = build_report_context(snapshot, read_site(snapshot), findings, first, last)
    write_atomically(
        output_path,
        ENVIRONMENT.get_template("report.html").render(context, fingerprint=fingerprint),
    )


def record_failed_start(data_directory: DataDirectory, run_id: str, job: str) -> None:
    """Record a run that could not start, so that the report shows the failure."""
    last_run = LastRun.read(data_directory)
    # A "running" run is in progress, or was killed and is yet to be reported.
    if not last_run or last_run.state == "running":
        return
    with suppress(OSError, UserError), acquire_run_lock(data_directory, lambda _: None):
        Manifest.read(
            data_directory
        )  # Raises for a newer format version, which must not be modified.
        LastRun(run_id=run_id, job=job, state="failed").write(data_directory)
        if data_directory.report.exists():
            write_report(data_directory, data_directory.report)


def compute_fingerprint(data_directory: DataDirectory, findings: list[data_quality.Finding]) -> str:
    """Hash what a page is made from: the published file, if there is one, and `findings`."""
    signature = get_file_signature(data_directory.published_database)
    state = signature and signature.modified_ns, findings
    return hashlib.sha256(repr(state).encode()).hexdigest()
