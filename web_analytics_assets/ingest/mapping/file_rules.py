"""Selects the `[[files]]` entry of the settings that applies to a file."""

from fnmatch import fnmatchcase
from pathlib import PurePath

from web_analytics_assets.config.settings import FileRule, Settings
from web_analytics_assets.ingest.discovery import spool

INHERITED_KEYS = ("encoding", "date_order", "decimal_separator")


def get_file_rule(
    path: str | PurePath, settings: Settings, stored_rule: FileRule | None = None
) -> FileRule:
    """Return the first entry matching `path`, with unset keys taken from the top-level settings.

    Keys unset in `settings` fall back to `stored_rule`, the rule at load time, so that a setting
    given for one run does not make the file unreadable in the next.
    """
    if stored_rule and stored_rule.pattern == spool.NAME_PREFIX:
        return stored_rule  # The protocol, not a setting, determines how collected events are read.
    matching = (rule for rule in settings.files if _matches_pattern(str(path), rule.pattern))
    rule = next(matching, None)
    sources = [source for source in (rule, settings, stored_rule) if source]
    inherited = {
        name: next(filter(None, (getattr(source, name) for source in sources)), None)
        for name in INHERITED_KEYS
    }
    return (rule or stored_rule or FileRule(pattern="*")).model_copy(update=inherited)


def _matches_pattern(path: str, pattern: str) -> bool:
    return any(fnmatchcase(path.lower(), prefix + pattern.lower()) for prefix in ("", "*/"))
