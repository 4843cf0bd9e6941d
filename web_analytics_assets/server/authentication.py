"""The token rule: a bearer token opens every route, and a browser's cookie only the reads."""

import hmac
from urllib.parse import parse_qs, quote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from web_analytics_assets.server.dashboard.rendering import render_page
from web_analytics_assets.server.responses import create_error_response

PUBLIC_PATHS = ("/sign-in", "/sign-out", "/static/")
MAX_FORM_BYTES = 100_000


def is_authorized(request: Request, token: str) -> bool:
    if request.scope["path"].startswith(PUBLIC_PATHS):
        return True
    if _is_equal(request.headers.get("authorization", ""), f"Bearer {token}"):
        return True
    # SameSite does not separate the ports of one host, so no POST is accepted on a cookie.
    return request.method in ("GET", "HEAD") and _is_equal(
        request.cookies.get(_get_cookie_name(request), ""), _derive_cookie_value(token)
    )


def create_challenge_response(request: Request) -> Response:
    """Return a 401 response: the sign-in form for a browser, and JSON for any other client."""
    if "text/html" in request.headers.get("accept", ""):
        target = f"{quote(request.scope['path'])}?{request.scope['query_string'].decode('latin-1')}"
        return _render_form(_make_local(target.removesuffix("?")))
    return create_error_response(
        "A valid bearer token is needed.", 401, {"WWW-Authenticate": "Bearer"}
    )


def create_sign_in_routes(token: str) -> list[Route]:
    async def sign_in(request: Request) -> Response:
        if request.method != "POST":
            return _render_form("/")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_FORM_BYTES:
                return create_error_response(f"The form is over {MAX_FORM_BYTES:,} bytes.", 413)
        form = {name: values[0] for name, values in parse_qs(body.decode("latin-1")).items()}
        target = _make_local(form.get("target", ""))
        if not _is_equal(form.get("token", "").strip(), token):
            return _render_form(target, is_rejected=True)
        response = RedirectResponse(target, 303)
        response.set_cookie(
            _get_cookie_name(request),
            _derive_cookie_value(token),
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="strict",
        )
        return response

    def sign_out(request: Request) -> Response:
        response = RedirectResponse("/sign-in", 303)
        response.delete_cookie(_get_cookie_name(request))
        return response

    return [
        Route("/sign-in", sign_in, methods=["GET", "POST"]),
        Route("/sign-out", sign_out, methods=["POST"]),
    ]


def _make_local(target: str) -> str:
    """A browser skips whitespace, and reads a second slash or a backslash as a host's start."""
    return "/" + target.lstrip("/\\\t\r\n ")


def _render_form(target: str, *, is_rejected: bool = False) -> Response:
    response = render_page("sign_in.html", {"target": target, "is_rejected": is_rejected}, 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _get_cookie_name(request: Request) -> str:
    """Include the port, as the servers on one host share their cookies."""
    _, port = request.scope["server"]
    return f"web_analytics_{port}"


def _derive_cookie_value(token: str) -> str:
    """Return a value that proves knowledge of `token`, but is no bearer token itself."""
    return hmac.new(token.encode(), b"dashboard", "sha256").hexdigest()


def _is_equal(actual: str, expected: str) -> bool:
    return hmac.compare_digest(actual.encode(), expected.encode())
