"""Builds models. Each commits its rows together with the input version that it has read."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import duckdb

from web_analytics_assets.catalog.nodes import Model, Node, Seed, Source, SqlTable
from web_analytics_assets.catalog.syntax_errors import add_syntax_error_line
from web_analytics_assets.engines.worker_pool import WorkerPool
from web_analytics_assets.errors import InvalidFileError, get_first_line
from web_analytics_assets.incremental import table_writer
from web_analytics_assets.incremental.fingerprint import Fingerprint, compute_fingerprint
from web_analytics_assets.incremental.increment import Increment
from web_analytics_assets.incremental.planner import (
    Action,
    Plan,
    Reason,
    describe_changes,
    plan_increment,
    plan_invalidation,
)
from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.incremental.scheduler import ApplyResult, Scheduler, Task
from web_analytics_assets.storage.manifest import Progress
from web_analytics_assets.storage.table_store import TableStore


@dataclass
class ModelResult:
    """The outcome of building one model in this run."""

    plan: Plan = field(default_factory=lambda: Plan(Reason.UP_TO_DATE))
    seconds: float = 0
    details: dict[str, Any] = field(default_factory=dict)
    """Counts that the model reports about its increment."""


class Builder:
    def __init__(self, relations: Relations, workers: WorkerPool | None = None) -> None:
        self.relations = relations
        self.scheduler = Scheduler(relations, workers)
        self.store = relations.store
        self.model_results: dict[str, ModelResult] = {}
        self.seeds: dict[str, Any] = {}
        """The rows of each seed, read once so that a run sees one version of a file."""
        self.changed_settings = self.store.manifest.list_changed_settings(relations.settings)
        """The settings that changed since the last publish."""
        self._fingerprints: dict[str, Fingerprint] = {}
        self._fingerprint_parameters: dict[str, object] = {}

    def build_models(self, *names: str) -> None:
        """Build the models in `names`, after their prerequisites."""
        self.scheduler.wait_for_tasks(self.schedule_models(*names))

    def schedule_models(
        self, *names: str, extra_prerequisites: Mapping[str, list[str]] | None = None
    ) -> list[str]:
        """Add a task for each model in `names` and each prerequisite, and return their names."""
        if self._fingerprint_parameters != self.relations.parameters:
            self._fingerprint_parameters, self._fingerprints = dict(self.relations.parameters), {}
        catalog = self.relations.catalog
        models = catalog.get_build_order(names)
        for model in models:
            prerequisites = catalog.prerequisites[model.name]
            self.scheduler.add_task(
                model.name,
                [*prerequisites, *(extra_prerequisites or {}).get(model.name, ())],
                partial(self._create_task, model),
                catalog.heights[model.name],
            )
        return [model.name for model in models]

    def _create_task(self, model: Model) -> Task | None:
        """Return the task that updates `model`, or None if it is up to date."""
        is_source = isinstance(model, Source)
        if is_source and not model.module:  # The pipeline writes it.
            self.model_results.setdefault(model.name, ModelResult())
            return None
        progress = self.store.manifest.progress.get(model.name, Progress())
        fingerprint = self._get_fingerprint(model)
        is_defined_as_before = progress.fingerprint == fingerprint.digest
        if not model.is_stored:
            self.model_results[model.name] = ModelResult(Plan(Reason.NOT_STORED))
            if not is_defined_as_before:
                with self.store.transaction(defer_commit=True):
                    _record_progress(self.store, model, fingerprint)
            return None
        if is_defined_as_before and not self._is_stale(model, progress):
            self.model_results.setdefault(model.name, ModelResult())
            return None
        if is_source:  # External writes must not get ahead of the committed inputs.
            self.store.commit_pending()
        row_count = self.relations.estimate_changed_rows(
            model, progress.version if is_defined_as_before else 0
        )
        return Task(partial(self._update_model, model, progress, fingerprint), row_count)

    def _update_model(
        self, model: Model, progress: Progress, fingerprint: Fingerprint, relations: Relations
    ) -> ApplyResult:
        start_time = time.perf_counter()
        with Increment(relations, progress.version) as increment, wrap_user_sql_errors(model):
            plan = self._plan_model(model, increment, progress, fingerprint)
            is_skipped = plan.action is Action.SKIP
            details = {} if is_skipped else self._execute_plan(model, increment, plan)
        _record_progress(relations.store, model, fingerprint)
        seconds = time.perf_counter() - start_time

        def apply_result() -> bool:
            with self.store.transaction(defer_commit=not isinstance(model, Source)):
                self.store.merge_fork(relations.store, model.name)
            result = self.model_results.setdefault(model.name, ModelResult())
            result.seconds += seconds
            result.details |= details
            if not is_skipped or result.plan.reason is Reason.UP_TO_DATE:
                result.plan = plan
            return True

        return apply_result

    def _get_fingerprint(self, model: Model) -> Fingerprint:
        if model.name not in self._fingerprints:
            extra_inputs = {}
            if isinstance(model, Seed):
                if model.name not in self.seeds:
                    self.seeds[model.name] = model.read_rows(self.relations)
                extra_inputs = {model.origin: self.seeds[model.name].to_pydict()}
            elif model.module and hasattr(model.module, "get_fingerprint_inputs"):
                extra_inputs = model.module.get_fingerprint_inputs(self.relations)
            self._fingerprints[model.name] = compute_fingerprint(
                self.relations, model, extra_inputs
            )
        return self._fingerprints[model.name]

    def _is_stale(self, model: Model, progress: Progress) -> bool:
        """Return whether an input, or a reader of the `previous` rows, is newer than `progress`."""
        all_progress = self.store.manifest.progress
        readers = set(self.relations.catalog.prerequisites[model.name]) - set(model.inputs)
        return bool(self.relations.find_changed_inputs(model, progress.version)) or any(
            all_progress[name].version > progress.version for name in readers
        )

    def _plan_model(
        self, model: Model, increment: Increment, progress: Progress, fingerprint: Fingerprint
    ) -> Plan:
        relations = increment.relations
        if rebuild := plan_invalidation(relations, model, progress, fingerprint):
            return rebuild
        if isinstance(model, SqlTable):
            return plan_increment(increment, model)
        changed = relations.find_changed_inputs(model, progress.version)
        return Plan(Reason.INPUT_CHANGED, describe_changes(relations, changed, progress.version))

    def _execute_plan(self, model: Model, increment: Increment, plan: Plan) -> dict[str, Any]:
        """Write the model's rows, and return its details."""
        if isinstance(model, SqlTable):
            return table_writer.write_table(model, increment, plan)
        store = increment.store
        if isinstance(model, Seed):
            with store.engine.create_temp_table(self.seeds[model.name]) as table:
                store.set_rows(model.name, f"select * from {table}")
            return {}
        assert model.module
        since_version = None if plan.action is Action.REBUILD else increment.since_version
        return dict(model.module.sync_rows(increment.relations, model, since_version))


def _record_progress(store: TableStore, model: Model, fingerprint: Fingerprint) -> None:
    store.manifest.progress[model.name] = Progress(
        fingerprint=fingerprint.digest,
        fingerprint_parts=fingerprint.parts,
        version=store.manifest.version,
    )


@contextmanager
def wrap_user_sql_errors(node: Node) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if not node.is_user_defined or isinstance(
            error, duckdb.OutOfMemoryException | duckdb.IOException
        ):
            raise
        message = get_first_line(error)
        if isinstance(error, duckdb.ParserException) and node.query:
            message = add_syntax_error_line(message, node.query.text, node.query.first_line)
        raise InvalidFileError(node.path, message) from None
