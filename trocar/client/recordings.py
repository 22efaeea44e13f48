"""Finds videos among files and folders, and groups them into cases."""

import os
import re
from pathlib import Path

from ml.files import is_clutter
from trocar.client.connection import ClientError

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".mxf", ".dv", ".3gp"),
    *(".mts", ".m2ts", ".m2t", ".ts", ".mpg", ".mpeg", ".vob", ".ogv", ".dcm"),
}


def find_cases(paths: list[Path], parts: bool) -> list[list[Path]]:
    """Return each case's videos: one each or, with `parts`, one case per folder and one for the named files."""
    named = [path for path in paths if not path.is_dir()]
    groups = [named, *(videos for path in paths if path.is_dir() for videos in _videos_by_folder(path))]
    return list(filter(None, groups)) if parts else [[video] for videos in groups for video in videos]


def _videos_by_folder(folder: Path) -> list[list[Path]]:
    """Return the videos under `folder`, grouped by the folder that holds them."""
    found = []
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        folders[:] = sorted((name for name in folders if not is_clutter(name)), key=_natural_sort_key)
        names = [name for name in names if not is_clutter(name) and _is_video(Path(parent, name))]
        if videos := [Path(parent, name) for name in sorted(names, key=_natural_sort_key)]:
            found.append(videos)
    if not found:
        raise ClientError(f"{folder}: there is no video in this folder ({', '.join(sorted(VIDEO_SUFFIXES))})")
    return found


def _is_video(path: Path) -> bool:
    """Return whether a file has a video suffix, or is DICOM with no suffix or a dotted id (but not DICOMDIR)."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return True
    if path.suffix.strip(".0123456789") or path.name.upper() == "DICOMDIR" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _natural_sort_key(name: str) -> list[str | int]:
    """Return a sort key that orders case.mp4, case 2.mp4, case 10.mp4."""
    pieces = re.split(r"([0-9]+)", Path(name).stem.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _raise(error: OSError) -> None:
    raise error
