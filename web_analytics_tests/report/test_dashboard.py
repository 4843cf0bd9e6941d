"""The dashboard's pages, its API and its token rule, over HTTP."""

import csv
import json
import re
from html import unescape
from urllib.parse import urlencode

import pytest

from web_analytics_tests.support.reports import LONG_STEP, TOKEN

WEEK = "from=2026-02-25&to=2026-03-03"
PREVIOUS_WEEK = "from=2026-02-18&to=2026-02-24"


def fetch_summary(dashboard, query):
    return json.loads(dashboard.send_request(f"/api/summary?{query}").text)


def fetch_csv_rows(dashboard, url):
    return list(csv.DictReader(dashboard.send_request(f"{url}&format=csv").text.splitlines()))


def find_link(dashboard, url, text):
    markup = dashboard.send_request(url).text
    return unescape(re.search(rf'href="([^"]*)"[^>]*>{re.escape(text)}</a>', markup)[1])


def test_the_summary_without_filters_equals_the_marts(dashboard, shop):
    ((people, sessions, bounce_rate, conversions, revenue),) = shop.fetch_rows("""
        from (select wau from marts.active_users where event_date = '2026-03-03'), (
            select sum(sessions), 1 - sum(engaged_sessions) / sum(sessions), sum(conversions), sum(revenue)
            from marts.daily_breakdown where dimension = 'os' and event_date between '2026-02-25' and '2026-03-03'
        )
    """)

    summary = fetch_summary(dashboard, WEEK)

    assert summary.pop("previous").items() < fetch_summary(dashboard, PREVIOUS_WEEK).items()
    assert summary == {
        "people": people,
        "sessions": sessions,
        "bounce_rate": pytest.approx(bounce_rate),
        "conversions": conversions,
        "revenue": revenue,
    }


@pytest.mark.parametrize(
    ("filters", "condition"),
    [
        (["country:DE", "country:FR"], "country in ('DE', 'FR')"),
        (["country:DE", "country:", "channel:direct"], "country is null and channel = 'direct'"),
        (["landing_page:https://shop.example/", "plan:"], "landing_page = 'https://shop.example/' and plan is null"),
        (["source:' or true or '"], "false"),
    ],
)  # fmt: skip
def test_filters_select_sessions(dashboard, shop, filters, condition):
    query = f"{WEEK}&{urlencode({'filter': filters}, doseq=True)}"

    summary = fetch_summary(dashboard, query)

    for metrics, last in ((summary, "2026-03-03"), (summary["previous"], "2026-02-24")):
        assert [(metrics["people"], metrics["sessions"], metrics["revenue"])] == shop.fetch_rows(f"""
            select count(distinct resolved_id), count(*), coalesce(sum(revenue), 0) from gold.sessions
            where session_start_date between date '{last}' - 6 and '{last}' and {condition}
        """)
    rows = fetch_csv_rows(dashboard, f"/breakdowns/source?{query}")
    assert sum(int(row["sessions"]) for row in rows) == summary["sessions"]


def test_a_funnel_counts_the_attempts_that_began_in_a_selected_session(dashboard):
    day = "/?from=2026-02-27&to=2026-02-27"

    assert re.search(
        r"1\. page_view 1 .* 3\. purchase 1 ", dashboard.fetch_text(f"{day}&filter=country:DE")
    )
    assert f"1. page_view 1 new 100.0% 2. {LONG_STEP} largest drop 0 " in dashboard.fetch_text(
        f"{day}&filter=country:FR"
    )


def test_a_filter_applies_to_products_pages_and_campaigns(dashboard):
    def fetch_column(path, filter, column):
        rows = fetch_csv_rows(dashboard, f"{path}?{WEEK}&filter={filter}")
        return {row["name"]: row.get(column) for row in rows}

    assert fetch_column("/products", "country:DE", "revenue") == {"Mug": "60"}
    assert fetch_column("/products", "country:FR", "revenue") == {}
    assert fetch_column("/pages", "country:DE", "views") == {"/": "2"}
    assert fetch_column("/campaigns", "campaign:Spring", "return_on_spend") == {
        "Spring · newsletter": "3"
    }
    assert fetch_column("/campaigns", "country:DE", "spend") == {"Spring · newsletter": None}


