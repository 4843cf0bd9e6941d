"""Finds the currency that a formatted amount or a column name states, by its sign or its code."""

import re
from collections.abc import Iterable

from web_analytics_assets.ingest.readers.config_csv import create_value_error
from web_analytics_assets.ingest.rejection import RejectedFileError, RejectionCode

UNIQUE_SIGNS = {
    **{"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₪": "ILS", "₺": "TRY", "₴": "UAH"},
    **{"₽": "RUB", "₫": "VND", "฿": "THB", "₱": "PHP", "₦": "NGN", "ZŁ": "PLN", "KČ": "CZK"},
    **{"US$": "USD", "CA$": "CAD", "C$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD"},
    **{"HK$": "HKD", "S$": "SGD", "MX$": "MXN", "NT$": "TWD", "R$": "BRL", "円": "JPY"},
}
SHARED_SIGNS = {
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP", "UYU"),
    "¥": ("JPY", "CNY"),
}
"""The currencies that are written with each sign. The first is the default."""
SIGN_PATTERN = re.compile(
    r"\s*([^\W\d]{0,2}[^\w\s.,'\u2019()+\u2212\u2013\u2014-]|[^\W\d]{2,3}|円)\s*"
)


def is_currency(label: str) -> bool:
    """Return whether the upper-case `label` is a known sign or an ISO 4217 code."""
    import pycountry  # Slow to import, and needed only where there is a file.

    return label in UNIQUE_SIGNS | SHARED_SIGNS or (
        len(label) == 3 and pycountry.currencies.get(alpha_3=label) is not None
    )


def split_currency(text: str) -> tuple[str, str | None]:
    """Return the amount `text` without its currency, and that currency's sign or code."""
    if (match := SIGN_PATTERN.search(text)) and is_currency(label := match[1].upper()):
        before, after = text[: match.start()], text[match.end() :]
        if not (before[-1:].isdigit() and after[:1].isdigit()):
            return before + after, label
    return text, None


def resolve_currencies(line: int, labels: Iterable[str | None]) -> tuple[str, ...]:
    """Return the codes that fit all of a row's `labels`, the default first. No label gives none."""
    stated_labels = [label.upper() for label in labels if label]
    for label in stated_labels:
        # `exchange_rates.csv` can define a code that is not in ISO 4217.
        if not (re.fullmatch("[A-Z]{3}", label) or is_currency(label)):
            raise create_value_error(line, label, "a currency's code", "EUR")
    if not stated_labels:
        return ()
    first, *others = (
        SHARED_SIGNS.get(label) or (UNIQUE_SIGNS.get(label, label),) for label in stated_labels
    )
    if codes := tuple(code for code in first if all(code in other for other in others)):
        return codes
    raise RejectedFileError(
        RejectionCode.CONFLICTING_CURRENCIES, line=line, labels=" and ".join(stated_labels)
    )
