"""Each blocking check fails on a corrupted table."""

import shutil

import pytest

from web_analytics_assets.errors import UserError
from web_analytics_assets.models.registry import load_built_in_catalog
from web_analytics_tests.support.harness import PipelineHarness, make_event, resolve_model_name

# For a check: the stored table to corrupt, and its new rows, where `t` holds the old ones.
CORRUPTIONS = [
    ("events_parsed/event_ids_are_unique", "parsed_records", "select * replace ('same' as claimed_id) from t"),
    ("events_parsed/event_ids_are_unique", "parsed_records", "select * replace (if(device_id = 'd2', null, claimed_id) as claimed_id) from t"),
    ("load_audit/every_row_is_accounted_for", "load_audit", "select * replace (rows_kept - 1 as rows_kept) from t"),
    ("sessions/every_event_is_in_one_session", "session_events", "from t where _device_key < (select max(_device_key) from t)"),
    ("sessions/every_event_is_in_one_session", "session_events", "select * replace (if(position = 2, _record_id + 1, _record_id) as _record_id) from t"),
    ("sessions/every_event_is_in_one_session", "session_events", "from t union all (from t limit 1)"),
    ("sessions/no_gap_or_second_platform", "session_events", "select * replace (if(position = 2, 'ios', platform) as platform) from t"),
    ("sessions/no_gap_or_second_platform", "session_events", "select * replace (if(position = 2, event_ts - interval 19 minute, event_ts) as event_ts) from t"),
    ("sessions/no_gap_or_second_platform", "sessions", "select * replace (event_count + 1 as event_count) from t"),
    ("sessions/neighbours_are_apart", "sessions", "select * replace (session_end + interval 4 hour as session_end) from t"),
    ("identity_forward_only/user_is_the_last_signed_in", "identity_forward_only", "select * replace ('u:1' as forward_only_amplitude_id) from t"),
    ("identity_forward_only/user_is_the_last_signed_in", "identity_forward_only", "from t limit 0"),
    ("identity_backward_fill/user_wins_the_election", "identity_backward_fill", "select * replace ('u:2' as backward_fill_amplitude_id) from t"),
    ("identity_backward_fill/user_wins_the_election", "identity_backward_fill", "from t limit 1"),
    ("identity_connected_components/representative_is_shared_and_smallest", "identity_connected_components", "select * replace ('u:2' as connected_components_amplitude_id) from t"),
    ("identity_connected_components/representative_is_shared_and_smallest", "identity_connected_components", "select * replace ('u:' || device_id[2] as connected_components_amplitude_id) from t"),
    ("identity_forward_only/user_is_the_last_signed_in", "identity_forward_only", "select * replace (-1 as _user_key) from t"),
    ("identity_backward_fill/user_wins_the_election", "identity_backward_fill", "select * replace (-2 as _user_key) from t"),
    ("identity_connected_components/representative_is_shared_and_smallest", "identity_connected_components", "select * replace (-2 as _user_key) from t"),
    ("eventstream_with_identity/users_have_their_own_numbers", "user_keys", "from t where user_id <> '9'"),
    ("eventstream_with_identity/users_have_their_own_numbers", "user_keys", "select * replace (-1 as _user_key) from t"),
    ("eventstream_with_identity/users_have_their_own_numbers", "user_keys", "from t union all select '1', -7"),
    ("eventstream_with_identity/no_identity_is_null", "session_identities", "select * replace (null::bigint as _forward_key) from t"),
    ("daily_active_users_by_method/identified_events_are_ordered", "daily_active_users_by_method", "select * replace (0 as identified_events_forward_only) from t"),
    ("daily_active_users_by_method/components_only_merge_people", "daily_active_users_by_method", "select * replace (99 as dau_connected_components) from t"),
    ("identity_method_comparison/buckets_add_up", "identity_method_comparison", "select * replace (1 as only_left_user) from t"),
    ("user_clickstream/visits_count_from_one", "visits", "select * replace (if(visit_count = 2, 3, visit_count) as visit_count) from t"),
    ("user_clickstream/visits_count_from_one", "visits", "select * replace (event_count + 1 as event_count) from t"),
    ("user_clickstream/one_new_row_a_person", "visits", "select * replace (1 as visit_count) from t"),
    ("user_clickstream/one_new_row_a_person", "visits", "from t where visit_count > 1"),
    ("user_clickstream/agrees_with_the_benchmark", "metrics_benchmark", "select * replace (max_visit_count + 1 as max_visit_count) from t"),
    ("revenue_by_event/totals_are_those_of_orders", "revenue_by_event", "select * replace (orders + 1 as orders) from t"),
    *(
        (f"{table}/revenue_is_that_of_orders", table, "select * replace (revenue + 0.000001 as revenue) from t")
        for table in ("order_items", "daily_products", "accounts", "order_attribution", "attribution", "campaign_performance")
    ),
    ("order_items/revenue_is_that_of_orders", "order_items", "from t where false"),
    ("order_attribution/revenue_is_that_of_orders", "order_attribution", "from t where model <> 'linear'"),
    ("daily_user_lifecycle/counts_add_up", "daily_user_lifecycle", "select * replace (7 as new_people) from t"),
    ("user_events/reconciles_with_silver", "user_event_files", "from t limit 1"),
    ("user_events/subjects_are_known", "user_event_files", "select * replace ('gossip' as subject) from t"),
    ("user_events/partitions_are_few", "user_event_files", "select * exclude (n) replace (n::text as period) from t, range(3000) r(n)"),
    ("active_users/windows_nest", "active_users", "select * replace (wau + 1 as wau, mau + 1 as mau) from t"),
    ("weekly_retention/cohorts_hold_everyone_once", "weekly_retention", "select * replace (people + 1 as people) from t"),
    ("funnels/steps_only_narrow", "funnels", "select * replace (step_number as people) from t"),
    ("channels/credit_adds_up", "channels", "select * replace (1 as first_touch_revenue) from t"),
    ("channels/credit_adds_up", "channels", "select * replace (1 as sessions) from t"),
    ("pages/ends_are_views", "pages", "select * replace (exits - 1 as exits) from t"),
    ("daily_sessions/bounces_are_sessions", "daily_sessions", "select * replace (9 as bounce_count) from t"),
    ("identity_clusters/devices_lie_in_their_components", "identity_clusters", "select * replace (if(kind = 'device', 9, users) as users) from t"),
    ("channels/credit_adds_up", "orders", "select * replace (revenue + 1 as revenue) from t"),
    ("orders/refunds_stay_within_orders", "orders", "select * replace (gross_revenue + 1 as refunded, -1 as revenue) from t"),
    ("gold.sessions/agrees_with_events_and_orders", "gold.sessions", "select * replace (0 as revenue) from t"),
    ("gold.sessions/agrees_with_events_and_orders", "gold.sessions", "from t limit 1"),
    ("people/agrees_with_visits_and_orders", "people", "select * replace (0 as orders) from t"),
    ("people/agrees_with_visits_and_orders", "people", "select * replace (sessions + 1 as sessions) from t"),
    ("daily_breakdown/totals_are_those_of_channels", "daily_breakdown", "select * replace (if(dimension = 'os', 0, revenue) as revenue) from t"),
    ("daily_pages/views_are_those_of_sessions", "daily_pages", "select * replace (views + 1 as views) from t"),
    ("funnel_entries/attempts_fit_their_funnel", "funnel_progress", "select * replace (3 as steps_reached) from t"),
]  # fmt: skip
CORRUPTIONS = [
    (
        f"{resolve_model_name(key.partition('/')[0])}/{key.partition('/')[2]}",
        resolve_model_name(table),
        rows,
    )
    for key, table, rows in CORRUPTIONS
]
CORRUPTIONS += [
    (check.name, check.table, "from t union all from t")
    for check in load_built_in_catalog().checks
    if check.rule == "grain_is_unique"
]
CORRUPTIONS += [("marts.daily_sessions/grain_is_unique", "marts.daily_sessions", "from t union all from t where platform is null")]  # fmt: skip


