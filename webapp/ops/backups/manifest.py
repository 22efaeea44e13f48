"""What a backup holds. It is written last, so a folder without one is not a backup."""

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


def _leads_inside(name: str) -> str:
    area, _, rest = name.partition("/")
    if area not in (ROWS, FILES) or not (path := PurePath(rest)).parts or path.anchor or ".." in path.parts:
        raise ValueError("it leads out of the backup")
    return name


Name = Annotated[str, AfterValidator(_leads_inside)]


class Entry(BaseModel, frozen=True):
    size: int
    sha256: str


class Origin(BaseModel):
    """The keys that every format keeps."""

    format: int
    release: str
    migrations: list[releases.Migration]


class Manifest(Origin):
    format: Literal[1] = 1
    made_at: datetime
    contents: dict[Name, Entry]
    lost: list[str]  # files that the site's rows needed, and that it did not have

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.contents.values())

    def __str__(self) -> str:
        return f"{len(self.contents):,} files, {filesizeformat(self.size)}, as of {self.made_at:%Y-%m-%d %H:%M %Z}"


def write(manifest: Manifest, folder: Path) -> None:
    save([manifest.model_dump_json(indent=1).encode()], folder / NAME)


def read(folder: Path) -> Manifest:
    try:
        text = (folder / NAME).read_bytes()
        origin = Origin.model_validate_json(text)
        if origin.format > 1 or releases.unknown(origin.migrations):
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


def chunks(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK_BYTES), b"")


def save(content: Iterable[bytes], target: Path) -> Entry:
    """Onto the disk, for its owner alone."""
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with open(target, "wb", opener=partial(os.open, mode=0o600)) as file:
        for chunk in content:
            digest.update(chunk)
            file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
        return Entry(size=file.tell(), sha256=digest.hexdigest())


def require_room(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise BadInput(f"{folder}: {filesizeformat(size)} are needed there, and {filesizeformat(free)} are free")
