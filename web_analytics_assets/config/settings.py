"""Loads `settings.toml`. `WEB_ANALYTICS_<NAME>` environment variables override it."""

import codecs
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from web_analytics_assets.common.messages import format_suggestion
from web_analytics_assets.common.urls import validate_export_target, validate_location
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.errors import InvalidFileError, UserError, format_validation_error

DEFAULTS = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text(encoding="utf-8"))


def _validate_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Paris") from None
    return name


def _normalize_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding; use one such as cp1252") from None


Zone = Annotated[str, AfterValidator(_validate_timezone)]
Encoding = Annotated[str, AfterValidator(_normalize_encoding)]
DateOrder = Literal["dmy", "mdy"]
DecimalSeparator = Literal[".", ","]
AttributionModel = Literal["first_click", "last_click", "linear", "position_based", "time_decay"]
Share = Annotated[float, Field(ge=0, le=1)]


class Entry(BaseModel):
    """A TOML table in a list-valued setting."""

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, entry: object) -> object:
        for key in entry if isinstance(entry, dict) else ():
            if key in cls.model_fields:
                continue
            if key in Settings.model_fields:
                raise ValueError(f"{key} is a top-level setting. Move it above the first heading")
            hint = format_suggestion(key, cls.model_fields)
            valid_keys = f" The keys are {', '.join(cls.model_fields)}."
            raise ValueError(f"unknown key {key}.{hint or valid_keys}")
        return entry


class FileRule(Entry):
    """Read options for files that match `pattern`. Unset ones use the top-level setting."""

    pattern: str
    format: str | None = None
    encoding: Encoding | None = None
    date_order: DateOrder | None = None
    decimal_separator: DecimalSeparator | None = None
    fields: dict[str, str] = {}


class FunnelStep(Entry):
    event: str | None = None
    page: str | None = None
    where: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_event_name(cls, step: object) -> object:
        if not isinstance(step, str | dict | cls):
            raise ValueError('a step is a name in quotes, or a table such as { page = "/a" }')
        return {"event": step} if isinstance(step, str) else step

    @model_validator(mode="after")
    def _validate_condition(self) -> FunnelStep:
        if not (self.event or self.page or self.where):
            raise ValueError("a step needs an event, a page or a where")
        return self


class Funnel(Entry):
    name: str
    steps: Annotated[list[FunnelStep], Field(min_length=2, max_length=20)]
    window_hours: Annotated[float, Field(gt=0, le=87_600)] = 168


class Rule(Entry):
    """A label for the rows that satisfy the SQL condition `where`."""

    name: Annotated[str, Field(min_length=1)]
    where: str


def _validate_column_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError("it is used as a column name, so use lower-case letters, digits and _")
    return name


def _normalize_currency_code(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{3}", code):
        raise ValueError(f"{code!r} is not a currency code, such as EUR")
    return code.upper()


def _normalize_origin(origin: str) -> str:
    """Return `origin` as a browser sends it: in lower case, and without a default port."""
    if not re.fullmatch(r"\*|[a-z][a-z\d+.-]*://[^/?#*@\s]+/?", origin, re.IGNORECASE):
        raise ValueError(f"{origin!r} is not an origin, such as https://example.com, or *")
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin.lower().rstrip("/"))


