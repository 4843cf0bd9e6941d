"""Streams, sources, pages, devices, bots and servers, as vendors send them. All share one run."""

import json

import duckdb
import pytest

from web_analytics_assets.ingest.mapping.functions import _is_crawler
from web_analytics_assets.models.breakdowns.devices import describe_device
from web_analytics_assets.models.funnels.intermediate.funnel_steps import PAGE_MACROS_PATH
from web_analytics_tests.support import vendors
from web_analytics_tests.support.field_cases import get_sessions
from web_analytics_tests.support.harness import PipelineHarness, make_event

pytestmark = pytest.mark.integration

TIME = "2026-01-01 10:00:00"
WEBKIT = "AppleWebKit/605.1.15 (KHTML, like Gecko)"
MAC = f"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) {WEBKIT}"
IPHONE = f"Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) {WEBKIT} Mobile/15E148"
MAC_SAFARI = f"{MAC} Version/18.1 Safari/605.1.15"
MAC_CHROME = f"{MAC} Chrome/140.0.0.0 Safari/537.36"
IPAD_CHROME = f"{MAC} CriOS/140 Version/11.1.1 Safari/605.1.15"
CAMPAIGN_COLUMNS = (
    "campaign_source, campaign_medium, campaign_name, campaign_term, campaign_content"
)
SETTINGS = """
[[funnels]]
name = "Checkout"
steps = [{ page = "/cart.do" }, { page = "/address.do;jsessionid=0A1B" }, { page = "/(S(abc))/pay.aspx" }]
"""


def make_record(factory, device, name="page_view", **members):
    """Each factory has a separate host, so that no two trackers overlap."""
    url = f"https://{factory.__name__.split('_')[1]}.example/"
    return factory(f"event of {device}", TIME, device, None, name, url) | members


def make_ga4_view(device, params, last_click, **members):
    record = make_record(vendors.make_ga4_event, device, **members)
    record["event_params"] += [{"key": k, "value": {"string_value": v}} for k, v in params.items()]
    return record | {"session_traffic_source_last_click": last_click}


def make_last_click(source, medium, campaign, term=None):
    campaign_fields = {"source": source, "medium": medium, "campaign_name": campaign}
    return {"cross_channel_campaign": campaign_fields, "manual_campaign": {"term": term}}


def make_key_values(values):
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def make_otlp_log(device, name, attributes=(), **body):
    return {
        "timeUnixNano": str(vendors.to_epoch(TIME, 10**9)),
        "eventName": name,
        "attributes": make_key_values({"enduser.pseudo.id": device} | dict(attributes)),
        "body": {"kvlistValue": {"values": make_key_values(body)}},
    }


def make_posthog_sale(user, properties):
    record = {"uuid": f"sale of {user}", "timestamp": TIME, "event": "purchase"}
    return record | {"distinct_id": user, "properties": properties | {"revenue": 5}}


def make_view(device, path, time="10:00:00", **fields):
    url = f"https://native.example{path}"
    return make_event(device, time, event_name="page_view", url=url, **fields)


