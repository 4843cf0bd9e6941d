"""Times filtered 30-day views of the dashboard against `report`, also during a run.

`python -m benchmarks.dashboard DATA_DIR` measures a data directory with 60 days of demo events, and
rebuilds it with `run --full-refresh`.
"""

import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.inputs import generate_demo_days
from benchmarks.runs import CLI_COMMAND, BenchmarkRunner, time_command

# They select from a half of the sessions down to a few percent. The server caches no view.
QUERIES = (
    "filter=device_type:mobile",
    "filter=channel:direct",
    "filter=country:US&filter=country:DE",
    "filter=channel:organic_search&filter=device_type:desktop",
    "filter=browser:Chrome&filter=campaign:",
    "filter=source:newsletter&filter=country:US",
)
IDLE_ROUND_COUNT = 4
STARTUP_TIMEOUT_SECONDS = 60


def measure_dashboard(runner: BenchmarkRunner) -> Iterator[str]:
    directory = runner.create_directory()
    runner.time_run(directory, *generate_demo_days(runner.work_directory, 10, 60))
    yield from measure_views(directory)


def measure_views(directory: Path) -> Iterator[str]:
    command = [*CLI_COMMAND, "--data-dir", str(directory)]
    report_command = [*command, "report", "--output", directory / "benchmark.html"]
    with _start_server(command) as port:

        def time_round() -> tuple[float, list[float]]:
            return time_command(*report_command).seconds, [
                _time_view(port, query) for query in QUERIES
            ]

        idle_rounds, busy_rounds = [time_round() for _ in range(IDLE_ROUND_COUNT)], []
        with subprocess.Popen(
            [*command, "run", "--full-refresh"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as run:
            while run.poll() is None:
                busy_rounds.append(time_round())
        assert run.returncode == 0
    yield "| Filtered 30-day view | Median | 95th percentile | `report` | Ratios | Requests |"
    for label, rounds in (("Idle", idle_rounds), ("During a full refresh", busy_rounds)):
        report_seconds = statistics.median(seconds for seconds, _ in rounds)
        durations = [seconds for _, view_durations in rounds for seconds in view_durations]
        median = statistics.median(durations)
        p95 = statistics.quantiles(durations, n=20, method="inclusive")[-1]
        yield (
            f"| {label} | {median:.2f} s | {p95:.2f} s | {report_seconds:.2f} s"
            f" | {median / report_seconds:.2f}, {p95 / report_seconds:.2f} | {len(durations)} |"
        )


@contextmanager
def _start_server(command: list[str]) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with subprocess.Popen(
        [*command, "serve", "--port", str(port)], stdout=subprocess.PIPE
    ) as server:
        try:
            deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
            while True:
                try:
                    _time_view(port, "")
                    break
                except ConnectionRefusedError:
                    assert time.monotonic() < deadline, f"No server listens on port {port}."
                    time.sleep(0.1)
            yield port
        finally:
            server.terminate()


def _time_view(port: int, query: str) -> float:
    """Time the page's one request, which has every figure."""
    started = time.perf_counter()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", f"/?{query}")
        page = connection.getresponse().read()
    assert b"What moved" in page, page[:3000]
    return time.perf_counter() - started


if __name__ == "__main__":
    for line in measure_views(Path(sys.argv[1])):
        print(line)
