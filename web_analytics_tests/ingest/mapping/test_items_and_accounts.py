"""The items, the account and the group traits of each format's events, as parsing maps them."""

import json
from dataclasses import replace

import duckdb
import pytest

from web_analytics_assets.config.settings import FileRule, Settings
from web_analytics_assets.ingest.mapping.fields import FIELDS
from web_analytics_assets.ingest.mapping.mapper import RecordMapper
from web_analytics_assets.models.events.intermediate.parsed_records import install_parsing_functions
from web_analytics_tests.support import vendors
from web_analytics_tests.support.harness import PipelineHarness
from web_analytics_tests.support.record_sources import open_sources

TIME = "2026-01-01 10:00:00"
ITEM_KEYS = ("item_id", "item_name", "item_category", "item_brand", "item_variant")
NORMALIZED_ITEMS = "normalize_items(items, separator, is_refund, ['guest'])"


def make_item(id=None, name=None, *texts, price=None, quantity="1"):
    values = (id, name, *texts, None, None, None)
    return dict(zip(ITEM_KEYS, values, strict=False)) | {"price": price, "quantity": quantity}


def make_row(factory, name="event", /, **members):
    return factory("e", TIME, "d", None, name, "/") | members


def make_ga4_row(parameters, **members):
    pairs = [{"key": key, "value": {"string_value": value}} for key, value in parameters.items()]
    return make_row(vendors.make_ga4_event, "purchase", event_params=pairs, **members)


def make_otlp_row(attributes):
    log = make_row(vendors.make_otlp_log, attributes=vendors.make_otlp_attributes(attributes))
    return vendors.make_otlp_document([log])


def make_mixpanel_row(properties):
    return {"event": "event", "properties": {"time": 1767261600, "distinct_id": "u"} | properties}


def make_posthog_row(name, properties):
    return make_row(vendors.make_posthog_event, name, properties=properties)


def format_contexts(*entities):
    schema = "iglu:com.snowplowanalytics.snowplow.ecommerce/{}/jsonschema/1-0-0"
    return json.dumps({"data": [{"schema": schema.format(n), "data": d} for n, d in entities]})


