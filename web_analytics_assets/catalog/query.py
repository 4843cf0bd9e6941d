"""A parsed SELECT: its table references and parameters, and their substitution."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import cast

import sqlglot
from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import ParseError, TokenError

from web_analytics_assets.catalog.syntax_errors import format_syntax_error
from web_analytics_assets.common.quoting import Sql, quote_identifier, quote_literal
from web_analytics_assets.common.volatile_sql import (
    Substitution,
    find_clock_substitutions,
    tokenize_sql,
)

LAYERS = ("bronze", "silver", "gold", "marts")
INTERMEDIATE = "intermediate"
# Table prefixes. The first three select from the change log since the query last ran.
CHANGES, ADDED, REMOVED = "changes", "added", "removed"
PREVIOUS = "previous"  # The table's rows before this run builds it.
SCOPE = "dirty.scope"  # The keys being recomputed. It is empty when all of them are.
DUCKDB = Dialect.get_or_raise("duckdb")
NOT_ONE_SELECT_MESSAGE = "the file must contain exactly one SELECT"


def normalize_model_name(qualified_name: str) -> str:
    """Return `layer.table` for a published table, and `table` for an intermediate model."""
    return qualified_name.lower().removeprefix(f"{INTERMEDIATE}.")


@cache
def normalize_sql(sql: str) -> str:
    """Return the tokens of `sql`, ignoring comments, whitespace and keyword case."""
    case_sensitive_types = (
        "STRING",
        "VAR",
        "IDENTIFIER",
        "NUMBER",
        "BYTE_STRING",
        "HEREDOC_STRING",
    )
    tokens = ((token.token_type.name, token.text) for token in tokenize_sql(sql))
    return " ".join(
        f"{kind}:{text if kind in case_sensitive_types else text.lower()}" for kind, text in tokens
    )


@dataclass(frozen=True)
class TableReference:
    name: str
    prefix: str
    span: tuple[int, int]
    """The start and end of its qualified name in the query's text."""
    default_alias: str | None
    """The table's name, if it has no alias."""
    semi_join: tuple[str, list[str]] | None
    """The CTE and the keys, if this is the table in `from table semi join cte using (keys)`."""

    @classmethod
    def from_node(cls, node: exp.Table) -> TableReference:
        select, semi_join = node.parent_select, None
        for join in select.args.get("joins", [])[:1] if select else ():
            if join.kind == "SEMI" and isinstance(node.parent, exp.From):
                semi_join = join.this.name, [key.name for key in join.args.get("using") or ()]
        return cls(
            normalize_model_name(f"{node.db}.{node.name}"),
            node.catalog.lower(),
            (node.parts[0].meta["start"], node.this.meta["end"] + 1),
            None if node.alias else node.name,
            semi_join,
        )

    @property
    def is_change_log(self) -> bool:
        return self.prefix in (CHANGES, ADDED, REMOVED)

    def find_key_filter(self, keys: list[str]) -> str | None:
        """Return the name of the CTE that this table is semi-joined to on `keys`, if any."""
        return self.semi_join[0] if self.semi_join and self.semi_join[1] == keys else None


