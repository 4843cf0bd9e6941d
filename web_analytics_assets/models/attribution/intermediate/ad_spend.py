"""Sums the rows of `ad_spend.csv` by day, source, campaign and currency."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

import pyarrow as pa

from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.ingest.readers import config_csv
from web_analytics_assets.ingest.readers.spend_report import read_spend_report

SCHEMA = pa.schema(
    {
        "event_date": pa.date32(),
        "source": pa.string(),
        "campaign": pa.string(),
        "currency": pa.string(),
        "other_currencies": pa.string(),
        "spend": pa.decimal128(38, 6),
    }
)


def load_rows(relations: Relations) -> Any:
    data_directory = relations.store.data_directory
    path = config_csv.resolve_path(data_directory.ad_spend, data_directory.demo)
    totals: defaultdict[tuple[object, ...], Decimal] = defaultdict(Decimal)
    with config_csv.wrap_file_errors(path):
        for row in read_spend_report(path, relations.settings):
            currency = next(iter(row.currencies), None)
            other_currencies = " ".join(row.currencies[1:])
            totals[row.day, row.source, row.campaign, currency, other_currencies] += row.amount
    rows = [dict(zip(SCHEMA.names, (*key, total), strict=True)) for key, total in totals.items()]
    return pa.Table.from_pylist(rows, SCHEMA)
