"""A dataset's files, listed once. Names in annotations are looked up in this list, so none can lead outside it."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from ml.errors import BadInput
from ml.files import is_clutter

MOST_FILES = 500_000
MOST_LEVELS = 32
MAX_TEXT_MIB, MAX_LINES = 16, 1_000_000
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif"}

Key = tuple[str, ...]
"""A path inside the set, folded so that spellings which Windows or macOS take as one are equal."""


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def key_of(name: str) -> Key:
    return tuple(part for part in fold(name).strip().replace("\\", "/").split("/") if part not in ("", ".", ".."))


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # its path inside the set, which is all that messages may show

    def __str__(self) -> str:
        return self.name

    @cached_property
    def key(self) -> Key:
        return tuple(fold(self.name).split("/"))

    @property
    def folder(self) -> Key:
        return self.key[:-1]

    @cached_property
    def stem(self) -> str:
        return PurePosixPath(self.key[-1]).stem

    @property
    def suffix(self) -> str:
        return self.key[-1][len(self.stem) :]

    def folder_name(self, depth: int) -> str:
        """The name of one of its folders as it is spelt on disk."""
        return self.name.split("/")[depth]

    def read_bytes(self, most_mib: int) -> bytes:
        if self.path.stat().st_size > most_mib * 2**20:
            raise BadInput(f"{self}: larger than {most_mib} MiB")
        return self.path.read_bytes()

    def mentions(self, word: str, most_mib: int) -> bool:
        """In UTF-8, or in UTF-16 of either byte order."""
        content = self.read_bytes(most_mib)
        return word.encode() in content or "\0".join(word).encode() in content

    def read_lines(self) -> list[tuple[int, str]]:
        """The lines of a small text file with their numbers, less blank ones and comments."""
        text = self.read_bytes(MAX_TEXT_MIB).decode("utf-8-sig", "replace")
        if "\0" in text:
            raise BadInput(f"{self}: not UTF-8 text: save it as UTF-8")
        if len(raw_lines := text.splitlines()) > MAX_LINES:
            raise BadInput(f"{self}: longer than {MAX_LINES:,} lines")
        lines = enumerate(map(str.strip, raw_lines), 1)
        return [(number, line) for number, line in lines if line and not line.startswith("#")]

    def read_names(self) -> list[str]:
        """Return the lines of a list of files. A name in another encoding would match none, so it is refused."""
        names = [line for _, line in self.read_lines()]
        if any("\N{REPLACEMENT CHARACTER}" in name for name in names):
            raise BadInput(f"{self}: not UTF-8 text: save it as UTF-8")
        return names


class Tree:
    def __init__(self, root: Path, exclude: Sequence[str] = ()) -> None:
        self._root = root.resolve()
        self._exclude = ["/".join(key_of(pattern)).replace("[", "[[]") for pattern in exclude]  # [ is no wildcard
        self.files: list[File] = []
        self._walk(self._root, "")
        self.pictures = [file for file in self.files if file.suffix in PICTURE_SUFFIXES]
        self._by_key = {file.key: file for file in self.files}
        self._in: dict[Key, list[File]] = defaultdict(list)
        self._under: dict[Key, list[File]] = defaultdict(list)
        self._subfolders: dict[Key, list[Key]] = defaultdict(list)
        for file in self.files:
            self._in[file.folder].append(file)
        for file in self.pictures:
            for depth in range(len(file.key)):
                self._under[file.key[:depth]].append(file)
        for folder in filter(None, self._under):
            self._subfolders[folder[:-1]].append(folder)

    def get(self, key: Key) -> File | None:
        return self._by_key.get(key)

    def files_in(self, folder: Key) -> list[File]:
        return self._in.get(folder, [])

    def nearest(self, folder: Key, name: str) -> File | None:
        """The file of this name in `folder`, or in the closest folder above it."""
        return next(filter(None, (self.get((*folder[:depth], name)) for depth in range(len(folder), -1, -1))), None)

    @property
    def picture_folders(self) -> list[Key]:
        """Every folder, but for the root, with a picture somewhere below it."""
        return list(filter(None, self._under))

    def subfolders(self, folder: Key) -> list[Key]:
        return self._subfolders.get(folder, [])

    def pictures_under(self, folder: Key) -> list[File]:
        return self._under.get(folder, [])

    def spelling(self, folder: Key) -> str:
        """The name of a folder of pictures as it is on disk."""
        return self._under[folder][0].folder_name(len(folder) - 1)

    def find_picture(self, name: str, homes: Iterable[Key], source: File) -> File | None:
        """The picture that `source` calls `name`, which may lack its suffix or be a path on another machine."""
        wanted, homes = key_of(name)[-MOST_LEVELS:], list(homes)
        for start in range(len(wanted)):
            for home in homes:
                for file in self._by_ending.get(("", *home, *wanted[start:]), ()):
                    return file
        found = self._by_ending.get(wanted, [])
        if len(found) > 1:
            raise BadInput(f"{source}: {name} could be {found[0]} or {found[1]}: leave one out with --exclude")
        return found[0] if found else None

    @cached_property
    def _by_ending(self) -> dict[Key, list[File]]:
        """Pictures by each ending of their path, with and without the suffix. A whole path starts with ""."""
        index = defaultdict(list)
        for file in self.pictures:
            for key in (("", *file.key), ("", *file.folder, file.stem)):
                for start in range(len(key)):
                    index[key[start:]].append(file)
        return index

    def _walk(self, folder: Path, prefix: str) -> None:
        if prefix.count("/") > MOST_LEVELS:
            raise BadInput(f"{prefix[:80]}…: over {MOST_LEVELS} folders deep")
        for entry in self._entries(folder, prefix):
            path, name = folder / entry.name, prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
            if entry.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(self._root)):
                raise BadInput(f"{name}: a link to a folder, or to outside the set: copy it in, or --exclude it")
            if entry.is_dir():
                self._walk(path, f"{name}/")
            elif entry.is_file():
                self.files.append(File(path, name))
            if len(self.files) > MOST_FILES:
                raise BadInput(f"the dataset holds more than {MOST_FILES:,} files")

    def _entries(self, folder: Path, prefix: str) -> Iterator[os.DirEntry[str]]:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            names = fold(entry.name), fold(prefix + entry.name)
            if not is_clutter(entry.name) and not any(fnmatchcase(n, rule) for rule in self._exclude for n in names):
                yield entry
