"""Reads an analysis's stored files during a request. On S3, only the parts that are needed are downloaded."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO

from ml.analysis.overlay import outline
from ml.analysis.report.curves import Timeline
from ml.analysis.report.types import Descriptors, Report
from ml.analysis.store import DRY_KEY_FRAME_S, FOLDER, Store, mask_files_between
from ml.errors import BadInput
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.jobs.services import require_pictures

TIMELINE = "timeline.json"


@dataclass(frozen=True)
class _StoredMaskFile:
    name: str
    path: Path

    def open(self, mode: str) -> BinaryIO:
        """Open the file in storage for binary reading. `mode` is ignored; it is there to match `Path.open`."""
        return storage.open_file(self.path)


def report(analysis: Job) -> Report:
    """Read the analysis's report.json from storage."""
    return Report.model_validate_json(storage.read(analysis.files["report.json"]))


def read_frames_csv_lines(analysis: Job) -> Iterator[str]:
    with TextIOWrapper(storage.open_file(analysis.files["frames.csv"]), "ascii", newline="") as lines:
        yield from lines


def timeline(analysis: Job) -> Timeline:
    """Read the analysis's timeline file from storage."""
    return Timeline.model_validate_json(storage.read(analysis.files[TIMELINE]))


def open_masks(analysis: Job, start_s: float, end_s: float) -> Store:
    """Open the chunks of the analysis's mask store that cover a time range."""
    files = sorted(path for name, path in analysis.files.items() if name.startswith(f"{FOLDER}/stretch-"))
    chunks = [_StoredMaskFile(path.name, path) for path in files]
    return Store(analysis.out_folder, mask_files_between(chunks, start_s, end_s))


def masks_near(analysis: Job, time_s: float) -> Store:
    """Open the masks around a time, to take a key frame from. Raises Conflict while images are withheld."""
    require_pictures(analysis)
    return open_masks(analysis, time_s - DRY_KEY_FRAME_S, time_s + DRY_KEY_FRAME_S)


def key_frame(analysis: Job, time_s: float, within_s: float = DRY_KEY_FRAME_S) -> bytes | None:
    """Return the nearest key frame as a JPEG with blood outlined, or None. Frames outside the body are not stored."""
    found = None if analysis.pictures_withheld else masks_near(analysis, time_s).key_frame(time_s)
    return outline.encode_outlined_jpeg(*found) if found and abs(found[0].time_s - time_s) <= within_s else None


def measure_range(analysis: Job, start_s: float, end_s: float) -> Descriptors:
    """Return the descriptors of all blood in view in a time range. All are null if no frame in it was measured."""
    from ml.analysis.describe import describe_range  # it loads reportlab, which would slow every start

    store = open_masks(analysis, start_s, end_s)
    try:
        return Descriptors(**dict(describe_range(store, start_s, end_s)))
    except BadInput:
        return Descriptors()
