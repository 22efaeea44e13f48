"""HTTP requests to one site, with retries. The token is never sent to another host."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from ml.errors import BadInput

API = "/api/v1/"
TIMEOUTS_S = (10, 1800)  # connect, read; a response may wait for a large upload to reach the file store
MAX_RETRY_DELAY_S = 30
UNAVAILABLE_STATUSES = {502, 503, 504}
NETWORK_ERRORS = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


class ClientError(BadInput):
    """The site rejected a request or could not be reached. `status` is the HTTP status, if there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NoResponseError(ClientError):
    """No response arrived, so the request may or may not have been carried out."""


class Backoff:
    """Exponential backoff with a limit on the total wait."""

    def __init__(self, seconds: float) -> None:
        self._remaining_s, self._delay_s = seconds, 0.25

    def wait(self, error: ClientError, retry_after_s: float | None = None) -> None:
        """Sleep before the next retry, or raise `error` if that would exceed the limit."""
        seconds, self._delay_s = max(retry_after_s or 0, self._delay_s), min(2 * self._delay_s, MAX_RETRY_DELAY_S)
        self._remaining_s -= seconds
        if self._remaining_s < 0:
            raise error from None
        time.sleep(seconds)


class Connection:
    def __init__(self, url: str, token: str, patience_s: float) -> None:
        if not (site := re.fullmatch(r"(https?://[^/?#@\s\\]+)(/.*)?", url.strip(), re.IGNORECASE)):
            raise ClientError("The site's address must look like https://trocar.example.org or http://127.0.0.1:8000.")
        if not re.fullmatch(r"\w+", token := token.strip(), re.ASCII):
            raise ClientError("Put an API token in TROCAR_TOKEN. The site makes one under “Password and API tokens”.")
        self.url, self._patience_s, self._has_responded = site[1], patience_s, False

        def add_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Token {token}"
            return request

        self._http = requests.Session()
        self._http.auth = add_token  # ~/.netrc would override a plain header
        self._http.trust_env = self.url.lower().startswith("https:")  # a proxy could read plain HTTP

    def backoff(self) -> Backoff:
        return Backoff(self._patience_s)

    def call(self, method: str, path: str, /, **body: Any) -> Any:
        """Send a request and return its JSON. Fields that are None are omitted, so that the site's defaults apply."""
        fields = {name: value for name, value in body.items() if value is not None}
        keyword = "params" if method in ("GET", "DELETE") else "json"
        response = self.request(method, path, repeatable=method == "GET", **{keyword: fields})
        try:
            return response.json() if response.content else None
        except requests.JSONDecodeError:
            raise ClientError(f"The answer of {self.url} is not JSON. Is that a file, or another site?") from None

    def pages(self, path: str, /, **filters: Any) -> Iterator[Any]:
        """Yield the rows of all pages. Skips repeats, which occur when new rows push others onto a later page."""
        page, seen = self.call("GET", path, **filters), set()
        while True:
            for row in page["results"]:
                if row.get("id") not in seen:
                    yield row
            seen |= {row["id"] for row in page["results"] if "id" in row}
            if not page["next"]:
                return
            page = self.call("GET", page["next"])

    def request(self, method: str, path: str, *, repeatable: bool = True, **options: Any) -> requests.Response:
        """Send a request. Retries after a 429 and, if it is `repeatable`, after a lost connection or a 502 to 504."""
        backoff = self.backoff()
        while True:
            try:
                response = self._send(method, path, options)
            except NoResponseError as error:
                if not (repeatable and self._has_responded):
                    raise
                backoff.wait(error)
                continue
            self._has_responded = True
            if response.status_code < 300:
                return response
            failure = _response_error(response)
            if response.status_code != 429 and not (response.status_code in UNAVAILABLE_STATUSES and repeatable):
                raise failure
            backoff.wait(failure, _retry_after(response))

    def _send(self, method: str, path: str, options: dict[str, Any]) -> requests.Response:
        link = urlsplit(path)  # the host is ignored, so that the token stays with this site
        url = f"{self.url}{'' if link.path.startswith('/') else API}{link.path}?{link.query}".removesuffix("?")
        try:
            return self._http.request(method, url, timeout=TIMEOUTS_S, allow_redirects=False, **options)
        except requests.exceptions.SSLError as error:
            if self._has_responded:  # a dropped connection can also raise SSLError
                raise NoResponseError(f"The connection to {self.url} broke.") from error
            raise ClientError(
                f"{self.url} has no certificate that this computer trusts. "
                "If your hospital issued it, set REQUESTS_CA_BUNDLE to its certificate authority's file."
            ) from error
        except NETWORK_ERRORS as error:
            raise NoResponseError(
                f"{self.url} does not answer. Is the site running, and is that its address?"
            ) from error


def _response_error(response: requests.Response) -> ClientError:
    """Build the error for a failed response, with the site's own message if it has one."""
    message = f"The site answered {response.status_code} {response.reason}."
    if response.is_redirect:
        message = f"The site has moved to {response.headers['Location']}. If you trust that address, use it."
    with suppress(ValueError, KeyError, TypeError, *NETWORK_ERRORS):  # a proxy's errors are not JSON
        message = response.json()["detail"]
    return (NoResponseError if response.status_code in UNAVAILABLE_STATUSES else ClientError)(
        message, response.status_code
    )


def _retry_after(response: requests.Response) -> float | None:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", ""))
    except InvalidHeader:
        return None
