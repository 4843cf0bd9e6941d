"""The events, settings and server that the tests of the report and the dashboard share."""

import json
import os
import re
import shutil
import socket
import threading
from contextlib import contextmanager
from html import unescape
from http.client import HTTPConnection
from urllib.parse import quote, urlencode

import pytest
import uvicorn

from web_analytics_assets.report.page import write_report
from web_analytics_assets.server.app import create_app
from web_analytics_assets.server.sql.job import Limits
from web_analytics_assets.server.sql.route import create_sql_route
from web_analytics_assets.user_events.reader import UserEventsReader
from web_analytics_tests.support.harness import make_event

MARKUP = "a<img src=x onerror=alert(1)>"
LONG_STEP = "a_step_with_a_very_long_name_" * 3
LAST_COMPLETE_DAY = 62  # Tuesday 3 March.
TOKEN = "s3cret"
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
CHROMIUM_FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
SMALL_COUNTRIES = ("AT", "BE", "CH", "DK", "ES", "FI", "GR", "HU", "IT", "JP")
SHOP_SPEND = (
    "date,source,campaign,spend\n2026-02-27,newsletter,SPRING,20\n2026-02-27,bing,unseen,4\n"
)
SHOP_SETTINGS = f"""
currency = "EUR"
dimensions.plan = "plan"
funnels = [
    {{name = "<img>Buy", steps = ["page_view", "{LONG_STEP}", "purchase"], window_hours = 48}},
    {{name = "Unused", steps = ["refund", "</style><img>"]}},
]
"""


def make_page_view(device, time, on, path="/", user=None, **fields):
    url = f"https://shop.example{path}"
    return make_event(device, time, user, on=on, event_name="page_view", url=url, **fields)


def make_purchase(device, time, on, revenue, **fields):
    return make_event(device, time, on=on, event_name="purchase", revenue=revenue, **fields)


def generate_shop_events():
    """Eight people a day, of whom some return, until the traffic ends at 03:00 on day 63."""
    for on in range(1, LAST_COMPLETE_DAY + 2):
        for n in range(8 if on <= LAST_COMPLETE_DAY else 2):
            yield make_page_view(f"d{(on * 5 + n * n) % (on + 30)}", f"{3 * n:02}:00:00", on)
    for on, revenue in ((20, 7), (50, 10), (58, 20), (62, 40)):
        campaign = "Spring" if on > 20 else "Winter"
        path = f"/?utm_medium=email&utm_source=newsletter&utm_campaign={campaign}"
        items = [{"item_id": "m1", "item_name": "Mug" if on > 20 else "=1+1", "price": revenue}]
        yield make_page_view("buyer", "12:00:00", on, path, user="15", country="DE")
        yield make_event("buyer", "12:01:00", on=on, event_name=LONG_STEP)
        yield make_purchase("buyer", "12:02:00", on, revenue, items=json.dumps(items))
    # An attempt that goes less far than the one earlier that day, in a session of its own.
    yield make_page_view("tablet", "18:00:00", 58, user="15", country="FR")
    for country in SMALL_COUNTRIES:
        for time in ("08:00:00", "09:00:00"):
            yield make_page_view(country, time, 20, country=country)
    yield make_purchase("d1", "22:00:00", 60, 5)
    yield make_purchase("old", "10:00:00", -2400, 123456789)
    yield make_purchase(None, "10:00:00", 59, 3)
    yield make_purchase("d2", "22:00:00", 10, 500, currency="XTS")
    yield make_page_view("phone", "13:00:00", 62, "/products/iphone-15", user="15", plan=MARKUP)
    for path in ("/products/15", "/users/user-77aa41", "/users/ann%40example.com", "/a@2x.png"):
        yield make_page_view("laptop", "14:00:00", 62, path, user="user-77aa41")
    tags = urlencode({"utm_source": MARKUP, "utm_campaign": MARKUP})
    yield make_page_view("odd", "15:00:00", 62, f"/{quote(MARKUP)}?{tags}")


def build_report(harness, settings=""):
    """Build every table except `user_events`, which the report does not read, and write it."""
    harness.write_settings(f"user_events = false\n{settings}")
    write_report(harness.run().data_directory, harness.data_directory.report)
    return harness


def extract_text(markup):
    body = markup.partition("</head>")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


@contextmanager
def launch_chromium():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Playwright passes --no-sandbox unless told otherwise. Only root needs it.
        yield playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=CHROMIUM_FLAGS.split(),
            chromium_sandbox=os.geteuid() != 0,
        )


class DashboardClient:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def send_request(self, path, body=None, **headers):
        """Return the response, with its body in `text`. By default it sends the bearer token."""
        connection = HTTPConnection("127.0.0.1", self.port)
        headers = {"Authorization": f"Bearer {TOKEN}"} | headers
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode("utf-8-sig")
        connection.close()
        return response

    def fetch_text(self, path):
        return extract_text(self.send_request(path).text)


@contextmanager
def serve_dashboard(data_directory):
    """Serve as `serve --sql` does with `TOKEN`, but in a thread, to save the import time."""
    sql_route = create_sql_route(data_directory, Limits(seconds=10, memory_mb=100, rows=10))
    app = create_app(UserEventsReader(data_directory), ["127.0.0.1"], TOKEN, sql_route)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = DashboardClient(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join()
