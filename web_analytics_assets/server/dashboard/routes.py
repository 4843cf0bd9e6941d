"""The dashboard's routes.

Each request opens the published file anew, which takes about 20 ms. So it follows every publishing,
and an idle server pins no snapshot. Only the facts of the whole site are cached.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Semaphore
from typing import Any

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from web_analytics_assets.common.file_signature import get_file_signature
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.report.data_quality import get_run_findings
from web_analytics_assets.report.page import compute_fingerprint
from web_analytics_assets.report.site import Site, read_site
from web_analytics_assets.report.snapshot import ReportSnapshot, open_snapshot
from web_analytics_assets.report.templating import TEMPLATE_DIRECTORY
from web_analytics_assets.server.dashboard.pages import Pages
from web_analytics_assets.server.dashboard.parameters import Parameters
from web_analytics_assets.server.dashboard.rendering import (
    ENVIRONMENT,
    HEADERS,
    PACKAGE_DIRECTORY,
    render_page,
)
from web_analytics_assets.server.dashboard.summary import build_summary
from web_analytics_assets.server.responses import describe_validation_error

MAX_CONCURRENT_REQUESTS = 4
PAGES: dict[str, Callable[..., Response]] = {
    "/": Pages.render_overview,
    "/breakdowns/{dimension}": Pages.render_breakdown,
    "/pages": Pages.render_pages,
    "/products": Pages.render_products,
    "/campaigns": Pages.render_campaigns,
    "/channel-revenue": Pages.render_channel_revenue,
    "/people": Pages.render_people,
    "/person": Pages.render_person,
    "/identity": Pages.render_identity,
}
STATIC_FILES = (TEMPLATE_DIRECTORY / "report.css", *(PACKAGE_DIRECTORY / "static").iterdir())


def create_dashboard_routes(data_directory: DataDirectory, *, has_token: bool) -> list[Route]:
    semaphore = Semaphore(MAX_CONCURRENT_REQUESTS)
    cached_sites: dict[object, Site] = {}

    @contextmanager
    def open_site() -> Iterator[tuple[ReportSnapshot, Site]]:
        nonlocal cached_sites
        # Read before opening, so that a newer publishing never gets an older one's facts.
        key = get_file_signature(data_directory.published_database)
        with semaphore, open_snapshot(data_directory, ENVIRONMENT) as snapshot:
            site = cached_sites.get(key) or read_site(snapshot)
            cached_sites = {key: site}
            yield snapshot, site

    def create_page_route(path: str, render: Callable[..., Response]) -> Route:
        def get_page(request: Request) -> Response:
            context: dict[str, Any] = {"has_token": has_token}
            try:
                context["findings"] = findings = get_run_findings(data_directory)
                context["fingerprint"] = compute_fingerprint(data_directory, findings)
                if not data_directory.published_database.exists():
                    return render_page("waiting.html", context)
                query = request.query_params
                parameters = Parameters.parse(query, is_page="format" not in query)
                with open_site() as (snapshot, site):
                    pages = Pages(
                        snapshot, site, request.scope["path"], parameters, findings, context
                    )
                    return render(pages, **request.path_params)
            except ValidationError as error:
                message = describe_validation_error(error)
            except UserError as error:
                message = str(error)
            return render_page("error.html", context | {"message": message}, 400)

        return Route(path, get_page)

    def get_summary(request: Request) -> Response:
        parameters = Parameters.parse(request.query_params)
        with open_site() as (snapshot, site):
            return JSONResponse(build_summary(snapshot, site, parameters), headers=HEADERS)

    def get_version(_: Request) -> Response:
        fingerprint = compute_fingerprint(data_directory, get_run_findings(data_directory))
        return JSONResponse({"version": fingerprint}, headers=HEADERS)

    return [
        *(create_page_route(path, render) for path, render in PAGES.items()),
        Route("/api/summary", get_summary),
        Route("/api/version", get_version),
        *map(_create_static_route, STATIC_FILES),
    ]


def _create_static_route(file: Path) -> Route:
    return Route(
        f"/static/{file.name}", lambda _: FileResponse(file, headers={"Cache-Control": "no-cache"})
    )
