"""Keeps the files of the data folder in step with the rows that own them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.move import file_move_safe
from django.db import transaction


def flush(path: Path) -> None:
    """Puts a file on the disk, so that a row never outlives it in a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def keep(source: Path, target: Path) -> None:
    file_move_safe(str(source), str(target), allow_overwrite=True)
    flush(target)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Makes a folder that stays only if the block succeeds."""
    folder.mkdir(parents=True)
    try:
        yield
    except BaseException:
        remove(folder)
        raise


def remove_with_row(instance: Any, **kwargs: Any) -> None:
    """A `post_delete` receiver for a model that has a `folder`."""
    transaction.on_commit(partial(remove, instance.folder))
