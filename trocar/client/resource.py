"""What the client does with every kind of object."""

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
    noun: str

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def all(self, **filters: Any) -> Iterator[Row]:
        """All that match, page after page."""
        return self._connection.pages(f"{self.noun}/", **filters)

    def get(self, row: Ref) -> Row:
        return self._connection.call("GET", self._at(row))

    def _at(self, row: Ref, below: str = "") -> str:
        return f"{self.noun}/{quote(id_of(row), safe='')}/{below}"
