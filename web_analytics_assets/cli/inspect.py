"""`web-analytics inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from web_analytics_assets.cli.options import DataDir, InputFormat
from web_analytics_assets.cli.output import print_error, print_info, print_records, print_table
from web_analytics_assets.common.urls import is_url
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.rejection import RejectionCode

if TYPE_CHECKING:
    from web_analytics_assets.ingest.bronze.staging import InputFile
    from web_analytics_assets.pipeline.run import PipelineRun

MAX_SAMPLE_ROWS = 5
MAX_SAMPLE_CHARACTERS = 120


def _validate_file_or_url(location: str) -> str:
    if not is_url(location) and not Path(location).is_file():
        raise typer.BadParameter(
            f"{location} {'is a directory' if Path(location).is_dir() else 'does not exist'}."
        )
    return location


def inspect(
    file: Annotated[
        str, typer.Argument(callback=_validate_file_or_url, help="An input file, or its URL.")
    ],
    input_format: InputFormat = None,
    data_dir: DataDir = None,
) -> None:
    """Show how a file would be read, and load nothing.

    Example: web-analytics inspect export.csv
    """
    from web_analytics_assets.config.settings import Settings
    from web_analytics_assets.ingest.discovery.partitions import PartitionRoots
    from web_analytics_assets.ingest.mapping.suggestion import suggest_mapping
    from web_analytics_assets.operations.dry_run import start_dry_run

    data_directory = DataDirectory.locate(data_dir)
    settings = Settings.load(data_directory)
    with start_dry_run(settings) as run:
        run.loader.partition_roots = PartitionRoots(data_directory, settings)
        input_file = run.loader.inspect_file(file, input_format)
        if input_file.skip_reason:
            print_info(
                f"{file} is skipped: it is {input_file.skip_reason}, and contains no events."
            )
            return
        if input_file.rejection and input_file.rejection.code is RejectionCode.UNKNOWN_FORMAT:
            columns = input_file.rejection.parameters["columns"]
            print_info(f"{file} is in no known format. Its columns: {', '.join(columns)}")
            print_info(
                f"\nAdd this to {data_directory.settings}, and correct it."
                " A field is a column or SQL.\n"
            )
            print_info(suggest_mapping(Path(file), columns))
            raise typer.Exit(1)
        if "parsed_records" not in run.store.tables:
            raise UserError(f"{file} would not be loaded: {input_file.rejection}")
        _print_mapping(run, input_file)
        _print_properties(run, data_directory)
        _print_sample_rows(run, input_file)
    if input_file.rejection:
        print_error(f"\n{file} would not be loaded: {input_file.rejection}")
        raise typer.Exit(1)


def _print_mapping(run: PipelineRun, input_file: InputFile) -> None:
    from web_analytics_assets.ingest.mapping.formats import get_format
    from web_analytics_assets.ingest.mapping.mapper_factory import create_mappers

    mapping_note = (
        f", with your mapping for {input_file.rule.pattern}" if input_file.rule.fields else ""
    )
    print_info(f"Format: {input_file.format} ({get_format(input_file.format).title}){mapping_note}")
    for mapper, _ in list(create_mappers(run.store, run.settings, run.store.manifest.bronze_files))[
        :1
    ]:
        rows = [(name, mapper.describe_source_columns(name)) for name in mapper.entries]
        print_table(["field", "from"], [row for row in rows if row[1]], "Fields")


def _print_properties(run: PipelineRun, data_directory: DataDirectory) -> None:
    from web_analytics_assets.ingest.mapping.properties import suggest_dimensions
    from web_analytics_assets.models.registry import TABLES_WITH_DIMENSIONS

    tables = (run.catalog.models[table].queries[0] for table in TABLES_WITH_DIMENSIONS)
    reserved_names = {column for table in tables for column in table.column_names}
    if lines := suggest_dimensions(run.store, run.settings, reserved_names):
        print_info("\nProperties", style="bold")
        print_info(
            f"To make one a column, paste its line under [dimensions] in {data_directory.settings}."
        )
        for line in lines:
            print_info(line)


def _print_sample_rows(run: PipelineRun, input_file: InputFile) -> None:
    engine, select_rows = run.store.engine, run.relations.select_rows
    run.builder.build_models("silver.rejected_events")
    sample_rows = engine.fetch_rows(f"""
        select claimed_id as event_id, event_ts, device_id, user_id, event_name, platform, url,
            revenue
        from ({select_rows("parsed_records")})
        where reason is null order by _record_id limit {MAX_SAMPLE_ROWS}
    """)
    print_records(sample_rows, "First rows")
    rejections = engine.fetch_rows(f"""
        select reason, count(*) as "rows",
            left(arg_min(record, _record_id), {MAX_SAMPLE_CHARACTERS}) as "the first of them"
        from ({select_rows("silver.rejected_events")}) group by reason order by 2 desc
    """)
    rejected_count = sum(row["rows"] for row in rejections)
    print_info(f"\nRows: {input_file.row_count:,}. Of these, {rejected_count:,} would be rejected.")
    print_records(rejections)
