"""The content hashed into the id of an event that has none. It is frozen: users store the ids.

Do not add fields to these lists. The source column of any other field is hashed with the remaining
columns, and a format's `[id_fields]` keeps the entries that its fields had when they were frozen.
"""

from web_analytics_assets.config.settings import DEFAULTS, Settings
from web_analytics_assets.ingest.mapping import attributes, expressions
from web_analytics_assets.ingest.mapping.fields import FIELDS
from web_analytics_assets.ingest.mapping.mapper import RecordMapper

HASHED_FIELDS = (
    *("user_id", "platform", "url", "referrer", "user_agent", "revenue", "session_id"),
    *("severity_text", "service_name", "campaign_source", "campaign_medium", "campaign_name"),
)
EXCLUDED_FIELDS = (
    *HASHED_FIELDS,
    "event_id",
    "event_ts",
    "received_at",
    "device_id",
    "event_name",
    "payload",
)
DEFAULT_PLACEHOLDER_IDS = [
    *("null", "none", "nil", "undefined", "unknown", "anonymous", "guest", "na", "n/a", "nan"),
    *("(not set)", "[object object]", "00000000-0000-0000-0000-000000000000"),
]


def _freeze_settings(settings: Settings) -> Settings:
    """Return `settings` without the placeholder ids that were added to the default later."""
    if settings.placeholder_ids != DEFAULTS["placeholder_ids"]:
        return settings
    return settings.model_copy(update={"placeholder_ids": DEFAULT_PLACEHOLDER_IDS})


def build_content_sql(mapper: RecordMapper, *, is_exact: bool) -> str:
    """Return SQL over `mapped` for the content. With `is_exact`, its hash is the event id.

    Otherwise it is the deduplication key, which ignores the file type and null fields.
    """
    settings = _freeze_settings(mapper.settings) if is_exact else mapper.settings

    def render_field(name: str) -> str:
        return _render_frozen_field(mapper, name, settings, as_sent=is_exact)

    # A partition value identifies a row only if the row has no identity of its own.
    identities = [render_field("device_id"), render_field("user_id")]
    identities += filter(mapper.reads_partitions, ("device_id", "user_id"))
    parts = [
        "sent_time",
        f"coalesce({', '.join(identities)})",
        render_field("event_name"),
    ]
    if mapper.format.content is not None:
        with mapper.freeze_partitions():
            translated = [
                expressions.translate_entry(entry, mapper.resolver)
                for entry in mapper.format.content
            ]
        template = "as_text({})" if is_exact else "comparable_value(as_text({}))"
        parts += [template.format(sql) if sql else "null" for sql in translated]
    else:
        remaining = attributes.render_remaining_columns(
            mapper.source, EXCLUDED_FIELDS, is_frozen=True
        )
        payload = f"""json_merge_patch({mapper.render_payload()}, '{{"received_at": null}}')"""
        object_template = "json_normalize({})::varchar" if is_exact else "comparable_object({})"
        unparsed_time = "as_text(event_ts_0)" if mapper.entries["event_ts"] else "null"
        parts += [
            f"case when sent_time is null then {unparsed_time} end",
            *(f"{render_field(name)}::varchar" for name in HASHED_FIELDS),
            object_template.format(f"json_merge_patch({remaining}, {payload})"),
        ]
    return f"json_array({', '.join(parts)})::varchar"


def _render_frozen_field(
    mapper: RecordMapper, name: str, settings: Settings, *, as_sent: bool
) -> str:
    """Render field `name` over `mapped` for derived ids. `as_sent` keeps `42.0` unchanged."""
    is_id = FIELDS[name].type in ("id", "user")
    has_id_entries = name in mapper.format.id_fields and name not in mapper.source.rule.fields
    if has_id_entries or mapper.reads_partitions(name):
        with mapper.freeze_partitions(name):
            values = [
                sql for _, sql in mapper.translate_entries(name, mapper.format.id_fields.get(name))
            ]
        if is_id or name == "platform":
            texts = ", ".join(_render_frozen_id(mapper, name, sql, as_sent) for sql in values)
            # Use a lambda, because a macro evaluates its argument at every use.
            parsed_id = mapper.render_field(name, ["id"], settings)
            parsed_ids = f"list_transform([{texts}]::text[], lambda id: {parsed_id})"
            return f"list_filter({parsed_ids}, lambda id: id is not null)[1]"
    elif is_id and as_sent:
        values = [f"{name}_{number}_text" for number in range(len(mapper.entries[name]))]
    elif FIELDS[name].type == "amount":
        values = [f"{name}_{number}" for number in range(len(mapper.entries[name]))]
    else:
        return name
    return mapper.render_field(name, values, settings, amount_macro="frozen_amount_of")


def _render_frozen_id(mapper: RecordMapper, name: str, sql: str, as_sent: bool) -> str:
    """Render `sql` as text, reusing its alias in `mapped` if field `name` still has it."""
    current_sql = [entry_sql for _, entry_sql in mapper.entries[name]]
    if sql in current_sql:
        return f"{name}_{current_sql.index(sql)}_{'text' if as_sent else 'whole'}"
    text = "trimmed(sent)" if as_sent else "whole_number(trimmed(sent))"
    sql = sql if sql.startswith("CASE") else f"as_text({sql})"  # A built-in CASE gives text.
    return f"list_transform([{sql}], lambda sent: {text})[1]"
