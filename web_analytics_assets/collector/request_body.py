"""Reads, decompresses and parses a request's body within the limits."""

import gzip
import io
import re
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request

from web_analytics_assets.collector import limits
from web_analytics_assets.collector.errors import RequestError, TooLargeError

SUSPECT_ESCAPE = re.compile(rb"\\u(?:[dD][89a-fA-F]|0000)")
# Group 1 is a valid escape that must be skipped whole. The others are lone surrogates and NUL.
ESCAPE = re.compile(
    rb"(\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2})|\\u(?:d[89a-f][\da-f]{2}|0000)", re.IGNORECASE
)


class BodyReader:
    """Bounds the memory that the bodies of all unanswered requests use."""

    def __init__(self) -> None:
        self._buffered_bytes = 0

    @asynccontextmanager
    async def buffer_body(self, request: Request) -> AsyncIterator[bytes]:
        _validate_size(int(request.headers.get("content-length", 0)))
        chunks, byte_count = [], 0
        try:
            async for chunk in request.stream():
                chunks.append(chunk)
                byte_count += len(chunk)
                self._buffered_bytes += len(chunk)
                _validate_size(byte_count)
                if self._buffered_bytes > limits.MAX_BUFFERED_BYTES:
                    raise RequestError(503, "Too many requests are in progress.")
            chunks = [b"".join(chunks)]
            yield chunks[0]
        except ClientDisconnect:
            raise RequestError(400, "The body is incomplete.") from None
        finally:
            self._buffered_bytes -= byte_count


def _validate_size(byte_count: int) -> None:
    if byte_count > limits.MAX_BODY_BYTES:
        raise TooLargeError("The body", limits.MAX_BODY_BYTES, "bytes")


def decompress_body(body: bytes, content_encoding: str) -> bytes:
    if content_encoding in ("", "identity"):
        return body
    if content_encoding not in ("gzip", "x-gzip"):
        raise RequestError(415, "Content-Encoding must be gzip, or absent.")
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limits.MAX_DECOMPRESSED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise RequestError(400, f"The body is not valid gzip: {error}.") from None
    if len(content) > limits.MAX_DECOMPRESSED_BYTES:
        raise TooLargeError("The decompressed body", limits.MAX_DECOMPRESSED_BYTES, "bytes")
    return content


def parse_json_object(body: bytes) -> dict[str, Any]:
    """Parse `body`. The parser rejects over 200 levels of nesting, and keeps a key's last value."""
    try:
        document = from_json(replace_invalid_escapes(body), cache_strings="keys")
    except ValueError as error:
        raise RequestError(400, f"The body is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise RequestError(400, "The body must be a JSON object.")
    return document


def replace_invalid_escapes(document: bytes) -> bytes:
    """Replace with U+FFFD each lone surrogate, which is not UTF-8, and NUL, which is not SQL text.

    JavaScript sends a lone surrogate for a string that was truncated inside an emoji.
    """
    if b"\\" not in document or not SUSPECT_ESCAPE.search(document):  # The first test is faster.
        return document
    return ESCAPE.sub(lambda match: match[1] or rb"\ufffd", document)
