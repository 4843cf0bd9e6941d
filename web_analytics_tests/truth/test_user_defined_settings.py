"""Dimensions, exclusions, channel rules and funnel conditions, as defined in settings.toml."""

import json
import re
import tomllib

import pytest

from web_analytics_assets.errors import UserError
from web_analytics_assets.models.orders.intermediate import user_defined_rates
from web_analytics_tests.support import vendors
from web_analytics_tests.support.harness import PipelineHarness, make_event

pytestmark = pytest.mark.integration

TIME = "2026-01-01 10:00:00"


def make_vendor_event(make_record, device, name="seen", **members):
    return make_record(device, TIME, device, None, name, "https://a.example/") | members


def make_key_values(**values):
    return [{"key": k, "value": {"string_value": v}} for k, v in values.items()]


def format_entities(*data):
    return json.dumps({"data": [{"schema": "iglu:a/b", "data": entity} for entity in data]})


PROPERTIES = {"Seat Count": 3, "ab-test": "b", "type": "gift", "a/b's": "x", "channel": "shop", "2fa": True, "use case name": "y"}  # fmt: skip
FILES = {
    "segment.jsonl": [
        make_vendor_event(vendors.make_segment_event, "trait", type="identify", properties={}, traits={"tier": "gold", "email": "a@b.example"}),
        make_vendor_event(vendors.make_segment_event, "context", context={"traits": {"tier": "gold"}, "groupId": "acme"}),
        make_vendor_event(vendors.make_segment_event, "group", type="group", groupId="acme"),
        make_vendor_event(vendors.make_segment_event, "odd", properties=PROPERTIES),
    ],
    "ga4.jsonl": [
        make_vendor_event(vendors.make_ga4_event, "parameter", event_params=make_key_values(variant="b", platform="till")),
        make_vendor_event(vendors.make_ga4_event, "user property", user_properties=make_key_values(tier="gold")),
    ],
    "amplitude.jsonl": [make_vendor_event(vendors.make_amplitude_event, "amplitude", user_properties={"tier": "gold"})],
    "posthog.jsonl": [
        make_vendor_event(vendors.make_posthog_event, "set", properties=json.dumps({"$device_id": "set", "$set": {"tier": "gold"}})),
        make_vendor_event(vendors.make_posthog_event, "person", person_properties='{"tier": "gold"}'),
    ],
    "snowplow.csv": [
        make_vendor_event(vendors.make_snowplow_event, "entity", contexts=format_entities({"id": 1}, {"tier": "gold"})),
        make_vendor_event(vendors.make_snowplow_event, "unstruct", unstruct_event='{"data": {"data": {"tier": "gold"}}}'),
    ],
    "native.jsonl": [
        make_event("staff", user="5"),
        make_event("staging", user="ada", url="https://staging.a.example/"),
        make_event("partner", url="/?utm_source=x.partner.example"),
        *(make_event(plan, f"10:0{n}:00", event_name=name, plan=plan) for plan in ("pro", "free") for n, name in enumerate(("signup", "upgrade"))),
    ],
}  # fmt: skip
RULES = """
[[exclude]]
name = "staff"
where = "user_id in (5, 6) or url like 'https://staging.%'"

[[channels]]
name = "partners"
where = "source like '%.partner.example'"
"""
FUNNEL = """
[[funnels]]
name = "Upgrade"
steps = ["signup", { event = "upgrade", where = "plan = 'pro'" }]
"""
DIMENSIONS = """
[dimensions]
plan = "plan"
tier = "tier"
trait = "traits.tier"
account = ["groupId", "context.groupId"]
variant = "event_params['variant']"
dotted = ["event_params.variant", "user_properties.tier"]
order = "case when cast(\\"Seat Count\\" as int) > 2 then 'team' end"
page = "properties->>'ab-test'"
tags = "nullif(properties['type'], 'none')"
position = "nullif(first_member(contexts, 'tier'), '')"
"""


@pytest.fixture(scope="module")
def rebuilt_with_dimensions(tmp_path_factory):
    """The harness with DIMENSIONS, and each table's columns and rows before they were added."""
    harness = PipelineHarness(tmp_path_factory.mktemp("dimensions"))
    for name, rows in FILES.items():
        harness.write_input(name, vendors.format_file_by_suffix(name, rows))
    harness.write_settings(RULES)
    tables = harness.run().get_all_tables()
    before = {
        name: ([c for c, *_ in harness.fetch_rows(f"describe {name}")], tables[name])
        for name in tables
    }
    harness.write_settings(RULES + FUNNEL + DIMENSIONS)
    return harness.run(), before


