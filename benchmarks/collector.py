"""Measures the collector on loopback: its throughput, its memory under load, and freshness."""

import argparse
import asyncio
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from benchmarks.inputs import generate_demo_days
from benchmarks.runs import CLI_COMMAND, BenchmarkRunner
from web_analytics_tests.support.loopback import find_free_port, wait_for_port

BATCH_SIZE = 100
CONNECTION_COUNT = 32
REFRESH_SECONDS = 5
EVENT_NAME = "Benchmark Clicked"
USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
BASELINE_SCRIPT = """
import sys, uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

async def parse_json(request):
    await request.json()
    return Response()

app = Starlette(routes=[Route("/v1/batch", parse_json, methods=["POST"])])
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[-1]), access_log=False, log_level="error")
"""


def measure_throughput(runner: BenchmarkRunner, seconds: float = 5) -> Iterator[str]:
    """Compare with a route that only parses the JSON, with Uvicorn's defaults."""
    request = _create_request(BATCH_SIZE)

    def measure_rate(command: list) -> float:
        with _start_server(command, refresh_seconds=0) as (_, port):
            start_time = time.perf_counter()
            times = _send_requests(port, lambda: request, seconds, CONNECTION_COUNT)
            return len(times) * BATCH_SIZE / (time.perf_counter() - start_time)

    rounds = [
        (
            measure_rate(_build_collect_command(runner.create_directory("collector"))),
            measure_rate([sys.executable, "-c", BASELINE_SCRIPT]),
        )
        for _ in range(runner.repeats)
    ]
    runner.create_directory("collector")  # Deletes the spool.
    rate, baseline_rate = map(statistics.median, zip(*rounds, strict=True))
    yield f"| Collecting batches of {BATCH_SIZE} | {rate / baseline_rate:.2f} | {rate:,.0f} events/s | {baseline_rate:,.0f} events/s |"


def measure_memory(runner: BenchmarkRunner, seconds: float = 600) -> Iterator[str]:
    """Send 2,000 new events a second, and give the median memory in each fifth of `seconds`."""
    command = _build_collect_command(runner.create_directory("collector"))
    with _start_server(command, REFRESH_SECONDS) as (process, port), ThreadPoolExecutor() as pool:
        sender = pool.submit(
            _send_requests, port, lambda: _create_request(BATCH_SIZE), seconds, 4, 0.2
        )
        samples = []
        while not sender.done():
            samples.append(_read_resident_megabytes(process.pid))
            time.sleep(1)
        event_count = len(sender.result()) * BATCH_SIZE
    length = math.ceil(len(samples) / 5)
    for name, sizes in zip(
        ("collector", "refresh worker"), zip(*samples, strict=True), strict=True
    ):
        medians = (
            statistics.median(sizes[start : start + length])
            for start in range(0, len(sizes), length)
        )
        cells = " | ".join(f"{median:.0f} MB" for median in medians)
        yield f"| The {name}, over {seconds:g} s and {event_count:,} events | {cells} |"


def measure_freshness(
    runner: BenchmarkRunner, seconds: float = 120, history: Path | None = None
) -> Iterator[str]:
    """Time each event from its response until a reader of `analytics.duckdb` can count it."""
    directory = runner.create_directory("collector")
    runner.time_run(
        directory, *([history] if history else generate_demo_days(runner.work_directory, 1, 60))
    )
    database, request_size = directory / "analytics.duckdb", 10
    history_count, read_inode = _count_events(database, "true"), None
    with (
        _start_server(_build_collect_command(directory), REFRESH_SECONDS) as (_, port),
        ThreadPoolExecutor() as pool,
    ):
        # With one connection, the published events are always a prefix of the acknowledged ones.
        sender = pool.submit(
            _send_requests, port, lambda: _create_request(request_size), seconds, 1, 0.1
        )
        read_times, deadline = [], time.monotonic() + seconds + 120
        while not sender.done() or len(read_times) < len(sender.result()):
            assert time.monotonic() < deadline, "Some events were never published."
            if (inode := database.stat().st_ino) != read_inode:
                read_inode = inode
                request_count = (
                    _count_events(database, f"event_name = '{EVENT_NAME}'") // request_size
                )
                read_times += [time.monotonic()] * (request_count - len(read_times))
            time.sleep(0.05)
    delays = [read - sent for sent, read in zip(sender.result(), read_times, strict=True)]
    percentiles = statistics.quantiles(delays, n=100, method="inclusive")
    runner.verify_tables("collector")
    yield (
        f"| Until an event can be read, after {history_count:,} events | median {percentiles[49]:.1f} s"
        f" | 95% {percentiles[94]:.1f} s | maximum {max(delays):.1f} s |"
    )