def test_the_attribution_model_moves_revenue_between_campaigns(dashboard):
    def fetch_revenue(model):
        rows = fetch_csv_rows(dashboard, f"/campaigns?{WEEK}&model={model}")
        return {
            row["name"]: (row["spend"], row["revenue"])
            for row in rows
            if row["spend"] + row["revenue"] != "00"
        }

    assert fetch_revenue("last_click") == {
        "Spring · newsletter": ("20", "60"),
        "unseen · bing": ("4", "0"),
    }
    assert fetch_revenue("first_click")["Winter · newsletter"] == ("0", "60")


def test_a_breakdown_sorts_by_any_column_and_its_csv_has_no_formula(dashboard):
    def fetch_names(query):
        url = f"/breakdowns/country?from=2026-01-20&to=2026-01-20&{query}"
        return [row["name"] for row in fetch_csv_rows(dashboard, url)]

    assert fetch_names("sort=revenue")[0] == fetch_names("sort=revenue_change")[0] == "Germany"
    assert fetch_names("sort=label&order=descending&search=AN") == [
        "Switzerland", "Japan", "Germany", "Finland",
    ]  # fmt: skip
    assert (
        fetch_csv_rows(dashboard, "/products?from=2026-01-20&to=2026-01-20")[0]["name"] == "'=1+1"
    )


def test_an_alternative_is_added_to_a_filter(dashboard):
    choices_url = find_link(dashboard, f"/?{WEEK}&filter=country:DE", "+")

    assert (
        find_link(dashboard, choices_url, "France")
        == f"/?{WEEK}&filter=country:DE&filter=country:FR"
    )


def test_the_people_of_a_selection_link_to_their_sessions_orders_and_devices(dashboard):
    text = dashboard.fetch_text(find_link(dashboard, f"/people?{WEEK}&filter=country:DE", "u:15"))

    assert "Sessions 6 Devices 3 Orders 4 Net revenue 77.00 EUR" in text
    assert (
        "3 Mar 2026, 12:02 Order · 40.00 EUR 3 Mar 2026, 12:00 email · newsletter · Spring" in text
    )
    assert "backward-fill u:15 (12) most signed-in events on it (4)" in text


@pytest.mark.parametrize(
    ("url", "status", "message"),
    [
        ("/?filter=city:Bonn", 400, "is not DIMENSION:VALUE. The dimensions are: channel,"),
        ("/?from=soon", 400, "from: Input should be a valid date"),
        ("/?from=2026-02-02&to=2026-02-01", 400, "is after to"),
        ("/?from=2030-01-01", 200, "No events in 1 Jan 2030"),
        (f"/identity?{WEEK}", 200, "These figures are for 25 Feb to 3 Mar 2026"),
        ("/breakdowns/city", 400, "There is no dimension"),
        ("/people?sort=1;", 400, "sort must be one of label,"),
        ("/person?id=nobody", 400, "No user or device has the id nobody"),
        (f"/?{WEEK}&fbclid=1", 200, "Compared with 18 Feb"),
        ("/products?filters=os:iOS&format=csv", 400, "filters: Extra inputs"),
        ("/products?from=2030-01-01&format=csv", 400, "there is no CSV file"),
        ("/campaigns?from=2026-03-03&to=2026-03-03&sort=spend", 200, "divided by spend"),
        ("/api/summary?filters=os:iOS", 400, "filters: Extra inputs"),
    ],
)
def test_a_request_gets_its_status_and_message(dashboard, url, status, message):
    response = dashboard.send_request(url)

    assert (response.status, message in response.text) == (status, True)


def test_the_sign_in_cookie_opens_the_pages_but_not_the_sql_route(dashboard):
    def sign_in(token):
        form = urlencode({"token": token, "target": "//elsewhere.example"})
        return dashboard.send_request("/sign-in", form, Authorization="")

    def get_status(path, body=None, **headers):
        return dashboard.send_request(path, body, Authorization="", **headers).status

    assert (sign_in("wrong").status, sign_in("wrong").getheader("Set-Cookie")) == (401, None)
    response = sign_in(TOKEN)
    cookie, *attributes = response.getheader("Set-Cookie").split("; ")

    assert response.getheader("Location") == "/elsewhere.example"
    assert {"HttpOnly", "SameSite=strict"} < set(attributes)
    assert TOKEN not in cookie
    assert get_status("/api/version") == get_status("/", Cookie=f"{cookie}0") == 401
    assert get_status("/api/version", Cookie=cookie) == 200
    assert get_status("/sql", "select 1", Cookie=cookie) == 401
    assert get_status("/", Cookie=cookie, Host="elsewhere.example") == 400
