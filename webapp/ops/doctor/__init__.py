"""Looks a site over, and changes nothing. A check yields what it finds: a fault always says how to mend it."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "fault"]
    text: str
    mend: str = ""


Check = Callable[[], Iterator[Finding]]
