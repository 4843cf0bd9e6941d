"""`web-analytics demo`."""

import shlex
import shutil
import sys
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from web_analytics_assets.cli.options import DataDir
from web_analytics_assets.cli.output import print_info, print_table, print_warning
from web_analytics_assets.cli.run import run_job
from web_analytics_assets.common.quoting import render_parquet_scan
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.storage.published_database import open_published_database
from web_analytics_assets.storage.system_errors import translate_system_errors

DEMO_DIRECTORY = Path(__file__).parents[1] / "demo"
SUMMARY_QUERIES = {
    "Daily active people, by method (marts.daily_active_users_by_method)": """
        select * from (
            select event_date::varchar as day, total_events as events, dau_raw as raw,
                dau_forward_only as forward, dau_backward_fill as backward,
                dau_connected_components as connected
            from marts.daily_active_users_by_method order by event_date desc limit 7
        ) order by day
    """,
    "Events on which two methods agree (marts.identity_method_comparison)": """
        select comparison_name as methods, agree_user_events as user, agree_device_events as device,
            disagree_events as disagree, only_left_user as "left only",
            only_right_user as "right only"
        from marts.identity_method_comparison
    """,
}
ACCURACY_QUERY_FILES = {
    "Each method against the demo's true people": "accuracy.sql",
    "Orders and net revenue in USD against the demo's true ones (marts.channels)": "sales.sql",
}


def demo(
    scale: Annotated[
        float, typer.Option(min=0.0001, max=1000, help="1 gives about 17,000 events a day.")
    ] = 1.0,
    days: Annotated[int, typer.Option(min=1, max=3650, help="Days, ending yesterday.")] = 60,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same events.")] = 1,
    remove: Annotated[
        bool, typer.Option("--remove", help="Delete the demo and all that was built from it.")
    ] = False,
    accuracy: Annotated[
        bool,
        typer.Option("--accuracy", help="Compare the built demo with its ground truth."),
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Generate the events of a synthetic shop and build everything from them.

    Example: web-analytics demo --scale 0.1 --days 14
    """
    from web_analytics_assets.config.settings import Settings
    from web_analytics_assets.storage.lock import acquire_run_lock

    data_directory = DataDirectory.locate(data_dir)
    if accuracy:
        _print_accuracy(data_directory)
        return
    settings = Settings.load(data_directory)
    with (
        translate_system_errors(data_directory.root),
        acquire_run_lock(data_directory, print_warning),
    ):
        had_demo = _delete_demo(data_directory, remove_only=remove)
        if remove:
            print_info(
                f"Removed the demo from {data_directory.root}."
                if had_demo
                else "There is no demo here."
            )
            return
        from web_analytics_assets.demo.config_files import write_config_files
        from web_analytics_assets.demo.generate import generate_events

        print_warning(f"Generating {days} days of events...")
        yesterday = settings.get_today() - timedelta(days=1)
        # Renamed once complete, so that a partially generated demo is never loaded.
        temp_directory = data_directory.demo / ".events"
        truth_file = data_directory.demo / "truth.parquet"
        generate_events(
            temp_directory, truth_file, scale=scale, days=days, seed=seed, last_day=yesterday
        )
        write_config_files(data_directory, truth_file, yesterday)
        temp_directory.rename(data_directory.demo_events)
        run_job(data_directory, "all_assets", through=str(yesterday))
    with open_published_database(data_directory) as connection:
        for title, query in SUMMARY_QUERIES.items():
            rows = connection.sql(query)
            print_table(rows.columns, rows.fetchall(), title)
    program = sys.argv[0] if sys.argv[0].endswith("web-analytics") else "web-analytics"
    command = shlex.join([program, "serve", "--data-dir", str(data_directory.root)])
    print_info(f"\nThe report is {data_directory.report}")
    print_info(f"For the dashboard, run `{command}` and open http://127.0.0.1:8000/")


def _print_accuracy(data_directory: DataDirectory) -> None:
    truth_file = data_directory.demo / "truth.parquet"
    if not truth_file.exists():
        raise UserError("--accuracy needs the demo's ground truth. Run `web-analytics demo` first.")
    with open_published_database(data_directory) as connection:
        connection.execute(f"create temp view truth as from {render_parquet_scan([truth_file])}")
        for title, file in ACCURACY_QUERY_FILES.items():
            rows = connection.sql((DEMO_DIRECTORY / file).read_text(encoding="utf-8"))
            print_table(rows.columns, rows.fetchall(), title)


def _delete_demo(data_directory: DataDirectory, *, remove_only: bool) -> bool:
    from web_analytics_assets.ingest.discovery.local_files import list_input_files
    from web_analytics_assets.storage.manifest import Manifest

    event_origin = Manifest.read(data_directory).event_origin
    has_real_input = any(
        not file.is_relative_to(data_directory.demo) for file in list_input_files(data_directory)
    )
    if not remove_only and (event_origin == "real" or has_real_input):
        raise UserError(
            f"{data_directory.root} contains real events, which must not mix with demo events."
            " Use another data directory, as in `web-analytics demo --data-dir demo-data`."
        )
    had_demo = event_origin == "demo" or (data_directory.demo / "truth.parquet").exists()
    if had_demo:
        shutil.rmtree(data_directory.demo, ignore_errors=True)
    if event_origin == "demo":
        from web_analytics_assets.orchestration.history import wipe_materializations

        wipe_materializations(data_directory)
        for path in (
            *data_directory.outputs,
            data_directory.snapshots,
            data_directory.tables,
            data_directory.manifest,
        ):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    return had_demo
