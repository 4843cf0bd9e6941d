"""Starts a collector, in-process or as a command on loopback, and builds its requests."""

import json
import os
import subprocess
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from starlette.testclient import TestClient

from web_analytics_assets.collector.app import create_app
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.ingest.discovery import spool
from web_analytics_tests.support.loopback import wait_for_port

WRITE_KEY = "secret-write-key"


def create_client(harness, write_keys=(), **settings):
    return TestClient(create_app(harness.data_directory, Settings(**settings), write_keys))


@contextmanager
def start_command(harness, command, port, **variables):
    """Run `command` on `port` of 127.0.0.1. `variables` are WEB_ANALYTICS_ variables."""
    environment = {f"WEB_ANALYTICS_{name.upper()}": str(value) for name, value in variables.items()}
    arguments = harness.build_command(command, "--port", port)
    with subprocess.Popen(arguments, env=os.environ | environment) as process:
        try:
            wait_for_port(port)
            yield process
        finally:
            process.terminate()


def wait_until(get_result, timeout_seconds=120, interval_seconds=0.05):
    deadline = time.monotonic() + timeout_seconds
    while not (result := get_result()):
        assert time.monotonic() < deadline, f"No result after {timeout_seconds} s."
        time.sleep(interval_seconds)
    return result


def read_spool(harness):
    files = spool.list_files(harness.data_directory)
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def format_time(**offset):
    """Return the current time plus `offset` in ISO 8601."""
    return (datetime.now(UTC) + timedelta(**offset)).isoformat()


def make_message(device="d1", **fields):
    identity = {"messageId": str(uuid.uuid4()), "anonymousId": device}
    return {"type": "track", "event": "Clicked", **identity} | fields


def make_attributes(attributes):
    return [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]


def make_log_record(device="d1", **fields):
    return {"eventName": "logged", "attributes": make_attributes({"anonymous.id": device})} | fields


def make_logs_request(*records, resource=None):
    resource = {"attributes": make_attributes(resource or {"service.name": "shop"})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]}
