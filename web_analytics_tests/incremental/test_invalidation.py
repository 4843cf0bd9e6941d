"""What a run recomputes after a model changed or a run was interrupted."""

import pytest

from web_analytics_assets.deletion import unload
from web_analytics_assets.incremental.planner import Action
from web_analytics_tests.support.harness import make_event

TABLES = ["daily_active_users_by_method"]


@pytest.mark.models_only
def test_a_changed_model_is_rebuilt_with_its_dependants_and_nothing_else(build):
    harness = build([make_event("d1", user="u1")])
    with harness.open_run() as run, run.store.transaction():
        run.store.manifest.progress["silver.device_user_edges"].fingerprint = "of an older version"

    harness.run()

    rebuilt = {name for name in harness.model_results if harness.get_action(name) is Action.REBUILD}
    assert {
        "silver.device_user_edges",
        "gold.identity_backward_fill",
        "marts.daily_active_users_by_method",
    } <= rebuilt
    assert not {"silver.sessions", "parsed_records"} & rebuilt
    assert {"silver.sessions", "parsed_records"} <= harness.model_results.keys()


@pytest.mark.models_only
@pytest.mark.integration
def test_a_user_unloaded_in_an_interrupted_run_can_be_loaded_again(harness):
    harness.tables = ["eventstream_with_identity"]
    sign_in = make_event("d1", "10:01:00", "a")
    harness.deliver_events([make_event("d1")])
    path = harness.deliver_events([sign_in])
    with harness.run().open_run() as run:
        unload.revert_loads(run.store, unload.find_loads(run.store, path))
        run.build_models("user_keys")
    harness.deliver_events([sign_in | {"note": "sent again"}])

    harness.run()

    people = "backward_fill_amplitude_id, connected_components_amplitude_id, resolved_id"
    assert harness.get_rows("gold.eventstream_with_identity", people) == [("u:a", "u:a", "u:a")] * 2
