"""Renders SQL over lists of `{key, value: {string_value | intValue | ...}}`, as in GA4 and OTLP.

The SQL uses no macro, so that a view of the published database can contain it.
"""

import json

# The members that can hold a value, in order of precedence. JSON has 64-bit integers as strings.
VALUE_TYPES = {
    **dict.fromkeys(("string_value", "stringValue"), "JSON"),
    **dict.fromkeys(("int_value", "intValue"), "BIGINT"),
    **dict.fromkeys(("double_value", "doubleValue", "float_value", "boolValue"), "JSON"),
    **dict.fromkeys(("arrayValue", "kvlistValue", "bytesValue"), "JSON"),
}
PAIRS_STRUCTURE = json.dumps([{"key": "JSON", "value": VALUE_TYPES}])
ARRAY_STRUCTURE = json.dumps([VALUE_TYPES])
MAX_UNWRAPPED_DEPTH = 2
"""OTLP arrays and key-value lists that are nested deeper keep OTLP's encoding."""


def render_pair_members(document: str, depth: int = MAX_UNWRAPPED_DEPTH) -> str:
    """Render the pairs in the valid JSON `document` as a list of `{key, value}`, both JSON text."""
    return _render_members(_render_parsed_pairs(document), depth)


def _render_parsed_pairs(document: str) -> str:
    return f"json_transform({document}, '{PAIRS_STRUCTURE}')"


def _render_members(pairs: str, depth: int) -> str:
    pair = f"pair_{depth}"
    return (
        f"list_transform({pairs}, lambda {pair}:"
        f" {{'key': {pair}.key::text, 'value': {_render_value(f'{pair}.value', depth)}}})"
    )


def render_object(members: str) -> str:
    """Render a list of `{key, value}`, both JSON text, as the text of an object."""
    texts = (
        f"list_transform({members}, lambda member: case when starts_with(member.key, '\"')"
        " then member.key || ':' || coalesce(member.value, 'null') end)"
    )
    return _render_joined(texts, "{", "}")


def _render_joined(texts: str, opening: str, closing: str) -> str:
    return f"concat('{opening}', list_aggregate({texts}, 'string_agg', ','), '{closing}')"


def _render_value(value: str, depth: int) -> str:
    """Render the struct `value` as JSON text, unwrapping `depth` levels of containers."""
    texts = {name: f"{value}.{name}::text" for name in VALUE_TYPES}
    if depth:
        element = f"element_{depth}"
        elements = (
            f"list_transform(json_transform(json_extract({value}.arrayValue, '/values'),"
            f" '{ARRAY_STRUCTURE}'), lambda {element}:"
            f" coalesce({_render_value(element, depth - 1)}, 'null'))"
        )
        members = render_pair_members(f"json_extract({value}.kvlistValue, '/values')", depth - 1)
        for name, sql in (
            ("arrayValue", _render_joined(elements, "[", "]")),
            ("kvlistValue", render_object(members)),
        ):
            texts[name] = f"case when {value}.{name} is not null then {sql} end"
    return f"coalesce({', '.join(texts.values())})"


MACROS = f"""
    create or replace macro pairs_as_object(pairs) as
    {render_object(_render_members(f"try({_render_parsed_pairs('pairs')})", depth=0))};

    create or replace macro get_pair_json(pairs, key_json) as
    case when contains(pairs, key_json) then list_filter(
        {_render_members(f"try({_render_parsed_pairs('pairs')})", MAX_UNWRAPPED_DEPTH)},
        lambda member: member.key = key_json
    )[1].value ->> '$' end;
"""
