import pytest

from web_analytics_tests.support.harness import PipelineHarness
from web_analytics_tests.support.reports import (
    SHOP_SETTINGS,
    SHOP_SPEND,
    build_report,
    generate_shop_events,
    serve_dashboard,
)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A built data directory with its report, which tests only read."""
    harness = PipelineHarness(tmp_path_factory.mktemp("shop"))
    harness.deliver_events(generate_shop_events())
    harness.data_directory.ad_spend.write_text(SHOP_SPEND)
    return build_report(harness, SHOP_SETTINGS)


@pytest.fixture(scope="module")
def dashboard(shop):
    with serve_dashboard(shop.data_directory) as client:
        yield client
