"""The tracker in Chromium, on a page of another origin."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx2
import pytest

from web_analytics_tests.support.collector import WRITE_KEY, read_spool, start_command, wait_until
from web_analytics_tests.support.loopback import find_free_port
from web_analytics_tests.support.reports import launch_chromium

pytestmark = pytest.mark.integration

# The default user agent, HeadlessChrome, is a bot's.
USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
PAGE = """<!doctype html>
<script defer src="http://127.0.0.1:{port}/script.js" data-write-key="{key}" {attribute}></script>
<script>window.webAnalytics ||= []</script>
<a href="/checkout">Checkout</a>
<button onclick="webAnalytics.identify('user-42')">Sign in</button>
"""
ORDER = {"order_id": "1001", "revenue": 49.9, "currency": "USD"}


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def site(browser, harness):
    """Serve `PAGE` at every path. Under /private it stores nothing, and /early queues calls."""
    port = find_free_port()

    class PageHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            attribute = 'data-storage="none"' if self.path.startswith("/private") else ""
            page = PAGE.format(port=port, key=WRITE_KEY, attribute=attribute)
            if self.path == "/early":
                page += "<script>webAnalytics.push(['unknown'], ['track', 'Queued'])</script>"
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, *_):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), PageHandler) as server,
        browser.new_context(user_agent=USER_AGENT) as context,
    ):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        variables = {"write_keys": WRITE_KEY, "allowed_origins": json.dumps([url])}
        yield SimpleNamespace(
            url=url,
            page=context.new_page(),
            start_collector=lambda seconds: start_command(
                harness, "collect", port, refresh_seconds=seconds, **variables
            ),
        )
        server.shutdown()


def test_a_visitor_who_browses_signs_in_and_buys_is_one_person_on_the_dashboard(site, harness):
    page, port = site.page, find_free_port()
    dashboard = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def get_summary(**parameters):
        response = dashboard.get("/api/summary", params=parameters)
        summary = response.json() if response.is_success else {}
        return [summary.get(key) for key in ("people", "sessions", "conversions", "revenue")]

    with site.start_collector(1), start_command(harness, "serve", port), dashboard:
        page.goto(f"{site.url}/?utm_source=newsletter&utm_medium=email")
        page.evaluate("history.pushState(null, '', '/products/hat')")
        page.get_by_text("Checkout").click()
        page.wait_for_url("**/checkout")
        page.get_by_text("Sign in").click()
        page.evaluate(
            "order => addEventListener('pagehide', () => webAnalytics.track('Order Completed', order))",
            ORDER,
        )
        page.close(run_before_unload=True)
        page = page.context.new_page()

        wait_until(lambda: get_summary()[2], interval_seconds=0.5)
        assert get_summary() == get_summary(filter="channel:email") == [1, 1, 1, 49.9]
        page.goto(str(dashboard.base_url))
        assert "newsletter" in page.text_content("main")

    assert harness.get_rows(
        "silver.events_parsed", "event_name, user_id, platform", "event_ts"
    ) == [
        *[("page", None, "web")] * 3,
        ("identify", "user-42", "web"),
        ("Order Completed", "user-42", "web"),
    ]


def test_navigation_reset_consent_and_retries(site, harness):
    page, seen_ids = site.page, set()

    def read_new_messages(count):
        """Return (event or path, device, user) for the next `count` messages."""
        wait_until(
            lambda: page.wait_for_timeout(1) or len(read_spool(harness)) >= len(seen_ids) + count
        )
        messages = [line for line in read_spool(harness) if line["messageId"] not in seen_ids]
        seen_ids.update(line["messageId"] for line in messages)
        return sorted(
            (
                line.get("event") or line["context"]["page"]["url"].removeprefix(site.url),
                line.get("anonymousId"),
                line.get("userId"),
            )
            for line in messages
        )

    with site.start_collector(0):
        page.goto(f"{site.url}/private")
        page.evaluate("webAnalytics.track('Anonymous')")
        assert read_new_messages(2) == [("/private", None, None), ("Anonymous", None, None)]
        assert page.context.storage_state() == {"cookies": [], "origins": []}

        page.evaluate("webAnalytics.setConsent(true)")
        ((name, device, _),) = read_new_messages(1)
        assert name == "Consent Granted" and device

        page.goto(f"{site.url}/early")
        page.evaluate("history.replaceState(null, '', '?sort=price'); location.hash = 'reviews'")
        page.evaluate("location.hash = '/route'")
        assert read_new_messages(3) == [
            (name, device, None) for name in ("/early", "/early?sort=price#/route", "Queued")
        ]

        page.evaluate(
            "webAnalytics.identify(42); webAnalytics.reset(); webAnalytics.track('Signed Out')"
        )
        identified, (_, new_device, user) = read_new_messages(2)
        assert identified[1:] == (device, "42") and new_device not in (None, device) and not user

        page.route("**/v1/batch", lambda route: route.abort(), times=1)
        page.evaluate("webAnalytics.setConsent(false); webAnalytics.track('Retried')")
        assert read_new_messages(1) == [("Retried", None, None)]
        assert page.evaluate("localStorage.length") == 0


def test_landing_page_order_tokens_and_deletion_of_stored_ids(site, harness):
    page = site.page

    def read_messages(count):
        wait_until(lambda: page.wait_for_timeout(1) or len(read_spool(harness)) >= count)
        return sorted(read_spool(harness), key=lambda line: (line["timestamp"], line["messageId"]))

    with site.start_collector(0):
        page.goto(f"{site.url}/private?utm_source=newsletter#access_token=secret")
        page.evaluate("""() => {
            navigation.addEventListener("navigate", (event) => event.intercept(), { once: true });
            return navigation.navigate("/next").finished.then(() => {});
        }""")
        page.evaluate(
            "webAnalytics.setConsent(true); [...'abcdef'].forEach(n => webAnalytics.track(n))"
        )
        messages = read_messages(9)
        assert [line.get("event") for line in messages] == [
            None,
            None,
            "Consent Granted",
            *"abcdef",
        ]
        landing_url = f"{site.url}/private?utm_source=newsletter"
        assert [line["context"]["page"]["url"] for line in messages[:3]] == [
            landing_url,
            f"{site.url}/next",
            landing_url,
        ]
        assert "secret" not in str(messages)

        other_page = page.context.new_page()
        other_page.goto(f"{site.url}/private")
        for call in ("reset()", "setConsent(false)"):
            page.evaluate("webAnalytics.setConsent(true); webAnalytics.identify('user-42')")
            other_page.wait_for_function("localStorage.webAnalytics?.includes('user-42')")
            page.evaluate("window.isNotified = false; onstorage = () => { isNotified = true }; 0")
            other_page.evaluate(f"webAnalytics.{call}")
            page.wait_for_function("isNotified")
            assert page.evaluate("webAnalytics.identify('other'); localStorage.length") == 0
