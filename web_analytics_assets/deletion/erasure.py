"""Finds and deletes all records of the requested people, and blocks their future records."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
from pydantic import BaseModel

from web_analytics_assets.catalog.query import SCOPE, TableReference
from web_analytics_assets.common.ids import normalize_id
from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.deletion import tombstones
from web_analytics_assets.errors import InvalidFileError
from web_analytics_assets.incremental.builder import Builder
from web_analytics_assets.incremental.increment import select_no_rows
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.ingest.bronze import load_table, record_removal
from web_analytics_assets.ingest.discovery.local_files import locate_loaded_file
from web_analytics_assets.ingest.mapping.file_rules import get_file_rule
from web_analytics_assets.storage.manifest import TOMBSTONES_TABLE, write_atomically
from web_analytics_assets.storage.table_store import WORKING_FILES, TableStore
from web_analytics_assets.storage.tombstone_digest import render_digest


class ErasureRequest(BaseModel):
    """The ids to erase. Stored in the data directory until completion, to survive a crash."""

    users: set[str] = set()
    devices: set[str] = set()
    """Devices whose anonymous events are erased."""
    is_applied: bool = False

    @classmethod
    def from_ids(cls, ids: Iterable[str]) -> ErasureRequest:
        request = cls()
        for person_id in ids:
            kind, name = (
                (person_id[0], person_id[2:])
                if person_id.startswith(("u:", "d:"))
                else ("u", person_id)
            )
            (request.users if kind == "u" else request.devices).add(normalize_id(name))
        return request

    @classmethod
    def read_pending(cls, data_directory: DataDirectory) -> ErasureRequest | None:
        path = data_directory.erasure_request
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None

    def save(self, data_directory: DataDirectory) -> None:
        pending = self.read_pending(data_directory) or ErasureRequest()
        merged_ids = {
            "users": self.users | pending.users,
            "devices": self.devices | pending.devices,
        }
        write_atomically(
            data_directory.erasure_request, self.model_copy(update=merged_ids).model_dump_json()
        )


@dataclass
class Erasure:
    """The records and tombstones for a request. Nothing is deleted until `apply` is called."""

    builder: Builder
    request: ErasureRequest
    """Expanded with the devices used only by its users."""
    digests: str
    records: record_removal.RecordsToDelete
    unmatched: list[str]

    def apply(self) -> None:
        store = self.builder.store
        self.request.save(store.data_directory)
        with store.transaction():
            record_removal.delete_and_count_records(store, self.records)
            if TOMBSTONES_TABLE not in store.tables:
                store.manifest.erased_with_parser = _get_parser_fingerprint(store)
            store.append_rows(TOMBSTONES_TABLE, self.digests)
            store.manifest.pending_purge = "erase"
        self.builder.seeds.clear()  # The overrides seed excludes erased ids.
        self.request.model_copy(update={"is_applied": True}).save(store.data_directory)


def reapply_tombstones(builder: Builder) -> None:
    """Remove erased people's records that match a tombstone only after a parser change."""
    store = builder.store
    if TOMBSTONES_TABLE not in store.tables:
        return
    builder.build_models("parsed_records")
    if (fingerprint := _get_parser_fingerprint(store)) == store.manifest.erased_with_parser:
        return
    selects = tombstones.select_matching_records(
        store, store.select_rows(record_removal.PARSED_RECORDS), store.select_rows(TOMBSTONES_TABLE)
    )
    records = record_removal.find_records(store, selects)
    _validate_mapped_matches(builder.relations, records)
    with store.transaction():
        if records.count:
            if (
                not store.is_dry_run
            ):  # The request triggers run history redaction and export refresh.
                ErasureRequest(is_applied=True).save(store.data_directory)
            record_removal.delete_and_count_records(store, records)
            store.manifest.pending_purge = "erase"
        store.manifest.erased_with_parser = fingerprint


