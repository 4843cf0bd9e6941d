"""Keeps the Dockerfile and compose.yaml consistent with the CLI."""

import json
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer
import yaml

from web_analytics_assets.cli.app import app
from web_analytics_assets.config.data_directory import DATA_DIR_VARIABLE, DataDirectory
from web_analytics_assets.config.settings import Settings

PROJECT_DIRECTORY = Path(__file__).parents[2]
DOCKERFILE = (PROJECT_DIRECTORY / "Dockerfile").read_text()
SERVICES = yaml.safe_load((PROJECT_DIRECTORY / "compose.yaml").read_text())["services"]
IMAGE_HEALTH_CHECK, IMAGE_COMMAND = map(json.loads, re.findall(r"CMD (\[.*)", DOCKERFILE))


@pytest.fixture(scope="module")
def commands():
    return typer.main.get_command(app).commands


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_has_a_valid_command_and_publishes_and_checks_its_port(name, commands):
    service = SERVICES[name]
    executable, command, *arguments = service.get("command", IMAGE_COMMAND)

    options = commands[command].make_context(command, arguments).params

    assert executable == "web-analytics"
    for mapping in service.get("ports", []):
        assert (options["host"], str(options["port"])) == ("0.0.0.0", mapping.split(":")[-1])
        health_check = service.get("healthcheck", {"test": IMAGE_HEALTH_CHECK})["test"]
        assert f"//127.0.0.1:{options['port']}/" in health_check[-1]


def test_only_the_collector_is_published_beyond_loopback():
    public_services = [
        name
        for name, service in SERVICES.items()
        if "network_mode" in service
        or any(not mapping.startswith("127.0.0.1:") for mapping in service.get("ports", []))
    ]

    assert public_services == ["collector"]


def test_no_service_runs_as_root():
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001:10001"]
    assert [name for name, service in SERVICES.items() if "user" in service] == []


def test_the_image_has_the_python_version_of_the_project():
    expected = (PROJECT_DIRECTORY / ".python-version").read_text().strip()

    assert set(re.findall(r"python:?(\d+\.\d+)", DOCKERFILE)) == {expected}


def test_every_service_has_the_data_directory_and_its_history_on_one_volume():
    (root,) = re.findall(rf"{DATA_DIR_VARIABLE}=(\S+)", DOCKERFILE)

    for service in SERVICES.values():
        assert f"data:{root}" in service["volumes"]
        assert Path(service["environment"]["DAGSTER_HOME"]) == (
            DataDirectory(Path(root)).dagster_home
        )


def test_the_settings_of_the_services_are_valid(tmp_path):
    settings = Settings.load(DataDirectory(tmp_path, PROJECT_DIRECTORY / "deploy" / "config"))

    assert "allowed_origins" in settings.model_fields_set


@pytest.mark.parametrize(
    ("name", "expected_program", "expected_url"),
    [
        ("webserver", "dagster_webserver", "http://127.0.0.1:3000"),
        ("daemon", "dagster-daemon", None),
    ],
)
def test_a_dagster_service_starts_without_an_executable_on_the_path(
    name, expected_program, expected_url, harness, cli, monkeypatch
):
    command_lines = []
    monkeypatch.setattr(os, "execv", lambda _, arguments: command_lines.append(arguments))

    cli(harness, *SERVICES[name]["command"][1:])

    ((executable, *arguments),) = command_lines
    is_module = arguments[0] == "-m"
    program = arguments[1] if is_module else Path(arguments[0]).name
    assert (executable, program) == (sys.executable, expected_program)
    assert find_spec(f"{program}.__main__") if is_module else Path(arguments[0]).is_file()
    url_file = harness.data_directory.ui_url
    assert (url_file.read_text() if url_file.exists() else None) == expected_url
