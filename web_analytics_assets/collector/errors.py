"""The reasons to reject a request. Each protocol renders them in its own format."""

RETRY_AFTER_SECONDS = {429: 1, 503: 2}  # OpenTelemetry's exporters stop retrying after 10 seconds.


class RequestError(Exception):
    def __init__(self, status_code: int, message: str) -> None:
        super().__init__(message)
        self.status_code = status_code

    @property
    def headers(self) -> dict[str, str]:
        if seconds := RETRY_AFTER_SECONDS.get(self.status_code):
            return {"Retry-After": str(seconds)}
        return {"WWW-Authenticate": "Bearer"} if self.status_code == 401 else {}


class TooLargeError(RequestError):
    def __init__(self, subject: str, limit: int, unit: str) -> None:
        super().__init__(413, f"{subject} exceeds the limit of {limit:,} {unit}.")
