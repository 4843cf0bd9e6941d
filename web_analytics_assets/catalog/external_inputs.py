"""Finds the files that user-defined SQL reads, and rejects inputs that cannot be tracked."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from sqlglot import exp

from web_analytics_assets.catalog.nodes import Node
from web_analytics_assets.catalog.query import Query
from web_analytics_assets.common.file_signature import get_file_signature
from web_analytics_assets.common.urls import is_url
from web_analytics_assets.common.volatile_sql import find_nondeterministic_functions

PURE_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "explode", "repeat", "repeat_row"),
    *("json_each", "json_tree", "pg_timezone_names", "icu_calendar_names"),
}
FILE_READER = re.compile(r"read_(parquet|text|blob|(nd)?json\w*)|parquet_scan")
FILE_NAME = re.compile(r".*\.(parquet|json|jsonl|ndjson)(\.gz|\.zst)?", re.IGNORECASE)
CSV_SOURCE = re.compile(r"read_csv\w*|.*\.[ct]sv(\.gz|\.zst)?", re.IGNORECASE)


def validate_trackable_inputs(query: Query) -> None:
    """Raise ValueError if the query's result can change in a way that no fingerprint detects."""
    for name in find_nondeterministic_functions(query.text):
        if name in ("age", "ago"):
            raise ValueError(f"x.{name}() reads the clock untracked. Write {name}(x)")
        raise ValueError(
            f"it calls {name}(), so a rebuild would give another result. Derive the value from"
            " the row, as md5(event_id) does, or read it from a lookup in models/NAME.csv"
        )
    if query.tree.find(exp.TableSample):
        raise ValueError(
            "it samples rows at random, so a rebuild would give another result. Filter on a hash,"
            " as in md5(event_id) < '1'"
        )
    list(_find_file_patterns(query))


def stat_external_files(node: Node) -> list[object]:
    """Return each file pattern of a user-defined `node`, and the signatures of its matches."""
    states: list[object] = []
    for pattern in _find_file_patterns(node.query) if node.is_user_defined and node.query else ():
        states.append(pattern)
        expanded = str(Path(pattern).expanduser().absolute())
        names = glob.glob(expanded, recursive=True, include_hidden=True)  # noqa: PTH207
        matches = {Path(name) for name in (expanded, *names)}
        paths = matches | {path for match in matches for path in match.rglob("*")}
        states += [
            (str(path), get_file_signature(path)) for path in sorted(filter(Path.is_file, paths))
        ]
    return states


def _find_file_patterns(query: Query) -> Iterator[str]:
    model_node_ids = set(map(id, query.model_nodes))
    cte_names = {cte.alias for cte in query.tree.find_all(exp.CTE)}
    for node in query.tree.find_all(exp.Table, exp.Lateral):
        source = node.this
        if isinstance(source, exp.Func):
            name = (source.name if isinstance(source, exp.Anonymous) else source.sql_name()).lower()
            _reject_csv(name)
            if FILE_READER.fullmatch(name):
                yield from _parse_path_argument(name, source)
            elif name not in PURE_TABLE_FUNCTIONS:
                raise ValueError(
                    f"it reads {name}(), whose changes cannot be tracked. Read a published table,"
                    " a lookup in models/NAME.csv, or a local Parquet or JSON file"
                )
        elif isinstance(node, exp.Table) and id(node) not in model_node_ids:
            name = ".".join(part.name for part in node.parts)
            _reject_csv(name)
            if FILE_NAME.fullmatch(name) or is_url(name):
                yield _validate_local_pattern(name)
            elif "." in name and name not in cte_names:
                raise ValueError(f"there is no table {name}")


def _parse_path_argument(name: str, call: exp.Func) -> Iterator[str]:
    argument = next(iter(call.expressions), exp.null())
    for path in argument.expressions if isinstance(argument, exp.Array) else [argument]:
        if not path.is_string:
            raise ValueError(
                f"the path of {name}() must be a string literal or a list of them, so that"
                " changes to the files can be tracked"
            )
        yield _validate_local_pattern(path.name)


def _validate_local_pattern(pattern: str) -> str:
    if is_url(pattern):
        raise ValueError("it reads a URL, whose changes cannot be tracked. Read a local copy")
    return pattern


def _reject_csv(source: str) -> None:
    if CSV_SOURCE.fullmatch(source):
        raise ValueError(
            "it reads a CSV file directly. Move the file to models/NAME.csv, and read marts.NAME"
        )
