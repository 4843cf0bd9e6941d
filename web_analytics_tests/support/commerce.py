"""Adds items, accounts and group calls to the records of `shop`, as each vendor documents them."""

import json
from typing import NamedTuple

from web_analytics_tests.support import shop, vendors

GA4_NAMES = {"product": "view_item", "cart": "add_to_cart", "group": "join_group"}
SEGMENT_NAMES = {"product": "Product Viewed", "cart": "Product Added", "group": "Account Joined"}
GROUP_CALL_FORMATS = ("native", "segment", "amplitude", "posthog")


class Item(NamedTuple):
    item_id: str
    item_name: str
    price: float
    quantity: int = 1

    def to_product(self, id_key="product_id"):
        members = {"name": self.item_name, "price": self.price, "quantity": self.quantity}
        return {id_key: self.item_id} | members


class Step(NamedTuple):
    action: shop.Action
    """Its kind can also be product, cart or group."""
    items: tuple[Item, ...] = ()
    account: str | None = None
    traits: dict | None = None


def get_product_properties(step):
    """Return the properties of Segment's e-commerce specification."""
    products = [item.to_product() for item in step.items]
    if step.action.kind in ("product", "cart"):
        return products[0]
    return {"products": products} if products else {}


def extend_native_record(row, step):
    row["event_name"] = (GA4_NAMES | {"group": "group"}).get(step.action.kind, row["event_name"])
    row |= {"items": [item._asdict() for item in step.items], "account_id": step.account}
    row["payload"] = step.traits


def extend_segment_record(row, step):
    row["properties"] |= get_product_properties(step)
    if step.action.kind == "group":
        row |= {"type": "group", "groupId": step.account, "traits": step.traits}
    elif name := SEGMENT_NAMES.get(step.action.kind):
        row |= {"type": "track", "event": name}


def extend_snowplow_record(row, step):
    schema = shop.ECOMMERCE.format("product")
    entities = [{"schema": schema, "data": item.to_product("id")} for item in step.items]
    if step.account:
        schema = "iglu:example.shop/account/jsonschema/1-0-0"
        entities.append({"schema": schema, "data": {"account_id": step.account}})
    row["contexts"] = json.dumps({"data": json.loads(row["contexts"])["data"] + entities})
    if action_type := {"product": "product_view", "cart": "add_to_cart"}.get(step.action.kind):
        row["event_name"] = "snowplow_ecommerce_action"
        row["unstruct_event"] = json.dumps({"data": {"data": {"type": action_type}}})


def extend_ga4_record(row, step):
    row["event_name"] = GA4_NAMES.get(step.action.kind, row["event_name"])
    rate = 1.1 if step.action.currency == "EUR" else 1
    row["items"] = [
        item._asdict() | {"price_in_usd": round(item.price * rate, 6)} for item in step.items
    ]
    if step.account:
        row["event_params"].append({"key": "account_id", "value": {"string_value": step.account}})


def extend_amplitude_record(row, step):
    names = SEGMENT_NAMES | {"group": "$groupidentify"}
    row["event_type"] = names.get(step.action.kind, row["event_type"])
    row["event_properties"] |= get_product_properties(step)
    if step.account:
        row |= {"groups": {"company": step.account}, "group_properties": {"$set": step.traits}}


def extend_mixpanel_record(row, step):
    row["event"] = SEGMENT_NAMES.get(step.action.kind, row["event"])
    row["properties"] |= get_product_properties(step)
    if step.account:
        row["properties"]["company_id"] = [step.account]


def extend_posthog_record(row, step):
    names = SEGMENT_NAMES | {"group": "$groupidentify"}
    row["event"] = names.get(step.action.kind, row["event"])
    row["properties"] |= get_product_properties(step)
    if step.account:
        call = {"$group_type": "company", "$group_key": step.account, "$group_set": step.traits}
        row["properties"] |= call | {"$groups": {"company": step.account}}


def extend_otlp_record(row, step):
    (log,) = row["resourceLogs"][0]["scopeLogs"][0]["logRecords"]
    log["eventName"] = GA4_NAMES.get(step.action.kind, log["eventName"])
    items = [item._asdict() for item in step.items] or None
    log["attributes"] += vendors.make_otlp_attributes({"items": items, "account.id": step.account})


RECORD_EXTENDERS = {
    "native": extend_native_record,
    "segment": extend_segment_record,
    "snowplow": extend_snowplow_record,
    "ga4": extend_ga4_record,
    "amplitude": extend_amplitude_record,
    "mixpanel": extend_mixpanel_record,
    "posthog": extend_posthog_record,
    "otlp": extend_otlp_record,
}


def deliver_steps(harness, format, steps):
    rows = []
    for step in steps:
        action = step.action
        for row in shop.RECORD_FACTORIES[format](
            action._replace(kind="arrive") if action.kind in GA4_NAMES else action
        ):
            RECORD_EXTENDERS[format](row, step)
            rows.append(row)
    name = "snowplow.tsv" if format == "snowplow" else f"{format}.jsonl"
    harness.write_input(name, vendors.format_file_by_suffix(name, rows))
