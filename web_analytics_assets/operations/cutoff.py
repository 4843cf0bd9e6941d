"""Parses the time of a point-in-time read."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from web_analytics_assets.errors import UserError

ISO_DATE = re.compile(r"[1-9]\d{3}-\d\d-\d\d")


def parse_cutoff(as_of: str | date, timezone: str) -> datetime:
    """Return the last instant that `as_of` includes, in UTC.

    A date ends in `timezone`. A time with no offset is in UTC, like every published timestamp.
    """
    text = str(as_of).strip()
    with suppress(ValueError, OverflowError):
        if ISO_DATE.fullmatch(text):
            next_day = date.fromisoformat(text) + timedelta(days=1)
            midnight = datetime.combine(next_day, time(), ZoneInfo(timezone))
            return midnight.astimezone(UTC) - timedelta.resolution
        if ISO_DATE.match(text) and text[10] in "Tt ":
            value = datetime.fromisoformat(text.upper())
            return value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)
    raise UserError(
        f"The as-of time {text!r} is not valid. Give a date such as 2026-03-31, or an ISO 8601 time"
        " such as 2026-03-31T18:00:00Z. In a URL, write the + of an offset as %2B."
    )
