"""Keeps the `advice` column of checks, which can quote an event, out of alerts and stored text."""

import re
from typing import Any

from web_analytics_assets.incremental.checks import CheckResult

# For each built-in check, the advice that an alert may contain, as a template over the columns of
# a violating row. A template names only columns that contain counts, settings or fixed text.
ALERT_ADVICE_TEMPLATES = {
    "currency_is_certain": "Some orders name no currency. Set currency in settings.toml",
    "dimensions_have_values": "{advice}",
    "event_names_are_known": "{setting} names {name}, which no event is called",
    "few_rows_are_rejected": "{advice}",
    "no_user_has_most_devices": "A user id is on {devices} devices. Add it to placeholder_user_ids",
    "order_ids_are_real": "An order id has over three people. Add it to placeholder_ids",
    "partitions_are_few": "{advice}",
    "rates_are_known": "No rate is known for {currency}. Add it to exchange_rates.csv",
    "rates_are_recent": "The rate of {currency} is from {rate_date}. Add it to exchange_rates.csv",
    "recent_orders_have_amounts": "{advice}",
    "server_events_are_few": "{advice}",
    "spend_has_rates": "No rate is known for the spend in {currency}",
    "trackers_do_not_overlap": "{advice}",
}
# Matches `CheckResult.headline`, with the prefix that an alert gives it.
HEADLINE_PATTERN = re.compile(
    r"(?<![\w.])(?:(?:Error|Warning) on )?[\w.]+: \w+ found [\d,]+ offending rows?"
    r"(?: \(\d{4}-\d\d-\d\d(?: to \d{4}-\d\d-\d\d)?\))?"
)
RUN_LINK_PATTERN = re.compile(r"^\S*/runs/[\da-f-]{36}\Z", re.MULTILINE)


def format_alert_advice(rule: str, row: dict[str, Any]) -> str:
    """Fill the template of the built-in check `rule` from a violating `row`."""
    # An event's currency field can contain any text, so only a three-letter code is quoted.
    is_currency_code = re.fullmatch("[A-Z]{3}", str(row.get("currency")))
    values = row if is_currency_code else row | {"currency": "a currency"}
    return ALERT_ADVICE_TEMPLATES[rule].format_map(values)


def remove_advice(text: str) -> str:
    """From the first check headline in `text` on, keep only the headlines and the run's link.

    Advice follows its headline and can span lines, so its end cannot be found.
    """
    if not (first_headline := HEADLINE_PATTERN.search(text)):
        return text
    kept_lines = [*HEADLINE_PATTERN.findall(text), *RUN_LINK_PATTERN.findall(text)]
    return text[: first_headline.start()] + "\n".join(kept_lines)


def format_check_alert(result: CheckResult) -> str:
    """Return the headline, plus any advice that cannot quote an event."""
    check = result.check
    if not check.is_user_defined and check.rule in ALERT_ADVICE_TEMPLATES:
        return result.join_advice(format_alert_advice(check.rule, row) for row in result.sample)
    return result.message if any("advice" in row for row in result.sample) else result.headline
