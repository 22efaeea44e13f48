"""The one error that users see as it is."""

from pydantic_core import ValidationError

EXTRA, UNKNOWN = "Extra inputs are not permitted", "there is no such key"
MAX_FAULTS = 10


class BadInput(Exception):
    """A fault that the user can mend. The message names the file and the cause, and no path of the server's."""


def explain(source: str, error: ValidationError) -> BadInput:
    """Words a failed validation of the file called `source` as one line."""
    first = error.errors(include_url=False, include_context=False, include_input=False)[:MAX_FAULTS]
    faults = [": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]])) for fault in first]
    if more := error.error_count() - len(first):
        faults.append(f"and {more:,} more")
    return BadInput(f"{source}: {'; '.join(faults)}".replace("Value error, ", "").replace(EXTRA, UNKNOWN))
