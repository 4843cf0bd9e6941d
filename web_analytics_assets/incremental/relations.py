"""Renders the rows of a model of any kind as SQL."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from web_analytics_assets.catalog.catalog import Catalog
from web_analytics_assets.catalog.nodes import Model, Node, Source, View
from web_analytics_assets.catalog.query import Query
from web_analytics_assets.common.quoting import quote_identifier, quote_identifiers
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.engines.engine import Engine
from web_analytics_assets.incremental import size_estimates
from web_analytics_assets.incremental.scope import Scope
from web_analytics_assets.incremental.working_set import WorkingSet
from web_analytics_assets.storage.manifest import Table
from web_analytics_assets.storage.table_store import TableStore


@dataclass
class Relations:
    catalog: Catalog
    store: TableStore
    settings: Settings
    parameters: dict[str, object]
    """The value of each `$name` in SQL."""
    working_set: WorkingSet = field(default_factory=WorkingSet)

    def select_rows(self, name: str, scope: Scope | None = None) -> str:
        """Select the rows of model `name`, filtered to `scope` if it has the key columns."""
        model = self.catalog.models[name]
        if isinstance(model, View):
            rows = model.query.render(
                lambda table: self.select_rows(table.name, scope), self.parameters
            )
            if scope and scope.can_filter_fully(self.catalog.models[model.inputs[0]]):
                return rows  # Each row of the view comes from one row of its first input.
        elif model.is_stored:
            rows = self.store.select_rows(name)
        else:
            assert model.module
            rows = model.module.select_rows(self, scope.lower_bounds if scope else {})
        return scope.filter_to_scope(model, rows) if scope and scope.has_keys_in(model) else rows

    def get_referenced_columns(self, query: Query, model: Model) -> list[str]:
        """Return the columns of `model` that `query` or SQL in its parameters may read."""
        parameter_text = " ".join(
            str(self.parameters.get(name)) for name in query.parameters
        ).lower()
        columns = table.columns if (table := self.store.tables.get(model.name)) else model.columns
        return [
            column
            for column in columns
            if query.may_read(model.name, column) or column.lower() in parameter_text
        ]

    def get_public_columns(self, model: Model) -> dict[str, str]:
        """Return the description of each published column, by name."""
        table = self.store.tables.get(model.name)
        names = table.columns if table else model.columns
        return {name: model.columns.get(name, "") for name in names if not name.startswith("_")}

    def select_public_rows(self, model: Model) -> str:
        columns = quote_identifiers(self.get_public_columns(model))
        alias = quote_identifier(model.table)
        rows = f"select {columns} from ({self.select_rows(model.name)}) as {alias}"
        is_sorted = model.layer == "marts" and model.grain
        return f"{rows} order by {quote_identifiers(model.grain)}" if is_sorted else rows

    def find_changed_inputs(self, node: Node, since_version: int) -> list[Model]:
        """Return the inputs of `node` with a backing table changed after `since_version`."""
        inputs = (self.catalog.models[name] for name in node.inputs)
        return [
            model
            for model in inputs
            if any(table.changed_at > since_version for table in self.get_backing_tables(model))
        ]

    def find_rebuilt_inputs(self, node: Node, since_version: int) -> list[Model]:
        """Return the input tables of `node` whose change log starts after `since_version`."""
        tables = self.store.tables
        stored = (
            model for model in self.catalog.get_transitive_inputs(node) if model.name in tables
        )
        return [model for model in stored if tables[model.name].log_starts_at > since_version]

    def estimate_changed_rows(self, node: Node, since_version: int) -> int:
        tables = self.get_input_tables(node)
        return size_estimates.estimate_changed_rows(self.store.manifest, tables, since_version)

    def choose_engine(self, node: Node, row_count: int) -> Engine:
        """Return the engine for `row_count` rows, or the local one if `node` needs it."""
        sources = self.catalog.get_transitive_inputs(node)
        needs_duckdb = any(isinstance(source, Source) and source.needs_duckdb for source in sources)
        return self.store.engine if needs_duckdb else self.store.choose_engine(row_count)

    def get_input_tables(self, node: Node) -> list[Table]:
        """Return the stored inputs of `node`, and the backing tables of its input views."""
        return self._get_stored_tables(self.catalog.get_transitive_inputs(node))

    def get_backing_tables(self, model: Model) -> list[Table]:
        """Return the table of a stored `model`, or the input tables of a view."""
        return self._get_stored_tables([model]) if model.is_stored else self.get_input_tables(model)

    def _get_stored_tables(self, models: Iterable[Model]) -> list[Table]:
        return [table for model in models if (table := self.store.tables.get(model.name))]
