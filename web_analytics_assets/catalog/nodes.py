"""The node classes: model kinds and checks. `docs/architecture.md` describes the header keys."""

from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, InstanceOf

from web_analytics_assets.catalog.query import (
    INTERMEDIATE,
    PREVIOUS,
    SCOPE,
    Query,
    normalize_model_name,
)
from web_analytics_assets.catalog.seeds import read_seed

PACKAGE_DIRECTORY = Path(__file__).parents[1]
Name = Annotated[str, AfterValidator(normalize_model_name)]
Names = Annotated[
    list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Node(BaseModel):
    """A model or a check: the keys of its file's header, and its SQL."""

    model_config = ConfigDict(extra="forbid")

    path: Path
    description: str
    query: InstanceOf[Query] | None = None
    scope_query: InstanceOf[Query] | None = None
    """The query in `NAME.scope.sql` or, for a view, in `NAME.changes.sql`."""

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def queries(self) -> list[Query]:
        return [query for query in (self.query, self.scope_query) if query]

    @cached_property
    def inputs(self) -> list[str]:
        references = (table for query in self.queries for table in query.references)
        names = [
            table.name for table in references if table.prefix != PREVIOUS and table.name != SCOPE
        ]
        return list(dict.fromkeys(names))

    @cached_property
    def is_user_defined(self) -> bool:
        return not self.path.is_relative_to(PACKAGE_DIRECTORY / "models")


class ScopedNode(Node):
    """A query that runs for all rows the first time, and for the changed keys afterwards."""

    query: InstanceOf[Query]
    scope: Names = []
    watermark_columns: Names = []
    unfiltered_inputs: Names = []
    implied_by: dict[Name, Name] = {}
    key_columns: dict[str, list[str]] | None = None
    """The columns of each input that the scope's keys were traced to."""

    @property
    def ignored_inputs(self) -> set[str]:
        """The inputs whose changes need no scope to be computed."""
        return self.implied_by.keys() & self.unfiltered_inputs

    def get_key_columns(self, model: Model) -> list[str] | None:
        if self.key_columns is not None:
            return self.key_columns.get(model.name)
        return self.scope if set(self.scope) <= model.columns.keys() else None


class Check(ScopedNode):
    table: str
    rule: str
    severity: Literal["error", "warn"] = "error"

    @property
    def name(self) -> str:
        return f"{self.table}/{self.rule}"

    @property
    def is_blocking(self) -> bool:
        return self.severity == "error"


class Model(Node):
    table: str
    layer: Literal["bronze", "silver", "gold", "marts", "intermediate"]
    grain: Names = []
    time_column: str | None = None
    daily_partitions: bool = False
    columns: dict[str, str] = {}
    """Each column with its description. Names that begin with `_` are never published."""

    @cached_property
    def name(self) -> str:
        return normalize_model_name(self.sql_name)

    @property
    def sql_name(self) -> str:
        return f"{self.layer}.{self.table}"

    @property
    def is_published(self) -> bool:
        return self.layer != INTERMEDIATE

    @property
    def is_stored(self) -> bool:
        return not isinstance(self, View)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        attributes = {name: value for name, value in vars(self).items() if name != "module"}
        return state | {"__dict__": attributes}

    @cached_property
    def module(self) -> ModuleType | None:
        """The Python module with the same stem as `path`, if there is one."""
        if self.is_user_defined or not self.path.with_suffix(".py").exists():
            return None
        return import_module(
            ".".join(self.path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts)
        )


class SqlTable(Model, ScopedNode):
    """A stored SELECT. Its module, if it has one, has `transform_rows(relations, rows)`."""

    query: InstanceOf[Query]
    mixes_keys: bool = False
    additive: bool = False
    empty_without: Name | None = None


class View(Model):
    """A SELECT that is not stored."""

    query: InstanceOf[Query]


class Seed(Model):
    """A small table from a CSV file, or from its module's `load_rows(relations)`."""

    origin: str
    """The file or the settings that its rows come from."""

    def read_rows(self, relations: object) -> Any:
        return self.module.load_rows(relations) if self.module else read_seed(self.path)


class Source(Model):
    """Rows that code outside the engine supplies. With no module, the pipeline writes them.

    A module lists its `INPUTS`. It either stores rows with `sync_rows(relations, model, since)`, or
    reads external ones with `select_rows(relations, lower_bounds)` and `count_rows(store)`.
    """

    needs_duckdb: bool = False

    @cached_property
    def inputs(self) -> list[str]:
        return list(map(normalize_model_name, self.module.INPUTS)) if self.module else []

    @property
    def is_stored(self) -> bool:
        return not hasattr(self.module, "select_rows")


KINDS: dict[str, type[Model]] = {"table": SqlTable, "view": View, "seed": Seed, "source": Source}
