"""Prints the rows of the tables in `docs/performance.md`."""

import argparse
import sys
import tempfile
from functools import cache
from pathlib import Path

from benchmarks import (
    collector,
    commands,
    comparison,
    dashboard,
    engines,
    formats,
    history,
    identity,
    people,
    small_runs,
    wide,
)
from benchmarks.checkouts import install_commit
from benchmarks.runs import BenchmarkRunner

LAST_RELEASE = "441ad6c"
COMPARED_PARTS = ("builds", "varied", "days", "increments")
OTHER_PARTS = (
    "formats",
    "commands",
    "backfill",
    "wide",
    "small-runs",
    "history-1",
    "history-10",
    "dashboard",
    "collector",
    "huge",
)
PEER_PARTS = ("identity", "people")
SPARK_PARTS = ("spark-1", "spark-10", "spark-shuffle")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "parts",
    nargs="*",
    help=f"by default {COMPARED_PARTS}, {OTHER_PARTS} and, with --peers, {PEER_PARTS};"
    f" also {SPARK_PARTS}",
)
parser.add_argument("--quick", action="store_true", help="only compare, on a tenth of the events")
parser.add_argument(
    "--against", help=f"the commit to compare with; by default {LAST_RELEASE}, or with --quick HEAD"
)
parser.add_argument("--peers", type=Path, help="the directory of the peers' scripts")
parser.add_argument("--peer-python", default=sys.executable, help="a Python that has nilalytics")
parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "web-analytics-bench"))
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--no-verify", action="store_true", help="do not run `verify` on the outputs")
options = parser.parse_args()
options.work.mkdir(parents=True, exist_ok=True)
runner = BenchmarkRunner(options.work, options.repeats, not (options.no_verify or options.quick))


@cache
def create_comparison() -> comparison.Comparison:
    revision = options.against or ("HEAD" if options.quick else LAST_RELEASE)
    print(f"| Work | Ratio | Time | {revision} | Peak memory |", flush=True)
    sizes = comparison.QUICK if options.quick else comparison.FULL
    return comparison.Comparison(runner, install_commit(options.work, revision), sizes)


measurements = {
    "builds": lambda: create_comparison().measure_builds(),
    "varied": lambda: create_comparison().measure_varied_builds(),
    "days": lambda: create_comparison().measure_days(),
    "increments": lambda: create_comparison().measure_increments(),
    "identity": lambda: identity.compare_with_plain_rebuild(
        runner, options.peers / "plain_rebuild.py"
    ),
    "backfill": runner.measure_backfill,
    "huge": runner.measure_100m_events,
    "small-runs": lambda: small_runs.measure_small_runs(runner),
    "history-1": lambda: history.measure_history(runner, 1),
    "history-10": lambda: history.measure_history(runner, 10),
    "dashboard": lambda: dashboard.measure_dashboard(runner),
    "collector": lambda: [
        *collector.measure_throughput(runner),
        *collector.measure_memory(runner),
        *collector.measure_freshness(runner),
    ],
    "wide": lambda: wide.measure_unusual_inputs(runner),
    "commands": lambda: commands.measure_commands(runner),
    "spark-1": lambda: engines.compare_engines(runner, 1, engines.SPARK_ONLY),
    "spark-10": lambda: engines.compare_engines(runner, 10, engines.SPARK),
    "spark-shuffle": lambda: engines.measure_shuffle(runner),
    "people": lambda: people.measure_user_events(
        options.work, [options.peer_python, options.peers / "nilalytics_reads.py"]
    ),
    "formats": lambda: [
        *formats.measure_formats(options.work),
        *formats.measure_small_files(options.work),
    ],
}
extra_parts = () if options.quick else (*OTHER_PARTS, *(PEER_PARTS if options.peers else ()))
parts = options.parts or (*COMPARED_PARTS, *extra_parts)
for part in parts:
    if part not in measurements:
        parser.error(f"there is no part {part}")
    if part in PEER_PARTS and not options.peers:
        parser.error(f"the part {part} needs --peers")
for part in parts:
    for line in measurements[part]():
        print(line, flush=True)