def _validate_mapped_matches(relations: Relations, records: record_removal.RecordsToDelete) -> None:
    """Raise if a `[[files]]` mapping causes a match, as a wrong one would delete others' events."""
    store = relations.store
    parsed_records = store.select_rows(record_removal.PARSED_RECORDS)
    for load in load_table.read_loads(store, load_table.IS_FROM_FILE):
        if load["load_id"] not in records.by_load:
            continue
        location = locate_loaded_file(load["file"], store.data_directory)
        if get_file_rule(location, relations.settings).fields:
            person = store.engine.fetch_value(f"""
                select min(coalesce('u:' || user_id, 'd:' || device_id))
                from ({parsed_records}) semi join {records.table} using (_record_id)
                where load_id = {load["load_id"]}
            """)
            if person:
                raise InvalidFileError(
                    store.data_directory.settings,
                    f"under its [[files]] entry, {load['file']} has stored records of {person}, who"
                    " was erased. Correct the entry or, if it is right, remove them with"
                    f" `web-analytics forget {person}`.",
                )


def _get_parser_fingerprint(store: TableStore) -> str:
    return store.manifest.progress[record_removal.PARSED_RECORDS].fingerprint


def prepare_erasure(builder: Builder, request: ErasureRequest) -> Erasure:
    store, select_rows = builder.store, builder.relations.select_rows
    builder.build_models("repeated_records", "bronze.identity_overrides")
    with store.transaction():
        store.manifest.salt = store.manifest.salt or secrets.token_hex(16)
    records, overrides = select_rows("parsed_records"), select_rows("bronze.identity_overrides")
    aliases = (
        _find_aliases(builder.relations, _write_id_table(store, request.users)) - request.users
    )
    users, devices = (
        _write_id_table(store, ids) for ids in (request.users | aliases, request.devices)
    )
    linked_devices = _materialize_query(
        store,
        f"""
        select distinct unnest([device_id, {tombstones.ALIAS}]) as id from ({records})
        where {" or ".join(f"{column} in (from {users})" for column in tombstones.USER_COLUMNS)}
        union select device_id from ({overrides}) where user_id in (from {users})
        union from {devices}
        """,
    )
    # The remaining queries read only these candidate records.
    candidates = "from " + _materialize_query(
        store,
        f"""
        from ({records}) where device_id in (from {linked_devices})
        union from ({records}) where {tombstones.ALIAS} in (from {linked_devices})
        union from ({records}) where distinct_id in (from {linked_devices} union from {users})
        union from ({records}) where reason = 'malformed'
        """,
    )
    exclusive_devices = store.engine.fetch_arrow(f"""
        select id from (
            select unnest([device_id, {tombstones.ALIAS}]) as id, user_id from ({candidates})
            union all
            select device_id, distinct_id from ({candidates})
            where distinct_id in (from {users})
                or distinct_id not in (from {linked_devices} where id is not null)
            union all select device_id, user_id from ({overrides})
        )
        where id is not null and user_id is not null
        group by id having bool_and(user_id in (from {users}))
    """)["id"]
    expanded = ErasureRequest(
        users=request.users | aliases, devices={*request.devices, *exclusive_devices.to_pylist()}
    )
    erased_devices = _write_id_table(store, expanded.devices)
    shared_device_records = f"from ({candidates}) where device_id not in (from {erased_devices})"
    resolved = _select_resolved_records(builder.relations, shared_device_records, users)
    events = f"""
        select {tombstones.EVENT} as id from ({shared_device_records})
        where user_id in (from {users}) or (user_id is null and _record_id in ({resolved}))
    """
    digests_sql = " union ".join(
        f"select {render_digest(store, kind, 'id')} as digest from {ids} where id is not null"
        for kind, ids in {"user": users, "device": erased_devices, "event": f"({events})"}.items()
    )
    digests = f"from {_materialize_query(store, digests_sql)}"
    matches = record_removal.find_records(
        store, tombstones.select_matching_records(store, candidates, digests)
    )
    malformed_ids = tombstones.extract_ids_from_malformed(store, candidates)
    unmatched = store.engine.fetch_arrow(f"""
        select 'u:' || id as id from {users}
        anti join (
            select unnest([{", ".join(tombstones.USER_COLUMNS)}]) as id from ({candidates})
            union all select user_id from ({overrides})
            union all select id from {malformed_ids} where kind = 'user'
        ) using (id)
        union all
        select 'd:' || id from {devices}
        anti join ({candidates} where user_id is null) on id = device_id
        order by id
    """)["id"]
    return Erasure(builder, expanded, digests, matches, unmatched.to_pylist())


