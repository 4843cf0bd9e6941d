"""Builds the URLs of a page's links, each of which changes one part of the current view."""

from dataclasses import dataclass
from datetime import date
from urllib.parse import quote, urlencode

from web_analytics_assets.report.periods import Period
from web_analytics_assets.report.selection import Filters
from web_analytics_assets.report.snapshot import Row
from web_analytics_assets.server.dashboard.parameters import Parameters, get_default_order


@dataclass(frozen=True)
class Links:
    path: str
    parameters: Parameters
    period: Period | None
    filters: Filters

    def list_fields(self, **overrides: object) -> list[tuple[str, str]]:
        """Return the query parameters that every page keeps, with `overrides`. None omits one."""
        fields = {
            "from": self.period and self.period.first,
            "to": self.period and self.period.last,
            "filter": _encode_filters(self.filters),
            "metric": self.parameters.metric,
            "model": self.parameters.model,
        } | overrides
        return [
            (name, str(value))
            for name, values in fields.items()
            for value in (values if isinstance(values, list) else [values])
            if value
        ]

    def list_current_fields(self, **overrides: object) -> list[tuple[str, str]]:
        """Like `list_fields`, but also with this page's search and order."""
        table_fields = self.parameters.model_dump(include={"search", "sort", "order", "add"})
        return self.list_fields(**table_fields | overrides)

    def get_url(self, path: str, **overrides: object) -> str:
        return _build_url(path, self.list_fields(**overrides))

    def get_current_url(self, **overrides: object) -> str:
        return _build_url(self.path, self.list_current_fields(**overrides))

    def get_period_url(self, first: date, last: date) -> str:
        return self.get_current_url(**{"from": first, "to": last})

    def get_row_url(self, row: Row) -> str | None:
        """Return the URL of the row's person, or of the overview with the row's filters added."""
        if "person" in row:
            return self.get_url("/person", id=row["person"])
        if "filters" not in row:
            return None
        filters = self.filters | row["filters"]
        if self.parameters.add:
            filters |= {
                name: self.filters.get(name, []) + new for name, new in row["filters"].items()
            }
        return self.get_url("/", filter=_encode_filters(filters))

    def get_removal_url(self, dimension: str, value: str) -> str:
        remaining = [other for other in self.filters[dimension] if other != value]
        return self.get_current_url(filter=_encode_filters(self.filters | {dimension: remaining}))

    def get_sort_order(self, path: str, key: str) -> str:
        """Return the order in which this page sorts the table at `path` by `key`, if it does."""
        return (
            self.parameters.sort_order if (path, key) == (self.path, self.parameters.sort) else ""
        )

    def get_sort_url(self, path: str, key: str) -> str:
        if path != self.path:
            return self.get_url(path, sort=key)
        is_reversed = self.get_sort_order(path, key) == get_default_order(key)
        reverse_order = "descending" if key == "label" else "ascending"
        return self.get_current_url(sort=key, order=reverse_order if is_reversed else None)


def _encode_filters(filters: Filters) -> list[str]:
    pairs = (f"{dimension}:{value}" for dimension, values in filters.items() for value in values)
    return list(dict.fromkeys(pairs))


def _build_url(path: str, fields: list[tuple[str, str]]) -> str:
    return f"{quote(path)}?{urlencode(fields, safe=':/')}".removesuffix("?")
