"""The `sources` setting, which is read like `landing/`, and the signatures of all input."""

import hashlib
from pathlib import Path

from web_analytics_assets.common.file_signature import get_file_signature
from web_analytics_assets.common.urls import is_url
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.ingest.discovery import spool
from web_analytics_assets.ingest.discovery.local_files import (
    get_display_name,
    get_landing_signature,
)
from web_analytics_assets.ingest.discovery.remote_files import ObjectFetcher
from web_analytics_assets.storage.manifest import Manifest, Table

UNPUBLISHED_SIGNATURE = "collected"


def list_source_directories(data_directory: DataDirectory, settings: Settings) -> list[Path]:
    return [
        data_directory.root / Path(source).expanduser()
        for source in settings.sources
        if not is_url(source)
    ]


def list_source_urls(settings: Settings) -> list[str]:
    return list(filter(is_url, settings.sources))


def get_input_signature(
    data_directory: DataDirectory, settings: Settings, fetcher: ObjectFetcher | None = None
) -> str:
    """Return a hash of the file signatures in `landing/` and all sources, or "" if none exist."""
    local_signature = get_landing_signature(
        data_directory, filter(Path.exists, list_source_directories(data_directory, settings))
    )
    listings = map(
        (fetcher or ObjectFetcher(data_directory)).list_objects, list_source_urls(settings)
    )
    # A failed listing also changes the hash, so that a run reports it.
    remote_signatures = [
        sorted(listing.items()) if isinstance(listing, dict) else "failed" for listing in listings
    ]
    return (
        hashlib.sha256(ascii([local_signature, remote_signatures]).encode()).hexdigest()
        if any(remote_signatures)
        else local_signature
    )


def mark_unpublished(manifest: Manifest) -> None:
    """Record that collected events left the spool, until a run that loads all input publishes."""
    manifest.input_signature = manifest.published_input_signature = UNPUBLISHED_SIGNATURE


def get_collected_signature(data_directory: DataDirectory, manifest: Manifest) -> str:
    """Return a text that changes with the unpublished collected events, or "" if there are none."""
    signatures = [
        f"{name}:{signature.size}"
        for file in spool.list_files(data_directory)
        if (name := get_display_name(file, data_directory)) not in manifest.rejected_files
        and (signature := get_file_signature(file))
    ]
    is_unpublished = manifest.published_input_signature == UNPUBLISHED_SIGNATURE
    if signatures or is_unpublished:
        return " ".join([*signatures, str(manifest.tables.get("loads", Table()).changed_at)])
    return ""
