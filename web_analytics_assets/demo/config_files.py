"""Writes the demo's own settings, exchange rates and ad spend. A user's files take precedence."""

import csv
import shutil
import zipfile
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import duckdb
from currency_converter import CURRENCY_FILE

from web_analytics_assets.config.data_directory import DataDirectory


def write_config_files(data_directory: DataDirectory, truth_file: Path, last_day: date) -> None:
    """Write the files into the demo's directory. The spend follows the sessions in `truth_file`."""
    directory = data_directory.demo
    shutil.copy(Path(__file__).with_name("settings.toml"), directory)
    _write_exchange_rates(directory / "USD" / data_directory.exchange_rates.name, last_day)
    sql = Path(__file__).with_name("ad_spend.sql").read_text(encoding="utf-8")
    with duckdb.connect() as connection:
        spend = connection.sql(sql, params={"truth_file": str(truth_file)})
        spend.write_csv(str(directory / data_directory.ad_spend.name))


def get_euro_rate(day: date) -> str:
    """Return the EUR to USD rate of `day`: the ECB's latest on or before it."""
    return next(rate for rate_day, rate in _read_ecb_rates() if rate_day <= day)


def _write_exchange_rates(path: Path, last_day: date) -> None:
    """Write the rate that the simulation uses for the days after the ECB's last."""
    ecb_last_day, rate = _read_ecb_rates()[0]
    days = (ecb_last_day + timedelta(n + 1) for n in range((last_day - ecb_last_day).days))
    lines = [
        f"# Synthetic: the demo shop keeps the ECB's rate of {ecb_last_day}.",
        "date,currency,rate",
        *(f"{day},EUR,{rate}" for day in days),
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


@cache
def _read_ecb_rates() -> list[tuple[date, str]]:
    """Read the EUR to USD rates, newest first, without the pipeline's converter."""
    with zipfile.ZipFile(CURRENCY_FILE) as archive:
        lines = archive.read(archive.namelist()[0]).decode().splitlines()
    rates = ((date.fromisoformat(row["Date"]), row["USD"]) for row in csv.DictReader(lines))
    return sorted(rates, reverse=True)
