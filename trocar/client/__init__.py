"""The Python client. It mirrors the REST API, and returns its objects as typed dictionaries."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trocar.client.cases import Cases
from trocar.client.connection import ClientError, Connection
from trocar.client.download import download
from trocar.client.jobs import Jobs
from trocar.client.learning import Datasets, Models
from trocar.client.reviews import Reviews

__all__ = ["Client", "ClientError"]

LOCAL_URL = "http://127.0.0.1:8000"


class Client:
    """A client for one Trocar site. `url` and `token` default to TROCAR_URL and TROCAR_TOKEN.

    Once the site has responded, calls retry for up to `patience_s` after a lost connection or a restart.
    """

    def __init__(self, url: str | None = None, token: str | None = None, patience_s: float = 600) -> None:
        url, token = url or os.environ.get("TROCAR_URL") or LOCAL_URL, token or os.environ.get("TROCAR_TOKEN", "")
        self._connection = connection = Connection(url, token, patience_s)
        self.cases = Cases(connection)
        self.jobs = Jobs(connection)
        self.reviews = Reviews(connection)
        self.datasets = Datasets(connection)
        self.models = Models(connection)

    def call(self, method: str, path: str, /, **body: Any) -> Any:
        """Call any API endpoint and return its JSON, as in `call("POST", "renders/", name="tools")`."""
        return self._connection.call(method.upper(), path, **body)

    def pages(self, path: str, /, **filters: Any) -> Iterator[Any]:
        """Yield the rows of any paginated list, as in `pages("audit/", action="deleted")`."""
        return self._connection.pages(path, **filters)

    def download(self, path: str, target: str | os.PathLike[str]) -> None:
        """Download any API file, by its path or URL. Resumes an interrupted download."""
        download(self._connection, path, Path(target))
