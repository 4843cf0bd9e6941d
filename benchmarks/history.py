"""Times point-in-time reads against ordinary ones, and `diff` and `export --as-of` against a build."""

import statistics
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

import duckdb

from benchmarks.inputs import LAST_DAY, generate_demo_days
from benchmarks.runs import CLI_COMMAND, BenchmarkRunner, time_command
from web_analytics_assets.reader import UserEvents

CUTOFF = LAST_DAY - timedelta(days=14)
NEW_MART = "select channel, count(*) as sessions from gold.sessions group by channel"


def measure_history(runner: BenchmarkRunner, scale: float) -> Iterator[str]:
    """`scale` is the number of events, in millions."""
    directory, trial = runner.create_directory(), runner.create_directory("trial")
    files = generate_demo_days(runner.work_directory, scale, 60)
    build_seconds = runner.time_run(directory, *files).seconds
    yield f"| {scale}M events | Ratio | Time | Baseline |"
    with duckdb.connect(directory / "analytics.duckdb", read_only=True) as connection:
        people = connection.sql(f"""
            select resolved_id, user_id is not null and last_seen::date > '{CUTOFF}' from gold.people
            where first_seen < '{CUTOFF}' order by md5(resolved_id) limit 10000
        """).fetchall()
    ids = [person for person, _ in people]
    events = UserEvents(directory)
    events.people(ids)  # Both kinds of read then find the files' footers cached.
    first_seconds = _time_call(partial(events.person, ids[0], as_of=CUTOFF))
    yield f"| A reader's first read as of a time | | {first_seconds:.2f} s | |"
    returning_users = [person for person, is_returning_user in people if is_returning_user]
    for label, sample in {"One person": ids, "One user who returns later": returning_users}.items():
        durations = [
            [_time_call(partial(events.person, person, as_of=as_of)) for as_of in (CUTOFF, None)]
            for person in sample[:200]
        ]
        as_of_ms, ordinary_ms = (
            1000 * statistics.median(side) for side in zip(*durations, strict=True)
        )
        yield f"| {label}, as of a time | {as_of_ms / ordinary_ms:.1f} | {as_of_ms:.1f} ms | An ordinary read, {ordinary_ms:.1f} ms |"

    (trial / "models").mkdir()
    (trial / "models" / "by_channel.sql").write_text(NEW_MART)
    command = (*CLI_COMMAND, "--data-dir", directory)
    for label, seconds in {
        f"{len(ids):,} people, as of a time": _time_call(partial(events.people, ids, as_of=CUTOFF)),
        "`diff` with one new mart": time_command(*command, "diff", "--config-dir", trial).seconds,
        "`export --as-of`": time_command(
            *command, "export", trial / "past", "--as-of", CUTOFF
        ).seconds,
    }.items():
        yield f"| {label} | {seconds / build_seconds:.2f} | {seconds:.1f} s | A build, {build_seconds:.1f} s |"


def _time_call(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
