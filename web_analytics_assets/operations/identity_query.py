"""Runs the identity models' SQL on a few people's events, in memory."""

import threading
from collections.abc import Mapping
from typing import Any

import duckdb
import pyarrow as pa

from web_analytics_assets.catalog.query import SCOPE, Query, TableReference
from web_analytics_assets.common.duckdb_config import OFFLINE
from web_analytics_assets.models.registry import load_built_in_catalog

INPUT_COLUMNS = {
    "events": {
        **{"_record_id": "bigint", "_device_key": "bigint", "event_ts": "timestamp"},
        **dict.fromkeys(("event_id", "device_id", "user_id", "platform"), "text"),
    },
    "alias_calls": {
        **{"event_ts": "timestamp", "is_directed": "boolean"},
        **dict.fromkeys(("event_id", "user_id", "other_id"), "text"),
    },
    "overrides": dict.fromkeys(("device_id", "user_id"), "text"),
    "aliases": dict.fromkeys(("user_id", "remaining_user_id"), "text"),
}
NO_KEYS = "select '' as user_id, 0::bigint as _user_key, 0::bigint as _device_key where false"
# The SELECTs that replace models. A constant stands in for a column that no identity depends on.
PERSON_SUBSTITUTES = {
    "keyed_events": "select *, date 'epoch' as event_date, false as is_passive, '' as _suffixed_id"
    " from input_events",
    "device_keys": "select distinct device_id, _device_key from input_events",
    "silver.sessions": "select _record_id as _session_key, '' as session_id, device_id"
    " from input_events",
    "bronze.identity_overrides": "from input_overrides",
    "gold.identity_aliases": "from input_aliases",
    "gold.identity_connected_components": NO_KEYS,
}
ALIAS_SUBSTITUTES = {
    "alias_calls": "from input_alias_calls",
    "silver.device_user_edges": "select user_id, 1 as event_count from input_events"
    " where user_id is not null",
}
PERSON_QUERY = """
    select resolved_id from intermediate.person_events
    inner join intermediate.person_keys using (_person_key)
    order by _record_id
"""


class IdentityQuery:
    """Planning takes three times as long as executing, so each statement is prepared once.

    DuckDB replans a prepared statement that scans a table. So each input is a volatile function,
    which returns its rows as one list.
    """

    def __init__(self, session_timeout_seconds: int) -> None:
        self._models = load_built_in_catalog().models
        self._parameters = {"version": 1, "session_timeout_seconds": session_timeout_seconds}
        self._lock = threading.Lock()
        self._statement_names: set[str] = set()
        self._inputs: dict[str, Any] = {}
        self._connection = duckdb.connect(config=OFFLINE | {"threads": 1})
        self._connection.execute("set enable_progress_bar = false")
        for name in INPUT_COLUMNS:
            _register_input(self._connection, name, self._inputs)

    def resolve_people(self, events: Any, alias_calls: Any, overrides: Any) -> Any:
        """Return the `resolved_id` of each row of `events`, in `_record_id` order.

        The tables have the columns in `INPUT_COLUMNS`. `events` must have all events of its
        devices, and all those of the users in `alias_calls`.
        """
        inputs = {"events": events, "overrides": overrides}
        if len(alias_calls):
            model = self._models["gold.identity_aliases"]
            assert model.query and model.module
            alias_inputs = {"events": events, "alias_calls": alias_calls}
            calls = self._execute_query("calls", model.query.text, ALIAS_SUBSTITUTES, alias_inputs)
            inputs["aliases"] = model.module.transform_rows(None, calls)
        return self._execute_query("people", PERSON_QUERY, PERSON_SUBSTITUTES, inputs)[
            "resolved_id"
        ]

    def _execute_query(
        self, label: str, select: str, substitutes: Mapping[str, str], inputs: Mapping[str, Any]
    ) -> Any:
        # Each set of non-empty inputs has its own plan, without the joins to the others.
        tables = {name: table for name, table in inputs.items() if len(table)}
        statement_name = "_".join([label, *tables])
        with self._lock:
            if statement_name not in self._statement_names:
                statement = self._render_statement(select, substitutes, set(tables))
                self._connection.execute(f"prepare {statement_name} as {statement}")
                self._statement_names.add(statement_name)
            self._inputs |= tables
            try:
                return self._connection.sql(f"execute {statement_name}").to_arrow_table()
            finally:
                self._inputs.clear()

    def _render_statement(
        self, select: str, substitutes: Mapping[str, str], input_names: set[str]
    ) -> str:
        """Render `select` with a CTE for each input, and for each model that it depends on."""
        ctes = {
            f"input_{name}": f"select unnest(read_{name}(0), recursive := true)"
            + ("" if name in input_names else " where false")
            for name in INPUT_COLUMNS
        }

        def select_table(table: TableReference) -> str:
            if table.prefix or table.name == SCOPE:  # As in a first build.
                return NO_KEYS
            if table.name in substitutes:
                return substitutes[table.name]
            model = self._models[table.name]
            if (cte_name := f"model_{model.table}") not in ctes:
                assert model.query
                ctes[cte_name] = model.query.render(select_table, self._parameters)
            return f"from {cte_name}"

        body = Query.parse(select).render(select_table, self._parameters)
        definitions = ", ".join(f"{name} as ({sql})" for name, sql in ctes.items())
        return f"with {definitions} from ({body})"


def _register_input(
    connection: duckdb.DuckDBPyConnection, name: str, inputs: Mapping[str, Any]
) -> None:
    """Create `read_<name>`, which returns the Arrow table `inputs[name]` as a list of structs."""
    columns = INPUT_COLUMNS[name]

    def read_rows(_: Any) -> Any:
        rows = inputs[name].select(list(columns)).to_struct_array().combine_chunks()
        return pa.ListArray.from_arrays([0, len(rows)], rows)

    connection.create_function(
        f"read_{name}",
        read_rows,
        [duckdb.sqltypes.INTEGER],
        duckdb.list_type(duckdb.struct_type(columns)),
        type=duckdb.func.ARROW,
        side_effects=True,
    )
