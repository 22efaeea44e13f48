"""The command line, and the Python client of a site: `from trocar import Client`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trocar.client import Client, ClientError

__all__ = ["Client", "ClientError"]


def __getattr__(name: str) -> Any:
    """Import the client on first use, so that commands that do not need it start faster."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from trocar import client

    return getattr(client, name)
