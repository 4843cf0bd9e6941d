"""Describes a spool file as an input file, with nothing detected from its content.

Its events come from unrelated clients, so one event must not change how another is read.
"""

from datetime import UTC, datetime
from pathlib import Path

from web_analytics_assets.config.settings import FileRule
from web_analytics_assets.ingest.bronze.staging import InputFile
from web_analytics_assets.ingest.discovery import spool
from web_analytics_assets.ingest.readers.structure_detection import FileStructure

# The top-level keys that the mappings may read. Other keys are stored, but are not columns.
COLUMNS = {
    "otlp": (
        *("attributes", "body", spool.OTLP_ID_KEY, "eventName", "observedTimeUnixNano", "resource"),
        *("scope", "severityNumber", "severityText", "spanId", "timeUnixNano", "traceId"),
    ),
    "segment": (
        *("anonymousId", "category", "channel", "context", "event", "groupId", "integrations"),
        *("messageId", "name", "originalTimestamp", "previousId", "properties", "receivedAt"),
        *("sentAt", "timestamp", "traits", "type", "userId"),
    ),
}
FIELDS = {"otlp": {"event_id": spool.OTLP_ID_KEY}, "segment": {}}


def create_spool_input(path: Path) -> InputFile:
    """Return the input for `path`. It is deleted once loaded, so it needs no digest.

    The loads of one hour share a name, which compresses well and lets `unload` revert that hour.
    """
    spool_format = spool.get_file_format(path)
    return InputFile(
        path,
        name=f"{spool.NAME_PREFIX}{spool_format}-{datetime.now(UTC):%Y-%m-%dT%H}",
        digest="",
        rule=FileRule(
            pattern=spool.NAME_PREFIX, decimal_separator=".", fields=FIELDS[spool_format]
        ),
        spool_structure=FileStructure("lines", spool_format, COLUMNS[spool_format]),
    )