MUG = make_item("7", "Mug", "Kitchen", "Acme", "Red", price="2.5", quantity="2")
MUGS = {"items": [MUG]}
PRODUCT = {"name": "Mug", "category": "Kitchen", "brand": "Acme", "variant": "Red", "price": 2.5, "quantity": 2}  # fmt: skip
PRODUCTS = [PRODUCT | {"product_id": 7}]
GA4_MUG = MUG | {"price": 2.0, "price_in_usd": 2.5, "quantity": 2}
IN_USD = {"purchase_revenue_in_usd": 5.0}
NO_GROUP = {"account_id": None, "_d_plan": None}
ACME = {"account_id": "acme", "is_group_call": False}
GROUP_CALL = {"account_id": "acme", "is_group_call": True, "_d_plan": "team", "_d_role": None}
TRAITS = {"plan": "team"}
PERSON = {"plan": "viewer", "role": "admin"}
GROUPS = {"project": "p1", "company": "acme"}
POSTHOG_CALL = {
    "$group_type": "company",
    "$group_key": "acme",
    "$group_set": TRAITS,
    "$set": PERSON,
}
PROJECT_CALL = POSTHOG_CALL | {"$group_type": "project", "$group_key": "p1"}
NUMBERED_GROUPS = {"$groups": GROUPS, "$group_0": "acme", "$group_1": "p1"}
SEGMENT, WAREHOUSE = vendors.make_segment_event, vendors.make_segment_warehouse_row
NATIVE, SNOWPLOW = vendors.make_native_event, vendors.make_snowplow_event
AMPLITUDE = vendors.make_amplitude_event
DIMENSIONS = {
    "plan": ["plan"],
    "role": ["role", "context.traits.role"],
    "account": ["groupId", "context.groupId", "company"],
    "tier": ["traits.plan", '"$group_set".plan'],
}
TESTED_FIELDS = {"event_name", "items", "account_id", "order_id", "currency", "revenue"}
# For each file: its rows, each with the columns that it must give.
FILES = {
    "native.jsonl": [
        (make_row(NATIVE, items=[MUG], account_id=42.0), MUGS | {"account_id": "42"}),
        (make_row(NATIVE, items=[], payload={"items": json.dumps([MUG]), "account_id": "acme"}), MUGS | ACME),
        (make_row(NATIVE, "group", account_id="acme", payload=TRAITS), GROUP_CALL),
        (make_row(NATIVE, "group", payload=TRAITS), NO_GROUP),
    ],
    "native.parquet": [(make_row(NATIVE, "group", items=[MUG], account_id="acme", plan="team"), MUGS | GROUP_CALL)],
    "ambiguous.csv": [(make_row(NATIVE, Items="1", ITEMS="2"), {"items": None})],
    "segment.jsonl": [
        (make_row(SEGMENT, properties={"products": PRODUCTS}), MUGS),
        (make_row(SEGMENT, properties=PRODUCT | {"sku": "7"}), MUGS),
        (make_row(SEGMENT, properties=PRODUCT, context={"groupId": "acme"}), ACME | {"items": None}),
        (make_row(SEGMENT, None, type="group", groupId="acme", traits=TRAITS, context={"traits": PERSON}), GROUP_CALL | {"_d_account": "acme", "_d_tier": "team"}),
    ],
    "product_added.csv": [(make_row(WAREHOUSE, product_id="7", group_id="chat", **PRODUCT), MUGS | {"account_id": None})],
    "groups.csv": [(make_row(WAREHOUSE, None, group_id="acme", plan="team", context_traits_role="admin"), GROUP_CALL | {"_d_account": "acme"})],
    "ga4.jsonl": [
        (make_ga4_row({"account_id": "acme"}, items=[GA4_MUG | {"quantity": "2"}], ecommerce=IN_USD), MUGS | ACME),
        (make_ga4_row({"currency": "EUR"}, items=[GA4_MUG]), {"items": [MUG | {"price": "2"}]}),
        (make_ga4_row({"currency": "EUR"}, items=[GA4_MUG | {"price_in_usd": None}], ecommerce=IN_USD), {"items": [MUG | {"price": None}]}),
        (make_ga4_row({}, items=[{"item_id": "7", "quantity": 4, "item_refund": 10}]), {"items": [make_item("7", price="2.5", quantity="4")]}),
        (make_ga4_row({}, items=[{"item_id": "7", "quantity": "(not set)"}, {"item_id": "(not set)"}]), {"items": [make_item("7")]}),
    ],
    "ga4.parquet": [(make_ga4_row({"currency": "EUR"}, items=[GA4_MUG], ecommerce=IN_USD), MUGS)],
    "snowplow.tsv": [
        (make_row(SNOWPLOW, contexts=format_contexts(("product", PRODUCT | {"id": "7"}), ("user", {"id": "u", "account_id": "acme"}))), MUGS | ACME),
        (make_row(SNOWPLOW, "transaction_item", ti_orderid="T", ti_sku="7", ti_price="2", ti_currency="EUR", ti_price_base="2.5", base_currency="USD"), {"items": [make_item("7", price="2.5")], "order_id": "T", "currency": "USD", "revenue": None}),
        (make_row(SNOWPLOW, "add_to_cart", unstruct_event='{"data": {"data": {"sku": "7", "unitPrice": 2.5}}}'), {"items": [make_item("7", price="2.5")]}),
    ],
    "snowplow.parquet": [({"collector_tstamp": TIME, "domain_userid": "d", "contexts_com_snowplowanalytics_snowplow_ecommerce_product_1": [PRODUCT | {"id": "7"}]}, MUGS)],
    "amplitude.jsonl": [
        (make_row(AMPLITUDE, event_properties={"products": PRODUCTS}, groups={"channel": "c", "org id": ["acme"]}, group_properties=TRAITS), MUGS | ACME | {"_d_plan": None}),
        (make_row(AMPLITUDE, event_properties={"$productId": "7", "$price": 2.5}, groups={"school": "acme"}), ACME | {"items": [make_item("7", price="2.5")]}),
        (make_row(AMPLITUDE, "$groupidentify", groups={"company": "acme"}, group_properties={"$set": TRAITS}, user_properties=PERSON), GROUP_CALL | {"_d_account": "acme"}),
        (make_row(AMPLITUDE, "$groupidentify", groups=GROUPS, group_properties={"company": {"acme": TRAITS}, "project": {"p1": PERSON}}), GROUP_CALL),
    ],
    "mixpanel.jsonl": [
        (make_mixpanel_row({"cart": PRODUCTS, "company_id": ["acme"], "project": "p1"}), MUGS | ACME),
        (make_mixpanel_row({"$ae_iap_name": "gems", "$ae_iap_price": 3}), {"items": [make_item(None, "gems", price="3")]}),
    ],
    "posthog.jsonl": [
        (make_posthog_row("event", {"products": PRODUCTS, "$groups": GROUPS}), MUGS | ACME),
        (make_posthog_row("event", {"$groups": {"project": "p1"}, "$group_1": "p1"}), NO_GROUP),
        (make_posthog_row("$groupidentify", POSTHOG_CALL | PERSON), GROUP_CALL | {"_d_tier": "team"}),
        (make_posthog_row("$groupidentify", POSTHOG_CALL | NUMBERED_GROUPS), GROUP_CALL | {"_d_account": "acme"}),
        (make_posthog_row("$groupidentify", PROJECT_CALL | NUMBERED_GROUPS), NO_GROUP),
    ],
    "otlp.jsonl": [
        (make_otlp_row({"items": PRODUCTS, "account.id": "acme"}), MUGS | ACME),
        (make_otlp_row({"items": json.dumps(PRODUCTS)}), MUGS),
    ],
}  # fmt: skip
PROJECT_IDS = {
    "amplitude.jsonl": [None, None, None, "p1"],
    "mixpanel.jsonl": ["p1", None],
    "posthog.jsonl": ["p1", "p1", None, None, "p1"],
}
ITEM_CASES = [
    ([{"item_id": 42}, {"item_id": 42.0}, {"item_id": " 42 "}], [make_item("42")] * 3),
    ({"Product ID": "007", "Price": "1.234,50 €"}, [make_item("007", price="1234.5")]),
    ({"product_id": "guest", "sku": "s", "name": "(not set)", "brand": ""}, [make_item("s")]),
    ({"name": "Mug", "price": "1,250", "quantity": 1.125}, [make_item(None, "Mug", price="1.25", quantity="1.125")]),
    ({"id": 1, "price": 0, "quantity": 100}, [make_item("1", price="0", quantity="100")]),
    ({"id": 1, "price": -5, "quantity": -1}, [make_item("1", quantity="0")]),
    ({"id": 1, "price": 1e300, "quantity": 1e300, "brand": {"a": 1}}, [make_item("1")]),
    ({"id": 1, "price": 1e11, "quantity": 1e11}, [make_item("1", quantity="100000000000")]),
    ([1, "mug", None, [{"id": 1}], {"price": 3}, {"id": 2}], [make_item("2")]),
    *((garbage, None) for garbage in ([], {}, 7, "mug", [{"price": 3}])),
]  # fmt: skip


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    harness = PipelineHarness(tmp_path_factory.mktemp("items"))
    with open_sources(harness, FILES) as sources:
        yield sources


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect(config={"threads": 1}) as connection:
        install_parsing_functions(connection)
        yield connection


