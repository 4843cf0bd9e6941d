"""Translates DuckDB SQL to Spark SQL with SQLGlot, plus rewrites where semantics differ."""

import json
from collections.abc import Callable
from functools import cache

import sqlglot
from sqlglot import Dialect, exp

# Spark takes deciles as doubles, and 0.1 * 30 is a little over 3.
PERCENTILE_EPSILON = 1e-13
LOWERCASE_EXCEPTIONS = ("İΣ", "iσ")  # noqa: RUF001
# The nearest Spark type for each DuckDB type that Spark lacks.
NEAREST_TYPES = {
    **{"UTINYINT": "smallint", "USMALLINT": "int", "UINTEGER": "bigint"},
    **{"UBIGINT": "decimal(20, 0)", "HUGEINT": "bigint", "JSON": "string", "UUID": "string"},
    '"NULL"': "int",
}


def translate_query(select: str, register_view: Callable[[list[str], bool], str]) -> str:
    """Translate `select`.

    `register_view` returns a view name for a `read_parquet`'s paths. Its second argument says
    whether the view needs DuckDB's hidden columns for row addresses, which `*` would then include.
    """
    tree = sqlglot.parse_one(select, dialect="duckdb")
    for node in reversed(list(tree.walk())):  # Children first, so that a rewrite can keep them.
        if isinstance(node, exp.Table) and isinstance(node.this, exp.ReadParquet):
            paths = [path.name for path in node.this.expressions[0].expressions]
            node.set("this", exp.to_identifier(register_view(paths, _selects_row_address(node))))
        elif isinstance(node, exp.CTE):
            node.set("materialized", None)
        elif (rewritten := _rewrite_node(node)) is not None:
            node.replace(rewritten)
    spark = Dialect.get_or_raise("spark")
    generator = spark.generator(comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)
    # Spark can nest CTEs. Hoisted to the top, CTEs with the same name would collide.
    generator.EXPRESSIONS_WITHOUT_NESTED_CTES = set()  # type: ignore[misc]
    return generator.generate(tree)


@cache
def get_spark_type(duckdb_type: str, timestamp_type: str = "timestamp") -> str:
    """Return the Spark type. TIMESTAMP is `timestamp` (UTC) in queries, and NTZ in files."""
    if duckdb_type.endswith("[]"):
        return f"array<{get_spark_type(duckdb_type.removesuffix('[]'), timestamp_type)}>"
    type_overrides = NEAREST_TYPES | {"TIMESTAMP": timestamp_type}
    return type_overrides.get(duckdb_type) or exp.DataType.build(duckdb_type, dialect="duckdb").sql(
        "spark"
    )


def _selects_row_address(table: exp.Table) -> bool:
    items = table.parent_select.expressions if table.parent_select else []
    return any(
        column.name == "file_index" for item in items for column in item.find_all(exp.Column)
    )


def _create_call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _has_conditional_offset(lag: exp.Lag) -> bool:
    """Return whether the offset of `lag` is `if(condition, 0, n)`."""
    offset = lag.args.get("offset")
    return isinstance(offset, exp.If) and offset.args["true"].name == "0"


def _is_negated_in_subquery(node: exp.In) -> bool:
    """Return whether `node` is a one-column `value in (select ...)` under a NOT of its SELECT."""
    is_negated = isinstance(node.find_ancestor(exp.Not, exp.Select), exp.Not)
    return is_negated and bool(node.args.get("query")) and not isinstance(node.this, exp.Tuple)


def _expand_in_subquery(node: exp.In) -> exp.Expr:
    """Expand IN's three-valued logic, so that Spark plans an equi-join.

    Spark runs NOT IN as a null-aware anti join, which broadcasts the subquery whatever its size.
    """
    rows = node.args["query"].unnest()
    alias = exp.TableAlias(this=exp.to_identifier("_in"), columns=[exp.to_identifier("_value")])
    values = exp.select("1").from_(exp.Subquery(this=rows.copy(), alias=alias))
    is_unknown = exp.or_(
        exp.and_(exp.paren(node.this).is_(exp.null()), exp.Exists(this=rows.copy())),
        exp.Exists(this=values.where("_value is null")),
    )
    return exp.case().when(node.copy(), exp.true()).when(is_unknown, exp.null()).else_(exp.false())


def _rewrite_node(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.DataType() if node.is_type("timestampntz"):
            return exp.DataType.build("timestamptz")  # The session's zone is UTC.
        case exp.IntDiv():  # SQLGlot would divide as doubles, which cannot hold nanoseconds.
            return _create_call("div", node.this, node.expression)
        case exp.Div():  # Spark would divide decimals as decimals, and keep fewer digits.
            return exp.Div(this=exp.cast(node.this, "double"), expression=node.expression)
        case exp.Avg() if not isinstance(node.this, exp.Distinct):  # Likewise.
            return exp.Avg(this=exp.cast(node.this, "double"))
        case exp.Lower():  # Spark would give İ two characters, and a word's last Σ its own form.
            return _create_call(
                "lower",
                _create_call("translate", node.this, *map(exp.convert, LOWERCASE_EXCEPTIONS)),
            )
        case exp.Like() | exp.ILike() if not isinstance(node.parent, exp.Escape):
            backslashes = map(exp.convert, ("\\", "\\\\"))  # Spark would take one as an escape.
            node.set("expression", _create_call("replace", node.expression, *backslashes))
        case exp.Paren() if isinstance(node.parent, exp.Interval):
            return node.this  # type: ignore[no-any-return]
        case exp.Try():  # Outside ANSI mode, Spark gives null by itself.
            return node.this  # type: ignore[no-any-return]
        case exp.In() if _is_negated_in_subquery(node):
            return _expand_in_subquery(node)
        case exp.Bracket():
            return _create_call("try_element_at", node.this, exp.cast(node.expressions[0], "int"))
        case exp.GenerateSeries() if node.args.get("is_end_exclusive"):
            return _create_call("sequence", node.args["start"], exp.paren(node.args["end"]) - 1)
        case exp.PercentileDisc() if isinstance(node.expression, exp.Array):
            order = exp.Order(expressions=[exp.Ordered(this=node.this, nulls_first=True)])
            fractions = (
                float(fraction.name) - PERCENTILE_EPSILON
                for fraction in node.expression.expressions
            )
            return exp.array(
                *(
                    exp.WithinGroup(
                        this=_create_call("percentile_disc", exp.convert(fraction)),
                        expression=order.copy(),
                    )
                    for fraction in fractions
                )
            )
        case exp.Anonymous() if node.name.lower() == "list_reduce":
            items, reducer, start = node.expressions
            return _create_call("aggregate", items, start, reducer)
        case exp.FromJson():  # Of a list of flat objects.
            members = ", ".join(
                f"{name} {get_spark_type(sql_type)}"
                for name, sql_type in json.loads(node.expression.name)[0].items()
            )
            return _create_call("from_json", node.this, exp.convert(f"array<struct<{members}>>"))
        case exp.Anonymous() if node.name.lower() == "epoch_us":
            return _create_call("unix_micros", *node.expressions)
        case exp.Window() if (lag := node.this.find(exp.Lag)) and _has_conditional_offset(lag):
            offset = lag.args["offset"]  # Spark takes only a constant.
            lag.set("offset", offset.args["false"])
            return exp.If(this=offset.this, true=lag.this.copy(), false=node.copy())
        case exp.UnixToTime():  # `make_timestamp` of microseconds.
            return _create_call("timestamp_micros", node.this)
    return None
