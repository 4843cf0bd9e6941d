"""The causes for which an input file is rejected, each with a code, a summary and a message."""

from enum import Enum, unique
from typing import Any

from web_analytics_assets.errors import UserError

_SIZE_LIMIT = "it exceeds a size limit"
_DAMAGED = "it is damaged or truncated"
_UNCLOSED_QUOTE = "an unclosed quote merges some of its rows into one value"
_ENCODING = "it is not text in the expected encoding"
_INVALID = "it is invalid"
_ENCODING_REMEDY = (
    'Save it as UTF-8, or name its encoding in settings.toml, such as encoding = "cp1252" or'
    ' encoding = "utf-16"'
)


@unique
class RejectionCode(Enum):
    """A summary and a message template.

    The message can quote a column name, an id or a row. The summary quotes nothing, so it may be
    stored in files that erasure does not redact.
    """

    NOT_ACCESSIBLE = "it cannot be read", "{detail}"
    UNKNOWN_FORMAT = (
        "its columns match no known format",
        "its columns ({column_list:.300}) match no known format. A native file needs event_ts, and"
        " device_id or user_id. `web-analytics inspect FILE` prints a mapping to start from",
    )
    AMBIGUOUS_COLUMNS = (
        "two of its columns could be the same field",
        "its columns {column_list} could each be {name}. Rename one",
    )
    INVALID_MAPPING = (
        "its mapping in settings.toml fails",
        "its mapping in settings.toml fails: {detail}",
    )
    AMBIGUOUS_DATE_ORDER = (
        "its dates could have the day or the month first",
        "its dates, such as 03/04/2026, could have the day or the month first."
        ' Set date_order = "dmy" or "mdy" in settings.toml',
    )
    AMBIGUOUS_DECIMAL_SEPARATOR = (
        "its amounts could have a decimal comma or a thousands separator",
        "its revenue, such as 1,234 or 1.234, could have a decimal or a thousands separator."
        ' Set decimal_separator = "," or "." in settings.toml',
    )
    ROUNDED_IDS = (
        "a spreadsheet has rounded its ids",
        "it has ids such as {example}, which a spreadsheet has rounded, so that different people"
        " would become one. Export it again with the ids as text",
    )
    EVENT_TYPE_AS_ID = (
        "its event_id column contains event types",
        "{repeat_count:,} of its {row_count:,} rows repeat an earlier row's event_id, such as"
        " {example!r}, at another time, so that column contains event types. To ignore it, add to"
        ' settings.toml:\n[[files]]\npattern = {pattern}\nfields.event_id = ""',
    )
    NO_READABLE_ROW = (
        "it has no readable row",
        "it has no readable row: {malformed_count:,} are malformed and {bad_timestamp_count:,}"
        " have no valid timestamp. `web-analytics inspect FILE` shows them",
    )
    NO_READABLE_JSON = (
        "it has no readable row",
        "it has no readable JSON record. It may be truncated, or exceed the limit of"
        " {limit_mib} MiB for one document",
    )
    TEXT_ABOVE_JSON = (
        "it has other text above its JSON",
        "it has other text above its JSON, which starts on line {line}",
    )
    SPREADSHEET = "it is a spreadsheet", "it is a spreadsheet. Save it as CSV (UTF-8)"
    UNSUPPORTED_CONTAINER = (
        "its file type is not supported",
        "its file type is {container}, which is not supported. {remedy}",
    )
    WRONG_ENCODING = _ENCODING, "it is not {encoding} text. " + _ENCODING_REMEDY
    BINARY_CONTENT = _ENCODING, "it is not Parquet and not UTF-8 text. " + _ENCODING_REMEDY
    NESTED_COMPRESSION = (
        "it is compressed more than once",
        "it is compressed more than once. Unpack it first",
    )
    MEMBER_PATH_HAS_FIELDS = (
        "the paths inside the zip change how its members are read",
        "the path of its member {member} has a partition value or a table name, which is not read"
        " inside a zip. Unpack it first, and keep its directories",
    )
    MIXED_DELIMITERS = (
        "its members may have different decimal separators",
        "its members have different delimiters, so one does not show the decimal separator of"
        " another's revenue, such as 1,234 or 1.234. Unpack it first",
    )
    DAMAGED = _DAMAGED, "it is damaged or truncated ({detail:.200})"
    DAMAGED_PARQUET = _DAMAGED, "it is a Parquet file that is damaged or truncated"
    DAMAGED_ARCHIVE = _DAMAGED, "the archive cannot be opened: {detail}"
    UNCLOSED_QUOTE = (
        _UNCLOSED_QUOTE,
        "line {line} opens a quote that never closes, so the rows after it become one value",
    )
    STRAY_QUOTES = (
        _UNCLOSED_QUOTE,
        "line {line} opens a quote that closes only on line {closing_line}, so the rows"
        ' between become one value. Escape a quote in a value by doubling it, as in "27"" monitor"',
    )
    LINE_TOO_LONG = (
        _SIZE_LIMIT,
        "line {line} exceeds the limit of {limit_mib} MiB, or opens a quote that never closes,"
        " so the rows after it become one value",
    )
    RECORD_TOO_LARGE = _SIZE_LIMIT, "it has a record over the limit of {limit_mib} MiB"
    TOO_MANY_COLUMNS = _SIZE_LIMIT, "it has over {limit:,} columns, which is the limit"
    TOO_MANY_MEMBERS = _SIZE_LIMIT, "it has over {limit:,} members"
    EXPANSION_TOO_LARGE = (
        _SIZE_LIMIT,
        "it expands to over {limit} times its size, which is the limit. If it does contain events,"
        " unpack it first",
    )

    # The causes for the files that `config_csv` reads.
    NOT_UTF8 = _ENCODING, "it is not UTF-8 text. Save it as CSV (UTF-8)"
    EMPTY_LOOKUP = _INVALID, "it is empty. Its first line must name the columns"
    MISSING_HEADER = _INVALID, "line 1 must be the header {header}"
    INVALID_COLUMN_NAME = _INVALID, "column {position} needs a unique name in the header"
    MISPLACED_QUOTE = _INVALID, "line {line} has a misplaced quote"
    TOO_MANY_VALUES = _INVALID, "line {line} has more values than the {limit} expected"
    UNITS_ROW = _INVALID, "line {line} contains units or notes, not values. Delete it"
    TOTALS_ROW = _INVALID, "line {line} contains the totals of the other rows. Delete it"
    INVALID_VALUE = (
        _INVALID,
        "line {line} has {value!r:.40} for {name}. Expected a value such as {example}",
    )
    DUPLICATE_RATE = _INVALID, "line {line} has a second rate for {currency} on {day}"
    MISSING_COLUMN = (
        _INVALID,
        "the header on line {line} has no column for {names}. Add or rename one",
    )
    MISSING_SOURCE_COLUMN = (
        _INVALID,
        "the header on line {line} has no source column. Add one with the utm_source of the ads,"
        " such as google",
    )
    AMBIGUOUS_HEADER = (
        _INVALID,
        "on line {line}, the columns {names} could each be the {field}. Rename or delete one",
    )
    AMBIGUOUS_TOTAL = (
        _INVALID,
        "on line {line}, {value!r:.40} could be a campaign or the total of other rows. Delete the"
        " row, or rename the campaign",
    )
    MULTI_DAY_ROW = (
        _INVALID,
        "line {line} covers {start:.40} to {end:.40}. Export the report with a breakdown by day",
    )
    CONFLICTING_CURRENCIES = _INVALID, "line {line} has its amount in both {labels}"
    INCOMPLETE_OVERRIDE = _INVALID, "line {line} needs both a device_id and a user_id"
    CONFLICTING_OVERRIDE = (
        _INVALID,
        "line {line} assigns device {device} to user {user}, and line {first_line} assigns it to"
        " user {first_user}",
    )
    ROUNDED_ID = (
        _INVALID,
        "line {line} has the id {value}, which a spreadsheet has rounded. Save the ids as text",
    )
    AMBIGUOUS_NUMBER = (
        _INVALID,
        "on line {line}, {value} could have a decimal or a thousands separator. {remedy}",
    )
    AMBIGUOUS_DATE = (
        _INVALID,
        "on line {line}, {value} could have the day or the month first. {remedy}",
    )

    def __init__(self, summary: str, template: str) -> None:
        self.summary, self.template = summary, template


class RejectedFileError(UserError):
    """One input file cannot be loaded. The message is the cause; the loader adds the file name."""

    def __init__(self, code: RejectionCode, **parameters: Any) -> None:
        super().__init__(code)  # `args` and `__dict__` restore it after pickling by an executor.
        self.code, self.parameters = code, parameters

    def __str__(self) -> str:
        return self.code.template.format(**self.parameters)


Rejections = dict[str, RejectedFileError]
"""The cause for each file name that was not loaded."""


def create_access_error(detail: object) -> RejectedFileError:
    """Return the rejection of a file or an object that cannot be listed, opened or fetched."""
    return RejectedFileError(RejectionCode.NOT_ACCESSIBLE, detail=str(detail))
