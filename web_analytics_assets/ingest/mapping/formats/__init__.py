"""Loads the format definitions in this directory: detection rules and column mappings."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from web_analytics_assets.errors import UserError

NATIVE = "native"


def normalize_column_name(name: str) -> str:
    """Strip case and punctuation from `name`, so `Event ID`, `event_id` and `eventId` are equal."""
    return re.sub(r"[\W_]+", "", name).lower()


class ColumnPattern(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    title: str
    recognised_by: list[list[str]]
    """A file matches if it has a column from each of these lists."""
    not_with: list[str] = []
    """Columns that prevent a match."""

    def matches(self, names: set[str]) -> bool:
        intersections = (
            names.intersection(map(normalize_column_name, group)) for group in self.recognised_by
        )
        return all(intersections) and names.isdisjoint(map(normalize_column_name, self.not_with))


class SidecarFile(ColumnPattern):
    """A file that the vendor delivers beside its events."""

    path: str = ""
    """A regular expression that must match in the lower-cased path."""
    has_no_others: bool = False
    """Whether any column outside `recognised_by` prevents a match."""
    is_metadata: bool = False
    """Whether it only describes other files, and so holds no personal data."""


class PropertyColumns(BaseModel):
    """The columns of a flat table that are properties. Patterns match names in snake case."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    include: str = ""
    """The columns that are one property each."""
    exclude: str = ""
    """The exceptions to `include`."""
    objects: str = ""
    """The columns that hold an object of properties."""
    required_column: str | None = None
    """A column without which `include` matches nothing."""


class Format(ColumnPattern):
    name: str
    fields: dict[str, list[str]]
    """For each native field, columns or SQL expressions. The first non-null value is used.

    An entry is dropped for a file that lacks the argument of its `required()`. `{group_type}` in
    quotes is the setting `account_group_type`: as a string, or in double quotes as a key.
    """
    id_fields: dict[str, list[str]] = {}
    """For a field that derived ids read, the entries that it had before they were changed."""
    payload: list[str] = []
    """JSON objects that make up the event's attributes. Later ones take precedence."""
    properties: list[str] | None = None
    """JSON objects with the event's own properties, for `gold.events`. Default: `payload`."""
    property_columns: PropertyColumns = PropertyColumns()
    traits: list[str] = []
    """Further objects in which a dimension is looked up by its bare name."""
    group_traits: list[str] | None = None
    """The objects with the group's traits in a group call. Default: `properties`."""
    content: list[str] | None = None
    """Entries that identify an event with no id, besides time, device and name. Default: all."""
    duplicate_key: str | None = None
    """SQL for the deduplication key, where the vendor's exports give one event different ids."""
    provisional_columns: str | None = None
    """If all normalized column names match this pattern, complete duplicates take precedence."""
    provisional_path: str | None = None
    """The same, for a pattern that matches in the file's path."""
    is_reissued: bool = False
    """Whether the vendor corrects its exports, so that the latest complete duplicate is kept."""
    zone: str | None = None
    """The zone of times with no offset, where the vendor fixes one."""
    headerless: list[str] = []
    """The columns of its tab-separated form, which has no header and no quoting."""
    unwrap: dict[str, str] = {}
    """For each key that marks a multi-event document, SQL that unnests `record` into events."""
    ignored_document_keys: list[str] = []
    """Keys of the documents without events that can share a file with those of `unwrap`."""
    side_files: list[SidecarFile] = []
    """The sidecar files to skip."""

    def get_entries(self, field: str) -> list[str]:
        default_entries = [field, f"payload.{field}"] if self.name == NATIVE else []
        return self.payload if field == "payload" else self.fields.get(field, default_entries)


@cache
def load_formats() -> dict[str, Format]:
    formats = [
        Format(name=path.stem, **tomllib.loads(path.read_text(encoding="utf-8")))
        for path in sorted(Path(__file__).parent.glob("*.toml"))
    ]
    return {input_format.name: input_format for input_format in formats}


def get_format(name: str) -> Format:
    if name.lower() not in load_formats():
        raise UserError(f"There is no format {name!r}. Choose from: {', '.join(load_formats())}.")
    return load_formats()[name.lower()]


def detect_format(columns: Iterable[str]) -> Format | None:
    names = set(map(normalize_column_name, columns))
    matching = [candidate for candidate in load_formats().values() if candidate.matches(names)]
    # A vendor's table may have a `payload` too; only native files have an `event_ts`.
    return min(
        matching,
        key=lambda candidate: (candidate.name == NATIVE) != ("eventts" in names),
        default=None,
    )