@dataclass(frozen=True)
class Query:
    text: str
    first_line: int = 1
    """The line of the source file on which `text` starts."""

    @classmethod
    def parse(cls, text: str, first_line: int = 1) -> Query:
        """Parse `text`, which starts on `first_line` of its file, or raise `ValueError`."""
        first_line += text.removesuffix(text.lstrip()).count("\n")
        text = re.sub(r";\s*(--[^\n]*\s*)*\Z", "", text.strip())
        query = cls(text, first_line)
        try:
            if not (tokenize_sql(text) and isinstance(query.tree, exp.Query)):
                raise ValueError(NOT_ONE_SELECT_MESSAGE)
        except (ParseError, TokenError) as error:
            raise ValueError(format_syntax_error(error, text, first_line)) from None
        return query

    def __getstate__(self) -> dict[str, object]:
        """Pickle all that a run reads from `tree`, so that it neither loads nor parses one."""
        names = (
            *(
                "text",
                "first_line",
                "tokens",
                "references",
                "parameters",
                "columns",
                "column_names",
            ),
            *("is_row_wise", "has_filter", "may_return_hugeint"),
            *("_substitutions", "_identifiers", "_wildcard_tables"),
        )
        return {name: getattr(self, name) for name in names}

    @cached_property
    def tree(self) -> exp.Query:
        tree = sqlglot.parse_one(self.text, dialect=DUCKDB, error_message_context=len(self.text))
        return cast(exp.Query, tree)

    @cached_property
    def tokens(self) -> str:
        return normalize_sql(self.text)

    @cached_property
    def model_nodes(self) -> list[exp.Table]:
        """The nodes of `tree` that reference a model, in text order."""
        tables = (
            table
            for table in self.tree.find_all(exp.Table)
            if table.db.lower() in (*LAYERS, INTERMEDIATE, "dirty")
        )
        return sorted(tables, key=lambda table: table.this.meta["start"])

    @cached_property
    def references(self) -> list[TableReference]:
        return list(map(TableReference.from_node, self.model_nodes))

    @cached_property
    def parameters(self) -> frozenset[str]:
        names = {node.name for node in self.tree.find_all(exp.Placeholder)}
        return frozenset(names | {substitution.parameter for substitution in self._substitutions})

    @cached_property
    def _substitutions(self) -> list[Substitution]:
        """Each `$name` outside strings, comments and quoted names, and each clock function."""
        placeholders = [
            Substitution(sign.start, name.end + 1, name.text)
            for sign, name in pairwise(tokenize_sql(self.text))
            if sign.token_type == TokenType.PARAMETER and sign.text == "$"
        ]
        return [
            *placeholders,
            *map(self._preserve_column_name, find_clock_substitutions(self.text)),
        ]

    def _preserve_column_name(self, call: Substitution) -> Substitution:
        """Alias a call that is a whole select item, or its value would become the column name."""
        if call.template.count("(") != call.template.count(")"):  # It replaces part of a call.
            return call
        marked = f"{self.text[: call.start]} $_marker {self.text[call.end :]}"
        for node in sqlglot.parse_one(marked, dialect=DUCKDB).find_all(exp.Placeholder):
            if node.name == "_marker" and isinstance(node.parent, exp.Select):
                alias = quote_identifier(self.text[call.start : call.end].lower())
                return call._replace(template=f"{call.template} as {alias}")
        return call

    @cached_property
    def columns(self) -> dict[str, str]:
        """The comment of each output column, by column name."""
        named_columns = (column for column in self.tree.selects if not column.is_star)
        return {
            column.alias_or_name: " ".join(map(str.strip, column.comments or []))
            for column in named_columns
        }

    @cached_property
    def column_names(self) -> list[str]:
        """The output columns, with any that is repeated."""
        return self.tree.named_selects

    @cached_property
    def has_filter(self) -> bool:
        return bool(self.tree.args.get("where"))

    @cached_property
    def is_row_wise(self) -> bool:
        """Whether each output row depends on exactly one row of one table."""
        multi_row_types = (exp.AggFunc, exp.Group, exp.Window, exp.Distinct, exp.Limit, exp.Join)
        return len(self.references) == 1 and not self.tree.find(*multi_row_types)

    @cached_property
    def may_return_hugeint(self) -> bool:
        """Whether the query has an uncast sum, which DuckDB returns as a 128-bit integer."""
        sums = self.tree.find_all(exp.Sum, exp.CountIf)
        return any(not node.find_ancestor(exp.Cast) for node in sums)

    def may_read(self, table: str, column: str) -> bool:
        return column.lower() in self._identifiers or table in self._wildcard_tables

    @cached_property
    def _identifiers(self) -> set[str]:
        return {node.name.lower() for node in self.tree.find_all(exp.Identifier)}

    @cached_property
    def _wildcard_tables(self) -> set[str]:
        """The tables whose columns the query can read without naming them."""
        columns = {column.name.lower() for column in self.tree.find_all(exp.Column)}
        return {
            table.name
            for table, node in zip(self.references, self.model_nodes, strict=True)
            if node.alias_or_name.lower() in columns
            or node.alias_column_names
            or not (select := node.parent_select)
            or any(map(_is_wildcard, select.walk()))
        }

    def render(self, select: Callable[[TableReference], str], values: Mapping[str, object]) -> str:
        """Return the text with `select(reference)` for each table and a value for each `$name`."""
        replacements = self._bind_parameters(values)
        for reference in self.references:
            alias = f' as "{reference.default_alias}"' if reference.default_alias else ""
            replacements.append((*reference.span, f"({select(reference)}){alias}"))
        return self._replace_spans(replacements)

    def substitute_parameters(self, values: Mapping[str, object]) -> str:
        """Return the text with each `$name` in `values` replaced. Table names are unchanged."""
        placeholders = {name: Sql(f"${name}") for name in self.parameters}
        return self._replace_spans(self._bind_parameters(placeholders | dict(values)))

    def _bind_parameters(self, values: Mapping[str, object]) -> list[tuple[int, int, str]]:
        return [
            (start, end, template.replace("{}", quote_literal(values[parameter])))
            for start, end, parameter, template in self._substitutions
        ]

    def _replace_spans(self, replacements: list[tuple[int, int, str]]) -> str:
        parts, position = [], 0
        for start, end, replacement in sorted(replacements):
            parts += [self.text[position:start], replacement]
            position = end
        # The newline ends a trailing comment, so that the text can be used as a subquery.
        return "".join([*parts, self.text[position:], "\n"])


def _is_wildcard(node: exp.Expr) -> bool:
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    is_natural_join = isinstance(node, exp.Join) and node.method == "NATURAL"
    return is_natural_join or isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot)


def select_cte(select: str, name: str) -> str:
    """Return a SELECT of the CTE `name` of the query `select`."""
    ctes = sqlglot.parse_one(select, dialect=DUCKDB).ctes  # type: ignore[attr-defined]
    required_ctes = ctes[: [cte.alias for cte in ctes].index(name) + 1]
    return (
        f"with {', '.join(cte.sql(dialect=DUCKDB) for cte in required_ctes)} select * from {name}"
    )
