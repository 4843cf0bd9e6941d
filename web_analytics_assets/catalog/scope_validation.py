"""Rejects a scope that could miss a change to an input, or mix rows across keys."""

from collections.abc import Callable, Mapping

from web_analytics_assets.catalog.key_lineage import trace_scope_keys
from web_analytics_assets.catalog.nodes import Model, ScopedNode, Seed, SqlTable


def resolve_scope(
    node: ScopedNode, models: Mapping[str, Model], has_changes: Callable[[Model], bool]
) -> None:
    """Set `node.key_columns` where the scope is derived, and raise `ValueError` if it is unsafe."""
    for name in {*node.unfiltered_inputs, *node.implied_by} - set(node.inputs):
        key = "implied_by" if name in node.implied_by else "unfiltered_inputs"
        raise ValueError(f"`{key}` names {name}, which is not an input")
    if (
        isinstance(node, SqlTable)
        and (source := node.empty_without)
        and not (source in node.inputs and models[source].is_stored)
    ):
        raise ValueError(f"`empty_without` names {source}, which is not a stored input")
    if not node.scope:
        if node.watermark_columns or node.unfiltered_inputs or node.implied_by or node.scope_query:
            raise ValueError(
                "`watermark_columns`, `unfiltered_inputs`, `implied_by` and a scope query"
                " need a `scope`"
            )
        return
    if node.scope_query:
        for name in {*node.scope, *(["since"] if node.watermark_columns else [])}:
            if name not in node.scope_query.columns:
                raise ValueError(f"the scope query does not select the column {name}")
    elif node.watermark_columns:
        raise ValueError("`watermark_columns` needs a scope query that selects `since`")
    if isinstance(node, SqlTable):
        _trace_keys(node, models, has_changes)
    _validate_input_coverage(node, models)


def _trace_keys(
    model: SqlTable, models: Mapping[str, Model], has_changes: Callable[[Model], bool]
) -> None:
    if model.additive:  # It aggregates across keys, so its inputs must have them by name.
        if not model.grain:
            raise ValueError("`additive` needs a `grain`")
        for source in (models[name] for name in model.inputs):
            if not (source.is_stored and model.get_key_columns(source)):
                raise ValueError(
                    f"`additive` needs {source.name} to be stored, with the scope's keys"
                )
    elif not model.scope_query:
        traced = trace_scope_keys(model, models).items()
        model.key_columns = {name: keys for name, keys in traced if has_changes(models[name])}
        if not (model.key_columns or model.is_user_defined):
            raise ValueError(
                f"cannot trace scope {', '.join(model.scope)} to any input of {model.name}."
                f" Add {model.table}.scope.sql"
            )
    elif not model.mixes_keys:
        trace_scope_keys(model, models)  # It raises for SQL that mixes rows across keys.


def _validate_input_coverage(node: ScopedNode, models: Mapping[str, Model]) -> None:
    """Require each input to widen the scope, force a rebuild, or be implied by one that does."""
    if node.scope_query:
        covered = {table.name for table in node.scope_query.references if table.is_change_log}
        covered |= {name for name in node.inputs if isinstance(models[name], Seed)}
    else:  # A change to an input that has no traced keys forces a rebuild.
        covered = set(node.inputs) - set(node.unfiltered_inputs)
    read_by_query = {table.name for table in node.query.references}
    for name in (name for name in node.inputs if name in read_by_query and name not in covered):
        if name not in node.implied_by:
            raise ValueError(
                f"a change to {name} would not reach its scope. Read changes.{name} in its scope"
                " query, or name under `implied_by` the input whose changes cover it"
            )
        if node.implied_by[name] not in covered:
            raise ValueError(
                f"`implied_by` maps {name} to {node.implied_by[name]},"
                " whose changes do not reach the scope"
            )
