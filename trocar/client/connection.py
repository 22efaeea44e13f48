"""Requests to one site, which alone is ever sent the token."""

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
TIMEOUTS_S = (10, 1800)  # to connect; to be answered, which waits for a large upload to reach the file store
LONGEST_PAUSE_S = 30
DOWN = {502, 503, 504}
BROKEN = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


class ClientError(BadInput):
    """The site refused, or could not be reached. `status` is its HTTP status, if it gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Unanswered(ClientError):
    """It is not known whether the site did what it was asked."""


class Patience:
    """Pauses that grow, until the time is up."""

    def __init__(self, seconds: float) -> None:
        self._left, self._next = seconds, 0.25

    def pause(self, error: ClientError, asked_s: float | None = None) -> None:
        """Raises the error if the pause would be too long."""
        seconds, self._next = max(asked_s or 0, self._next), min(2 * self._next, LONGEST_PAUSE_S)
        self._left -= seconds
        if self._left < 0:
            raise error from None
        time.sleep(seconds)


class Connection:
    def __init__(self, url: str, token: str, patience_s: float) -> None:
        if not (site := re.fullmatch(r"(https?://[^/?#@\s\\]+)(/.*)?", url.strip(), re.IGNORECASE)):
            raise ClientError("The site's address must look like https://trocar.example.org or http://127.0.0.1:8000.")
        if not re.fullmatch(r"\w+", token := token.strip(), re.ASCII):
            raise ClientError("Put an API token in TROCAR_TOKEN. The site makes one under “Password and API tokens”.")
        self.url, self._patience_s, self._has_answered = site[1], patience_s, False

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Token {token}"
            return request

        self._http = requests.Session()
        self._http.auth = sign  # a plain header would give way to ~/.netrc
        self._http.trust_env = self.url.lower().startswith("https:")  # a proxy could read plain HTTP

    def patience(self) -> Patience:
        return Patience(self._patience_s)

    def call(self, method: str, path: str, /, **body: Any) -> Any:
        """Fields that are None are left out, so that the site's defaults hold."""
        given = {name: value for name, value in body.items() if value is not None}
        place = "params" if method in ("GET", "DELETE") else "json"
        answer = self.request(method, path, repeatable=method == "GET", **{place: given})
        try:
            return answer.json() if answer.content else None
        except requests.JSONDecodeError:
            raise ClientError(f"The answer of {self.url} is not JSON. Is that a file, or another site?") from None

    def pages(self, path: str, /, **filters: Any) -> Iterator[Any]:
        """The rows of all pages, each once, though new rows push them onto later pages."""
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
        """One that the site turned away for now is sent again; one that went unanswered, only if that does no harm."""
        patience = self.patience()
        while True:
            try:
                answer = self._send(method, path, options)
            except Unanswered as error:
                if not (repeatable and self._has_answered):
                    raise
                patience.pause(error)
                continue
            self._has_answered = True
            if answer.status_code < 300:
                return answer
            refusal = _refusal(answer)
            if answer.status_code != 429 and not (answer.status_code in DOWN and repeatable):
                raise refusal
            patience.pause(refusal, _retry_after(answer))

    def _send(self, method: str, path: str, options: dict[str, Any]) -> requests.Response:
        link = urlsplit(path)  # of a URL that the site gave, the host is not taken on trust
        url = f"{self.url}{'' if link.path.startswith('/') else API}{link.path}?{link.query}".removesuffix("?")
        try:
            return self._http.request(method, url, timeout=TIMEOUTS_S, allow_redirects=False, **options)
        except requests.exceptions.SSLError as error:
            if self._has_answered:  # a connection that is cut can look so too
                raise Unanswered(f"The connection to {self.url} broke.") from error
            raise ClientError(
                f"{self.url} has no certificate that this computer trusts. "
                "If your hospital issued it, name the file of its authority in REQUESTS_CA_BUNDLE."
            ) from error
        except BROKEN as error:
            raise Unanswered(f"{self.url} does not answer. Is the site running, and is that its address?") from error


def _refusal(answer: requests.Response) -> ClientError:
    message = f"The site answered {answer.status_code} {answer.reason}."
    if answer.is_redirect:
        message = f"The site has moved to {answer.headers['Location']}. If you trust that address, use it."
    with suppress(ValueError, KeyError, TypeError, *BROKEN):  # a proxy's errors are not JSON
        message = answer.json()["detail"]
    return (Unanswered if answer.status_code in DOWN else ClientError)(message, answer.status_code)


def _retry_after(answer: requests.Response) -> float | None:
    try:
        return Retry().parse_retry_after(answer.headers.get("Retry-After", ""))
    except InvalidHeader:
        return None
