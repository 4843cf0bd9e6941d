"""An open dashboard follows each publishing."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from web_analytics_assets.report.page import write_report
from web_analytics_tests.support.harness import DAY
from web_analytics_tests.support.reports import (
    TOKEN,
    extract_text,
    launch_chromium,
    make_page_view,
    serve_dashboard,
)

pytestmark = pytest.mark.integration
TABLES = [
    *("daily_breakdown", "daily_user_lifecycle", "daily_active_users_by_method", "active_users"),
    *("channels", "restatements", "load_audit", "eventstream_with_identity"),
]
TIMEOUT_MS = 20_000


def test_an_open_page_shows_the_first_event_a_restatement_and_an_erasure(harness):
    today = (datetime.now(UTC).date() - DAY).days + 1
    with launch_chromium() as browser, serve_dashboard(harness.data_directory) as dashboard:
        page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {TOKEN}"})
        page.goto(dashboard.url)
        expect(page.locator("h2")).to_have_text("Nothing is published yet")

        harness.deliver_events([make_page_view("phone", "00:00:00", today, user="ann")])
        harness.run()

        expect(page.locator(".tiles b")).to_have_text(["1", "1", "100.0%"], timeout=TIMEOUT_MS)
        expect(page.locator("[aria-current]")).to_have_text("Today")

        harness.deliver_events([make_page_view("laptop", "10:00:00", today - 1)])
        harness.run()

        expect(page.locator(".metric-sessions .point.restated")).to_have_count(
            1, timeout=TIMEOUT_MS
        )
        write_report(harness.data_directory, harness.data_directory.report)
        assert "Sessions 0 1 late events" in extract_text(harness.data_directory.report.read_text())

        page.get_by_label("User or device id").fill("ann")
        page.keyboard.press("Enter")
        expect(page.locator(".person h2")).to_have_text("u:ann")

        harness.forget("ann")

        expect(page.get_by_role("alert")).to_contain_text("No user or device", timeout=TIMEOUT_MS)
