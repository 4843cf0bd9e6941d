"""Python API for reading a person's events. It does not import Dagster and takes no lock."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

import pandas as pd

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.operations.person_reader import PersonReader
from web_analytics_assets.user_events.reader import UserEventsReader


class UserEvents:
    """The `user_events` table of a data directory. An open instance sees the data of later runs.

    An id is `u:42` for a user or `d:42` for a device. An unprefixed id is a user if one exists,
    otherwise a device. `days` counts back from now. Rows are sorted by time, oldest first.
    """

    def __init__(self, data_dir: str | Path | None = None) -> None:
        self._reader = UserEventsReader(DataDirectory.locate(data_dir))
        self._person_reader = PersonReader(self._reader)

    def person(
        self,
        id: str | int,
        days: float | None = None,
        stitched: bool = True,
        as_of: str | date | None = None,
    ) -> pd.DataFrame:
        """Return the events whose `resolved_id` (`person_id` if not `stitched`) matches `id`.

        With `as_of`, only the events, sign-ins and aliases up to that time count, and `days` counts
        back from it. A date ends in the reporting zone, and a time with no offset is in UTC.
        """
        return self.people([id], days, stitched, as_of)

    def people(
        self,
        ids: Iterable[str | int],
        days: float | None = None,
        stitched: bool = True,
        as_of: str | date | None = None,
    ) -> pd.DataFrame:
        """Return the events of all `ids`, like `person`. Stitched rows include `resolved_id`."""
        ids = [ids] if isinstance(ids, str) else ids
        rows = self._person_reader.read_people(ids, days, stitched, as_of)
        return rows.to_pandas(use_threads=False)

    def subject(self, name: str, days: float | None = None) -> pd.DataFrame:
        """Return the events of a subject: activities, errors, ai_usage, traceability or other."""
        return self._reader.read_subject(name, days).to_pandas()
