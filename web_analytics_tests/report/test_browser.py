"""The layout and controls of the report and the dashboard, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from web_analytics_tests.support.harness import get_day
from web_analytics_tests.support.reports import LAST_COMPLETE_DAY, MARKUP, TOKEN, launch_chromium

pytestmark = pytest.mark.integration
LAYOUT_SCRIPT = """[...document.querySelectorAll('main *')].filter(element => element.checkVisibility())
    .map(element => [element.getBoundingClientRect().right, parseFloat(getComputedStyle(element).fontSize)])"""


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def dashboard_page(browser, dashboard):
    """The shop's dashboard, which must log no message and request no other host."""
    page, messages = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.goto(f"{dashboard.url}/?metric=revenue")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    page.locator("#metric-revenue:checked").wait_for()
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(error))
    page.on(
        "request", lambda request: request.url.startswith(dashboard.url) or messages.append(request)
    )
    yield page
    page.close()
    assert messages == []


def assert_page_fits(page):
    edges, fonts = zip(*page.evaluate(LAYOUT_SCRIPT), strict=True)
    assert max(edges) <= 390
    assert min(fonts) >= 12


@pytest.fixture
def page(browser, shop):
    """The shop's report, which must log no message and request no other URL."""
    page, page_activity = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: page_activity.append(message.text))
    page.on("pageerror", lambda error: page_activity.append(error))
    page.on("request", lambda request: page_activity.append(request.url))
    page.goto(shop.data_directory.report.as_uri())
    yield page
    page.close()
    assert page_activity == [shop.data_directory.report.as_uri()]


def test_each_period_shows_the_metrics_of_the_marts(page, shop):
    def get_expected_metrics(last, length, active):
        days = f"between '{get_day(last - length + 1)}' and '{get_day(last)}'"
        ((people, sessions, bounces, conversions, revenue),) = shop.fetch_rows(f"""
            from (select {active} from marts.active_users where event_date = '{get_day(last)}'),
                (select sum(session_count), sum(bounce_count) from marts.daily_sessions where session_start_date {days}),
                (select sum(conversions), sum(revenue) from marts.channels where event_date {days})
        """)
        return [
            f"{people}",
            f"{sessions}",
            f"{bounces / sessions:.1%}",
            f"{conversions}",
            f"{revenue:.2f}",
        ]

    for length, active in ((1, "dau"), (7, "wau"), (30, "mau")):
        page.get_by_role("radio", name=re.compile(f"^{length} day")).click()

        now, before = (
            get_expected_metrics(last, length, active)
            for last in (LAST_COMPLETE_DAY, LAST_COMPLETE_DAY - length)
        )
        assert page.locator(".tiles b:visible").all_inner_texts() == now
        assert page.locator(".tiles .previous:visible").all_inner_texts() == [
            f"was {value}" for value in before if value not in ("0", "0.00")
        ]
        assert page.locator(".identity .chosen + td:visible").inner_text() == now[0]
        for title in ("Channels", "Sources", "Countries", "Landing pages", "Plan"):
            card = page.locator(f"section:visible:has(h2:text-is('{title}'))")
            for column, total in ((2, now[1]), (4, now[4])):
                cells = card.locator(f"td:nth-child({column}) > :first-child").all_inner_texts()
                assert sum(map(float, cells)) == float(total)


def test_changing_the_period_by_keyboard_keeps_the_metric_and_the_scroll_position(page):
    page.get_by_role("radio", name="Net revenue").check()
    page.locator("#daily summary").press("Enter")
    page.evaluate("scrollTo(0, 300)")

    page.get_by_role("radio", name="30 days").press("ArrowLeft")

    assert page.evaluate("scrollY") == 300
    assert page.locator(".traffic h2:visible").inner_text() == "25 Feb to 3 Mar 2026"
    assert page.locator("figcaption b:visible").inner_text() == "Net revenue by day"
    assert page.locator(".traffic th[scope=row]:visible").count() == 7 + 7 + 1


def test_a_narrow_viewport_shows_every_number_and_event_text_is_escaped(page):
    page.locator("#daily summary").click()

    assert_page_fits(page)
    assert page.locator("img").count() == 0
    assert page.locator("section:visible:not(.movers)", has_text=MARKUP).count() == 5

    page.get_by_role("link", name="Funnels").click()

    expect(page.locator(".worst:visible")).to_be_in_viewport()


def test_two_filters_survive_back_and_reload_and_equal_a_direct_query(dashboard_page, shop):
    page = dashboard_page

    def expect_metrics(condition):
        ((people, sessions, bounce_rate, conversions, revenue),) = shop.fetch_rows(f"""
            select count(distinct resolved_id), count(*), avg((not is_engaged)::int), sum(conversions), sum(revenue)
            from gold.sessions where session_start_date between '2026-02-02' and '2026-03-03' and {condition}
        """)
        expect(page.locator(".tiles b")).to_have_text(
            [f"{people}", f"{sessions}", f"{bounce_rate:.1%}", f"{conversions}", f"{revenue:.2f}"]
        )

    page.get_by_role("radio", name="Bounce rate").check()
    page.locator("#card-breakdowns-channel").get_by_role("link", name="direct").click()
    expect_metrics("channel = 'direct'")
    france = page.locator("#card-breakdowns-country").get_by_role("link", name="France")
    france.press("Enter")
    expect_metrics("channel = 'direct' and country = 'FR'")
    expect(france).to_be_focused()
    expect(france).to_be_in_viewport()
    expect(page.get_by_role("link", name="Clear all")).to_be_in_viewport(ratio=1)
    assert page.evaluate("new URLSearchParams(location.search).getAll('filter')") == [
        "channel:direct",
        "country:FR",
    ]

    page.reload()
    expect_metrics("channel = 'direct' and country = 'FR'")
    page.go_back()
    expect_metrics("channel = 'direct'")
    expect(page.get_by_role("radio", name="Bounce rate")).to_be_checked()
    assert TOKEN not in page.url + page.evaluate("document.cookie")


def test_markup_in_a_campaign_a_page_or_a_filter_stays_text(dashboard_page):
    page = dashboard_page

    page.locator("#card-breakdowns-campaign").get_by_role("link", name=MARKUP).click()

    expect(page.locator(".chips b")).to_have_text(MARKUP)
    expect(page.locator("#card-pages .bar")).to_have_text(f"/{MARKUP}")
    assert page.locator("img").count() == 0
    assert_page_fits(page)


def test_typing_searches_all_rows_and_keeps_the_focus(dashboard_page):
    page = dashboard_page
    page.get_by_role("link", name="All rows of Countries").click()

    page.get_by_label("Search countries").press_sequentially("germ")

    expect(page.locator(".bar")).to_have_text(["Germany"])
    expect(page.get_by_label("Search countries")).to_be_focused()
    assert_page_fits(page)


def test_nine_digit_amounts_fit_a_narrow_viewport(dashboard_page, dashboard):
    dashboard_page.goto(f"{dashboard.url}/?from=2019-06-06&to=2019-06-07&metric=revenue")
    dashboard_page.locator("#daily summary").click()

    expect(dashboard_page.locator(".tiles .revenue b")).to_have_text("123,456,789.00")
    assert_page_fits(dashboard_page)

    dashboard_page.get_by_role("link", name="All rows of Channels").click()

    expect(dashboard_page.locator(".listing")).to_contain_text("123,456,789.00")
    assert_page_fits(dashboard_page)