AD_CLICK = make_last_click("google", "cpc", "winter", "boots")
AD_CAMPAIGN = ("google", "cpc", "winter", "boots", None)
ORGANIC = {"source": "bing", "medium": "organic", "content": "snippet"}
ORGANIC_CAMPAIGN = ("bing", "organic", None, None, "snippet")
# Device -> (event parameters, the session's source, expected campaign fields, expected channel).
GA4_CASES = {
    "organic after an ad": (ORGANIC, AD_CLICK, AD_CAMPAIGN, "paid_search"),
    "referral after an ad": ({"source": "blog.example", "medium": "Referral"}, AD_CLICK, AD_CAMPAIGN, "paid_search"),
    "no source of its own": ({"content": "sidebar"}, AD_CLICK, AD_CAMPAIGN, "paid_search"),
    "direct after an ad": ({"source": "(direct)", "medium": "(none)"}, AD_CLICK, AD_CAMPAIGN, "paid_search"),
    "own tags": ({"source": "letter", "medium": "email"}, AD_CLICK, ("letter", "email", None, None, None), "email"),
    "only a medium": ({"medium": "email"}, AD_CLICK, (None, "email", None, None, None), "email"),
    "session not set": (ORGANIC, make_last_click("(not set)", "(not set)", "(not set)"), ORGANIC_CAMPAIGN, "organic_search"),
    "session direct": (ORGANIC, make_last_click("(direct)", "(none)", "(direct)"), ORGANIC_CAMPAIGN, "organic_search"),
    "no session source": (ORGANIC, None, ORGANIC_CAMPAIGN, "organic_search"),
}  # fmt: skip
SERVER_LIBRARIES = ["rails", "aspnetcore", "convex", "laravel", "server", "edge", "node-mcp"]
CLIENT_LIBRARIES = ["ios", "android", "react-native", "flutter", "kmp", "unity", "godot", "unreal"]
CLIENT_SESSION = {
    "schema": "iglu:com.snowplowanalytics.snowplow/client_session/jsonschema/1-0-2",
    "data": {"previousSessionId": "earlier", "sessionId": "of the app", "userId": "snowplow app"},
}
FILES = {
    "native.jsonl": [
        make_view("native", "/", stream="blog"),
        make_view("first basket", "/basket.jsp;jsessionid=AAAA"),
        make_view("second basket", "/basket.jsp;jsessionid=BBBB"),
        make_view("buyer", "/cart.do;jsessionid=CCCC"),
        make_view("buyer", "/address.do", "10:01:00"),
        make_view("buyer", "/(S(dddd))/pay.aspx", "10:02:00"),
        make_view("ipad", "/", user_agent=IPAD_CHROME),
        make_view("agent", "/", user_agent=f"Mozilla/5.0 {WEBKIT} Perplexity-User/1.0"),
    ],
    "segment.jsonl": [make_record(vendors.make_segment_event, "segment", projectId="src1", writeKey="secret")],
    "rudderstack.csv": [make_record(vendors.make_segment_warehouse_row, "rudderstack", context_source_id="src2")],
    "warehouse.csv": [make_record(vendors.make_segment_warehouse_row, "warehouse", project_id="a property")],
    "snowplow.tsv": [
        make_record(vendors.make_snowplow_event, "snowplow", app_id="site", domain_sessionid="of the site"),
        make_record(vendors.make_snowplow_event, "snowplow app", domain_userid="", platform="mob", contexts=json.dumps({"data": [CLIENT_SESSION]})),
    ],
    "snowplow.csv": [
        {
            "event_id": "event of the warehouse",
            "collector_tstamp": TIME,
            "domain_userid": "",
            "contexts_com_snowplowanalytics_snowplow_client_session_1": json.dumps(
                [{"previous_session_id": "earlier", "session_id": "of the column", "user_id": "snowplow column"}]
            ),
        },
    ],
    "ga4.jsonl": [
        make_ga4_view("ga4", {}, None, stream_id="2100450278"),
        *(make_ga4_view(device, params, last_click) for device, (params, last_click, *_) in GA4_CASES.items()),
    ],
    "amplitude.jsonl": [
        make_record(vendors.make_amplitude_event, "amplitude", app=123456),
        make_record(vendors.make_amplitude_event, "amplitude ipad", device_family="Mac", os_name="Chrome Mobile iOS"),
    ],
    "mixpanel.jsonl": [make_record(vendors.make_mixpanel_event, "mixpanel")],
    "posthog.jsonl": [
        make_record(vendors.make_posthog_event, "posthog", team_id=42),
        *(make_posthog_sale(f"user of {name}", {"$lib": f"posthog-{name}"}) for name in SERVER_LIBRARIES + CLIENT_LIBRARIES),
        make_posthog_sale("user of web", {"$lib": "web"}),
        make_posthog_sale("user of a marked library", {"$lib": "posthog-other", "$is_server": True}),
    ],
    "otlp.jsonl": [
        {"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "documentLoad"}]}]}]},
        vendors.make_otlp_document([
            make_otlp_log("otlp", "browser.page_view", referrer="https://www.bing.com/", url="https://otlp.example/offers?page=2"),
            make_otlp_log("navigation", "browser.navigation", {"url.full": "https://otlp.example/plans"}),
            make_otlp_log("request", "fetch.failed", url="https://api.example/prices"),
        ]),
    ],
}  # fmt: skip


@pytest.fixture(scope="module")
def vendor_cases(tmp_path_factory):
    tables = ["events_parsed", "rejected_events", "gold.sessions", "marts.pages", "marts.funnels"]
    harness = PipelineHarness(tmp_path_factory.mktemp("vendor_cases"), tables, models_only=True)
    harness.write_settings(SETTINGS)
    for name, records in FILES.items():
        harness.write_input(name, vendors.format_file_by_suffix(name, records))
    assert harness.run().rejections == {}
    return harness


@pytest.fixture(scope="module")
def get_page():
    with duckdb.connect() as connection:
        connection.execute(PAGE_MACROS_PATH.read_text(encoding="utf-8"))
        yield lambda url: connection.execute(
            "select page_of(url) from (select ?::varchar as url)", [url]
        ).fetchall()[0][0]


def get_events(harness, device, columns, table="silver.events_parsed"):
    return harness.fetch_rows(f"select {columns} from {table} where device_id = '{device}'")


@pytest.mark.parametrize(
    ("device", "stream"),
    [
        ("native", "blog"),
        ("segment", "src1"),
        ("rudderstack", "src2"),
        ("warehouse", None),
        ("snowplow", "site"),
        ("ga4", "2100450278"),
        ("amplitude", "123456"),
        ("mixpanel", None),
        ("posthog", "42"),
        ("otlp", "shop"),
    ],
)
def test_stream_is_the_vendors_id_of_the_site(vendor_cases, device, stream):
    assert get_events(vendor_cases, device, "stream") == [(stream,)]


@pytest.mark.parametrize(
    ("device", "session_id"),
    [
        ("snowplow", "of the site"),
        ("snowplow app", "of the app"),
        ("snowplow column", "of the column"),
    ],
)
def test_snowplow_session_id_falls_back_to_the_client_session(vendor_cases, device, session_id):
    rows = get_events(vendor_cases, device, "session_id", "intermediate.parsed_records")

    assert rows == [(session_id,)]


@pytest.mark.parametrize("device", GA4_CASES)
def test_ga4_campaign_fields_share_one_origin(vendor_cases, device):
    *_, campaign, channel = GA4_CASES[device]

    assert get_events(vendor_cases, device, CAMPAIGN_COLUMNS) == [campaign]
    assert get_sessions(vendor_cases, device, "channel") == [(channel,)]


def test_otlp_page_view_has_its_url_and_referrer_in_the_body(vendor_cases):
    assert get_sessions(vendor_cases, "otlp", "landing_page, channel") == [
        ("https://otlp.example/offers", "organic_search")
    ]


def test_otlp_navigation_is_a_page_view(vendor_cases):
    assert get_sessions(vendor_cases, "navigation", "page_views, landing_page") == [
        (1, "https://otlp.example/plans")
    ]


def test_url_in_the_body_of_another_otlp_event_is_not_its_page(vendor_cases):
    assert get_events(vendor_cases, "request", "url") == [(None,)]


def test_ai_agent_is_rejected_and_a_line_of_traces_is_not(vendor_cases):
    assert vendor_cases.get_rows("silver.rejected_events", "file, reason") == [
        ("landing/native.jsonl", "bot")
    ]


def test_views_with_different_session_ids_are_of_one_page(vendor_cases):
    query = "select path, views from marts.pages where contains(path, 'basket')"

    assert vendor_cases.fetch_rows(query) == [("/basket.jsp", 2)]


def test_funnel_steps_ignore_session_ids(vendor_cases):
    assert vendor_cases.get_rows("marts.funnels", "step_number, people") == [(1, 1), (2, 1), (3, 1)]


@pytest.mark.parametrize("device", ["ipad", "amplitude ipad"])
def test_session_of_an_ipad_in_desktop_mode_is_on_a_tablet(vendor_cases, device):
    assert get_sessions(vendor_cases, device, "device_type, browser, os") == [
        ("tablet", "Chrome", "iOS")
    ]


@pytest.mark.parametrize("library", [*SERVER_LIBRARIES, "a marked library"])
def test_sale_from_a_posthog_server_library_is_passive(vendor_cases, library):
    assert get_events(vendor_cases, f"user:user of {library}", "is_passive") == [(True,)]


@pytest.mark.parametrize("library", [*CLIENT_LIBRARIES, "web"])
def test_sale_from_a_posthog_client_library_is_active(vendor_cases, library):
    assert get_events(vendor_cases, f"user:user of {library}", "is_passive") == [(False,)]


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("https://Shop.example/a.jsp;jsessionid=1F.node2?x=1", "https://shop.example/a.jsp"),
        ("/a;JSESSIONID=1F", "/a"),
        ("/a;sid=1F/b;PHPSESSID=2E", "/a/b"),
        ("/a;color=red;jsessionid=1F;size=9", "/a;color=red;size=9"),
        ("/a%3Bjsessionid%3D1F", "/a"),
        ("/app;jsessionid=1F#/cart?x=1", "/app#/cart"),
        ("/shop/(S(abc123))/a.aspx", "/shop/a.aspx"),
        ("/(X(1)S(abc123))/a.aspx?x=1", "/a.aspx"),
    ],
)
def test_session_id_is_removed_from_the_page(get_page, url, page):
    assert get_page(url) == page


