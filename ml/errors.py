"""The exception whose message is shown to users."""

from pydantic_core import ValidationError

EXTRA, UNKNOWN = "Extra inputs are not permitted", "there is no such key"
MAX_ERRORS = 10


class BadInput(Exception):
    """An error that the user can fix. The message names the file and the cause, but never a server path."""


def explain(source: str, error: ValidationError) -> BadInput:
    """Convert a pydantic error in the file called `source` to a one-line BadInput."""
    first = error.errors(include_url=False, include_context=False, include_input=False)[:MAX_ERRORS]
    messages = [": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"]])) for item in first]
    if more := error.error_count() - len(first):
        messages.append(f"and {more:,} more")
    return BadInput(f"{source}: {'; '.join(messages)}".replace("Value error, ", "").replace(EXTRA, UNKNOWN))
