"""Decides whether a request may write: by its write key, its origin and its client's rate."""

import base64
import hashlib
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from starlette.requests import Request

from web_analytics_assets.collector.errors import RequestError


class WriteKeys:
    """Without any key, every request is authorized."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._digests = {_hash_key(key.encode()) for key in keys}

    def matches_header(self, authorization: str) -> bool:
        """Accept a bearer token, or the user name of Basic authentication."""
        scheme, _, credentials = authorization.encode("latin-1").partition(b" ")
        key = credentials.strip() if scheme.lower() == b"bearer" else b""
        if scheme.lower() == b"basic":
            with suppress(ValueError):
                key = base64.b64decode(credentials).partition(b":")[0]
        return not self._digests or _hash_key(key) in self._digests

    def validate_key(self, key: object) -> None:
        if not (isinstance(key, str) and _hash_key(key.encode()) in self._digests):
            raise RequestError(401, "The write key is missing or invalid.")


def _hash_key(key: bytes) -> bytes:
    """Digests are compared, so the time of a comparison reveals nothing of a key."""
    return hashlib.sha256(key).digest()


class RateLimiter:
    """Counts each client's requests in the current second. No address is kept for longer."""

    def __init__(self, max_requests_per_second: int) -> None:
        self._limit, self._second = max_requests_per_second, 0
        self._request_counts: Counter[str] = Counter()

    def count_request(self, request: Request) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._request_counts = second, Counter()
        address = request.client.host if request.client else ""
        self._request_counts[address] += 1
        if self._request_counts[address] > self._limit:
            raise RequestError(429, f"The limit is {self._limit:,} requests per second.")


def validate_origin(request: Request, allowed_origins: list[str]) -> None:
    """Reject a page of another origin. CORS alone would only hide the response from it."""
    origin = request.headers.get("origin")
    if origin is None or origin in allowed_origins or "*" in allowed_origins:
        return
    if origin.partition("://")[2] != request.headers.get("host"):
        raise RequestError(403, f"The origin {origin} is not in the setting allowed_origins.")
