"""Jinja environments for the report's HTML and SQL, with compiled templates cached on disk."""

from contextlib import suppress
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, select_autoescape
from jinja2.bccache import Bucket

from web_analytics_assets.common.messages import pluralize
from web_analytics_assets.common.package_cache import CACHE_DIRECTORY
from web_analytics_assets.common.quoting import quote_identifier, quote_literal
from web_analytics_assets.report import formats

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
QUERY_DIRECTORY = Path(__file__).with_name("queries")
FILTERS = {
    "amount": formats.format_amount,
    "dates": formats.format_date_range,
    "duration": formats.format_duration,
    "hours": formats.format_hours,
    "identifier": quote_identifier,
    "literal": quote_literal,
    "number": formats.format_number,
    "people": formats.format_people,
    "percent": formats.format_percent,
    "pluralize": pluralize,
    "ratio": formats.compute_ratio,
    "short_date": formats.format_short_date,
}


class PackageBytecodeCache(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # The package directory can be read-only.
            super().dump_bytecode(bucket)


def create_environment(*extra_directories: Path) -> Environment:
    """Return an environment that escapes values in `.html` templates, and in no others."""
    environment = Environment(
        loader=FileSystemLoader([TEMPLATE_DIRECTORY, QUERY_DIRECTORY, *extra_directories]),
        bytecode_cache=PackageBytecodeCache(str(CACHE_DIRECTORY)),
        autoescape=select_autoescape(),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS
    return environment


ENVIRONMENT = create_environment()