@pytest.fixture(scope="module")
def valid_harness(tmp_path_factory):
    harness = PipelineHarness(tmp_path_factory.mktemp("valid"))
    page_view = {"platform": "web", "url": "https://shop.example/", "event_name": "page_view"}
    harness.deliver_events(
        [
            make_event("d1", "10:00:00", "1", **page_view),
            make_event("d1", "10:20:00", "2", **page_view),
            make_event("d1", "10:40:00", **page_view),
            make_event("d1", "15:00:00", **page_view),
            make_event("d2", "10:00:00", "2", **page_view),
            make_event("d3", event_name="purchase", revenue=5, account_id="a"),
            make_event("d4", user="7"),
            make_event("d4", user="8", previous_id="7"),
        ]
    )
    harness.write_settings('funnels = [{name = "f", steps = ["page_view", "purchase"]}]')
    harness.data_directory.overrides.write_text("device_id,user_id\nelsewhere,9")
    return harness.run()


@pytest.fixture
def copied_harness(valid_harness, tmp_path):
    return PipelineHarness(shutil.copytree(valid_harness.data_directory.root, tmp_path / "copy"))


def corrupt_table(run, table, rows):
    """Replace the rows of `table` through its change log, as an incorrect increment would."""
    store, old = run.store, run.store.select_rows(table, addressed=True)
    types = ", ".join(
        f'"{c}"::{sql_type} as "{c}"' for c, sql_type in store.tables[table].columns.items()
    )
    new = f"with t as ({store.select_rows(table)}) select {types} from ({rows})"
    with store.transaction():
        added = f"{new} except all {store.select_rows(table)}"
        is_same_row = " and ".join(
            f'o."{c}" is not distinct from g."{c}"' for c in store.tables[table].columns
        )
        removed = f"from ({old}) as o semi join ({store.select_rows(table)} except all ({new})) as g on {is_same_row}"
        store.record_change(
            table, store.write_files(table, added), store.write_removals(table, removed)
        )
        # Mark every model as up to date, so that no build repairs or propagates the corruption.
        for name in run.catalog.models.keys() & run.store.manifest.progress.keys():
            run.store.manifest.progress[name].version = run.store.manifest.version


