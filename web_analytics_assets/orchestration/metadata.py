"""Builds the metadata that the UI shows for a table and for a check."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from web_analytics_assets.catalog.catalog import Catalog
from web_analytics_assets.catalog.nodes import Model
from web_analytics_assets.catalog.query import Query
from web_analytics_assets.incremental.builder import ModelResult
from web_analytics_assets.incremental.checks import CheckResult
from web_analytics_assets.incremental.row_counts import count_rows
from web_analytics_assets.pipeline.plans import explain_plans
from web_analytics_assets.pipeline.run import PipelineRun
from web_analytics_assets.report.static_chart import render_dau_chart
from web_analytics_assets.storage.manifest import RESTATEMENTS_TABLE

PREVIEW_ROWS = 15


def build_sql_metadata(query: Query | None, label: str = "sql") -> dict[str, Any]:
    return {label: dg.MetadataValue.md(f"```sql\n{query.text}\n```")} if query else {}


def build_definition_metadata(catalog: Catalog, model: Model) -> dict[str, Any]:
    metadata = {
        "dagster/column_schema": _build_table_schema(model, dict.fromkeys(model.columns, "unknown"))
    }
    for node in catalog.ownership.get_intermediates(model):
        metadata |= build_sql_metadata(node.query, f"sql of {node.name}")
    return metadata | build_sql_metadata(model.query)


def build_materialization_metadata(run: PipelineRun, model: Model) -> dict[str, Any]:
    nodes = [*run.catalog.ownership.get_intermediates(model), model]
    results = [run.builder.model_results.get(node.name, ModelResult()) for node in nodes]
    plans = explain_plans(run.builder, nodes)
    metadata = {
        "dagster/row_count": count_rows(run.relations, model),
        "dagster/column_schema": _build_table_schema(model, run.get_column_types(model)),
        "seconds": round(sum(result.seconds for result in results), 3),
        "plan": build_table([entry.model_dump(mode="json", exclude={"code"}) for entry in plans]),
        **{name: value for result in results for name, value in result.details.items()},
    }
    if model.layer == "marts":
        offset = max(count_rows(run.relations, model) - PREVIEW_ROWS, 0)
        preview_query = (
            f"{run.relations.select_public_rows(model)} limit {PREVIEW_ROWS} offset {offset}"
        )
        metadata["preview"] = build_table(run.store.engine.fetch_rows(preview_query))
    if model.name == "marts.daily_active_users_by_method":
        days = run.store.engine.fetch_rows(run.relations.select_public_rows(model))
        metadata["chart"] = dg.MetadataValue.md(f"![Daily active people]({render_dau_chart(days)})")
    return metadata


def build_publish_metadata(run: PipelineRun) -> dict[str, Any]:
    path = dg.MetadataValue.path(run.store.data_directory.published_database)
    log_result = run.builder.model_results.get(RESTATEMENTS_TABLE, ModelResult())
    return {
        "path": path,
        "horizon": str(run.store.manifest.horizon),
        "restated_days": log_result.details.get("restated_days", 0),
    }


def build_check_metadata(check_result: CheckResult) -> dict[str, Any]:
    if check_result.passed:
        return {"offending_rows": 0}
    return {
        "offending_rows": check_result.violation_count,
        "days": " to ".join(map(str, dict.fromkeys(check_result.days or ()))),
        "sample": build_table(check_result.sample),
    }


def build_table(rows: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    """Build table metadata. In Markdown, an event's text could become a link or an image."""

    def convert_cell(value: object) -> Any:
        return value if value is None or isinstance(value, int) else str(value)

    records = [
        dg.TableRecord({name: convert_cell(value) for name, value in row.items()}) for row in rows
    ]
    schema = dg.TableSchema([dg.TableColumn(name) for name in (rows[0] if rows else ())])
    return dg.MetadataValue.table(records, schema)


def _build_table_schema(model: Model, types: Mapping[str, str]) -> dg.TableSchema:
    public_names = (name for name in types if not name.startswith("_"))
    columns = [
        dg.TableColumn(name, types[name], model.columns.get(name) or None) for name in public_names
    ]
    return dg.TableSchema(columns)
