"""Signals that let an app call apps that the import layers do not allow it to import."""

from typing import Any

from django.dispatch import Signal

# Sent with `length` before a multipart body is read. A receiver raises an exception to refuse the upload.
upload_starting = Signal()

# Sent with `team` in the transaction that deletes it. Receivers delete the rows that must not block that.
team_deleting = Signal()

# Receivers return the user names that they still store, which must not be given to a new user.
find_usernames = Signal()

# Sent with `user` and `ids`. Receivers return {id: name} for the rows among them that the user may see.
find_names = Signal()

# Sent with `parts`, a stored path relative to the files folder.
# The app that owns the path returns whether a row still refers to it. Other receivers return None.
find_file_owner = Signal()


def collect(signal: Signal, **arguments: Any) -> list[Any]:
    """Send a signal, and return its receivers' answers other than None."""
    return [answer for _, answer in signal.send(None, **arguments) if answer is not None]
