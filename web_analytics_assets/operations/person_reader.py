"""Reads people's events, as of now or as of a past time. It takes no lock and writes no file."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc

from web_analytics_assets.operations.cutoff import parse_cutoff
from web_analytics_assets.storage.snapshots import require_current_format
from web_analytics_assets.storage.table_store import read_store
from web_analytics_assets.user_events.person_lookup import PersonRequest
from web_analytics_assets.user_events.reader import (
    PublishedLake,
    UserEventsReader,
    compute_start_time,
)

if TYPE_CHECKING:
    from web_analytics_assets.operations.as_of_identities import AsOfIdentities


class PersonReader:
    def __init__(self, reader: UserEventsReader) -> None:
        self._reader = reader
        self._get_identities = lru_cache(maxsize=1)(self._load_identities)

    def read_people(
        self,
        ids: Iterable[object],
        days: float | None = None,
        stitched: bool = True,
        as_of: str | date | None = None,
    ) -> Any:
        """Read like `UserEventsReader.read_people`, from only the events up to `as_of`."""
        if as_of is None:
            return self._reader.read_people(ids, days, stitched)
        published, request = self._reader.get_published_lake(), PersonRequest(ids)
        cutoff = parse_cutoff(as_of, published.manifest.settings["timezone"])
        start_time = compute_start_time(days, cutoff)
        if stitched:
            rows = self._get_identities(published).read_rows(request, cutoff)
        else:
            rows = published.lake.read_rows(request.raw_ids)
            rows = rows.filter(pc.less_equal(rows["event_time"], cutoff))
        return request.select_rows(rows, start_time)

    def _load_identities(self, published: PublishedLake) -> AsOfIdentities:
        # Imported here, as only this needs the model catalog.
        from web_analytics_assets.operations.as_of_identities import AsOfIdentities

        require_current_format(self._reader.data_directory, published.manifest)
        with read_store(self._reader.data_directory, published.manifest) as store:
            return AsOfIdentities(store, published.lake)
