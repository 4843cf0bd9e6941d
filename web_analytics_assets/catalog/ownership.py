"""Assigns each intermediate model to a published table, and derives table lineage."""

from web_analytics_assets.catalog.nodes import Model
from web_analytics_assets.catalog.query import LAYERS


class Ownership:
    """An intermediate model belongs to the table that publishes its rows, if exactly one does.

    The candidates are its subject's most upstream readers, in the lowest layer that reads it. A
    view wins. Otherwise it is shared: each reader lists it and depends on its inputs.
    """

    def __init__(self, models: dict[str, Model]) -> None:
        self._models = models
        self._ancestors: dict[str, set[str]] = {}
        for name, model in self._models.items():
            self._ancestors[name] = set(model.inputs).union(
                *map(self._ancestors.__getitem__, model.inputs)
            )
        self._owners = {
            name: self._find_owner(model)
            for name, model in self._models.items()
            if not model.is_published
        }

    def get_intermediates(self, table: Model) -> list[Model]:
        """Return the intermediate models that `table` owns or shares, in build order."""
        names = self._collect_inputs(table, table)
        return [
            model
            for name, model in self._models.items()
            if name in names and not model.is_published
        ]

    def get_parents(self, table: Model) -> set[str]:
        """Return the published tables that `table` reads, directly or by intermediate models."""
        names = self._collect_inputs(table, table)
        return {name for name in names if self._models[name].is_published}

    def _collect_inputs(self, model: Model, table: Model) -> set[str]:
        names = set()
        for source in map(self._models.__getitem__, model.inputs):
            if source.is_published:
                names.add(source.name)
            elif (owner := self._owners[source.name]) and owner != table.name:
                names.add(owner)
            else:
                names |= {source.name, *self._collect_inputs(source, table)}
        return names

    def _find_owner(self, intermediate: Model) -> str | None:
        readers = {
            name
            for name, model in self._models.items()
            if model.is_published and intermediate.name in self._ancestors[name]
        }
        lowest_layer = min((LAYERS.index(self._models[name].layer) for name in readers), default=0)
        ranks = {
            name: model.is_stored
            for name, model in self._models.items()
            if name in readers
            and LAYERS.index(model.layer) == lowest_layer
            and readers.isdisjoint(self._ancestors[name])
            and model.path.parent == intermediate.path.parent.parent
        }
        best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
        return best[0] if len(best) == 1 else None
