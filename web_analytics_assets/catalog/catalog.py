"""The validated models and checks, in topological order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from web_analytics_assets.catalog.errors import wrap_definition_errors
from web_analytics_assets.catalog.nodes import Check, Model, Node, ScopedNode, Seed, SqlTable, View
from web_analytics_assets.catalog.ownership import Ownership
from web_analytics_assets.catalog.query import (
    ADDED,
    CHANGES,
    INTERMEDIATE,
    PREVIOUS,
    REMOVED,
    SCOPE,
    Query,
)
from web_analytics_assets.catalog.scope_validation import resolve_scope
from web_analytics_assets.common.messages import format_suggestion
from web_analytics_assets.common.quoting import quote_identifier, quote_identifiers
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import InvalidFileError, UserError

CLOCK_PARAMETERS = {"today", "now"}


@dataclass(frozen=True)
class Catalog:
    models: dict[str, Model]
    checks: list[Check]
    prerequisites: dict[str, list[str]]
    """For each model, its inputs and the models that read its `previous` rows."""
    _transitive_inputs: dict[tuple[str, ...], list[Model]] = field(default_factory=dict, init=False)

    def add_nodes(
        self, models: Iterable[Model], checks: Iterable[Check] = (), parameters: Iterable[str] = ()
    ) -> Catalog:
        """Validate and add nodes, whose SQL can use `parameters` besides the settings."""
        models, models_by_name = list(models), dict(self.models)
        checks = [*_create_grain_checks(models), *checks]
        for model in models:
            if models_by_name.setdefault(model.name, model) is not model:
                raise InvalidFileError(
                    model.path, f"the name {model.name} is already in use. Rename the file."
                )
        checks_by_name = {check.name: check for check in self.checks}
        for check in checks:
            if checks_by_name.setdefault(check.name, check) is not check:
                raise InvalidFileError(
                    check.path, f"the name {check.name} is already in use. Rename the file."
                )
        graph = {name: list(model.inputs) for name, model in models_by_name.items()}
        unordered = Catalog(models_by_name, [], graph)
        for node in (*models, *checks):
            with wrap_definition_errors(node.path):
                unordered._validate_names(node, parameters)
        for model in models_by_name.values():
            for table in (table for query in model.queries for table in query.references):
                graph.get(table.name, []).extend(
                    {model.name} - {table.name} if table.prefix == PREVIOUS else ()
                )
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            raise UserError(f"Dependency cycle: {' -> '.join(error.args[1])}.") from None
        for node in (node for node in (*models, *checks) if isinstance(node, ScopedNode)):
            with wrap_definition_errors(node.path):
                resolve_scope(node, models_by_name, unordered.has_changes)
        return Catalog(
            {name: models_by_name[name] for name in order}, [*self.checks, *checks], graph
        )

    def find_model(self, name: str) -> Model:
        """Return the model called `name`, with or without its schema."""
        by_sql_name = {model.sql_name: model for model in self.models.values()}
        matches = [
            model for key, model in by_sql_name.items() if name.lower() in (key, model.table)
        ]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise UserError(f"{name} could be {' or '.join(model.sql_name for model in matches)}.")
        tables = [*by_sql_name, *(model.table for model in self.models.values())]
        raise UserError(f"There is no model {name}.{format_suggestion(name, tables)}")

    def get_checks(self, table: str) -> list[Check]:
        return [check for check in self.checks if check.table == table]

    @cached_property
    def ownership(self) -> Ownership:
        return Ownership(self.models)

    @cached_property
    def referenced_models(self) -> set[str]:
        """The names of the models that another model reads."""
        return {name for model in self.models.values() for name in model.inputs}

    @cached_property
    def heights(self) -> dict[str, int]:
        """The length of the longest chain of models that wait for each model."""
        heights = dict.fromkeys(self.models, 0)
        for name in reversed(self.models):
            for prerequisite in self.prerequisites[name]:
                heights[prerequisite] = max(heights[prerequisite], heights[name] + 1)
        return heights

    def get_build_order(self, names: Iterable[str]) -> list[Model]:
        """Return the models in `names` and their transitive prerequisites, inputs first."""
        required = set(names)
        for name in reversed(self.models):
            required.update(self.prerequisites[name] if name in required else ())
        return [model for name, model in self.models.items() if name in required]

    def get_transitive_inputs(self, node: Node) -> list[Model]:
        """Return the inputs of `node` and, recursively, those of each view among them."""
        if (inputs := tuple(node.inputs)) not in self._transitive_inputs:
            sources: dict[str, Model] = {}
            for model in (self.models[name] for name in inputs):
                view_inputs = [] if model.is_stored else self.get_transitive_inputs(model)
                sources |= {source.name: source for source in (model, *view_inputs)}
            self._transitive_inputs[inputs] = list(sources.values())
        return self._transitive_inputs[inputs]

    def has_changes(self, model: Model) -> bool:
        """Return whether `model` has a change log, a changes query, or one input with either."""
        if not isinstance(model, View) or model.scope_query:
            return model.is_stored or bool(model.scope_query)
        return model.query.is_row_wise and self.has_changes(self.models[model.inputs[0]])

    def _validate_names(self, node: Node, parameters: Iterable[str]) -> None:
        references = [reference for query in node.queries for reference in query.references]
        for name in {*node.inputs, *(reference.name for reference in references)} - {SCOPE}:
            if name not in self.models or (
                node.is_user_defined and not self.models[name].is_published
            ):
                raise ValueError(
                    f"there is no table {name if '.' in name else f'{INTERMEDIATE}.{name}'}"
                )
        for reference in references:
            allowed_prefixes = (
                ("",) if node.is_user_defined else ("", CHANGES, ADDED, REMOVED, PREVIOUS)
            )
            if reference.prefix not in allowed_prefixes or (
                node.is_user_defined and reference.name == SCOPE
            ):
                name = f"{reference.prefix}.{reference.name}".lstrip(".")
                raise ValueError(f"there is no table {name}")
            if reference.prefix == CHANGES and not self.has_changes(self.models[reference.name]):
                raise ValueError(f"the changes of {reference.name} are not known")
            if reference.prefix not in ("", CHANGES) and not self.models[reference.name].is_stored:
                raise ValueError(
                    f"{reference.name} is not stored, so it has no {reference.prefix} rows"
                )
        known_parameters = Settings.model_fields.keys() | CLOCK_PARAMETERS | set(parameters)
        for unknown in {
            name for query in node.queries for name in query.parameters
        } - known_parameters:
            raise ValueError(f"${unknown} is not a setting")
        if isinstance(node, Seed) and node.path.suffix == ".sql" and not node.module:
            raise ValueError(f"`kind: seed` needs {node.path.stem}.py in the same directory")


def _create_grain_checks(models: Iterable[Model]) -> Iterator[Check]:
    for model in (
        model for model in models if model.grain and model.is_stored and model.is_published
    ):
        grain = quote_identifiers(model.grain)
        table = f"{model.layer}.{quote_identifier(model.table)}"
        yield Check(
            path=model.path,
            table=model.name,
            rule="grain_is_unique",
            description=f"One row for each {', '.join(model.grain)}.",
            scope=model.grain if isinstance(model, SqlTable) and model.scope else [],
            query=Query.parse(
                f"select {grain}, count(*) as copies from {table}"
                f" group by {grain} having count(*) > 1"
            ),
        )
