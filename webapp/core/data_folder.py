"""The folder that holds all of a site's state."""

import secrets
import tempfile
from pathlib import Path

from filelock import FileLock


def private(folder: Path) -> Path:
    """Makes a folder that only its owner can enter. One that exists is left as its owner set it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(folder: Path) -> str:
    """The site's key, made on first use."""
    path = folder / "secret-key"
    if not path.exists():  # the lock cannot be taken on a read-only disk
        _create_key(path)
    return path.read_text().strip()


def _create_key(path: Path) -> None:
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:  # for its owner only
                draft.write(secrets.token_urlsafe(50))
            Path(draft.name).replace(path)