def normalize_items(connection, texts, *, is_refund=False):
    rows = connection.execute(
        f"select {NORMALIZED_ITEMS} from"
        " (select unnest($1::text[]) as items, ',' as separator, $2 as is_refund)",
        [texts, is_refund],
    ).fetchall()
    return [text and json.loads(text) for (text,) in rows]


def map_records(connection, source, loads, **settings):
    """Return the rows of `mapped`. Fields outside `TESTED_FIELDS` are unmapped, to save time."""
    rule = FileRule(pattern="*", fields=dict.fromkeys(FIELDS.keys() - TESTED_FIELDS, ""))
    mapper = RecordMapper(replace(source, rule=rule), Settings(**settings))
    mapped = mapper.select_mapped_records(loads)
    columns = "columns('^(items|account_id|is_group_call|order_id|currency|revenue|_d_[a-z]+)$')"
    return (
        connection.sql(f"select {columns} from ({mapped}) order by _record_id")
        .to_arrow_table()
        .to_pylist()
    )


@pytest.mark.parametrize("name", FILES)
def test_items_accounts_and_group_traits_are_mapped(connection, sources, name):
    columns = {column for _, expected in FILES[name] for column in expected}
    dimensions = {key: entries for key, entries in DIMENSIONS.items() if f"_d_{key}" in columns}

    records = map_records(connection, *sources[name], dimensions=dimensions)
    item_lists = normalize_items(connection, [record["items"] for record in records])

    for (row, expected), record, items in zip(FILES[name], records, item_lists, strict=True):
        actual = record | {"items": items}
        assert {column: actual[column] for column in expected} == expected, row


@pytest.mark.parametrize("name", PROJECT_IDS)
def test_account_group_type_chooses_the_group(connection, sources, name):
    records = map_records(connection, *sources[name], account_group_type="project")

    assert [record["account_id"] for record in records] == PROJECT_IDS[name]


def test_items_are_normalized_and_garbage_is_dropped(connection):
    texts = [json.dumps(sent) for sent, _ in ITEM_CASES]
    invalid_texts = ["[{", "[" * 100_000 + "]" * 100_000]

    item_lists = normalize_items(connection, texts + invalid_texts)

    assert item_lists == [*(expected for _, expected in ITEM_CASES), None, None]


def test_a_refund_can_have_negative_prices_and_quantities(connection):
    item_lists = normalize_items(
        connection, ['{"id": 1, "price": -5, "quantity": -2}'], is_refund=True
    )

    assert item_lists == [[make_item("1", price="5", quantity="2")]]
