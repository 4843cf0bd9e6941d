"""Reads the bronze records with given ids, in a join that skips the other files and row groups."""

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.ingest.bronze.record_store import get_stored_columns, select_records
from web_analytics_assets.storage.manifest import ROWS_PER_FILE, BronzeFile, BronzeSchema
from web_analytics_assets.storage.table_store import TableStore


def select_records_by_id(
    store: TableStore, schema: BronzeSchema, bronze_files: list[BronzeFile], id_table: str
) -> str:
    """Return a SELECT of the rows of `id_table` with the stored columns of their `_record_id`.

    DuckDB passes the range of a join's keys to a scan only if they are plain columns of that scan.
    So an id that is not stored is matched as a file's index and a row number.
    """
    names = get_stored_columns(schema)
    if bronze_files[0].stored_ids:
        records = select_records(store, schema, bronze_files)
        return (
            f"select keys.*, {', '.join(names)} from ({records}) as source"
            f" join {id_table} as keys on source._record_id = keys._record_id"
        )
    files = [bronze_file.file for bronze_file in bronze_files]
    numbers = quote_literal([file.number for file in files])
    return f"""
        select keys.* exclude (_file_index, _row_number), {", ".join(names)}
        from {store.scan_files(files)} as source({", ".join(names)})
        join (
            select *, _record_id % {ROWS_PER_FILE} as _row_number,
                cast(list_position({numbers}, _record_id // {ROWS_PER_FILE}) - 1 as ubigint)
                    as _file_index
            from {id_table}
        ) as keys on file_index = _file_index and file_row_number = _row_number
    """
