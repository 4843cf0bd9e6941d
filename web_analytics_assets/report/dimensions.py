"""The display names of the dimensions and of their values."""

from dataclasses import dataclass

VIEWED_PAGE = "viewed page"  # No user-defined dimension has a space.


@dataclass(frozen=True)
class Dimension:
    title: str
    heading: str
    group: str = "audience"
    unknown_label: str = "unknown"
    is_optional: bool = False
    """It is shown only if it has several values."""


DIMENSIONS = {
    "channel": Dimension("Channels", "Channel", "acquisition"),
    "source": Dimension("Sources", "Source", "acquisition", "direct or none"),
    "campaign": Dimension("Campaigns", "Campaign", "acquisition", "no campaign"),
    "landing_page": Dimension("Landing pages", "Landing page", "content", "no page view"),
    VIEWED_PAGE: Dimension("Pages", "Page", "content"),
    "country": Dimension("Countries", "Country"),
    "device_type": Dimension("Devices", "Device"),
    "browser": Dimension("Browsers", "Browser"),
    "os": Dimension("Operating systems", "Operating system"),
    "tracker": Dimension("Trackers", "Tracker", is_optional=True),
    "stream": Dimension("Streams", "Stream", is_optional=True),
}


def get_dimension(name: str) -> Dimension:
    default_title = name.replace("_", " ").capitalize()
    return DIMENSIONS.get(name) or Dimension(default_title, default_title)


def format_value(dimension: str, value: str | None, main_origin: str) -> str:
    if not value:
        return f"({get_dimension(dimension).unknown_label})"
    if dimension == "channel":
        return value.replace("_", " ")
    if dimension == "country":
        import pycountry

        country = pycountry.countries.get(alpha_2=value)
        return str(getattr(country, "common_name", country.name)) if country else value
    if dimension in ("landing_page", VIEWED_PAGE):
        path = value.removeprefix(main_origin) or "/"
        return path if path.startswith(("/", "#")) else value.removeprefix("https://")
    return value
