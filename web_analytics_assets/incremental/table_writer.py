"""Executes the plan of a stored SELECT."""

from typing import Any

from web_analytics_assets.catalog.catalog import Catalog
from web_analytics_assets.catalog.nodes import Model, SqlTable
from web_analytics_assets.common.quoting import quote_identifier
from web_analytics_assets.engines.duckdb_engine import DuckDBEngine
from web_analytics_assets.errors import InvalidFileError, UserError
from web_analytics_assets.incremental import additive
from web_analytics_assets.incremental.increment import Increment
from web_analytics_assets.incremental.key_ranges import split_into_key_ranges
from web_analytics_assets.incremental.planner import Plan, Reason
from web_analytics_assets.incremental.scope import Scope

NEW_DEFINITION_REASONS = (Reason.NOT_BUILT, Reason.FINGERPRINT_CHANGED)


def write_table(model: SqlTable, increment: Increment, plan: Plan) -> dict[str, Any]:
    """Write the rows of `model`, and return the counts that its scope query reports."""
    store, scope = increment.store, plan.scope
    if scope and model.additive:
        old_rows, select = additive.render_additive_update(increment, model, scope)
        store.replace_rows(model.name, old_rows, select, increment.engine)
        return {}
    stored_types = (
        store.tables[model.name].columns if scope or plan.reason is Reason.NO_SCOPE else None
    )
    select = _cast_hugeint_columns(
        store.engine, model, increment.render_query(model, scope), stored_types
    )
    engine = increment.engine
    if model.module:
        rows = model.module.transform_rows(increment.relations, engine.fetch_arrow(select))
        engine = store.engine
        select = f"select * from {increment.enter_context(engine.create_temp_table(rows))}"
    if scope:
        old_rows = scope.filter_to_scope(model, store.select_rows(model.name, addressed=True))
        store.replace_rows(model.name, old_rows, select, engine)
        return _sum_scope_counters(store.engine, model, scope)
    if should_write_diff(increment.relations.catalog, model, plan):
        store.set_rows(model.name, select, engine)
    elif engine is store.engine and (ranges := split_into_key_ranges(increment.relations, model)):
        selects = (
            _cast_hugeint_columns(
                store.engine, model, increment.render_query(model, None, key_range)
            )
            for key_range in ranges
        )
        files = store.write_in_tasks(model.name, selects, engine, time_column=model.time_column)
        store.reset_table(model.name, files)
    else:
        store.overwrite_table(model.name, select, engine, model.time_column)
        if model.additive:
            _validate_additive_columns(model, store.tables[model.name].columns)
    return {}


def should_write_diff(catalog: Catalog, model: Model, plan: Plan) -> bool:
    """Return whether to write only an unscoped table's diff, so readers stay incremental."""
    has_readers = model.name in catalog.referenced_models
    is_unscoped = isinstance(model, SqlTable) and not model.scope
    return has_readers and is_unscoped and plan.reason not in NEW_DEFINITION_REASONS


def _cast_hugeint_columns(
    engine: DuckDBEngine, model: SqlTable, select: str, stored_types: dict[str, str] | None = None
) -> str:
    """Cast DuckDB's 128-bit sums to BIGINT, as Parquet would store them as doubles.

    With the `stored_types` of the same built-in SQL, `select` is not bound a second time.
    """
    if not (model.is_user_defined or model.query.may_return_hugeint):
        return select
    if stored_types and not (model.is_user_defined or model.module):
        columns, wide_type = stored_types, "BIGINT"
    else:
        columns, wide_type = engine.get_column_types(select), "HUGEINT"
    for name in set(model.grain) - set(map(str.lower, columns)):
        raise UserError(f"{model.path}: `grain` names {name}, which it does not select.")
    select_items = (
        f"cast({name} as bigint) as {name}" if sql_type == wide_type else name
        for name, sql_type in zip(map(quote_identifier, columns), columns.values(), strict=True)
    )
    is_wide = wide_type in columns.values()
    return f"select {', '.join(select_items)} from ({select}) as wide" if is_wide else select


def _sum_scope_counters(engine: DuckDBEngine, model: SqlTable, scope: Scope) -> dict[str, Any]:
    """Return the sum of each column that the scope query selects besides the keys."""
    columns = model.scope_query.columns if model.scope_query else {}
    counters = [name for name in columns if name not in (*scope.keys, "since")]
    sums = ", ".join(f"cast(sum({name}) as bigint) as {name}" for name in counters)
    return engine.fetch_rows(f"select {sums} from {scope.table}")[0] if sums else {}


def _validate_additive_columns(model: SqlTable, types: dict[str, str]) -> None:
    """Reject inexact types: adding and subtracting floats would drift from a rebuild."""
    for name, sql_type in types.items():
        if name not in model.grain and not sql_type.startswith(("DECIMAL", "BIGINT", "INTEGER")):
            raise InvalidFileError(
                model.path, f"`additive` needs exact numeric columns, but {name} is {sql_type}."
            )
