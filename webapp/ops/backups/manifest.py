"""The manifest, which lists a backup's files. It is written last, so a folder without one is not a backup."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path, PurePath
from typing import Annotated, BinaryIO, Literal

from django.template.defaultfilters import filesizeformat
from pydantic import AfterValidator, BaseModel, ValidationError

from ml.errors import BadInput, to_bad_input
from ml.progress import Progress
from webapp.ops import releases

NAME, ROWS, FILES = "manifest.json", "rows", "files"
CHUNK_BYTES = 2**20


def _validate_name(name: str) -> str:
    area, _, rest = name.partition("/")
    if area not in (ROWS, FILES) or not (path := PurePath(rest)).parts or path.anchor or ".." in path.parts:
        raise ValueError("the path points outside the backup")
    return name


Name = Annotated[str, AfterValidator(_validate_name)]


class Entry(BaseModel, frozen=True):
    size: int
    sha256: str


class Origin(BaseModel):
    """The keys that are the same in every manifest format."""

    format: int
    release: str
    migrations: list[releases.Migration]


class Manifest(Origin):
    format: Literal[1] = 1
    made_at: datetime
    contents: dict[Name, Entry]
    lost: list[str]  # files that rows refer to, but that were missing from the site

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.contents.values())

    def __str__(self) -> str:
        return f"{len(self.contents):,} files, {filesizeformat(self.size)}, as of {self.made_at:%Y-%m-%d %H:%M %Z}"


def read(folder: Path) -> Manifest:
    """Read a backup's manifest. Raise BadInput if it is missing, damaged or from a newer release."""
    try:
        text = (folder / NAME).read_bytes()
        origin = Origin.model_validate_json(text)
        if origin.format > 1 or releases.find_unknown_migration(origin.migrations):
            raise BadInput(
                f"{folder}: this backup is from a newer release ({origin.release}) than Trocar {releases.RELEASE}. "
                "Upgrade Trocar to restore it."
            )
        return Manifest.model_validate_json(text)
    except FileNotFoundError:
        raise BadInput(f"{folder}: not a backup, or one that was not finished: it has no {NAME}") from None
    except ValidationError as error:
        raise to_bad_input(f"{folder}: the backup is damaged: {NAME}", error) from None


def verify(manifest: Manifest, folder: Path, progress: Progress) -> None:
    """Raise BadInput if a file of the backup is missing or has the wrong checksum."""
    damaged, done, total = [], 0, manifest.size or 1
    for name, entry in manifest.contents.items():
        try:
            with (folder / name).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != entry.sha256:
                    damaged.append(f"{name} has changed")
        except FileNotFoundError:
            damaged.append(f"{name} is missing")
        progress((done := done + entry.size) / total)
    if damaged:
        more = f", and {len(damaged) - 1:,} more files are wrong" if damaged[1:] else ""
        raise BadInput(f"{folder}: the backup is damaged: {damaged[0]}{more}. Copy it again, or use another.")


def iter_chunks(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK_BYTES), b"")


def save(content: Iterable[bytes], target: Path) -> Entry:
    """Write a file that only its owner can read, flush it to disk, and return its size and checksum."""
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with open(target, "wb", opener=partial(os.open, mode=0o600)) as file:
        for chunk in content:
            digest.update(chunk)
            file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
        return Entry(size=file.tell(), sha256=digest.hexdigest())


def require_space(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise BadInput(f"{folder}: {filesizeformat(size)} are needed there, and {filesizeformat(free)} are free")
