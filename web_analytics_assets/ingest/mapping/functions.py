"""Registers the macros and Python functions used by parsing on a DuckDB connection."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.func import PythonUDFType
from duckdb.sqltypes import BOOLEAN, INTEGER, VARCHAR

from web_analytics_assets.ingest import limits
from web_analytics_assets.ingest.mapping import key_value_lists

MACROS = key_value_lists.MACROS + "".join(
    (Path(__file__).with_name("macros") / f"{name}.sql").read_text(encoding="utf-8")
    # In dependency order.
    for name in ("text", "documents", "times", "amounts", "vendors", "items", "groups")
).replace("$nesting_levels", str(limits.MAX_NESTING_DEPTH))
MACRO_NAMES = frozenset(re.findall(r"create or replace macro (\w+)", MACROS))
MAX_USER_AGENT_LENGTH = 1000  # Above any real length. Crawler patterns are slow on long text.
# The agents and fetchers that crawlerdetect lacks. A vendor's bare name, such as `Perplexity`, is
# not enough: its browser or app, which a person uses, can have that too.
AI_AGENT_PATTERNS = (
    r"(Amzn|Kimi|Manus|MistralAI|Perplexity|Shap)-User",
    r"Google-?Agent|Google-(CWS|Gemini-CLI|GeminiNotebook|NotebookLM|Pinpoint)",
    r"Gemini-Deep-Research|Meta-(ExternalAgent|WebIndexer)|MistralAI-(Index|Training)",
    r"AmazonBuyForMe|ChatGPT Agent|Claude-Code|Kimi-Agent|NovaAct|TwinAgent",
    r"anthropic-ai|Cloudflare-AutoRAG|cohere-ai|Lightpanda",
)
AI_AGENT_REGEX = re.compile(rf"\b({'|'.join(AI_AGENT_PATTERNS)})\b", re.IGNORECASE)


def install_functions(connection: duckdb.DuckDBPyConnection) -> None:
    try:
        connection.execute("select as_object('{}')").fetchall()
    except duckdb.CatalogException:
        register_function(connection, "is_crawler", _is_crawler, BOOLEAN)
        register_function(connection, "nesting_of", _compute_nesting_depth, INTEGER)
        connection.execute(MACROS).fetchall()


def register_function(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    function: Callable[[str], Any],
    return_type: Any,
) -> None:
    """Register `function` as SQL function `name`, called once per distinct string in a batch."""

    def apply_to_batch(texts: Any) -> Any:
        encoded = texts.combine_chunks().dictionary_encode()
        return pa.array(map(function, encoded.dictionary.to_pylist())).take(encoded.indices)

    connection.create_function(
        name, apply_to_batch, [VARCHAR], return_type, type=PythonUDFType.ARROW
    )


@lru_cache(maxsize=1_000_000)
def _is_crawler(user_agent: str) -> bool:
    """Match `user_agent` without its browser tokens, which makes the match cache well."""
    from crawlerdetect.crawlerdetect import get_compiled_exclusions_regex

    agent = user_agent[:MAX_USER_AGENT_LENGTH].strip()
    return _matches_crawler_pattern(get_compiled_exclusions_regex().sub("", agent))


@lru_cache(maxsize=100_000)
def _matches_crawler_pattern(stripped_agent: str) -> bool:
    from crawlerdetect.crawlerdetect import get_compiled_crawler_regex

    regexes = (AI_AGENT_REGEX, get_compiled_crawler_regex())
    return bool(stripped_agent) and any(regex.search(stripped_agent) for regex in regexes)


def _compute_nesting_depth(document: str) -> int:
    brackets = re.sub(r'"(?:[^"\\]++|\\.)*+"?|[^\[\]{}"]+', "", document)
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0)