@pytest.mark.parametrize("path", ["/a", "/a;side=left", "/a;classid=7", "/sid=7", "/(draft)/a"])
def test_other_parts_of_a_path_stay(get_page, path):
    assert get_page(path) == get_page(f"{path}?x=1") == get_page(f"{path}?x=1;sid=2") == path


@pytest.mark.parametrize(
    ("vendor_values", "user_agent", "expected"),
    [
        (("", "", ""), IPAD_CHROME, ["tablet", "iOS"]),
        (("", "", ""), f"{MAC} Mobile/15E148", ["tablet", "iOS"]),
        (("", "", ""), f"{MAC} FxiOS/140.0 Safari/605.1.15", ["tablet", "iOS"]),
        (("", "", ""), f"{MAC} EdgiOS/140 Version/16.0 Safari/605.1.15", ["tablet", "iOS"]),
        (("", "", ""), f"{MAC} GSA/380.0.1 Safari/605.1.15", ["tablet", "iOS"]),
        (("Desktop", "Chrome", "Mac OS X"), IPAD_CHROME, ["tablet", "iOS"]),
        (("desktop", "Firefox iOS", "Mac OS X"), "", ["tablet", "iOS"]),
        (("tablet", "Safari", "Macintosh"), "", ["tablet", "iOS"]),
        (("mobile", "Safari", "Macintosh"), "", ["tablet", "iOS"]),
        (("", "", ""), f"{MAC} Mobile/15E148 [FBAN/FBIOS;FBDV/iPhone15,2]", ["mobile", "iOS"]),
        (("Mobile", "Safari", "Mac OS X"), IPHONE, ["mobile", "iOS"]),
        (("", "", ""), IPHONE, ["mobile", "iOS"]),
        (("", "", ""), MAC_SAFARI, ["desktop", "macOS"]),
        (("", "", ""), MAC_CHROME, ["desktop", "macOS"]),
    ],
)
def test_ios_device_is_distinguished_from_a_mac(vendor_values, user_agent, expected):
    device_type, _, os_name = describe_device("\x1f".join([*vendor_values, user_agent])).split("|")

    assert [device_type, os_name] == expected


