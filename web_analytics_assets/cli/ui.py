"""`web-analytics ui`."""

import os
import signal
import sys
import sysconfig
from pathlib import Path
from typing import Annotated, Literal

import typer

from web_analytics_assets.cli.options import DataDir
from web_analytics_assets.cli.output import print_info
from web_analytics_assets.config.data_directory import (
    CONFIG_DIR_VARIABLE,
    DATA_DIR_VARIABLE,
    DataDirectory,
)
from web_analytics_assets.storage.system_errors import translate_system_errors

DEFINITIONS_MODULE = "web_analytics_assets.definitions"
WILDCARD_HOSTS = ("0.0.0.0", "::")


def ui(
    host: Annotated[
        str, typer.Option(help="The address. The UI has no login, so restrict access to it.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port.")] = 3000,
    service: Annotated[
        Literal["webserver", "daemon"] | None,
        typer.Option(help="Start only this one, as a service of a deployment."),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Start Dagster's UI and daemon, with their history in the data directory.

    Example: web-analytics ui --port 3001
    """
    from web_analytics_assets.config.settings import Settings
    from web_analytics_assets.orchestration.history import configure_dagster_home

    data_directory = DataDirectory.locate(data_dir)
    url_host = "127.0.0.1" if host in WILDCARD_HOSTS else f"[{host}]" if ":" in host else host
    url = f"http://{url_host}:{port}"
    # Report invalid settings here in one line, rather than as a traceback in the UI.
    Settings.load(data_directory)
    with translate_system_errors(data_directory.root):
        configure_dagster_home(data_directory)
        data_directory.landing.mkdir(parents=True, exist_ok=True)
        data_directory.store.mkdir(exist_ok=True)
        if service != "daemon":
            data_directory.ui_url.write_text(url, encoding="utf-8")
            print_info(f"Starting. Open {url} and choose Jobs > all_assets.")
    os.environ[CONFIG_DIR_VARIABLE] = str(data_directory.config)
    os.environ[DATA_DIR_VARIABLE] = str(data_directory.root)
    address_options = ["--host", host, "--port", str(port)]
    arguments = {
        None: ["-m", "dagster", "dev", *address_options],
        "webserver": ["-m", "dagster_webserver", *address_options],
        "daemon": [str(Path(sysconfig.get_path("scripts"), "dagster-daemon")), "run"],
    }[service]
    os.environ.setdefault("PYTHONWARNINGS", "ignore:Function `dev_command`")
    # A background job inherits an ignored SIGINT, and Dagster would then ignore SIGTERM as well.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.execv(sys.executable, [sys.executable, *arguments, "-m", DEFINITIONS_MODULE])
