"""Rejects a zip whose member paths would change a field: a load stores only the zip's path."""

import json
import re
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa

from web_analytics_assets.config.settings import Settings
from web_analytics_assets.ingest.discovery.local_files import parse_partition_values
from web_analytics_assets.ingest.mapping.fields import FIELDS
from web_analytics_assets.ingest.mapping.mapper import RecordMapper
from web_analytics_assets.ingest.mapping.record_source import RecordSource
from web_analytics_assets.ingest.readers import duckdb_readers
from web_analytics_assets.ingest.readers.decompression import FilePart
from web_analytics_assets.ingest.readers.structure_detection import FileStructure
from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode
from web_analytics_assets.storage.manifest import BronzeSchema
from web_analytics_assets.storage.table_store import TableStore

PATH_COLUMNS = re.compile(r"\b(file|folders)\b")


class ZipMember(NamedTuple):
    part: FilePart
    archive_name: str
    archive_partitions: dict[str, str]

    @property
    def partitions(self) -> dict[str, str]:
        return self.archive_partitions | parse_partition_values(PurePosixPath(self.part.member))

    def list_path_variants(self) -> dict[str, tuple[str, dict[str, str]]]:
        """Return a file name and partition values for each way to read the member."""
        return {
            "extracted": (f"{self.archive_name}/{self.part.member}", self.partitions),
            "archived": (self.archive_name, self.archive_partitions),
            "unnamed": ("", self.archive_partitions),
        }


def verify_member_paths(
    store: TableStore, structure: FileStructure, schema: BronzeSchema, members: list[ZipMember]
) -> None:
    """Raise if a member's path gives its rows different field values than the zip's path."""
    assert schema.rule
    rows = duckdb_readers.select_file_records(
        structure, [member.part.path for member in members], range(len(members))
    )
    mapper = RecordMapper(
        RecordSource(store, schema, [], schema.rule, rows),
        Settings.model_construct(),
        partition_keys=sorted({key for member in members for key in member.partitions}),
    )
    columns = [
        name for name in FIELDS if any(PATH_COLUMNS.search(sql) for _, sql in mapper.entries[name])
    ]
    if mapper.format.provisional_path:
        columns.append("is_provisional")
    if not columns:
        return
    variants = [
        {"load_id": index, "variant": variant, "file": file, "folders": json.dumps(partitions)}
        for index, member in enumerate(members)
        for variant, (file, partitions) in member.list_path_variants().items()
    ]
    with store.engine.create_temp_table(pa.Table.from_pylist(variants)) as table:
        # `first_load_id` carries the variant through the mapping, so that one scan reads them all.
        loads = f"""
            select *, variant as first_load_id, null::timestamp as loaded_at,
                null::text as date_order, null::text as decimal_separator
            from {table}
        """
        # If only the zip's name has an effect, the extracted member equals the unnamed one.
        changed = store.engine.fetch_rows(f"""
            select load_id from (
                select load_id, first_load_id as variant, hash({", ".join(columns)}) as row_hash
                from ({mapper.select_mapped_records(loads)})
            )
            group by load_id
            having sum(row_hash) filter (variant = 'extracted') not in (
                sum(row_hash) filter (variant = 'archived'),
                sum(row_hash) filter (variant = 'unnamed')
            )
            order by load_id limit 1
        """)
    if changed:
        member_name = members[changed[0]["load_id"]].part.member
        raise RejectedFileError(RejectionCode.MEMBER_PATH_HAS_FIELDS, member=member_name)
