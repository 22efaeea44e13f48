"""The base class of the client's collections, such as `cases` and `jobs`."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from trocar.client.connection import Connection

Row = TypeVar("Row")
Ref = Mapping[str, Any] | str  # an object, or its id
ModelRef = Ref | int  # also a version number, a checksum, or "default"
AnyPath = str | os.PathLike[str]


def id_of(ref: ModelRef) -> str:
    return ref["id"] if isinstance(ref, Mapping) else str(ref)


class Resource(Generic[Row]):
    endpoint: str

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def all(self, **filters: Any) -> Iterator[Row]:
        """Yield every object that matches the filters."""
        return self._connection.pages(f"{self.endpoint}/", **filters)

    def get(self, row: Ref) -> Row:
        return self._connection.call("GET", self._url(row))

    def _url(self, row: Ref, suffix: str = "") -> str:
        return f"{self.endpoint}/{quote(id_of(row), safe='')}/{suffix}"
