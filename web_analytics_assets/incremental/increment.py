"""Computes the changes since a node last ran, and filters the node's inputs to them."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass

from web_analytics_assets.catalog.nodes import Model, Node, ScopedNode, Seed, Source, SqlTable, View
from web_analytics_assets.catalog.query import (
    ADDED,
    CHANGES,
    PREVIOUS,
    REMOVED,
    SCOPE,
    Query,
    TableReference,
    select_cte,
)
from web_analytics_assets.common.quoting import quote_identifier, quote_identifiers
from web_analytics_assets.engines.duckdb_engine import TempTable
from web_analytics_assets.engines.engine import Engine
from web_analytics_assets.incremental import size_estimates
from web_analytics_assets.incremental.key_ranges import KeyRange
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.incremental.scope import Scope
from web_analytics_assets.storage.manifest import Progress

COARSE_ROWS_PER_KEY = 1000
MAX_REORDERED_ROWS = 50_000  # Below this, the join order does not matter.
# Up to this, writing a view's changes once costs less than planning them in every reader.
MAX_SHARED_CHANGE_ROWS = 50_000


class Increment(ExitStack):
    """Changes committed after `since_version`.

    Returned SQL references temp tables that are dropped on exit.
    """

    def __init__(self, relations: Relations, since_version: int) -> None:
        super().__init__()
        self.relations = relations
        self.store = relations.store
        self.since_version = since_version
        self.engine: Engine = self.store.engine
        """The node's engine. `compute_scope` and `render_query` choose it by row count."""
        self._temp_tables: dict[str, TempTable] = {}
        self._has_fixed_join_order = False

    def create_temp_table(self, select: str) -> TempTable:
        """Materialize `select` once, and return a SQL table expression for it."""
        if select not in self._temp_tables:
            self._temp_tables[select] = self.enter_context(self.engine.create_temp_table(select))
        return self._temp_tables[select]

    def render_query(
        self, node: ScopedNode, scope: Scope | None = None, key_range: KeyRange | None = None
    ) -> str:
        """Render the SELECT of `node` with its inputs filtered to `scope` or to `key_range`."""
        tables = self.relations.get_input_tables(node)
        if not scope:
            reads_only_changes = not node.scope and any(
                table.is_change_log for table in node.query.references
            )
            row_count = (
                self._estimate_changed_rows(node)
                if reads_only_changes
                else size_estimates.get_max_row_count(tables)
            )
            self.engine = self.relations.choose_engine(node, row_count)
        select = InputResolver(self, node, node.query, scope, key_range).render_query()
        # DuckDB estimates that each filter keeps a fifth of the rows, and so picks the wrong build
        # side in a join of whole tables, or of a filtered view. Built-in SQL is written in the
        # right join order.
        models = self.relations.catalog.models
        unfiltered = [models[name] for name in node.unfiltered_inputs]
        is_misjudged = (
            not scope
            or len(unfiltered) > 1
            or any(isinstance(model, View) and model.query.is_row_wise for model in unfiltered)
        )
        is_large = size_estimates.get_max_row_count(tables) > MAX_REORDERED_ROWS
        if is_misjudged and is_large and not (node.is_user_defined or self._has_fixed_join_order):
            self.enter_context(self.engine.disable_join_reordering())
            self._has_fixed_join_order = True
        return select

    def compute_scope(self, node: ScopedNode, changed: list[Model]) -> Scope:
        """Compute the keys of `node` that the changes to the `changed` inputs affect."""
        store, changed_row_count = self.store, self._estimate_changed_rows(node)
        self.engine = store.choose_engine(changed_row_count)
        if node.scope_query:
            changed_keys = InputResolver(self, node, node.scope_query, None).render_query()
        else:
            changed_keys = " union all ".join(
                self._select_changed_keys(node, model) for model in changed
            )
            changed_keys = (
                f"select * from ({changed_keys}) as changed({quote_identifiers(node.scope)})"
            )
        table = self.relations.working_set.get_table(
            f"select distinct * from ({changed_keys}) as dirty",
            self.engine,
            store.data_directory.temp,
        )
        scope = Scope.from_table(table, node.scope, node.watermark_columns)
        # A few changes can have a large scope.
        self.engine = self.relations.choose_engine(
            node, max(changed_row_count, self._estimate_scoped_rows(node, scope))
        )
        return scope

    def _select_changed_keys(self, node: ScopedNode, model: Model) -> str:
        """Select the keys of changed rows, ignoring changes to columns `node` does not read."""
        keys = node.get_key_columns(model) or []
        has_updates = model.is_stored and all(
            self.store.tables[model.name].count_changes(self.since_version)
        )
        if not has_updates:
            return (
                f"select {quote_identifiers(keys)} from ({self.select_changes(model)}) as changed"
            )
        read_columns = quote_identifiers(
            dict.fromkeys([*keys, *self.relations.get_referenced_columns(node.query, model)])
        )
        added = self.store.select_added(model.name, self.since_version)
        removed = self.store.select_removed(model.name, self.since_version)
        return f"""
            select {quote_identifiers(keys)} from (
                select {read_columns}, 1 as _sign from ({added}) as added
                union all
                select {read_columns}, -1 from ({removed}) as removed
            ) as signed group by {read_columns} having sum(_sign) <> 0
        """

    def _estimate_changed_rows(self, node: Node) -> int:
        return self.relations.estimate_changed_rows(node, self.since_version)

    def _estimate_scoped_rows(self, node: Node, scope: Scope) -> int:
        if not scope.has_days or len(scope.keys) > 1:
            return scope.key_count
        tables = self.relations.get_input_tables(node)
        return size_estimates.estimate_rows_in_days(self.store.manifest, tables, scope.key_count)

    def select_changes(self, model: Model) -> str:
        """Select the added and removed rows or, for a view, those that may have changed."""
        relations = self.relations
        if not isinstance(model, View):
            return self.store.select_changes(model.name, self.since_version)
        if relations.find_rebuilt_inputs(model, self.since_version):
            return relations.select_rows(model.name)
        if model.scope_query:
            changes = InputResolver(self, model, model.scope_query, None).render_query()
            if self._estimate_changed_rows(model) > MAX_SHARED_CHANGE_ROWS:
                return changes
            temp_directory = self.store.data_directory.temp
            table = relations.working_set.get_table(changes, self.store.engine, temp_directory)
            return f"select * from {table.scan}"
        source = self.select_changes(relations.catalog.models[model.inputs[0]])
        return model.query.render(lambda _: source, relations.parameters)