def test_every_blocking_check_has_a_corruption():
    assert {key for key, *_ in CORRUPTIONS} >= {
        c.name for c in load_built_in_catalog().checks if c.is_blocking
    }


@pytest.mark.parametrize(("key", "table", "rows"), CORRUPTIONS)
def test_a_check_fails_on_corrupted_rows_in_its_scope_and_in_full(copied_harness, key, table, rows):
    with copied_harness.open_run() as run:
        check = next(check for check in run.catalog.checks if check.name == key)
        assert run.run_check(check, full_scan=True).passed

        corrupt_table(run, table, rows)

        scoped = run.run_check(check)
        assert not scoped.passed
        assert scoped.sample
        assert not run.run_check(check, full_scan=True).passed


def test_corrupted_rows_block_publishing_until_a_full_refresh(copied_harness):
    published = copied_harness.data_directory.published_database.read_bytes()
    with copied_harness.open_run() as run:
        corrupt_table(
            run, "silver.sessions", "select * replace (event_count + 1 as event_count) from t"
        )

    for _ in range(2):
        with (
            pytest.raises(UserError, match="no_gap_or_second_platform"),
            copied_harness.open_run() as run,
        ):
            run.publish_tables()
    assert copied_harness.data_directory.published_database.read_bytes() == published

    with copied_harness.open_run() as run:
        run.reset_derived_tables()
    assert copied_harness.run(only=["silver.sessions"]).get_column(
        "silver.sessions", "event_count"
    ) == [3, 1, 1, 2, 1]
