"""The data quality messages at the top of the report."""

import tomllib
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.report.formats import format_date_range, format_percent
from web_analytics_assets.report.periods import ONE_DAY, Calendar, Period
from web_analytics_assets.report.snapshot import ReportSnapshot, Row
from web_analytics_assets.storage.last_run import LastRun
from web_analytics_assets.storage.lock import is_locked
from web_analytics_assets.storage.manifest import Manifest

REASON_LABELS = {
    "malformed": "malformed",
    "bad_timestamp": "with no usable time",
    "no_identity": "with no device or user",
    "bot": "from bots",
    "excluded": "excluded by a setting",
}
WARNINGS = tomllib.loads(Path(__file__).with_name("warnings.toml").read_text(encoding="utf-8"))
NO_CONSENT = "no_consent"
STALE_AFTER_DAYS = 2
MAX_LISTED_GAPS = 3


@dataclass(frozen=True)
class Finding:
    level: Literal["Failed", "Rejected", "Warning", "Note"]
    text: str
    detail: str = ""
    """Technical detail for the pipeline's operator."""


def get_run_findings(data_directory: DataDirectory) -> list[Finding]:
    """Return the failures and warnings of the latest runs, which may have published nothing."""
    manifest, last_run = Manifest.read(data_directory), LastRun.read(data_directory)
    failures, warnings = [], []
    for name in manifest.failing_checks:
        check = manifest.progress[name]
        text = check.message or f"The check {name} did not pass."
        if check.is_blocking:
            failures.append(Finding("Failed", text))
        elif name in WARNINGS:
            warnings.append(Finding("Warning", WARNINGS[name], text.partition(". The rule")[0]))
        else:
            warnings.append(Finding("Warning", text))
    rejections = [
        Finding("Rejected", f"{name} was not loaded: {cause}. Its events are in no figure here.")
        for name, cause in sorted(manifest.rejected_files.items())
    ]
    has_failed = last_run and (
        last_run.state == "failed"
        or (last_run.state == "running" and not is_locked(data_directory))
    )
    if failures:
        text = "A blocking check fails, so nothing new is published. These figures are from before."
        failures.insert(0, Finding("Failed", text))
    elif last_run and has_failed and not rejections:
        start_time = f"{format_date_range(last_run.started.date())}, {last_run.started:%H:%M} UTC"
        failures.append(
            Finding("Failed", f"The run of {start_time} failed, so events may be missing.")
        )
    return [*failures, *rejections, *warnings]


def get_rejection_findings(snapshot: ReportSnapshot, audit: Row) -> list[Finding]:
    """Report the rejected share of all loads, as a later clean file clears the check's warning."""
    if not audit["rejected"]:
        return []
    by_reason, by_load = Counter[str](), Counter[tuple[str, int, int]]()
    for row in snapshot.fetch_rows("rejections"):
        by_reason[row["reason"]] += row["records"]
        if row["reason"] != NO_CONSENT:
            by_load[row["file"], row["load_id"], row["rows_read"]] += row["records"]
    findings = []
    if unidentified_count := by_reason.pop(NO_CONSENT, 0):
        text = f"{unidentified_count:,} of {pluralize(audit['read'], 'row')} have no identity, as"
        text += (
            " without consent. They count as page views and orders, but not as people or sessions."
        )
        findings.append(Finding("Note", text))
    if not by_reason:
        return findings
    share = by_reason.total() / audit["read"]
    reasons = ", ".join(
        f"{count:,} {REASON_LABELS.get(reason, reason)}"
        for reason, count in sorted(by_reason.items(), key=lambda item: (-item[1], item[0]))
    )
    text = f"Rejected: {by_reason.total():,} of {pluralize(audit['read'], 'row')}"
    text += f" ({format_percent(share)}). By reason: {reasons}."
    files = [file for (file, _, row_count), count in by_load.most_common() if 2 * count > row_count]
    if files:
        others = f" and of {pluralize(len(files) - 1, 'other file')}" if files[1:] else ""
        text += f" That includes most of {files[0]}{others}."
    is_high = files or share > snapshot.manifest.settings.get("max_rejected_share", 0)
    return [Finding("Warning" if is_high else "Note", text), *findings]


def get_coverage_findings(
    snapshot: ReportSnapshot, calendar: Calendar, period: Period, build_date: date
) -> list[Finding]:
    findings, horizon = [], snapshot.manifest.horizon
    if horizon and horizon > calendar.last:
        empty_range = format_date_range(calendar.last + ONE_DAY, horizon)
        findings.append(Finding("Warning", f"There are no events for {empty_range}."))
    elif (build_date - calendar.last).days > STALE_AFTER_DAYS:
        age = pluralize((build_date - calendar.last).days, "day")
        findings.append(Finding("Note", f"The newest events are {age} older than this build."))
    days = Period(period.shift(-1).first, period.last).days
    empty_days = [day for day in days if day > calendar.first and day not in calendar.event_counts]
    sparse_days = sorted(calendar.missing_days.intersection(days).difference(empty_days))
    for gaps, amount in ((empty_days, "no"), (sparse_days, "almost no")):
        if gaps:
            gap_list = ", ".join(map(format_date_range, gaps[:MAX_LISTED_GAPS]))
            if unlisted_gaps := gaps[MAX_LISTED_GAPS:]:
                gap_list += f" and {pluralize(len(unlisted_gaps), 'later day')}"
            text = f"There are {amount} events for {gap_list}."
            text += " If a file is missing, the figures are too low."
            is_expected = calendar.missing_days.isdisjoint(gaps)
            findings.append(Finding("Note" if is_expected else "Warning", text))
    if calendar.is_first_day_partial and calendar.first in period:
        text = f"The data begin partway through {format_date_range(calendar.first)}."
        findings.append(Finding("Note", text))
    if day := calendar.incomplete_day:
        consequence = (
            "These figures will grow" if day in period else "It is in no total or comparison"
        )
        findings.append(Finding("Note", f"{format_date_range(day)} is unfinished. {consequence}."))
    if calendar.earliest < calendar.first <= period.first:
        earliest = format_date_range(calendar.earliest)
        text = f"A few stray events, dated from {earliest} on, are in no period."
        findings.append(Finding("Note", text))
    return findings
