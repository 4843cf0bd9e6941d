"""Decides whether a model or a check is skipped, incremented or rebuilt, and records why."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum

from web_analytics_assets.catalog.nodes import Model, Node, ScopedNode, Seed, SqlTable
from web_analytics_assets.incremental.fingerprint import Fingerprint
from web_analytics_assets.incremental.increment import Increment
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.incremental.scope import Scope
from web_analytics_assets.storage.manifest import Progress


class Action(StrEnum):
    SKIP = "skip"
    INCREMENT = "increment"
    REBUILD = "rebuild"


class Reason(Enum):
    """An action, and a message template for the names of what caused it."""

    NOT_STORED = Action.SKIP, "it is not stored, and is computed when read"
    UP_TO_DATE = Action.SKIP, "no input changed"
    IMPLIED_CHANGE = Action.SKIP, "only {} changed, which cannot alter its rows alone"
    EMPTY_SCOPE = Action.SKIP, "the changes to {} affect none of its keys"
    NO_ROWS = Action.SKIP, "it has no rows while {} has none"
    INPUT_CHANGED = Action.INCREMENT, "{} changed"
    NOT_BUILT = Action.REBUILD, "it has not been built, or was reset"
    FINGERPRINT_CHANGED = Action.REBUILD, "{} changed"
    INPUT_REBUILT = Action.REBUILD, "{} was rebuilt, or its change log was truncated"
    INPUT_REFILLED = Action.REBUILD, "{} had rows removed and then added since this last ran"
    INPUT_UNTRACED = Action.REBUILD, "{} changed, and the scope's keys cannot be traced to it"
    NO_SCOPE = Action.REBUILD, "it has no scope, and {} changed"

    def __init__(self, action: Action, template: str) -> None:
        self.action, self.template = action, template


@dataclass(frozen=True)
class Plan:
    reason: Reason
    causes: tuple[str, ...] = ()
    """The inputs, settings or files behind the reason."""
    scope: Scope | None = None
    """For an increment of a SELECT. Its table lasts only as long as the `Increment`."""

    @property
    def action(self) -> Action:
        return self.reason.action

    @property
    def explanation(self) -> str:
        text = self.reason.template.format(", ".join(self.causes))
        return f"{text}; scope: {self.scope.describe_keys()}" if self.scope else text


def plan_invalidation(
    relations: Relations, node: Node, progress: Progress, fingerprint: Fingerprint
) -> Plan | None:
    """Return a rebuild if the last result is invalid whatever the inputs' change logs contain."""
    if not progress.fingerprint:
        return Plan(Reason.NOT_BUILT)
    if progress.fingerprint != fingerprint.digest:
        changes = fingerprint.list_changes(progress.fingerprint_parts)
        has_labels = progress.fingerprint_parts and changes
        return Plan(
            Reason.FINGERPRINT_CHANGED, tuple(changes) if has_labels else ("its definition",)
        )
    if rebuilt := relations.find_rebuilt_inputs(node, progress.version):
        return Plan(Reason.INPUT_REBUILT, _get_names(rebuilt))
    return None


def plan_increment(increment: Increment, node: ScopedNode) -> Plan:
    """Plan a query whose last result, at `increment.since_version`, is valid."""
    relations, since_version = increment.relations, increment.since_version
    all_changed = relations.find_changed_inputs(node, since_version)
    if not all_changed:
        return Plan(Reason.UP_TO_DATE)
    if isinstance(node, SqlTable) and (source := node.empty_without):
        tables = relations.store.tables
        if not (tables[source].row_count or tables[node.name].row_count):
            return Plan(Reason.NO_ROWS, (relations.catalog.models[source].sql_name,))
    ignored = node.ignored_inputs
    # A removed and re-added user has a new key, while the other inputs are unchanged.
    if refilled := [
        model
        for model in all_changed
        if model.name in ignored
        and model.is_stored
        and relations.store.tables[model.name].may_have_refilled(since_version)
    ]:
        return Plan(Reason.INPUT_REFILLED, _get_names(refilled))
    changed = [model for model in all_changed if model.name not in ignored]
    if not changed:
        return Plan(Reason.IMPLIED_CHANGE, _get_names(all_changed))
    if not node.scope:
        return Plan(Reason.NO_SCOPE, _get_names(changed))
    if untraced := [model for model in changed if not _can_derive_scope(relations, node, model)]:
        return Plan(Reason.INPUT_UNTRACED, _get_names(untraced))
    scope = increment.compute_scope(node, changed)
    if not scope.key_count:
        return Plan(Reason.EMPTY_SCOPE, _get_names(changed))
    return Plan(Reason.INPUT_CHANGED, describe_changes(relations, changed, since_version), scope)


def describe_changes(
    relations: Relations, inputs: list[Model], since_version: int
) -> tuple[str, ...]:
    """Name each changed input with its row counts, and a view with the tables behind it."""

    def describe_table(model: Model) -> str:
        added, removed = relations.store.tables[model.name].count_changes(since_version)
        return f"{model.sql_name} (+{added:,} -{removed:,} rows)"

    def describe_view(view: Model) -> str:
        tables = relations.store.tables
        sources = (
            model for model in relations.catalog.get_transitive_inputs(view) if model.name in tables
        )
        changed = (model for model in sources if tables[model.name].changed_at > since_version)
        return f"{view.sql_name} via {' and '.join(map(describe_table, changed))}"

    return tuple(
        describe_table(model) if model.is_stored else describe_view(model) for model in inputs
    )


def _can_derive_scope(relations: Relations, node: ScopedNode, model: Model) -> bool:
    if node.scope_query:  # The catalog has validated that it covers every input but a seed.
        names = {table.name for table in node.scope_query.references}
        return model.name in names or not isinstance(model, Seed)
    return bool(node.get_key_columns(model)) and relations.catalog.has_changes(model)


def _get_names(models: Iterable[Model]) -> tuple[str, ...]:
    return tuple(model.sql_name for model in models)
