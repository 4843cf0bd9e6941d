"""The HTTP application: its host and token rules, and its error responses."""

from collections.abc import Awaitable, Callable

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.datastructures import URL
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from web_analytics_assets.errors import UserError
from web_analytics_assets.server import authentication
from web_analytics_assets.server.dashboard.routes import create_dashboard_routes
from web_analytics_assets.server.event_routes import create_event_routes
from web_analytics_assets.server.responses import create_error_response, describe_validation_error
from web_analytics_assets.user_events.reader import UserEventsReader

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


def create_app(
    reader: UserEventsReader, allowed_hosts: list[str], token: str | None, *extra_routes: Route
) -> Starlette:
    async def authorize_request(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        # DNS rebinding: a web page can point its domain here, but cannot set the Host header.
        if _parse_host(request.headers.get("host", "")) not in allowed_hosts:
            return create_error_response(
                "This host name is not allowed. Add it with --allow-host.", 400
            )
        if token and not authentication.is_authorized(request, token):
            return authentication.create_challenge_response(request)
        return await call_next(request)

    return Starlette(
        routes=[
            *create_dashboard_routes(reader.data_directory, has_token=bool(token)),
            *(authentication.create_sign_in_routes(token) if token else ()),
            *create_event_routes(reader),
            *extra_routes,
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=authorize_request)],
        exception_handlers={
            UserError: lambda _, error: create_error_response(str(error), 400),
            ValidationError: lambda _, error: create_error_response(
                describe_validation_error(error), 400
            ),
            404: lambda *_: create_error_response(
                "The paths are /, /api/summary, /user-events, /user/ID and /subject/NAME.", 404
            ),
        },
    )


def _parse_host(header: str) -> str | None:
    try:
        return URL(f"//{header}").hostname if "@" not in header else None
    except ValueError:
        return None
