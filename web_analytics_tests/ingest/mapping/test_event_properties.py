"""The `properties` of each format and container, read by a connection with none of the macros."""

import json

import duckdb
import pytest

from web_analytics_assets.ingest.mapping.event_properties import select_properties
from web_analytics_tests.support import vendors
from web_analytics_tests.support.harness import PipelineHarness
from web_analytics_tests.support.record_sources import open_sources

EVENT = ("e", "2026-01-01 10:00:00", "d", None, "search", "/")
TYPED = {"search_term": 'a "mug"', "result_count": 3, "filters": [{"size": "L"}]}
AS_TEXT = TYPED | {"result_count": "3"}
CELLS = TYPED | {"filters": json.dumps(TYPED["filters"]), "coupon": None}
SELF_DESCRIBING = json.dumps(
    {"data": {"schema": "iglu:shop/search/jsonschema/1-0-0", "data": TYPED}}
)
NATIVE = vendors.make_native_event(*EVENT)
SEGMENT_ROW = vendors.make_segment_warehouse_row(*EVENT)
SNOWPLOW = vendors.make_snowplow_event(*EVENT)
SNOWPLOW_ROW = {"collector_tstamp": EVENT[1], "domain_userid": "d"}
POSTHOG_ROW = {"uuid": "e", "timestamp": EVENT[1], "event": "search", "distinct_id": "d"}
GA4_PARAMETERS = [
    {"key": "search_term", "value": {"string_value": 'a "mug"', "int_value": None}},
    {"key": "result_count", "value": {"string_value": None, "int_value": "3"}},
    {"key": "result_count", "value": {"string_value": None, "int_value": "4"}},
    {"key": "coupon", "value": {"string_value": None, "int_value": None}},
]
GA4 = vendors.make_ga4_event(*EVENT) | {"event_params": GA4_PARAMETERS}
SCALARS = {"search_term": 'a "mug"', "result_count": 3}
OTLP_LOG = vendors.make_otlp_log(*EVENT) | {"attributes": vendors.make_otlp_attributes(TYPED)}
DEEP_OBJECT = '{"a":' * 200_000 + "1" + "}" * 200_000
# For each file: its rows, each with its expected properties.
FILES = {
    "native.jsonl": [
        (NATIVE | TYPED, TYPED),
        (NATIVE | {"search_term": None, "payload": TYPED}, TYPED),
        (NATIVE | {"search_term": "column", "payload": {"search_term": "payload"}}, {"search_term": "column"}),
        (NATIVE | {"payload": [1]}, {}),
        (NATIVE | {"payload": "{not json"}, {}),
    ],
    "native.csv": [(NATIVE | CELLS | {"payload_size": "[1"}, AS_TEXT | {"payload_size": "[1"})],
    "native.parquet": [(NATIVE | TYPED | {"payload": {"page": 2, "coupon": None}}, TYPED | {"page": 2})],
    "bare.csv": [(NATIVE, {})],
    "mapped.csv": [({"When": EVENT[1], "Visitor": "d", "term": "mug", "Extra Data": '{"page": 2}'}, {"term": "mug", "page": 2})],
    "segment.jsonl": [
        (vendors.make_segment_event(*EVENT) | {"properties": TYPED}, TYPED),
        (vendors.make_segment_event(*EVENT) | {"properties": None, "traits": {"plan": "pro"}}, {}),
        (vendors.make_segment_event(*EVENT) | {"properties": "text"}, {}),
    ],
    "segment.csv": [({name.upper(): value for name, value in (SEGMENT_ROW | CELLS).items()}, AS_TEXT)],
    "segment.parquet": [(SEGMENT_ROW | CELLS, TYPED)],
    "snowplow.tsv": [
        (SNOWPLOW | {"unstruct_event": SELF_DESCRIBING}, TYPED),
        (SNOWPLOW | {"se_label": "mug"}, {"se_label": "mug"}),
        (SNOWPLOW | {"unstruct_event": "{"}, {}),
    ],
    "snowplow.csv": [(SNOWPLOW_ROW | {"unstruct_event_shop_search_1": json.dumps([TYPED])}, TYPED)],
    "snowplow.parquet": [(SNOWPLOW_ROW | {"unstruct_event_shop_search_1": TYPED, "unstruct_event_shop_other_1": None}, TYPED)],
    "ga4.jsonl": [(GA4, SCALARS), (GA4 | {"event_params": 7}, {}), (GA4 | {"event_params": []}, {})],
    "ga4.parquet": [(GA4, SCALARS)],
    "amplitude.jsonl": [(vendors.make_amplitude_event(*EVENT) | {"event_properties": TYPED, "user_properties": {"plan": "pro"}}, TYPED)],
    "mixpanel.jsonl": [({"event": "search", "properties": TYPED | {"time": 1767261600}}, TYPED | {"time": 1767261600})],
    "mixpanel.csv": [(vendors.make_mixpanel_warehouse_row(*EVENT) | {"properties": json.dumps(TYPED)}, TYPED | {"current_url": "/", "mp_lib": "web"})],
    "posthog.jsonl": [(POSTHOG_ROW | {"properties": json.dumps(TYPED), "person_properties": {"plan": "pro"}}, TYPED)],
    "posthog.csv": [(POSTHOG_ROW | {f"properties.{name}": value for name, value in CELLS.items()}, AS_TEXT)],
    "otlp.jsonl": [(vendors.make_otlp_document([OTLP_LOG]), TYPED)],
}  # fmt: skip
SETTINGS = """
[[files]]
pattern = "mapped.csv"
fields = { event_ts = '"When"', device_id = "Visitor", payload = "Extra Data" }
"""


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    harness = PipelineHarness(tmp_path_factory.mktemp("properties"))
    harness.write_settings(SETTINGS)
    with open_sources(harness, FILES) as sources:
        yield {name: source for name, (source, _) in sources.items()}


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        yield connection


@pytest.mark.parametrize("name", FILES)
def test_properties_have_the_same_shape_in_every_format(sources, connection, name):
    sql = select_properties(sources[name], sources[name].rows)

    rows = connection.sql(f"select properties from ({sql}) order by _record_id").fetchall()

    assert [json.loads(text) for (text,) in rows] == [expected for _, expected in FILES[name]]


@pytest.mark.parametrize("name", ["native.jsonl", "segment.jsonl", "ga4.jsonl", "otlp.jsonl"])
def test_a_malformed_record_has_an_object(sources, connection, name):
    deep_record = f'{{"payload": {DEEP_OBJECT}, "properties": {DEEP_OBJECT}}}'
    sql = select_properties(sources[name], "select unnest($records) as record, 0 as _record_id")

    types = connection.execute(
        f"select json_type(properties) from ({sql})", {"records": ["{", "7", deep_record]}
    ).fetchall()

    assert types == [("OBJECT",)] * 3
