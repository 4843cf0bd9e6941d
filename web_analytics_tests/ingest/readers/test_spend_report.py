"""`ad_spend.csv`, as ad platforms export it and as spreadsheets save it."""

from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest

from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.config.settings import Settings
from web_analytics_assets.errors import UserError
from web_analytics_assets.ingest.readers import config_csv
from web_analytics_assets.ingest.rejection import RejectionCode
from web_analytics_assets.models.attribution.intermediate import ad_spend
from web_analytics_tests.support.harness import PipelineHarness, make_event

HEADER = "date,source,campaign,spend\n"
DAY = date(2026, 1, 14)
EXPORTS = {
    "Google Ads": "Campaign report\n14 January 2026 - 15 January 2026\n"
    "Day\tCampaign status\tCampaign\tCurrency code\tCost\tCost / conv.\tSource\n"
    '2026-01-14\tEnabled\tBrand\tEUR\t"1,234.50"\t --\tads\n'
    "2026-01-14\tTotal: Account\t --\tEUR\t1234.50\t --\tads\n"
    " --\tTotal: Campaigns\t --\tEUR\t1234.50\t --\n",
    "Meta": "Reporting starts,Reporting ends,Campaign name,Ad set name,Amount spent (EUR),Platform\n"
    "2026-01-01,2026-01-31,,,1234.5,ads\n"
    "2026-01-14,2026-01-14,Brand,Young,1000,ads\n2026-01-14,2026-01-14,Brand,Old,234.5,ads\n",
    "Microsoft": '"Report Name: Spend"\n"Rows: 1"\n\n'
    '"TimePeriod","CampaignName","CurrencyCode","Spend","utm_source"\n'
    '"1/14/2026","Brand","EUR","1,234.50","ads"\n\n"©2026 Microsoft Corporation. "\n',
    "LinkedIn": "Campaign Performance Report (in UTC)\n\n"
    "Start Date (in UTC)\tCampaign Group Name\tCampaign Name\tCurrency\tTotal Spent\tSource\n"
    "1/14/2026\tAll\tBrand\teur\t1234.5\tads\n",
    "spreadsheet": "Spend;;;\n;;;\nDATE;Source;Campaign;Cost\n14.01.2026; ads ;Brand;1.300,00 €\n"
    ";;;\n14.01.2026;ads;Brand;-65,50 €\nTotal;;;1.234,50 €\n",
}


@pytest.fixture
def read_spend(tmp_path):
    def read_rows(text, encoding="utf-8"):
        data_directory = DataDirectory(tmp_path)
        if text is not None:
            data_directory.ad_spend.write_text(text, encoding)
        relations = SimpleNamespace(
            store=SimpleNamespace(data_directory=data_directory), settings=Settings()
        )
        table = ad_spend.load_rows(relations).drop_columns("other_currencies")
        return [tuple(row.values()) for row in table.to_pylist()]

    return read_rows


@pytest.mark.parametrize("platform", EXPORTS)
def test_an_export_gives_its_spend_without_totals(read_spend, platform):
    encoding = "utf-16" if "\t" in EXPORTS[platform] else "utf-8-sig"

    assert read_spend(EXPORTS[platform], encoding) == [
        (DAY, "ads", "Brand", "EUR", Decimal("1234.5"))
    ]


def test_amounts_keep_their_sign_and_currency(read_spend):
    cells = ["$1,234.50", "(£5.25)", "-CA$3", "7 chf", "--", "1,000"]
    rows = "".join(f'2026-01-14T00:00:00+09:00,ads,c{n},"{cell}"\n' for n, cell in enumerate(cells))

    assert [(row[0], *row[3:]) for row in read_spend(HEADER + rows)] == [
        (DAY, "USD", 1234.5),
        (DAY, "GBP", -5.25),
        (DAY, "CAD", -3),
        (DAY, "CHF", 7),
        (DAY, None, 0),
        (DAY, None, 1000),
    ]


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("Report\nDay,Campaign,Cost\n2026-01-14,a,1", RejectionCode.MISSING_SOURCE_COLUMN, 2),
        ("Week,Source,Campaign,Cost\n2026-01-12,a,b,1", RejectionCode.MISSING_COLUMN, 1),
        ("Day,Source,Campaign,Cost (USD),Cost (EUR)", RejectionCode.AMBIGUOUS_HEADER, 1),
        (
            "Reporting starts,Reporting ends,source,campaign,spend\n2026-01-01,2026-01-31,a,b,1",
            RejectionCode.MULTI_DAY_ROW,
            2,
        ),
        (HEADER + "03/04/2026,a,b,1", RejectionCode.AMBIGUOUS_DATE, 2),
        (HEADER + "Jan 2026,a,b,1", RejectionCode.INVALID_VALUE, 2),
        (HEADER + "2026-01-14,,b,1", RejectionCode.INVALID_VALUE, 2),
        (HEADER + "2026-01-14,a,b,1.2k", RejectionCode.INVALID_VALUE, 2),
        (HEADER + "2026-01-14,a,b,1.234 €", RejectionCode.AMBIGUOUS_NUMBER, 2),
        (HEADER + "2026-01-14,a,b,1,234.50", RejectionCode.TOO_MANY_VALUES, 2),
        (HEADER + "2026-01-14,a,b,1\n2026-01-14,a,Total,1", RejectionCode.AMBIGUOUS_TOTAL, 3),
        (
            "date,source,campaign,spend,currency\n2026-01-14,a,b,$1,EUR",
            RejectionCode.CONFLICTING_CURRENCIES,
            2,
        ),
    ],
)
def test_a_report_that_could_be_misread_is_rejected(read_spend, text, code, line):
    with pytest.raises(UserError, match=rf"ad_spend\.csv: .*line {line}\b") as raised:
        read_spend(text)

    assert raised.value.__cause__.code == code


@pytest.mark.integration
@pytest.mark.parametrize(("currency", "expected_spend"), [("CAD", 10), ("EUR", 8)])
def test_a_dollar_sign_is_usd_unless_the_orders_are_in_other_dollars(
    tmp_path, currency, expected_spend
):
    harness = PipelineHarness(tmp_path, ["campaign_performance"], models_only=True)
    harness.data_directory.ad_spend.write_text(HEADER + "2026-01-14,ads,Brand,$10")
    harness.data_directory.exchange_rates.write_text("date,currency,rate\n2026-01-01,USD,0.8")
    harness.deliver_events([make_event("a", event_name="purchase", revenue=5, currency=currency)])

    assert harness.run().get_rows("marts.campaign_performance", "sum(spend)") == [(expected_spend,)]


def test_a_missing_file_has_no_rows_and_needs_no_connection(read_spend, monkeypatch):
    monkeypatch.delattr(config_csv, "_connect_with_macros")

    assert read_spend(None) == []


def test_the_users_file_replaces_the_demos(read_spend, tmp_path):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo" / "ad_spend.csv").write_text(HEADER + "2026-01-14,demo,,1")

    assert read_spend(None) == [(DAY, "demo", None, None, 1)]
    assert read_spend(HEADER + "2026-01-14,user,,2") == [(DAY, "user", None, None, 2)]
