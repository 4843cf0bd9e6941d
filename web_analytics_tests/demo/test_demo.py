from datetime import date, timedelta
from types import SimpleNamespace

import duckdb
import pytest

from web_analytics_assets.config.settings import Settings
from web_analytics_assets.demo.config_files import get_euro_rate, write_config_files
from web_analytics_assets.demo.generate import generate_events
from web_analytics_assets.models.orders.intermediate import user_defined_rates
from web_analytics_tests.support.harness import PipelineHarness, get_day


def generate_rows(output_directory, seed, days=8):
    generate_events(
        output_directory,
        output_directory.with_suffix(".parquet"),
        scale=0.03,
        days=days,
        seed=seed,
        last_day=get_day(days),
    )
    return duckdb.sql(f"from '{output_directory}/*.parquet' order by all").fetchall()


def test_the_seed_determines_the_events_and_each_has_a_ground_truth_row(tmp_path):
    events = generate_rows(tmp_path / "a", 1)

    assert events == generate_rows(tmp_path / "b", 1) != generate_rows(tmp_path / "c", 2)
    truth = duckdb.sql(f"select event_id from '{tmp_path}/a.parquet'").fetchall()
    assert sorted(event_id for (event_id,) in truth) == sorted({row[0] for row in events})


@pytest.mark.integration
def test_daily_runs_equal_one_range_run_and_the_methods_differ(harness, tmp_path):
    generate_rows(tmp_path / "events", 1, days=3)
    range_harness = PipelineHarness(tmp_path / "whole").run(
        tmp_path / "events", days=(get_day(1), get_day(3))
    )

    for number, file in enumerate(sorted((tmp_path / "events").iterdir()), 1):
        harness.run(file, days=(get_day(number), get_day(number)))

    assert harness.get_all_tables() == range_harness.get_all_tables()
    ((raw, forward, backward),) = range_harness.fetch_rows(
        "select sum(columns('identified_events_[rfb]')) from marts.daily_active_users_by_method"
    )
    assert raw < forward < backward


@pytest.mark.integration
def test_the_demo_has_its_own_usd_rates_after_the_last_ecb_rate(shop, harness):
    data_directory, last_day = harness.data_directory, date.today() + timedelta(days=40)
    data_directory.demo.mkdir()
    write_config_files(data_directory, shop.data_directory.demo / "truth.parquet", last_day)

    def load_rates():
        store = SimpleNamespace(data_directory=data_directory)
        relations = SimpleNamespace(store=store, settings=Settings.load(data_directory))
        return user_defined_rates.load_rows(relations).to_pylist()

    assert load_rates()[-1] == {
        "currency": "EUR",
        "day": last_day,
        "rate": float(get_euro_rate(last_day)),
    }
    harness.write_settings('currency = "EUR"')
    assert load_rates() == []


def test_the_smallest_scale_handles_days_without_visits(tmp_path):
    assert generate_events(
        tmp_path / "events",
        tmp_path / "truth.parquet",
        scale=1e-4,
        days=30,
        seed=1,
        last_day=get_day(30),
    )
