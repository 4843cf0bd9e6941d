"""The query string, which holds the whole state of a page."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.datastructures import QueryParams

from web_analytics_assets.config.settings import AttributionModel
from web_analytics_assets.errors import UserError
from web_analytics_assets.report.periods import Calendar, Period
from web_analytics_assets.report.selection import Filters

# The bounds leave room for the previous period of any range.
Day = Annotated[date, Field(ge=date(1900, 1, 1), le=date(2999, 12, 31))]


class Parameters(BaseModel):
    first: Annotated[Day | None, Field(alias="from")] = None
    last: Annotated[Day | None, Field(alias="to")] = None
    filter: list[str] = []
    metric: Literal["people", "sessions", "bounce_rate", "conversions", "revenue"] | None = None
    model: AttributionModel | None = None
    search: str = ""
    sort: str | None = None
    order: Literal["ascending", "descending"] | None = None
    page: Annotated[int, Field(ge=1)] = 1
    format: Literal["csv"] | None = None
    add: bool = False
    """A breakdown ignores its own dimension's filter, so that an alternative can be added."""
    id: str = ""

    @classmethod
    def parse(cls, query: QueryParams, *, is_page: bool = False) -> Parameters:
        """With `is_page`, ignore unknown names, as mail and chat clients add them to a link."""
        values = {name: value for name, value in query.items() if value}  # A form sends blanks.
        parameters = cls.model_validate(
            values | {"filter": query.getlist("filter")}, extra="ignore" if is_page else "forbid"
        )
        if parameters.first and parameters.last and parameters.first > parameters.last:
            raise UserError(f"from {parameters.first} is after to {parameters.last}.")
        return parameters

    @property
    def sort_order(self) -> str:
        return self.order or get_default_order(self.sort)

    def get_filters(self, dimensions: list[str]) -> Filters:
        filters: Filters = {}
        for text in dict.fromkeys(self.filter):
            dimension, separator, value = text.partition(":")
            if not separator or dimension not in dimensions:
                raise UserError(
                    f"The filter {text!r} is not DIMENSION:VALUE. The dimensions are:"
                    f" {', '.join(dimensions) or 'none, until marts.daily_breakdown is built'}."
                )
            filters.setdefault(dimension, []).append(value)
        return filters

    def get_period(self, calendar: Calendar) -> Period:
        """Return the requested days, or by default the report's longest period."""
        if not (self.first or self.last):
            return calendar.get_default_periods()[-1]
        first = self.first or min(calendar.first, self.last or date.max)
        return Period(first, self.last or max(calendar.last_complete_day, first))


def get_default_order(sort_key: str | None) -> str:
    return "ascending" if sort_key == "label" else "descending"
