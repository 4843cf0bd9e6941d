"""The columns of `parsed_records` that are null wherever a file has no source for some fields."""

from collections.abc import Collection

from web_analytics_assets.ingest.mapping.fields import FIELDS, SQL_TYPES

CLIENT_FIELDS = ("user_agent", "device_type", "browser", "os")
FIRST_VISIT_FIELDS = ("first_visit_source", "first_visit_medium", "first_visit_campaign")
# For each column, its type and the fields of which one must have a value for it to have one.
COLUMN_SOURCES: dict[str, tuple[str, tuple[str, ...]]] = {
    **{
        name: (SQL_TYPES.get(field.type, "varchar"), (name,))
        for name, field in FIELDS.items()
        if field.last_stage != "parsing"
    },
    **dict.fromkeys(("device_type", "browser", "os"), ("varchar", CLIENT_FIELDS)),
    **dict.fromkeys(("unread_revenue", "decimal_style"), ("varchar", ("revenue",))),
    "distinct_id": ("varchar", ("distinct_id",)),
    "item_action": ("varchar", ("items",)),
    "referrer_host": ("varchar", ("referrer",)),
    "first_visit_date": ("date", ("first_visit_ts",)),
    "first_visit_tags": ("varchar", FIRST_VISIT_FIELDS),
    "device_session_number": ("integer", ("device_session_number",)),
}


def get_null_column_types(absent_fields: Collection[str]) -> dict[str, str]:
    """Return the type of each column that is null in every record without `absent_fields`."""
    return {
        name: sql_type.upper().replace(" ", "")
        for name, (sql_type, fields) in COLUMN_SOURCES.items()
        if all(field in absent_fields for field in fields)
    }
