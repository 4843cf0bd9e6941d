"""The dashboard's pages, each built from one request's snapshot and parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from starlette.responses import Response

from web_analytics_assets.errors import UserError
from web_analytics_assets.report import identity, sales
from web_analytics_assets.report.breakdowns import build_full_breakdown
from web_analytics_assets.report.context import build_context, build_identity_context
from web_analytics_assets.report.data_quality import Finding
from web_analytics_assets.report.dimensions import VIEWED_PAGE, format_value, get_dimension
from web_analytics_assets.report.formats import format_short_date
from web_analytics_assets.report.periods import Calendar, Period
from web_analytics_assets.report.selection import Filters, Selection
from web_analytics_assets.report.site import Site
from web_analytics_assets.report.snapshot import ReportSnapshot
from web_analytics_assets.report.tables import Table
from web_analytics_assets.server.dashboard import listing, people
from web_analytics_assets.server.dashboard.links import Links
from web_analytics_assets.server.dashboard.parameters import Parameters
from web_analytics_assets.server.dashboard.rendering import HEADERS, render_page

PAGE_ROWS = 100
PRESET_DAYS = (1, 7, 30, 90)


@dataclass
class Pages:
    snapshot: ReportSnapshot
    site: Site
    path: str
    parameters: Parameters
    run_findings: list[Finding]
    base_context: dict[str, Any]

    @cached_property
    def filters(self) -> Filters:
        return self.parameters.get_filters(self.site.dimensions)

    @cached_property
    def selection(self) -> Selection | None:
        """None if the site has no events, or the requested range is outside its days."""
        if not (calendar := self.site.calendar):
            return None
        period = self.parameters.get_period(calendar)
        if period.first > calendar.last or period.last < calendar.earliest:
            return None
        period = calendar.clamp_period(period.first, period.last)
        return Selection(period, calendar.compare_period(period), self.filters)

    @property
    def model(self) -> str:
        return self.parameters.model or sales.get_default_model(self.snapshot)

    def render_overview(self) -> Response:
        selections = [self.selection] if self.selection else []
        context = build_context(
            self.snapshot,
            self.site,
            self.run_findings,
            selections,
            masks_ids=False,
            model=self.model,
        )
        if any(metric.key == self.parameters.metric for metric in context["metrics"]):
            context["selected_metric"] = self.parameters.metric
        if not self.site.dimensions:  # The `identity` job builds nothing else to show.
            context |= build_identity_context(self.snapshot, selections)
        return self._render_page("dashboard.html", context)

    def render_breakdown(self, dimension: str) -> Response:
        if dimension not in self.site.dimensions:
            raise UserError(
                f"There is no dimension {dimension!r}. The dimensions are:"
                f" {', '.join(self.site.dimensions)}."
            )
        if self.parameters.add and self.selection:
            filters = {name: values for name, values in self.filters.items() if name != dimension}
            self.selection = replace(self.selection, filters=filters)
        return self._render_table(
            build_full_breakdown, (), dimension, reads_selected_sessions=False
        )

    def render_pages(self) -> Response:
        return self._render_table(build_full_breakdown, ("marts.daily_pages",), VIEWED_PAGE)

    def render_products(self) -> Response:
        return self._render_table(sales.build_products, sales.PRODUCT_TABLES)

    def render_campaigns(self) -> Response:
        return self._render_table(sales.build_campaigns, sales.CAMPAIGN_TABLES, self.model)

    def render_channel_revenue(self) -> Response:
        return self._render_table(sales.build_channel_revenue, ())

    def render_people(self) -> Response:
        return self._render_table(
            people.build_people_table, (), self.parameters, reads_selected_sessions=False
        )

    def render_person(self) -> Response:
        self.snapshot.require_tables("gold.sessions", "gold.eventstream_with_identity")
        person = people.build_person(self.snapshot, self.site, self.parameters.id)
        return self._render_page(
            "person.html", {"person": person} | self._paginate_rows(person["timeline"])
        )

    def render_identity(self) -> Response:
        self.snapshot.require_tables(*identity.MARTS)
        selections = [self.selection] if self.selection else []
        return self._render_page("methods.html", build_identity_context(self.snapshot, selections))

    def _render_table(
        self,
        build_table: Callable[..., Table],
        required_tables: tuple[str, ...],
        *arguments: object,
        reads_selected_sessions: bool = True,
    ) -> Response:
        self.snapshot.require_tables("marts.daily_breakdown", *required_tables)
        if not (selection := self.selection):
            if self.parameters.format:
                raise UserError("There are no events between from and to, so there is no CSV file.")
            return self.render_overview()
        if reads_selected_sessions:
            selection.select_sessions(self.snapshot)
        table = build_table(self.snapshot, self.site, selection, *arguments)
        table = listing.search_and_sort(table, self.parameters)
        if self.parameters.format == "csv":
            name = (
                f"{table.path.rpartition('/')[2]}_{selection.period.first}_{selection.period.last}"
            )
            disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
            # Excel reads a file as UTF-8 only if it has a byte order mark.
            content = listing.render_csv(table).encode("utf-8-sig")
            return Response(content, headers=HEADERS | disposition, media_type="text/csv")
        context = self._paginate_rows(table.rows)
        return self._render_page(
            "table.html", context | {"table": replace(table, rows=context["rows"])}
        )

    def _paginate_rows(self, rows: list[Any]) -> dict[str, Any]:
        page_count = max(math.ceil(len(rows) / PAGE_ROWS), 1)
        page = min(self.parameters.page, page_count)
        return {
            "rows": rows[(page - 1) * PAGE_ROWS : page * PAGE_ROWS],
            "row_count": len(rows),
            "page": page,
            "page_count": page_count,
        }

    def _render_page(self, template_name: str, context: dict[str, Any]) -> Response:
        site, calendar = self.site, self.site.calendar
        period = self.parameters.get_period(calendar) if calendar else None
        period = self.selection.period if self.selection else period
        chips = [
            {
                "dimension": name,
                "heading": get_dimension(name).heading,
                "labels": {value: format_value(name, value, site.main_origin) for value in values},
            }
            for name, values in self.filters.items()
        ]
        shared_context = {
            "site": site,
            "selection": self.selection,
            "links": Links(self.path, self.parameters, period, self.filters),
            "chips": chips,
            "presets": self._list_presets(calendar) if calendar else {},
            "attribution_models": sales.ATTRIBUTION_MODELS,
            "model": self.model,
        }
        return render_page(template_name, self.base_context | shared_context | context)

    def _list_presets(self, calendar: Calendar) -> dict[Period, str]:
        presets = {}
        if day := calendar.incomplete_day:
            is_today = day == datetime.now(self.snapshot.zone).date()
            presets[Period(day, day)] = "Today" if is_today else format_short_date(day)
        for day_count in PRESET_DAYS:
            period = calendar.get_period_ending(calendar.last_complete_day, day_count)
            if len(period) == day_count and period.first >= calendar.first:
                presets[period] = f"{day_count} day{'s' * (day_count > 1)}"
        presets.setdefault(Period(calendar.first, calendar.last), "All")
        return presets
