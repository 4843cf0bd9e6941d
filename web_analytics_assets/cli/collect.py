"""`web-analytics collect`."""

import ipaddress
import os
import re
from contextlib import suppress
from typing import Annotated

import typer

from web_analytics_assets.cli.options import DataDir
from web_analytics_assets.cli.output import print_info
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError

WRITE_KEYS_VARIABLE = "WEB_ANALYTICS_WRITE_KEYS"


def collect(
    host: Annotated[
        str, typer.Option(help=f"The address. Any but loopback needs {WRITE_KEYS_VARIABLE}.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port.")] = 4318,
    refresh_worker: Annotated[
        int | None, typer.Option(hidden=True, help="Be the refresh worker, with this interval.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Receive events from the tracker and from OpenTelemetry, Segment and RudderStack SDKs.

    Example: web-analytics collect --port 4318
    """
    data_directory = DataDirectory.locate(data_dir)
    if refresh_worker:
        from web_analytics_assets.orchestration.refresh_worker import run_worker

        run_worker(data_directory, refresh_worker)
    else:
        _run_collector(data_directory, host, port)


def _run_collector(data_directory: DataDirectory, host: str, port: int) -> None:
    from web_analytics_assets.collector.app import create_app
    from web_analytics_assets.collector.http_server import create_listener, create_server
    from web_analytics_assets.collector.refresh_supervisor import run_refresh_worker
    from web_analytics_assets.config.settings import Settings
    from web_analytics_assets.ingest.discovery.local_files import DemoEventsError

    # Separated by commas or spaces, or a JSON array like the other list-valued variables.
    write_keys = re.findall(r'[^\s,"\[\]]+', os.environ.get(WRITE_KEYS_VARIABLE, ""))
    if not (write_keys or _is_loopback(host)):
        raise UserError(f"{host} is not loopback, so set a write key in {WRITE_KEYS_VARIABLE}.")
    settings = Settings.load(data_directory)
    if data_directory.demo_events.exists():
        raise DemoEventsError(data_directory.root)
    app = create_app(
        data_directory,
        settings,
        write_keys,
        lambda _: run_refresh_worker(data_directory, settings.refresh_seconds),
    )
    try:
        data_directory.spool.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot create {data_directory.spool}: {error.strerror}.") from None
    listener = create_listener(host, port)
    print_info(f"Collecting on {host}, port {port}, into {data_directory.root}.")
    print_info(
        f"New events are published every {settings.refresh_seconds} s."
        if settings.refresh_seconds
        else "refresh_seconds is 0, so new events stay in the spool until the next run."
    )
    with suppress(KeyboardInterrupt):
        create_server(app).run([listener])


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
