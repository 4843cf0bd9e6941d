"""Renders the dashboard's templates, which extend the report's, as HTTP responses."""

from pathlib import Path
from typing import Any

from starlette.responses import HTMLResponse, Response

from web_analytics_assets.report.templating import create_environment

PACKAGE_DIRECTORY = Path(__file__).parent
ENVIRONMENT = create_environment(PACKAGE_DIRECTORY / "templates", PACKAGE_DIRECTORY / "queries")
# Style attributes carry only the computed sizes of bars and points.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline';"
    " img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'"
)
# No cache may keep a response, as an erased person must disappear.
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def render_page(template_name: str, context: dict[str, Any], status_code: int = 200) -> Response:
    return HTMLResponse(
        ENVIRONMENT.get_template(template_name).render(context), status_code, HEADERS
    )
