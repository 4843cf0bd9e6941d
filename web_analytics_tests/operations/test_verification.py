"""`verify` compares the published tables with a rebuild."""

import duckdb
import pytest

from web_analytics_assets.operations import verification
from web_analytics_assets.operations.verification import verify_tables
from web_analytics_tests.support.harness import make_event

EVENTS = "silver.events_parsed"


def test_verify_reports_the_rows_of_a_modified_table(build, cli):
    harness = build(
        [make_event("d1", user="u1")],
        [make_event("d2", on=2)],
        only=["daily_active_users_by_method"],
    )
    harness.write_settings(
        "session_timeout_seconds = 5"
    )  # No run has applied it, so verify must ignore it.
    harness.deliver_events([make_event("d3")])
    with harness.open_run() as run:
        assert verify_tables(run) == []
    with duckdb.connect(harness.data_directory.published_database) as connection:
        connection.execute(
            "update marts.daily_active_users_by_method set dau_raw = 77 where event_date = '2026-01-02'"
        )
    (stored,) = (harness.data_directory.tables / "gold.identity_backward_fill").iterdir()
    duckdb.execute(
        f"create or replace temp table t as from '{stored}';"
        f" copy (select * replace ('u:x' as backward_fill_amplitude_id) from t) to '{stored}'"
    )

    result = cli(harness, "verify")

    assert result.returncode == 1
    assert "marts.daily_active_users_by_method: 2 rows differ" in result.stdout
    assert "gold.identity_backward_fill: 2 rows differ" in result.stdout
    assert all(text in result.stdout for text in ("77", "u:x", "silver.sessions: equal"))


@pytest.mark.integration
def test_verify_compares_every_slice_of_a_large_table(build, monkeypatch):
    monkeypatch.setattr(verification, "MAX_SLICE_ROWS", 1)
    harness = build(
        [make_event("d1", on=on, url="/right") for on in (1, 2, 3, 4)],
        only=["eventstream_with_identity"],
    )
    (stored,) = (harness.data_directory.tables / "parsed_records").iterdir()
    duckdb.execute(
        f"create or replace temp table t as from '{stored}';"
        f" copy (select * replace ('/wrong' as url) from t) to '{stored}'"
    )

    with harness.open_run() as run:
        errors = {comparison.table: comparison.error for comparison in verify_tables(run)}

    assert errors == {
        "intermediate.parsed_records": "its 4 rows differ from the rebuild's 4",
        EVENTS: "8 rows differ",
        "gold.eventstream_with_identity": "8 rows differ",
    }
