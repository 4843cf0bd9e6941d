"""The `new_files` sensor."""

import dagster as dg

from web_analytics_assets.orchestration.definitions import build_definitions
from web_analytics_assets.storage.lock import acquire_run_lock
from web_analytics_tests.support.collector import create_client, make_message
from web_analytics_tests.support.harness import make_event

TABLES = ["events_parsed"]


def test_the_sensor_requests_today_only_for_new_input_while_no_run_is_active(build):
    harness = build([make_event("d1")])
    definitions = build_definitions(harness.data_directory)
    sensor = definitions.resolve_sensor_def("new_files")

    def get_run_requests():
        with dg.DagsterInstance.ephemeral() as instance:
            return sensor.evaluate_tick(
                dg.build_sensor_context(instance, definitions=definitions)
            ).run_requests

    assert sensor.default_status == dg.DefaultSensorStatus.STOPPED
    assert get_run_requests() == []
    create_client(harness).post("/v1/track", json=make_message())
    assert len(get_run_requests()) == 1
    (harness.data_directory.spool / "segment.jsonl").unlink()
    harness.deliver_events([make_event("d2")])
    with acquire_run_lock(harness.data_directory, print):
        assert get_run_requests() == []
    (request,) = get_run_requests()
    assert (
        request.partition_key
        == definitions.resolve_job_def("all_assets").partitions_def.get_last_partition_key()
    )
