"""Opens `analytics.duckdb` for reading, with neither Dagster nor a lock."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from web_analytics_assets.common.duckdb_config import OFFLINE
from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError, get_first_line

# BI tools bundle older versions of DuckDB, which cannot open the newest storage format.
STORAGE_VERSION = "v1.0.0"


def require_published_database(data_directory: DataDirectory) -> None:
    if not data_directory.published_database.exists():
        raise UserError(
            f"There is no {data_directory.published_database} yet. Create it with"
            " `web-analytics run FILE` or `web-analytics demo`."
        )


@contextmanager
def open_published_database(
    data_directory: DataDirectory, snapshot: Path | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """With `snapshot`, open the database that was published with it, if the store has kept it."""
    require_published_database(data_directory)
    path = data_directory.published_database
    if snapshot and snapshot.with_suffix(".duckdb").exists():
        path = snapshot.with_suffix(".duckdb")
    try:
        with ExitStack() as stack:
            connection = stack.enter_context(duckdb.connect(config=OFFLINE))
            # Attach, as `connect` would reuse an older snapshot that this process has open.
            attach = "attach {} as analytics (read_only)"
            try:
                connection.execute(attach.format(quote_literal(path)))
            except duckdb.IOException:  # A notebook that opened it for writing has it locked.
                copy = shutil.copy(path, stack.enter_context(TemporaryDirectory()))
                connection.execute(attach.format(quote_literal(copy)))
            connection.execute(
                "use analytics; set timezone = 'UTC'; set enable_progress_bar = false"
            )
            yield connection
    except duckdb.IOException as error:
        has_moved = "No files found" in str(error) and "/store/tables/" in str(error)
        raise UserError(
            f"{data_directory.root} has moved since it was published."
            " Run `web-analytics run` to fix its paths."
            if has_moved
            else get_first_line(error)
        ) from None
    except duckdb.Error as error:
        raise UserError(str(error)) from None
