"""`web-analytics serve`."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from web_analytics_assets.cli.options import DataDir
from web_analytics_assets.cli.output import print_info
from web_analytics_assets.config.data_directory import (
    DataDirectory,
)
from web_analytics_assets.errors import UserError

TOKEN_VARIABLE = "WEB_ANALYTICS_TOKEN"


def serve(
    host: Annotated[
        str, typer.Option(help=f"The address. Any but loopback needs a token in {TOKEN_VARIABLE}.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port.")] = 8000,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="An additional allowed Host header value.")
    ] = None,
    sql: Annotated[bool, typer.Option("--sql", help="Also accept a SELECT at POST /sql.")] = False,
    sql_seconds: Annotated[int, typer.Option(min=1, max=86_400, help="Query timeout.")] = 30,
    sql_memory_mb: Annotated[int, typer.Option(min=50, help="Query memory limit.")] = 1000,
    sql_rows: Annotated[int, typer.Option(min=1, help="Maximum rows in a result.")] = 100_000,
    data_dir: DataDir = None,
) -> None:
    """Serve the dashboard and the reads of `query` over HTTP, read-only.

    Example: web-analytics serve --port 8001
    """
    import uvicorn

    from web_analytics_assets.collector.http_server import create_listener
    from web_analytics_assets.server.app import LOOPBACK_HOSTS, create_app
    from web_analytics_assets.server.sql.job import Limits
    from web_analytics_assets.server.sql.route import create_sql_route
    from web_analytics_assets.user_events.reader import UserEventsReader

    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if host not in LOOPBACK_HOSTS and not token:
        raise UserError(f"{host} is not loopback, so set a bearer token in {TOKEN_VARIABLE}.")
    allowed_hosts = [name.lower() for name in (*LOOPBACK_HOSTS, host, *(allow_host or ()))]
    data_directory = DataDirectory.locate(data_dir)
    limits = Limits(seconds=sql_seconds, memory_mb=sql_memory_mb, rows=sql_rows)
    app = create_app(
        UserEventsReader(data_directory),
        allowed_hosts,
        token,
        *([create_sql_route(data_directory, limits)] if sql else []),
    )
    listener = create_listener(host, port)
    url_host = f"[{host}]" if ":" in host else host
    print_info(f"The dashboard is at http://{url_host}:{port}/")
    print_info("JSON is at /api/summary, /user-events, /user/ID and /subject/NAME.")
    if sql:
        print_info(f"POST /sql allows {sql_seconds} s, {sql_memory_mb:,} MB and {sql_rows:,} rows.")
    # No access log: each path contains a person's id.
    config = uvicorn.Config(app, access_log=False, log_level="warning")
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