@pytest.mark.parametrize(
    "token",
    [
        "ChatGPT-User/1.0",
        "Claude-User/1.0",
        "Perplexity-User/1.0",
        "MistralAI-User/1.0",
        "Amzn-User/0.1",
        "Manus-User/1.0",
        "meta-externalagent/1.1",
        "meta-externalfetcher/1.1",
        "Google-Agent",
        "GoogleAgent-Mariner",
        "Google-NotebookLM",
        "Gemini-Deep-Research",
    ],
)
def test_ai_agent_is_a_crawler(token):
    assert _is_crawler(token)
    assert _is_crawler(f"{MAC_CHROME} (compatible; {token})")


@pytest.mark.parametrize(
    "user_agent",
    [
        "",
        MAC_CHROME,
        f"{MAC_CHROME} Comet/140.0",
        f"{MAC_CHROME} ChatGPT Atlas/1.2025",
        f"{MAC_CHROME} Claude/1.0 Electron/37.0.0",
        f"{IPHONE} Perplexity/2.50",
        f"{IPHONE} GSA/380.0.1",
        f"{IPHONE} [FBAN/FBIOS;FBAV/500.0]",
    ],
)
def test_ai_browser_or_in_app_browser_is_not_a_crawler(user_agent):
    assert not _is_crawler(user_agent)
