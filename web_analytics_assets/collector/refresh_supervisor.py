"""Keeps the refresh worker running, in a process of its own so that no run delays a request."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from web_analytics_assets.config.data_directory import DataDirectory

WORKER_COMMAND = [sys.executable, "-P", "-m", "web_analytics_assets.cli", "collect"]
MIN_RESTART_DELAY_SECONDS = 1  # A signal to the process group has stopped the collector by then.
MAX_RESTART_DELAY_SECONDS = 10
SHUTDOWN_TIMEOUT_SECONDS = 20

logger = logging.getLogger(__name__)


@asynccontextmanager
async def run_refresh_worker(
    data_directory: DataDirectory, refresh_seconds: int
) -> AsyncIterator[None]:
    """Run the worker during the block, unless `refresh_seconds` is 0."""
    if not refresh_seconds:
        yield
        return
    supervisor = asyncio.create_task(_restart_worker_forever(data_directory, refresh_seconds))
    try:
        yield
    finally:
        supervisor.cancel()
        with suppress(asyncio.CancelledError):
            await supervisor


async def _restart_worker_forever(data_directory: DataDirectory, refresh_seconds: int) -> None:
    command = [
        *WORKER_COMMAND,
        f"--refresh-worker={refresh_seconds}",
        f"--data-dir={data_directory.root}",
        f"--config-dir={data_directory.config}",
    ]
    while True:
        try:
            exit_code = await _run_worker(command)
            failure = exit_code and f"exited with code {exit_code}"
        except OSError as error:
            failure = f"cannot be started ({error})"
        await asyncio.sleep(MIN_RESTART_DELAY_SECONDS)
        if failure:
            delay_seconds = min(refresh_seconds, MAX_RESTART_DELAY_SECONDS)
            logger.error("The refresh worker %s. Restarting it in %d s.", failure, delay_seconds)
            await asyncio.sleep(delay_seconds)


async def _run_worker(command: list[str]) -> int:
    """Return the worker's exit code. On cancellation, let it finish its run first."""
    process = await asyncio.create_subprocess_exec(*command, stdin=asyncio.subprocess.PIPE)
    assert process.stdin
    try:
        return await process.wait()
    finally:
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), SHUTDOWN_TIMEOUT_SECONDS)
        except TimeoutError:
            process.kill()  # The next run resumes from its last commit.
            await process.wait()
