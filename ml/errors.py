"""The exception whose message is shown to users."""

from collections.abc import Callable
from typing import NamedTuple

from pydantic_core import ValidationError

EXTRA, UNKNOWN = "Extra inputs are not permitted", "there is no such key"
MAX_ERRORS = 10


class Option(NamedTuple):
    """An option that a message recommends, by its command-line name. The site shows its own label for it."""

    name: str
    value: str = ""

    def __str__(self) -> str:
        return f"--{self.name} {self.value}".rstrip()


FormatOption = Callable[[Option], str]


class BadInput(Exception):
    """An error that the user can fix. The message names the file and the cause, but never a server path.

    The arguments are the parts of the message in order: texts, and any options that it recommends.
    """

    def message(self, format_option: FormatOption = str) -> str:
        return "".join(format_option(part) if isinstance(part, Option) else str(part) for part in self.args)

    def __str__(self) -> str:
        return self.message()


def to_bad_input(source: str, error: ValidationError) -> BadInput:
    """Convert a pydantic error in the file called `source` to a one-line BadInput."""
    first = error.errors(include_url=False, include_context=False, include_input=False)[:MAX_ERRORS]
    messages = [": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"]])) for item in first]
    if more := error.error_count() - len(first):
        messages.append(f"and {more:,} more")
    return BadInput(f"{source}: {'; '.join(messages)}".replace("Value error, ", "").replace(EXTRA, UNKNOWN))
