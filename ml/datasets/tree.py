"""An index of a dataset's files. Names in annotations are looked up here, so they cannot escape the dataset."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from ml.errors import BadInput, Option
from ml.files import is_clutter

MAX_FILES = 500_000
MAX_DEPTH = 32
MAX_TEXT_MIB, MAX_LINES = 16, 1_000_000
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif"}
EXCLUDE_ONE = ("leave one out with ", Option("exclude"))  # the advice for an ambiguous pair of files

Key = tuple[str, ...]
"""A path inside the dataset, normalised so that names are equal if Windows or macOS treats them as equal."""


def caseless_key(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def key_of(name: str) -> Key:
    """Convert a path from an annotation file to a lookup key, dropping `.` and `..`."""
    return tuple(
        part for part in caseless_key(name).strip().replace("\\", "/").split("/") if part not in ("", ".", "..")
    )


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # relative to the dataset; error messages must show only this path

    def __str__(self) -> str:
        return self.name

    @cached_property
    def key(self) -> Key:
        """Return the path's components, case-folded for comparison."""
        return tuple(caseless_key(self.name).split("/"))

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
        """Return the name of the parent folder at `depth`, as spelt on disk."""
        return self.name.split("/")[depth]

    def read_bytes(self, max_mib: int) -> bytes:
        if self.path.stat().st_size > max_mib * 2**20:
            raise BadInput(f"{self}: larger than {max_mib} MiB")
        return self.path.read_bytes()

    def contains(self, word: str, max_mib: int) -> bool:
        """Return whether the file contains `word`, in UTF-8 or UTF-16 of either byte order."""
        content = self.read_bytes(max_mib)
        return word.encode() in content or "\0".join(word).encode() in content

    def read_lines(self) -> list[tuple[int, str]]:
        """Return the numbered lines of a small text file, without blank lines and comments."""
        text = self.read_bytes(MAX_TEXT_MIB).decode("utf-8-sig", "replace")
        if "\0" in text:
            raise BadInput(f"{self}: not UTF-8 text: save it as UTF-8")
        if len(raw_lines := text.splitlines()) > MAX_LINES:
            raise BadInput(f"{self}: longer than {MAX_LINES:,} lines")
        lines = enumerate(map(str.strip, raw_lines), 1)
        return [(number, line) for number, line in lines if line and not line.startswith("#")]

    def read_names(self) -> list[str]:
        """Return the file names listed in this file. Raise BadInput if it is not UTF-8, since no name would match."""
        names = [line for _, line in self.read_lines()]
        if any("\N{REPLACEMENT CHARACTER}" in name for name in names):
            raise BadInput(f"{self}: not UTF-8 text: save it as UTF-8")
        return names


class Tree:
    """Lists a dataset's files, without excluded, hidden and system files."""

    def __init__(self, root: Path, exclude: Sequence[str] = ()) -> None:
        self._root = root.resolve()
        self._exclude = ["/".join(key_of(pattern)).replace("[", "[[]") for pattern in exclude]  # [ is no wildcard
        self.files: list[File] = []
        self._walk(self._root, "")
        self.images = [file for file in self.files if file.suffix in IMAGE_SUFFIXES]
        self._by_key = {file.key: file for file in self.files}
        self._in: dict[Key, list[File]] = defaultdict(list)
        self._under: dict[Key, list[File]] = defaultdict(list)
        self._subfolders: dict[Key, list[Key]] = defaultdict(list)
        for file in self.files:
            self._in[file.folder].append(file)
        for file in self.images:
            for depth in range(len(file.key)):
                self._under[file.key[:depth]].append(file)
        self.image_folders = list(filter(None, self._under))  # with an image at any depth, except the root
        for folder in self.image_folders:
            self._subfolders[folder[:-1]].append(folder)

    def get(self, key: Key) -> File | None:
        return self._by_key.get(key)

    def files_in(self, folder: Key) -> list[File]:
        return self._in.get(folder, [])

    def nearest(self, folder: Key, name: str) -> File | None:
        """Return the file called `name` in `folder` or its closest ancestor, or None."""
        return next(filter(None, (self.get((*folder[:depth], name)) for depth in range(len(folder), -1, -1))), None)

    def subfolders(self, folder: Key) -> list[Key]:
        return self._subfolders.get(folder, [])

    def images_under(self, folder: Key) -> list[File]:
        return self._under.get(folder, [])

    def original_name(self, folder: Key) -> str:
        """Return the name of an image folder as spelt on disk."""
        return self._under[folder][0].folder_name(len(folder) - 1)

    def find_image(self, name: str, search_folders: Iterable[Key], source: File) -> File | None:
        """Return the image that `source` calls `name`, which may lack a suffix or be a path on another machine."""
        wanted, search_folders = key_of(name)[-MAX_DEPTH:], list(search_folders)
        for start in range(len(wanted)):
            for folder in search_folders:
                for file in self._by_path_tail.get(("", *folder, *wanted[start:]), ()):
                    return file
        found = self._by_path_tail.get(wanted, [])
        if len(found) > 1:
            raise BadInput(f"{source}: {name} could be {found[0]} or {found[1]}: ", *EXCLUDE_ONE)
        return found[0] if found else None

    @cached_property
    def _by_path_tail(self) -> dict[Key, list[File]]:
        """Images indexed by every tail of their path, with and without the suffix. A full path starts with ""."""
        index = defaultdict(list)
        for file in self.images:
            for key in (("", *file.key), ("", *file.folder, file.stem)):
                for start in range(len(key)):
                    index[key[start:]].append(file)
        return index

    def _walk(self, folder: Path, prefix: str) -> None:
        """Add the files under `folder` to the index. Raise BadInput for unsafe links and exceeded limits."""
        if prefix.count("/") > MAX_DEPTH:
            raise BadInput(f"{prefix[:80]}…: over {MAX_DEPTH} folders deep")
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            names = caseless_key(entry.name), caseless_key(prefix + entry.name)
            if is_clutter(entry.name) or any(fnmatchcase(name, rule) for rule in self._exclude for name in names):
                continue
            path, name = folder / entry.name, prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
            if entry.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(self._root)):
                raise BadInput(
                    f"{name}: a link to a folder, or to outside the set: copy it in, or leave it out with ",
                    Option("exclude"),
                )
            if entry.is_dir():
                self._walk(path, f"{name}/")
            elif entry.is_file():
                self.files.append(File(path, name))
            if len(self.files) > MAX_FILES:
                raise BadInput(f"the dataset holds more than {MAX_FILES:,} files")
