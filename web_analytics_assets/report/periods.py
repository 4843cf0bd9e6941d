"""Which days the data covers, which are incomplete, and the periods to show and compare."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import median

from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.errors import UserError
from web_analytics_assets.report.formats import format_date_range
from web_analytics_assets.report.snapshot import ReportSnapshot

ONE_DAY = timedelta(days=1)
DEFAULT_PERIOD_DAYS = (1, 7, 30)
# The first or last day is incomplete if the adjacent week had more sessions than this at the times
# of day before its first event, or after its last.
MIN_UNCOVERED_SESSION_SHARE = 0.1
MIN_UNCOVERED_SESSIONS_PER_DAY = 5
# If a weekday typically has fewer events than this, having none is no sign of lost data.
MIN_TYPICAL_EVENTS = 5
# A day whose file is missing can still have this share of its events, which other files delivered.
MAX_MISSING_DAY_SHARE = 0.05
MAX_COMPARED_MISSING_SHARE = 0.05


@dataclass(frozen=True)
class Period:
    first: date
    last: date

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __str__(self) -> str:
        return format_date_range(self.first, self.last)

    @property
    def days(self) -> list[date]:
        return [self.first + offset * ONE_DAY for offset in range(len(self))]

    @property
    def bounds(self) -> dict[str, date]:
        return {"first": self.first, "last": self.last}

    def shift(self, period_count: int) -> Period:
        offset = period_count * len(self) * ONE_DAY
        return Period(self.first + offset, self.last + offset)


@dataclass(frozen=True)
class Comparison:
    previous_period: Period | None
    """None if the periods cannot be compared."""
    description: str
    is_approximate: bool = False


@dataclass(frozen=True)
class Calendar:
    earliest: date
    """The day of the oldest event, which may be an outlier from long before `first`."""
    first: date
    last: date
    incomplete_day: date | None
    is_first_day_partial: bool
    event_counts: dict[date, int]
    missing_days: frozenset[date]
    """The days with no events or almost none, on a weekday that normally has some."""

    @property
    def last_complete_day(self) -> date:
        return self.last - ONE_DAY if self.incomplete_day else self.last

    def get_day_status(self, day: date) -> str:
        """Return the label of an incomplete day, or else an empty string."""
        if day == self.incomplete_day:
            return "unfinished"
        if day == self.first and self.is_first_day_partial:
            return "partial"
        if day in self.missing_days:
            return "few events" if day in self.event_counts else "no events"
        return ""

    def get_period_ending(self, last: date, day_count: int) -> Period:
        """Return the `day_count` days up to `last`, clamped to the days with data."""
        return Period(max(last - (day_count - 1) * ONE_DAY, min(self.first, last)), last)

    def get_default_periods(self) -> list[Period]:
        last = max(self.last_complete_day, self.first)
        return list(
            dict.fromkeys(
                self.get_period_ending(last, day_count) for day_count in DEFAULT_PERIOD_DAYS
            )
        )

    def clamp_period(self, first: date | None, last: date | None) -> Period:
        first = first or self.first
        last = last or max(self.last_complete_day, first)
        first, last = max(first, self.earliest), min(last, self.last)
        if first > last:
            raise UserError(
                f"That range has no data. There are events from {self.first} to {self.last}."
            )
        return Period(first, last)

    def compare_period(self, period: Period) -> Comparison:
        """Compare `period` with the one before it, unless either is incomplete."""
        first_day = format_date_range(self.first)
        if period.last > self.last_complete_day:
            last_day = format_date_range(self.last)
            return Comparison(None, f"{last_day} is unfinished, so there is no comparison.")
        if (period.first - self.first).days < len(period) + self.is_first_day_partial:
            start = (
                f"partway through {first_day}" if self.is_first_day_partial else f"on {first_day}"
            )
            return Comparison(
                None,
                f"The data begin {start}, so there is no whole period before to compare with.",
            )
        previous_period = period.shift(-1)
        missing_count = sum(
            previous_period.first <= day <= period.last for day in self.missing_days
        )
        gaps = f"{pluralize(missing_count, 'day')} of the two periods had few or no events"
        if missing_count > MAX_COMPARED_MISSING_SHARE * len(period):
            return Comparison(None, f"There is no comparison with {previous_period}, as {gaps}.")
        caveat = f" The changes are approximate, as {gaps}." if missing_count else ""
        return Comparison(
            previous_period, f"Compared with {previous_period}.{caveat}", bool(missing_count)
        )


def read_calendar(snapshot: ReportSnapshot, last_loaded_at: datetime | None) -> Calendar | None:
    """Return None if there are no events."""
    event_counts: dict[date, int] = {}
    # A session has at least one event, so the first mart gives a lower bound.
    for mart, column in (
        ("marts.channels", "sessions"),
        ("marts.daily_active_users_by_method", "total_events"),
    ):
        if snapshot.has_tables(mart):
            rows = snapshot.fetch_rows("days", mart=mart, column=column)
            event_counts |= {row["event_date"]: row["event_count"] for row in rows}
    if not event_counts:
        return None
    first_regular_day = snapshot.manifest.first_day or date.min
    days = sorted(event_counts)
    first, last = next((day for day in days if day >= first_regular_day), days[0]), days[-1]
    return Calendar(
        earliest=days[0],
        first=first,
        last=last,
        incomplete_day=last if _is_last_day_incomplete(snapshot, last, last_loaded_at) else None,
        is_first_day_partial=_has_uncovered_hours(snapshot, first, is_first_day=True),
        event_counts=event_counts,
        missing_days=find_missing_days(Period(first, last), event_counts),
    )


def find_missing_days(period: Period, event_counts: dict[date, int]) -> frozenset[date]:
    """Compare each inner day of `period` with its weekday, as a site can be idle every weekend."""
    counts = [event_counts.get(day, 0) for day in period.days]
    missing_days = set()
    for index, day in list(enumerate(period.days))[1:-1]:
        weekday_counts = counts[index % 7 : index : 7] + counts[index + 7 :: 7]
        typical_count = median(weekday_counts or counts)
        week_earlier_count = event_counts.get(day - 7 * ONE_DAY, 0)
        limit = MAX_MISSING_DAY_SHARE * min(typical_count, week_earlier_count)
        if typical_count >= MIN_TYPICAL_EVENTS and counts[index] <= limit:
            missing_days.add(day)
    return frozenset(missing_days)


def _is_last_day_incomplete(
    snapshot: ReportSnapshot, day: date, last_loaded_at: datetime | None
) -> bool:
    """Return whether the last load preceded the end of `day`, or its events stop early."""
    if last_loaded_at and last_loaded_at < snapshot.get_day_start(day + ONE_DAY):
        return True
    return _has_uncovered_hours(snapshot, day, is_first_day=False)


def _has_uncovered_hours(snapshot: ReportSnapshot, day: date, *, is_first_day: bool) -> bool:
    week = snapshot.fetch_row(
        "uncovered_sessions", start=snapshot.get_day_start(day), is_first_day=is_first_day
    )
    threshold = max(
        MIN_UNCOVERED_SESSION_SHARE * week["sessions"],
        MIN_UNCOVERED_SESSIONS_PER_DAY * week["days"],
    )
    return bool(week["uncovered"] > threshold)