DimensionSources = Annotated[
    list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


def _validate_unique_names(funnels: list[Funnel]) -> list[Funnel]:
    if len({funnel.name for funnel in funnels}) < len(funnels):
        raise ValueError("two funnels have the same name")
    return funnels


def _read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="WEB_ANALYTICS_", env_ignore_empty=True, extra="forbid", validate_assignment=True
    )

    timezone: Zone = "UTC"
    source_timezone: Zone = "UTC"
    start_date: date | None = None
    session_timeout_seconds: PositiveInt = 1800
    lookback_days: Annotated[int, Field(ge=0)] = 7
    renewed_after_months: PositiveInt = 2
    fan_threshold: Annotated[int, Field(ge=1, le=9)] = 6
    exclude_bots: bool = True
    placeholder_ids: list[str] = DEFAULTS["placeholder_ids"]
    placeholder_user_ids: list[str] = ["0", "-1"]

    encoding: Encoding = "utf-8"
    date_order: DateOrder | None = None
    decimal_separator: DecimalSeparator | None = None
    files: list[FileRule] = []
    sources: list[Annotated[str, Field(min_length=1), AfterValidator(validate_location)]] = []
    exports: list[Annotated[str, Field(min_length=1), AfterValidator(validate_export_target)]] = []

    funnels: Annotated[list[Funnel], AfterValidator(_validate_unique_names)] = []
    page_view_events: list[str] = DEFAULTS["page_view_events"]
    conversion_events: list[str] = DEFAULTS["conversion_events"]
    refund_events: list[str] = DEFAULTS["refund_events"]
    non_revenue_events: list[str] = DEFAULTS["non_revenue_events"]
    product_view_events: list[str] = DEFAULTS["product_view_events"]
    cart_add_events: list[str] = DEFAULTS["cart_add_events"]
    passive_events: list[str] = DEFAULTS["passive_events"]
    server_events_are_active: bool | None = None
    tracker_priority: list[str] = []
    currency: Annotated[str, AfterValidator(_normalize_currency_code)] | None = None
    own_hosts: list[str] = []
    ignored_referrers: list[str] = DEFAULTS["ignored_referrers"]
    channels: list[Rule] = []
    exclude: list[Rule] = []
    dimensions: Annotated[
        dict[Annotated[str, AfterValidator(_validate_column_name)], DimensionSources],
        Field(max_length=100),
    ] = {}
    account_group_type: str | None = None
    attribution_window_days: Annotated[int, Field(ge=1, le=3650)] = 90
    attribution_model: AttributionModel = "last_click"

    user_events: bool = True
    user_events_time_grain: Literal["day", "month", "none"] = "month"
    user_events_buckets: Annotated[int, Field(ge=1, le=1024)] = 16
    user_events_keep_hours: Annotated[int, Field(ge=0)] | None = None

    allowed_origins: list[Annotated[str, AfterValidator(_normalize_origin)]] = []
    refresh_seconds: Annotated[int, Field(ge=0, le=86_400)] = 60
    max_requests_per_second: PositiveInt = 1000

    schedule: str = "0 3 * * *"
    sensor_interval_seconds: PositiveInt = 60
    freshness_hours: Annotated[int, Field(ge=2)] = 26
    ui_url: str = "http://127.0.0.1:3000"
    keep_runs: PositiveInt = 50
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None

    max_rejected_share: Share = 0.05
    max_component_share: Share = 0.1
    max_volume_ratio: Annotated[float, Field(gt=1)] = 3.0

    memory_limit: Annotated[str, Field(pattern=r"(?i)^\d+(\.\d+)? ?[kmgt]i?b$")] | None = None
    engine: Literal["duckdb", "spark"] = "duckdb"
    spark_master: str = "local[*]"
    spark_min_rows: Annotated[int, Field(ge=0)] = 5_000_000
    spark_options: dict[str, str] = {}
    storage_path: Path | None = None
    threads: PositiveInt | None = None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @classmethod
    def load(cls, data_directory: DataDirectory) -> Settings:
        path = data_directory.settings
        if data_directory.config != data_directory.root and not data_directory.config.is_dir():
            raise InvalidFileError(data_directory.config, "the config directory does not exist")
        file_values: dict[str, Any] = {}
        try:
            for file in filter(Path.exists, (data_directory.demo / path.name, path)):
                file_values |= _read_toml(file)
            for key in file_values.keys() - cls.model_fields.keys():
                hint = format_suggestion(key, cls.model_fields)
                raise InvalidFileError(path, f"unknown setting {key}.{hint}")
            return cls(**file_values)
        except ValidationError as error:
            keys = {f"WEB_ANALYTICS_{detail['loc'][0]}".upper() for detail in error.errors()}
            if variables := sorted(filter(os.environ.get, keys)):
                raise InvalidFileError(
                    f"{path} or {', '.join(variables)}", format_validation_error(error)
                ) from None
            raise InvalidFileError(path, format_validation_error(error, file_values)) from None
        except SettingsError as error:
            raise UserError(f"{error}: a list in a WEB_ANALYTICS_ variable must be JSON.") from None
        except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
            raise InvalidFileError(path, error) from None

    @classmethod
    def load_valid_keys(
        cls, data_directory: DataDirectory, fallback: Mapping[str, Any]
    ) -> Settings:
        """Load the valid keys of settings that `load` rejects. The rest come from `fallback`."""
        layers = [fallback]
        for file in (data_directory.demo / data_directory.settings.name, data_directory.settings):
            with suppress(OSError, UnicodeDecodeError, tomllib.TOMLDecodeError):
                layers.append(_read_toml(file))
        settings, environment = cls.model_construct(), EnvSettingsSource(cls)
        for key, field in cls.model_fields.items():
            for value in (layer[key] for layer in layers if key in layer):
                with suppress(ValidationError):
                    setattr(settings, key, value)
            with suppress(ValueError):  # Invalid JSON, or a ValidationError.
                text, _, is_complex = environment.get_field_value(field, key)
                value = environment.prepare_field_value(key, field, text, is_complex)
                if value is not None:
                    setattr(settings, key, value)
        return settings

    def get_today(self) -> date:
        return datetime.now(ZoneInfo(self.timezone)).date()

    def get_retention_cutoff(self) -> date | None:
        return self.get_today() - timedelta(self.retention_days) if self.retention_days else None
