"""Reads `exchange_rates.csv`."""

from datetime import date
from typing import Any

import pyarrow as pa

from web_analytics_assets.incremental.relations import Relations
from web_analytics_assets.ingest.readers import config_csv
from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode

FILE_NAME = "exchange_rates.csv"
SCHEMA = pa.schema({"currency": pa.string(), "day": pa.date32(), "rate": pa.float64()})
MAX_RATE = 10**7


def load_rows(relations: Relations) -> Any:
    rates: dict[tuple[str, date], float] = {}
    data_directory, settings = relations.store.data_directory, relations.settings
    # Rates hold for one reporting currency, so the demo's are in a directory of that name.
    demo_directory = data_directory.demo / str(settings.currency)
    path = config_csv.resolve_path(data_directory.exchange_rates, demo_directory)
    with config_csv.wrap_file_errors(path):
        dates, currencies, amounts = config_csv.read_columns(path, ["date", "currency", "rate"])
        days = config_csv.parse_required_dates(dates, settings.date_order)
        expected = config_csv.detect_decimal_separator(amounts.values()) or "."
        numbers = config_csv.parse_numbers(
            amounts, expected, settings.decimal_separator, config_csv.DECIMAL_SEPARATOR_HINT
        )
        for line, currency in currencies.items():
            day = days[line]
            if not (currency.isascii() and currency.isalnum()):
                raise config_csv.create_value_error(line, currency, "a currency's code", "EUR")
            if not 0 < (rate := float(numbers.get(line, 0))) < MAX_RATE:
                raise config_csv.create_value_error(line, amounts[line], "a rate", "1.25")
            if rates.setdefault((currency.upper(), day), rate) != rate:
                raise RejectedFileError(
                    RejectionCode.DUPLICATE_RATE, line=line, currency=currency, day=day
                )
    table = [
        {"currency": code, "day": day, "rate": rate} for (code, day), rate in sorted(rates.items())
    ]
    return pa.Table.from_pylist(table, SCHEMA)
