"""JSON responses that are safe to print in a terminal."""

from typing import Any

from starlette.responses import JSONResponse, Response

from web_analytics_assets.common.sanitization import escape_json_controls


class EscapedJSONResponse(JSONResponse):
    def render(self, content: Any) -> bytes:
        return escape_json_controls(super().render(content).decode()).encode()


def describe_validation_error(error: Any) -> str:
    return "; ".join(f"{detail['loc'][0]}: {detail['msg']}" for detail in error.errors())


def create_error_response(
    message: str, status_code: int, headers: dict[str, str] | None = None
) -> Response:
    return EscapedJSONResponse({"error": message}, status_code, headers)
