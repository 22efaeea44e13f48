"""Finds the cases among files and folders."""

import os
import re
from pathlib import Path

from ml.files import is_clutter
from trocar.client.connection import ClientError

SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".mxf", ".dv", ".3gp"),
    *(".mts", ".m2ts", ".m2t", ".ts", ".mpg", ".mpeg", ".vob", ".ogv", ".dcm"),
}


def find_cases(paths: list[Path], parts: bool) -> list[list[Path]]:
    """Each case's videos: one, or with `parts` all that lie in one folder, and all that are named."""
    named = [path for path in paths if not path.is_dir()]
    groups = [named, *(videos for path in paths if path.is_dir() for videos in _by_folder(path))]
    return list(filter(None, groups)) if parts else [[video] for videos in groups for video in videos]


def _by_folder(folder: Path) -> list[list[Path]]:
    found = []
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        folders[:] = sorted((name for name in folders if not is_clutter(name)), key=_as_people_sort)
        names = [name for name in names if not is_clutter(name) and _is_video(Path(parent, name))]
        if videos := [Path(parent, name) for name in sorted(names, key=_as_people_sort)]:
            found.append(videos)
    if not found:
        raise ClientError(f"{folder}: there is no video in this folder ({', '.join(sorted(SUFFIXES))})")
    return found


def _is_video(path: Path) -> bool:
    """A DICOM export names its files with no suffix, or with an id full of dots, beside an index that is no video."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if path.suffix.strip(".0123456789") or path.name.upper() == "DICOMDIR" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _as_people_sort(name: str) -> list[str | int]:
    """case.mp4 comes before case 2.mp4, and that before case 10.mp4."""
    pieces = re.split(r"([0-9]+)", Path(name).stem.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _raise(error: OSError) -> None:
    raise error