@dataclass
class InputResolver:
    """Resolves each table reference in `query` to a SELECT."""

    increment: Increment
    node: Node
    query: Query
    scope: Scope | None
    key_range: KeyRange | None = None

    def render_query(self, stubbed_table: str = "") -> str:
        # No fingerprint includes `$version`.
        version_parameter = {"version": self.increment.store.manifest.version}
        values = self.increment.relations.parameters | version_parameter
        return self.query.render(
            lambda table: "select 1" if table.name == stubbed_table else self.select_input(table),
            values,
        )

    def select_input(self, table: TableReference) -> str:
        node, scope, increment = self.node, self.scope, self.increment
        relations, store = increment.relations, increment.store
        if table.name == SCOPE:
            keys = [*getattr(node, "scope", ()), "since"]
            return f"select * from {scope.table}" if scope else select_no_rows(keys)
        model = relations.catalog.models[table.name]
        if table.prefix == CHANGES:
            return increment.select_changes(model)
        if table.prefix in (ADDED, REMOVED):
            select_log = store.select_added if table.prefix == ADDED else store.select_removed
            return select_log(model.name, increment.since_version)
        if table.prefix == PREVIOUS:
            return self._select_previous(model)
        is_external = isinstance(model, Source) and not model.is_stored
        if is_external and model.grain and (cte := table.find_key_filter(model.grain)):
            return self._select_by_key(model, cte)
        all_rows = (
            relations.select_public_rows(model)
            if node.is_user_defined
            else relations.select_rows(model.name)
        )
        if not isinstance(node, ScopedNode) or model.name in node.unfiltered_inputs:
            return all_rows
        if not scope:
            key_columns = node.get_key_columns(model) if self.key_range else None
            if self.key_range and key_columns:
                return self.key_range.filter_rows(all_rows, *key_columns)
            return all_rows
        columns = node.scope if node.key_columns is None else node.get_key_columns(model)
        if columns == node.scope and not node.is_user_defined:  # Push the filter down into views.
            return self._materialize_input(model, relations.select_rows(model.name, scope))
        return scope.filter_to_scope(model, all_rows, columns) if columns else all_rows

    def _materialize_input(self, model: Model, select: str) -> str:
        """Materialize an input, so that the engine knows its size and joins on the small side."""
        if (
            not self.scope
            or self._is_coarse(self.scope, model)
            or not self.scope.has_keys_in(model)
            or not self._needs_input_sizes(self.scope, model)
        ):
            return select
        read_columns = self.increment.relations.get_referenced_columns(self.query, model)
        columns = quote_identifiers(dict.fromkeys([*read_columns, *self.scope.keys]))
        temp_table = self.increment.create_temp_table(
            f"select {columns} from ({select}) as narrowed"
        )
        return f"select * from {temp_table}"

    def _needs_input_sizes(self, scope: Scope, model: Model) -> bool:
        """Return whether the query reads `model` twice, or also reads an unfiltered table."""
        node, models = self.node, self.increment.relations.catalog.models
        assert isinstance(node, ScopedNode)
        names = [table.name for table in self.query.references if not table.prefix]
        return (
            names.count(model.name) > 1
            or (isinstance(node, SqlTable) and node.additive)
            or any(
                name in node.unfiltered_inputs or not scope.has_keys_in(models[name])
                for name in names
                if name != SCOPE and not isinstance(models[name], Seed)
            )
        )

    def _is_coarse(self, scope: Scope, model: Model) -> bool:
        """Return whether one key, such as a day or a load, matches many rows of `model`."""
        relations, node = self.increment.relations, self.node
        if len(scope.keys) == 1 and scope.has_days:
            return True
        if not isinstance(node, Model) or node.grain != scope.keys:
            return False
        key_count = size_estimates.get_max_row_count(relations.get_backing_tables(node))
        return (
            size_estimates.get_max_row_count(relations.get_backing_tables(model))
            > COARSE_ROWS_PER_KEY * key_count
        )

    def _select_previous(self, model: Model) -> str:
        """Select `model` as of the node's last run, or no rows if that state is unknown."""
        progress = self.increment.store.manifest.progress
        is_increment = self.scope or self.query is self.node.scope_query
        if (
            is_increment
            and progress.get(model.name, Progress()).version >= self.increment.since_version
        ):
            return self.increment.relations.select_rows(model.name)
        return select_no_rows(model.columns)

    def _select_by_key(self, source: Model, cte: str) -> str:
        """Push a semi join with a CTE down into a source, which then reads only those rows."""
        store, engine = self.increment.store, self.increment.engine
        assert source.module
        if not engine.has_duckdb_functions:  # The source then needs the keys before the query runs.
            cte = self.increment.create_temp_table(select_cte(self.render_query(source.name), cte))
        lower_bounds = self.scope.lower_bounds if self.scope else {}
        return str(source.module.select_rows_by_key(store, engine, cte, lower_bounds))


def select_no_rows(columns: Iterable[str]) -> str:
    return (
        f"select {', '.join(f'null as {quote_identifier(name)}' for name in columns)} where false"
    )
