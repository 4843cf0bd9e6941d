"""The native fields. An entry in `FIELDS` propagates a field from the input to its last stage."""

from typing import Literal, NamedTuple


class Field(NamedTuple):
    type: Literal["id", "user", "text", "time", "amount", "platform", "items"]
    last_stage: Literal["parsing", "records", "events"]
    """The last stage with this column: parsing, the intermediate models, or `events_parsed`."""
    description: str
    is_attribute: bool = True
    """Whether it stays among the `attributes` of `user_events`, having no column there."""


FIELDS = {
    "event_id": Field("id", "parsing", "The event's id.", False),
    "event_ts": Field("time", "parsing", "When it happened.", False),
    "received_at": Field("time", "parsing", "When it reached the collector."),
    "device_id": Field("id", "parsing", "The device.", False),
    "user_agent": Field("text", "parsing", "The User-Agent header."),
    "user_id": Field("user", "records", "The signed-in user, if any.", False),
    "previous_id": Field("user", "records", "The id that an alias call joins to the user."),
    "merged_id": Field("user", "records", "The same, for an undirected merge call."),
    "distinct_id": Field("user", "parsing", "The vendor's id of the person, read by erasure only."),
    "screen_name": Field("text", "parsing", "The app screen, which is a page under this name."),
    "click_id": Field("text", "parsing", "The name of an ad's click id, such as `gclid`."),
    "first_visit_ts": Field("time", "parsing", "The device's first visit, by the vendor."),
    "first_visit_source": Field("text", "parsing", "The source of that visit."),
    "first_visit_medium": Field("text", "parsing", "The medium of that visit."),
    "first_visit_campaign": Field("text", "parsing", "The campaign of that visit."),
    "device_session_number": Field(
        "text", "parsing", "The vendor's count of its sessions, from 1."
    ),
    "session_id": Field("id", "records", "The sender's own session id.", False),
    "severity_text": Field("text", "records", "A log record's level.", False),
    "service_name": Field("text", "records", "The service that logged it.", False),
    "account_id": Field("id", "records", "The company or other group that the event names."),
    "items": Field("items", "records", "Its products, as a JSON array of objects."),
    "event_name": Field("text", "events", "What happened.", False),
    "platform": Field("platform", "events", "Lower case. Null where unknown, as from a server."),
    "url": Field("text", "events", "The page or route.", False),
    "referrer": Field("text", "events", "The referring URL."),
    "revenue": Field("amount", "events", "As sent, and negative for a refund. Sum `gold.orders`."),
    "currency": Field("text", "events", "The code of its currency."),
    "order_id": Field("id", "events", "The order that the event refers to."),
    "campaign_source": Field("text", "events", "From the export's own campaign fields."),
    "campaign_medium": Field("text", "events", "From the export's own campaign fields."),
    "campaign_name": Field("text", "events", "From the export's own campaign fields."),
    "campaign_term": Field("text", "events", "From the export's own campaign fields."),
    "campaign_content": Field("text", "events", "From the export's own campaign fields."),
    "device_type": Field("text", "events", "desktop, mobile, tablet or other."),
    "browser": Field("text", "events", "The browser, without its version."),
    "os": Field("text", "events", "The operating system, without its version."),
    "country": Field("text", "events", "The ISO two-letter code."),
    "region": Field("text", "events", "The state or province, as sent."),
    "city": Field("text", "events", "As sent."),
    "language": Field("text", "events", "A tag such as en-us, in lower case."),
    "stream": Field("text", "events", "The vendor's id of the site or app."),
}
DERIVED_COLUMNS = (
    *("tracker", "name_key", "is_server", "is_background", "money_role", "order_domain"),
    *("referrer_host", "tags", "restated_referrer"),
    *("first_visit_date", "first_visit_tags", "device_session_number"),
    *("is_group_call", "item_action"),
)
"""Columns that `parsed_records` computes and the event views select unchanged."""
UNVALIDATED_FIELDS = ("account_id", "items")
"""Fields that ignore ambiguous columns, since a stored file may have been loaded with them."""
SQL_TYPES = {"time": "bigint", "amount": "decimal(18, 6)"}  # Times are in nanoseconds.


def render_null(field: Field) -> str:
    return f"null::{SQL_TYPES.get(field.type, 'text')}"


def render_select_list(*stages: str) -> str:
    """Render commented select-list lines for the fields whose `last_stage` is in `stages`."""
    fields = ((name, field) for name, field in FIELDS.items() if field.last_stage in stages)
    return "".join(f"{name},  -- {field.description}\n    " for name, field in fields).rstrip()