def _build_collect_command(directory: Path) -> list:
    return [*CLI_COMMAND, "collect", "--data-dir", directory, "--port"]


@contextmanager
def _start_server(command: list, refresh_seconds: int) -> Iterator[tuple[subprocess.Popen, int]]:
    """Run `command` with a free port as its last argument."""
    port = find_free_port()
    environment = os.environ | {
        "WEB_ANALYTICS_REFRESH_SECONDS": str(refresh_seconds),
        "WEB_ANALYTICS_MAX_REQUESTS_PER_SECOND": "1000000",
    }
    with subprocess.Popen(
        [*command, str(port)], env=environment, stdout=subprocess.DEVNULL
    ) as process:
        try:
            wait_for_port(port)
            yield process, port
        finally:
            process.terminate()


def _create_request(event_count: int) -> bytes:
    now = datetime.now(UTC).isoformat()
    messages = [
        {
            "type": "track",
            "event": EVENT_NAME,
            "messageId": str(message_id := uuid.uuid4()),
            "anonymousId": f"device-{message_id.int % 5000}",
            "timestamp": now,
            "properties": {"position": index, "label": "Add to cart", "price": 19.99},
            "context": {
                "library": {"name": "analytics.js", "version": "1.0"},
                "page": {"url": f"https://shop.example/products/{index}", "referrer": ""},
                "userAgent": USER_AGENT,
            },
        }
        for index in range(event_count)
    ]
    body = json.dumps({"batch": messages, "sentAt": now}).encode()
    headers = "Host: 127.0.0.1\r\nContent-Type: application/json"
    return (
        f"POST /v1/batch HTTP/1.1\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        + body
    )


def _send_requests(
    port: int,
    create_request: Callable[[], bytes],
    seconds: float,
    connection_count: int,
    interval_seconds: float = 0,
) -> list[float]:
    """Return the time of each response. An HTTP library would use more CPU than the server."""
    response_times, deadline = [], time.monotonic() + seconds

    async def send_on_connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (start_time := time.monotonic()) < deadline:
            writer.write(create_request())
            headers = await reader.readuntil(b"\r\n\r\n")
            assert headers.startswith(b"HTTP/1.1 200"), headers
            await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
            response_times.append(time.monotonic())
            await asyncio.sleep(start_time + interval_seconds - time.monotonic())
        writer.close()

    async def send_on_all_connections() -> None:
        await asyncio.gather(*(send_on_connection() for _ in range(connection_count)))

    asyncio.run(send_on_all_connections())
    return response_times


def _read_resident_megabytes(process_id: int) -> tuple[float, float]:
    """Return the memory of the process, and of its children."""
    output = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    rows = [tuple(map(int, line.split())) for line in output.splitlines()]
    return tuple(
        sum(row[2] for row in rows if row[column] == process_id) / 1024 for column in (0, 1)
    )


def _count_events(database: Path, condition: str) -> int:
    with duckdb.connect(database, read_only=True) as connection:
        return connection.sql(
            f"select count(*) from silver.events_parsed where {condition}"
        ).fetchall()[0][0]


if __name__ == "__main__":
    parts = {
        "throughput": measure_throughput,
        "memory": measure_memory,
        "freshness": measure_freshness,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.collector", description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seconds", type=float, help="the duration of the load")
    parser.add_argument("--history", type=Path, help="for freshness: input files to load first")
    parser.add_argument(
        "--work", type=Path, default=Path(tempfile.gettempdir(), "web-analytics-bench")
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--no-verify", action="store_true", help="do not run `verify` on the output"
    )
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    overrides = {
        name: value for name in ("seconds", "history") if (value := getattr(options, name))
    }
    print(
        *parts[options.part](
            BenchmarkRunner(options.work, options.repeats, not options.no_verify), **overrides
        ),
        sep="\n",
    )
