"""Renders the conversion of a field's raw values to the field's type."""

from web_analytics_assets.common.quoting import quote_literal
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.ingest.mapping.fields import Field, render_null

SERVER_PLATFORMS = ["server", "srv"]
UNKNOWN_PLATFORMS = [*SERVER_PLATFORMS, "unknown", "null", "none", "undefined", "n/a", "(not set)"]


def render_parsed_value(
    field: Field, values: list[str], settings: Settings, zone: str, amount_macro: str
) -> str:
    """Render the first of `values` that parses as the type of `field`."""
    placeholders = {
        "id": settings.placeholder_ids,
        "user": settings.placeholder_ids + settings.placeholder_user_ids,
        "platform": UNKNOWN_PLATFORMS,
    }
    templates = {
        "text": "trimmed(as_text({}))",
        "time": f"time_of({{}}, {quote_literal(zone)}, date_order)",
        "amount": amount_macro + "({}, decimal_separator)",
        "items": "as_item_list({})",
    }
    if field.type in placeholders:
        values = [_render_placeholder_filter(value, placeholders[field.type]) for value in values]
    else:
        values = [templates[field.type].replace("{}", value) for value in values]
    coalesced = f"coalesce({', '.join([*values, render_null(field)])})"
    return f"lower({coalesced})" if field.type == "platform" else coalesced


def _render_placeholder_filter(value: str, placeholders: list[str]) -> str:
    placeholders = [text.strip().lower() for text in placeholders]
    without_letters = [text for text in placeholders if text == text.upper()]
    words = (text for text in placeholders if text not in without_letters)
    max_byte_length = max(
        (len(form.encode()) for word in words for form in (word, word.upper())), default=0
    )
    return (
        f"unless_placeholder({value}, {quote_literal(placeholders)}::text[], {max_byte_length},"
        f" {quote_literal(without_letters)}::text[])"
    )
