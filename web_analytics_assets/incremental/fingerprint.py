"""Hashes everything besides the input tables that determines a model's or a check's rows."""

import ast
import hashlib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from web_analytics_assets.catalog.external_inputs import stat_external_files
from web_analytics_assets.catalog.nodes import PACKAGE_DIRECTORY, Model, Node, ScopedNode, View
from web_analytics_assets.catalog.query import normalize_sql
from web_analytics_assets.common.package_cache import cache_across_processes
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.incremental.relations import Relations

# The other packages run, store or report on the models, and affect no result.
RESULT_PACKAGES = ("models", "ingest", "common")


@dataclass(frozen=True)
class Fingerprint:
    parts: dict[str, str]
    """A hash for each label, such as `setting timezone`, so that a change can be named."""

    @property
    def digest(self) -> str:
        return _hash_value(sorted(self.parts.items()))

    def list_changes(self, previous_parts: Mapping[str, str]) -> list[str]:
        labels = dict.fromkeys([*self.parts, *previous_parts])
        return [label for label in labels if self.parts.get(label) != previous_parts.get(label)]


def compute_fingerprint(
    relations: Relations, node: Node, extra_inputs: Mapping[str, object] | None = None
) -> Fingerprint:
    """Return a fingerprint that changes if `node` could give other rows for the same tables."""
    inputs: dict[str, object] = dict(extra_inputs or {})
    views = [
        model for model in relations.catalog.get_transitive_inputs(node) if isinstance(model, View)
    ]
    for source in (node, *views):
        contract: list[object] = [type(source).__name__]
        if isinstance(source, ScopedNode):
            contract += [
                source.scope,
                source.watermark_columns,
                source.unfiltered_inputs,
                source.implied_by,
            ]
        inputs[f"file {source.path.name}"] = [
            inputs.get(f"file {source.path.name}"),
            contract,
            [query.tokens for query in source.queries],
        ]
        for name in sorted({name for query in source.queries for name in query.parameters}):
            label = f"setting {name}" if name in Settings.model_fields else f"parameter ${name}"
            inputs[label] = relations.parameters.get(name)
    if isinstance(node, Model) and node.module:
        inputs[f"code of {node.path.stem}.py"] = hash_module(node.path.with_suffix(".py"))
    for source in relations.catalog.get_transitive_inputs(node):
        if source.module and not source.is_stored:  # Its rows are computed when they are read.
            inputs[f"code of {source.table}.py"] = hash_module(source.path.with_suffix(".py"))
    if file_states := stat_external_files(node):
        patterns = (state for state in file_states if isinstance(state, str))
        inputs[f"file {', '.join(patterns)}"] = file_states
    return Fingerprint({label: _hash_value(value) for label, value in inputs.items()})


@cache_across_processes
def hash_module(path: Path) -> str:
    """Hash a module, the modules that it imports in `RESULT_PACKAGES`, and their data files."""
    modules, pending = {path}, [path]
    while pending:
        imported = set(_parse_module(pending.pop())[1]) - modules
        modules |= imported
        pending += imported
    data_files = {
        file
        for directory in {module.parent for module in modules} - {PACKAGE_DIRECTORY}
        for pattern in ("*.toml", "*.macros.sql", "macros/*.sql")
        for file in directory.glob(pattern)
    }
    code = [_parse_module(module)[0] for module in sorted(modules)]
    return _hash_value([code, [_read_data_file(file) for file in sorted(data_files)]])


@cache
def _parse_module(path: Path) -> tuple[str, list[Path]]:
    """Return a module's code without comments and docstrings, and the modules that it imports."""
    tree, imported = ast.parse(path.read_bytes()), list[Path]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
        elif isinstance(node, ast.ImportFrom):
            imported += _resolve_import(node)
    return ast.unparse(tree), imported


def _resolve_import(node: ast.ImportFrom) -> Iterator[Path]:
    for alias in node.names:
        root, *parts = *(node.module or "").split("."), alias.name
        if root == PACKAGE_DIRECTORY.name and parts[0] in RESULT_PACKAGES:
            candidates = (
                path
                for target in (
                    PACKAGE_DIRECTORY.joinpath(*parts),
                    PACKAGE_DIRECTORY.joinpath(*parts[:-1]),
                )
                for path in (target.with_suffix(".py"), target / "__init__.py")
            )
            yield next(filter(Path.exists, candidates))


@cache
def _read_data_file(path: Path) -> object:
    text = path.read_text(encoding="utf-8")
    return normalize_sql(text) if path.suffix == ".sql" else tomllib.loads(text)


def _hash_value(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
