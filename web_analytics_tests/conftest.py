import gc
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain, zip_longest

import pytest
from xdist.scheduler import LoadFileScheduling

from web_analytics_assets.cli.app import main
from web_analytics_tests.support.harness import PipelineHarness

# On a few rows, JIT compilation and query optimization take longer than execution.
SHORT_LIVED_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
SPARK_FOR_FEW_ROWS = {
    "spark.driver.extraJavaOptions": SHORT_LIVED_JVM,
    "spark.executor.extraJavaOptions": SHORT_LIVED_JVM,
    "spark.locality.wait": "0",
    "spark.sql.leafNodeDefaultParallelism": "1",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
}
# For each session-scoped fixture that runs the pipeline, the node id prefixes of its tests.
PREFIXES_BY_FIXTURE = {
    "field_cases": ("truth/field_cases/",),
    "demo shop": ("demo/",),
    "report shop": ("report/",),
    "demo": (
        "integration/test_file_exports.py",
        "integration/test_older_duckdb.py",
        "integration/test_postgres_exports.py",
        "integration/test_sql_route.py",
    ),
}


class SharedFixtureScheduling(LoadFileScheduling):
    """Send all files that share a fixture to one worker, so that the fixture is built once."""

    def _split_scope(self, nodeid):
        for fixture_name, prefixes in PREFIXES_BY_FIXTURE.items():
            if nodeid.removeprefix("web_analytics_tests/").startswith(prefixes):
                return fixture_name
        return super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return SharedFixtureScheduling(config, log) if config.getoption("dist") == "loadfile" else None


def pytest_addoption(parser):
    parser.addoption("--engine", default="duckdb", help="The engine that builds the tables.")


def pytest_configure(config):
    config.addinivalue_line("markers", "loads(*loads): the events of each run of `shared_harness`")


def pytest_collection_finish():
    """Exclude the imported modules from garbage collection, which would scan them in every test."""
    gc.freeze()
    gc.set_threshold(200_000, 50, 100)


@pytest.fixture(scope="session", autouse=True)
def session_environment(request):
    """Hide the developer's settings from every test and from fixtures of any scope."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith(("WEB_ANALYTICS_", "DAGSTER_"))
        ]:
            patch.delenv(name)
        if request.config.getoption("--engine") == "spark":
            patch.setenv("WEB_ANALYTICS_ENGINE", "spark")
            patch.setenv("WEB_ANALYTICS_SPARK_MASTER", "local[2]")
            patch.setenv("WEB_ANALYTICS_SPARK_MIN_ROWS", "0")
        patch.setenv("WEB_ANALYTICS_SPARK_OPTIONS", json.dumps(SPARK_FOR_FEW_ROWS))
        patch.setenv("WEB_ANALYTICS_THREADS", "1")  # On a few rows, more threads only cost CPU.
        patch.setattr(os, "fsync", lambda _: None)  # It matters only on power loss.
        yield


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """Run each test in `tmp_path`, and revert its changes to the environment variables."""
    original_environment = dict(os.environ)
    monkeypatch.chdir(tmp_path)
    yield
    os.environ.clear()
    os.environ.update(original_environment)


@pytest.fixture
def harness(tmp_path, request):
    """A module's `TABLES` names what its runs build. The mark `models_only` skips the rest."""
    return PipelineHarness(
        tmp_path / "data",
        getattr(request.module, "TABLES", None),
        models_only=bool(request.node.get_closest_marker("models_only")),
    )


@pytest.fixture(scope="module")
def shared_harness(tmp_path_factory, request):
    """Build `TABLES` once for all tests of a module that have the mark `loads`.

    Run n loads the nth list of every mark, so each test must use distinct device and user ids.
    """
    harness = PipelineHarness(tmp_path_factory.mktemp("shared"), request.module.TABLES)
    marks = [
        mark
        for item in request.session.items
        if item.path == request.path
        for mark in item.iter_markers("loads")
    ]
    for loads in zip_longest(*(mark.args for mark in marks), fillvalue=()):
        harness.deliver_events(chain.from_iterable(loads))
        harness.run()
    return harness


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command like `PipelineHarness.run_cli`, but in-process, to save the import time."""

    def run_command(harness, *arguments):
        command = [
            "web-analytics",
            "--data-dir",
            str(harness.data_directory.root),
            *map(str, arguments),
        ]
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as raised:
            patch.setattr(sys, "argv", command)
            patch.setattr(os, "environ", os.environ.copy())
            patch.setattr(gc, "freeze", lambda: None)
            patch.setattr(gc, "set_threshold", lambda *_: None)
            main()
        return subprocess.CompletedProcess(command, raised.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def build(harness):
    """Run once for each list of events, and return the harness."""

    def run_loads(*loads, only=None):
        for events in loads:
            harness.deliver_events(events)
            harness.run(only=only)
        return harness

    return run_loads


@pytest.fixture
def webhook():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_accepted = server.is_up and server.accepts_message(body["message"])
            if is_accepted:
                server.received.append(f"{body['title']}\n{body['message']}")
                server.notify_types.append(body["type"])
            self.send_response(200 if is_accepted else 500)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.is_up = [], True
        server.notify_types, server.accepts_message = [], lambda _: True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        os.environ["WEB_ANALYTICS_ALERT_URLS"] = (
            f"json://127.0.0.1:{server.server_port}/secret-path"
        )
        os.environ["no_proxy"] = "127.0.0.1"
        yield server
        server.shutdown()