@pytest.mark.parametrize(
    ("dimension", "values"),
    [
        ("tier", dict.fromkeys(("trait", "context", "user property", "amplitude", "set", "person", "entity", "unstruct"), "gold")),
        ("trait", {"trait": "gold"}),
        ("account", {"context": "acme", "group": "acme"}),
        ("variant", {"parameter": "b"}),
        ("dotted", {"parameter": "b", "user property": "gold", "amplitude": "gold"}),
        ("order", {"odd": "team"}),
        ("page", {"odd": "b"}),
        ("tags", {"odd": "gift"}),
        ("position", {"entity": "gold"}),
    ],
)  # fmt: skip
def test_a_dimension_is_a_column_of_events_sessions_and_people(
    rebuilt_with_dimensions, dimension, values
):
    harness, _ = rebuilt_with_dimensions

    for table, device in (
        ("silver.events_parsed", "device_id"),
        ("gold.sessions", "device_id"),
        ("gold.people", "resolved_id[3:]"),
    ):
        non_null_rows = f'(from {table} where "{dimension}" is not null)'
        assert dict(harness.get_rows(non_null_rows, f'{device}, "{dimension}"')) == values


def test_declaring_dimensions_changes_no_id_and_no_other_row(rebuilt_with_dimensions):
    harness, before = rebuilt_with_dimensions

    for table, (columns, rows) in before.items():
        if not re.search("funnel|daily_breakdown", table):
            assert (
                harness.get_rows(table, ", ".join(f'"{column}"' for column in columns)) == rows
            ), table


def test_a_number_in_a_condition_does_not_fail_it_for_other_ids(rebuilt_with_dimensions):
    assert (
        rebuilt_with_dimensions[0].get_rows("silver.rejected_events", "reason")
        == [("excluded",)] * 2
    )


def test_a_user_defined_channel_takes_precedence(rebuilt_with_dimensions):
    non_direct_sessions = "(from gold.sessions where channel <> 'direct')"

    assert rebuilt_with_dimensions[0].get_rows(non_direct_sessions, "device_id, channel") == [
        ("partner", "partners")
    ]


def test_a_funnel_step_can_filter_on_a_dimension(rebuilt_with_dimensions):
    entries = rebuilt_with_dimensions[0].get_rows(
        "gold.funnel_entries", "resolved_id, steps_reached"
    )

    assert entries == [("d:free", 1), ("d:pro", 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[dimensions]\nchannel = "a"', "dimensions, channel: gold.sessions has that column"),
        ('[dimensions]\nplan = "lower(a"', "dimensions, plan: .* not valid SQL"),
        ('[dimensions]\nplan = ""', "dimensions, plan: name a property"),
        ('[[exclude]]\nname = "staff"\nwhere = "email = 1"', r"exclude, staff: .*\[dimensions\]"),
        ('[[exclude]]\nname = "old"\nwhere = "event_date < \'May\'"', "exclude, old: .*May"),
        ('[[channels]]\nname = "ads"\nwhere = "regexp_matches(source, \'(\')"', "channels, ads: "),
        ('[[channels]]\nname = "ads"\nwhen = "true"', 'channels, "ads": unknown key when'),
        (FUNNEL, "funnels, Upgrade, step 2: .*plan"),
        ('[[funnels]]\nname = "Up"\nsteps = ["a", 3]', "entry 2: a step is a name"),
    ],
)
def test_an_invalid_entry_is_named_before_anything_is_built(harness, text, message):
    harness.write_settings(text)
    harness.deliver_events([make_event("d")])

    with pytest.raises(UserError, match=message):
        harness.run()

    assert not harness.data_directory.manifest.exists()


@pytest.mark.models_only
def test_inspect_lists_properties_as_valid_dimensions(harness, cli):
    lines = []
    for name in ("segment.jsonl", "ga4.jsonl"):
        output = cli(
            harness, "inspect", harness.write_input(name, vendors.format_jsonl(FILES[name]))
        ).stdout
        lines += [line for line in output.splitlines() if " rows; " in line]
        harness.write_settings("\n".join(["[dimensions]", *lines]))
    names = tomllib.loads("\n".join(lines))

    values = harness.run_parser().get_rows(
        "silver.events_parsed", ", ".join(f'max("{n}")' for n in names)
    )

    assert dict(zip(names, values[0], strict=True)) == {
        "plan": "pro",
        "tier": "gold",
        "seat_count": "3",
        "ab_test": "b",
        "type": "gift",
        "a_b_s": "x",
        "own_channel": "shop",
        "own_2fa": "true",
        "use_case_name": "y",
        "group_id": "acme",
        "variant": "b",
        "own_platform": "till",
        "own_event_date": "20260101",
    }


@pytest.mark.parametrize("line", ["46023,EUR,1.1", "2026-01-01,\uff25UR,1.1"])
def test_a_rate_that_would_be_misread_is_rejected(harness, line):
    (harness.data_directory.root / "exchange_rates.csv").write_text(
        f"date,currency,rate\n{line}", "utf-8"
    )

    with harness.open_run() as run, pytest.raises(UserError, match=r"exchange_rates\.csv: line 2"):
        user_defined_rates.load_rows(run.relations)