def _find_aliases(relations: Relations, users: str) -> set[str]:
    """Return the user ids aliased to any of `users`, including by events after the horizon."""
    records = relations.select_rows("parsed_records")
    distinct_records = _evaluate_model(
        relations, _create_input_queries(relations, records), "distinct_records"
    )
    events = f"from ({distinct_records}) where has_identity"
    alias_calls = "from " + _materialize_query(
        relations.store, f"{events} and {tombstones.ALIAS} is not null"
    )
    user_event_counts = f"""
        select user_id, count(*) as event_count from ({events})
        where user_id in (select unnest([user_id, {tombstones.ALIAS}]) from ({alias_calls}))
        group by user_id
    """
    input_queries = {"events": alias_calls, "silver.device_user_edges": user_event_counts}
    groups = _evaluate_model(relations, input_queries, "gold.identity_aliases")
    aliases = relations.store.engine.fetch_arrow(f"""
        select user_id from ({groups}) where remaining_user_id in (
            select remaining_user_id from ({groups}) where user_id in (from {users})
        )
    """)
    return set(aliases["user_id"].to_pylist())


def _select_resolved_records(relations: Relations, records: str, users: str) -> str:
    """Return a SELECT of the `records` that resolve to `users`, ignoring the horizon.

    The identity models run on `records` alone, which must include every record of their devices.
    """
    models = relations.catalog.models
    input_queries = _create_input_queries(relations, records)
    for unused_model in ("gold.identity_connected_components", "gold.identity_aliases"):
        input_queries[unused_model] = select_no_rows(models[unused_model].columns)
    events, keys = (
        _evaluate_model(relations, input_queries, name) for name in ("person_events", "user_keys")
    )
    return f"""
        select _record_id from ({events}) join ({keys}) on _person_key = _user_key
        where user_id in (from {users})
    """


def _create_input_queries(relations: Relations, records: str) -> dict[str, str]:
    """Return the inputs for evaluating models on `records`, with no horizon: there may be none."""
    return {
        "parsed_records": records,
        "repeated_records": relations.select_rows("repeated_records"),
        "bronze.identity_overrides": relations.select_rows("bronze.identity_overrides"),
        "open_days": f"select {quote_literal(date.max)} as day",
    }


def _evaluate_model(relations: Relations, input_queries: dict[str, str], name: str) -> str:
    """Return a SELECT of model `name` as a full build would compute it from `input_queries`."""
    models, engine = relations.catalog.models, relations.store.engine

    def resolve_table(table: TableReference) -> str:
        if table.name == SCOPE:
            return select_no_rows(["device_id", "user_id"])
        if table.prefix:
            return select_no_rows(models[table.name].columns)
        return _evaluate_model(relations, input_queries, table.name)

    if name not in input_queries:
        model = models[name]
        assert model.query
        input_queries[name] = model.query.render(
            resolve_table, relations.parameters | {"version": 1}
        )
        if model.module:
            rows = model.module.transform_rows(relations, engine.fetch_arrow(input_queries[name]))
            with engine.create_temp_table(rows) as temp_table:
                scan = _materialize_query(relations.store, f"from {temp_table}")
                input_queries[name] = f"from {scan}"
        elif model.is_stored:
            input_queries[name] = f"from {_materialize_query(relations.store, input_queries[name])}"
    return input_queries[name]


def _write_id_table(store: TableStore, ids: set[str]) -> str:
    with store.engine.create_temp_table(
        pa.table({"id": pa.array(sorted(ids), pa.string())})
    ) as temp_table:
        return _materialize_query(store, f"from {temp_table}")


def _materialize_query(store: TableStore, select: str) -> str:
    return store.scan_files(store.write_files(WORKING_FILES, select))
