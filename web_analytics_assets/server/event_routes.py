"""The JSON routes of `user_events`: its summary, a user and a subject."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from web_analytics_assets.operations.person_reader import PersonReader
from web_analytics_assets.server.responses import EscapedJSONResponse
from web_analytics_assets.user_events.reader import UserEventsReader


class PageParameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    days: float | None = None
    limit: Annotated[int, Field(ge=1, le=10_000)] = 1000
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0


class PersonPageParameters(PageParameters):
    stitched: bool = True
    as_of: str | None = None


def create_event_routes(reader: UserEventsReader) -> list[Route]:
    person_reader = PersonReader(reader)

    def get_summary(_: Request) -> Response:
        return JSONResponse(reader.get_summary())

    def get_user_events(request: Request) -> Response:
        page = PersonPageParameters.model_validate(dict(request.query_params))
        rows = person_reader.read_people(
            [request.path_params["id"]], page.days, page.stitched, page.as_of
        )
        return _create_page_response(rows.slice(min(page.offset, len(rows)), page.limit + 1), page)

    def get_subject_events(request: Request) -> Response:
        page = PageParameters.model_validate(dict(request.query_params))
        name = request.path_params["name"]
        return _create_page_response(
            reader.read_subject(name, page.days, page.limit + 1, page.offset), page
        )

    return [
        Route("/user-events", get_summary),
        Route("/user/{id:path}", get_user_events),
        Route("/subject/{name}", get_subject_events),
    ]


def _create_page_response(rows: Any, page: PageParameters) -> Response:
    events = [
        row | {"event_time": row["event_time"].isoformat()}
        for row in rows.slice(0, page.limit).to_pylist()
    ]
    next_offset = page.offset + page.limit if len(rows) > page.limit else None
    return EscapedJSONResponse({"events": events, "next_offset": next_offset})
