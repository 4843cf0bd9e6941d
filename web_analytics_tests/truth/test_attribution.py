"""Which sessions an order credits under each model, and the spend beside them."""

import pytest

from web_analytics_tests.support.harness import PipelineHarness, get_day, make_event

TABLES = ["order_attribution", "attribution", "campaign_performance"]


def make_visit(device, day, source=None, campaign="Spring", **fields):
    query = f"?utm_source={source}&utm_medium=cpc&utm_campaign={campaign}" if source else ""
    return make_event(device, on=day, url=f"https://shop.example/{query}", **fields)


def make_sale(device, day, order_id, revenue=150, **fields):
    fields |= {"event_name": "purchase", "order_id": order_id, "currency": "USD"}
    return make_event(device, "10:00:00", on=day, revenue=revenue, **fields)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    harness = PipelineHarness(tmp_path_factory.mktemp("attribution"), TABLES)
    harness.write_settings('attribution_window_days = 30\nattribution_model = "linear"')
    harness.data_directory.exchange_rates.write_text("date,currency,rate\n2026-01-01,EUR,2")
    harness.data_directory.ad_spend.write_text(
        "date,source,campaign,spend,currency\n2026-02-09,FB,SPRING,10,USD\n"
        "2026-02-09,facebook,spring,3,EUR\n2026-02-09,google,Unclicked,4,\n2026-02-08,bing,x,1,AED"
    )
    harness.deliver_events(
        [
            make_visit("laptop", 9, "expired", user="ann"),
            make_sale("laptop", 10, "before_late_touches", 7, user="ann"),
            make_visit("phone", 12, "google"),
            make_visit("laptop", 26, "tiktok", user="ann"),
            make_visit("laptop", 30, user="ann"),
            make_visit("laptop", 33, "fb", user="ann"),
            make_sale("laptop", 40, "four_touches", user="ann"),
            make_visit("laptop", 41, "after", user="ann"),
            make_visit("pair", 39, "google"),
            make_visit("pair", 40, "fb"),
            make_sale("pair", 40, "two_touches", 10),
            make_sale("direct", 40, "no_touch", 5),
            make_sale(None, 40, "no_person", 2, platform="server"),
        ]
    )
    late_events = [
        make_visit("laptop", 19, "bing", user="ann"),
        make_visit("phone", 45, user="ann"),
        make_visit("pair", 44, "after"),
    ]
    harness.run().deliver_events(late_events)
    return harness.run()


def get_credits(site, order_id, model):
    rows = site.fetch_rows(
        "select coalesce(source, credits.channel), credits.revenue from gold.order_attribution as credits"
        f" join gold.orders using (event_id) where order_id = '{order_id}' and model = '{model}'"
    )
    return dict(rows)


@pytest.mark.parametrize(
    ("order_id", "model", "expected"),
    [
        ("four_touches", "first_click", {"google": 150}),
        ("four_touches", "last_click", {"facebook": 150}),
        ("four_touches", "linear", dict.fromkeys(["google", "bing", "tiktok", "facebook"], 37.5)),
        ("four_touches", "position_based", {"google": 60, "bing": 15, "tiktok": 15, "facebook": 60}),
        ("four_touches", "time_decay", {"google": 10, "bing": 20, "tiktok": 40, "facebook": 80}),
        ("two_touches", "position_based", {"google": 5, "facebook": 5}),
        ("before_late_touches", "linear", {"expired": 7}),
        ("no_touch", "time_decay", {"direct": 5}),
        ("no_person", "first_click", {"unassigned": 2}),
    ],
)  # fmt: skip
def test_each_model_divides_an_order_among_its_touches(site, order_id, model, expected):
    assert get_credits(site, order_id, model) == expected


def test_a_new_session_recomputes_only_the_orders_from_its_date(site):
    scope = site.model_results["gold.order_attribution"].plan.scope

    assert (scope.key_count, scope.lower_bounds["since"]) == (1, get_day(40))


def test_spend_matches_sessions_in_any_spelling_and_currency(site):
    assert site.get_rows(
        f"marts.campaign_performance where event_date = '{get_day(40)}' and source in ('facebook', 'google')",
        "source, campaign, spend, sessions, conversions, revenue",
    ) == [
        ("facebook", "spring", 16, 1, 0.75, 42.5),
        ("google", "spring", 0, 0, 0.75, 42.5),
        ("google", "unclicked", 4, 0, 0, 0),
    ]


def test_spend_with_no_rate_is_null_and_warns(site):
    assert site.get_rows("marts.campaign_performance where campaign = 'x'", "spend") == [(None,)]
    assert site.warnings["spend_has_rates"] == 1
