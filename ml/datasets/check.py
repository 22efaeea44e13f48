"""Reads every frame of a dataset, and says what it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel

from ml.classes import CLASSES, ClassName
from ml.datasets.copies import fingerprint, near_copies
from ml.datasets.images import opened, orientation_of, to_rgb
from ml.datasets.meanings import listing
from ml.datasets.options import Target
from ml.datasets.reading import Dataset
from ml.datasets.sample import IGNORE, Sample
from ml.datasets.splits import cases_across_splits, leaky_split, split_by_case
from ml.errors import BadInput
from ml.progress import Progress, no_progress

MOST_FAULTS = 10
MOST_THREADS = 8
MIN_SUSPECT_CASES = 10


class Part(BaseModel):
    frames: int
    cases: int


class DatasetReport(BaseModel):
    """A class that no frame labels is left out of each count by class."""

    format: Literal[1] = 1
    read_as: list[str]
    frames: int
    cases: int
    case_frames: dict[str, int]
    splits: dict[str, Part]
    sources: dict[str, Part]
    labels: dict[str, Target]  # what each of the set's own labels was taken to mean
    pixels: dict[ClassName, int]
    ignored_pixels: dict[ClassName, int]
    labelled_frames: dict[ClassName, int]  # that say where the class is and is not
    frames_showing: dict[ClassName, int]
    missing_masks: list[str]
    missing_images: list[str]
    cases_across_splits: list[str]
    near_copies: list[tuple[str, str]]  # on two sides of a split or, where there is none, in two cases
    warnings: list[str] = []


@dataclass(frozen=True)
class Seen:
    pixels: dict[ClassName, int]
    ignored: dict[ClassName, int]
    fingerprint: np.ndarray
    is_turned: bool  # by its EXIF orientation


def check_dataset(dataset: Dataset, progress: Progress = no_progress) -> DatasetReport:
    """Raises BadInput, naming the files, if a frame or its labels cannot be read."""
    seen = _look_at_all(dataset, progress)
    pixels = {name: counts for name in CLASSES if (counts := [s.pixels[name] for s in seen if name in s.pixels])}
    sides = [sample.split or f"case {sample.case}" for sample in dataset]
    copies = near_copies(np.stack([each.fingerprint for each in seen]), sides)
    case_frames = Counter(sample.case for sample in dataset)
    report = DatasetReport(
        read_as=dataset.formats,
        frames=len(dataset),
        cases=len(case_frames),
        case_frames=dict(sorted(case_frames.items())),
        splits=_parts(dataset, "split"),
        sources=_parts(dataset, "source"),
        labels=dataset.labels,
        pixels={name: sum(counts) for name, counts in pixels.items()},
        ignored_pixels={name: sum(each.ignored.get(name, 0) for each in seen) for name in pixels},
        labelled_frames={name: len(counts) for name, counts in pixels.items()},
        frames_showing={name: sum(map(bool, counts)) for name, counts in pixels.items()},
        missing_masks=dataset.missing_masks,
        missing_images=dataset.missing_images,
        cases_across_splits=cases_across_splits(dataset),
        near_copies=sorted((dataset[one].name, dataset[other].name) for one, other in copies),
    )
    report.warnings = list(_warnings(report, dataset, seen))
    return report


def _look_at_all(samples: Sequence[Sample], progress: Progress) -> list[Seen]:
    seen, faults = [], []
    pool = ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), MOST_THREADS))  # decoding lets go of the interpreter's lock
    try:
        for done, job in enumerate([pool.submit(_look_at, sample) for sample in samples], 1):
            try:
                seen.append(job.result())
            except BadInput as fault:
                faults.append(str(fault))
            if len(faults) > MOST_FAULTS:
                faults[-1] = "and more"
                break
            progress(done / len(samples))
    finally:
        pool.shutdown(cancel_futures=True)
    if faults:
        raise BadInput("\n".join(faults))
    return seen


def _look_at(sample: Sample) -> Seen:
    labels = sample.read_labels()
    with opened(sample.image, sample.name) as picture:
        is_turned = orientation_of(picture) != 1
        picture.draft("RGB", (256, 144))  # a JPEG is still read to its end, but at a fraction of the cost
        rgb = to_rgb(picture)
    return Seen(
        {name: int(np.count_nonzero(plane == 1)) for name, plane in labels.items()},
        {name: int(np.count_nonzero(plane == IGNORE)) for name, plane in labels.items()},
        fingerprint(rgb),
        is_turned,
    )


def _parts(samples: Sequence[Sample], attribute: str) -> dict[str, Part]:
    cases = defaultdict(list)
    for sample in samples:
        if name := getattr(sample, attribute):
            cases[name].append(sample.case)
    return {name: Part(frames=len(found), cases=len(set(found))) for name, found in sorted(cases.items())}


def _warnings(report: DatasetReport, dataset: Dataset, seen: Sequence[Seen]) -> Iterator[str]:
    if missing := report.missing_masks:
        yield (
            f"Images that lack a mask or shape ({len(missing):,}): {listing(missing, 3)}. What they show is unknown. "
            "If there was nothing to mark, give --unmarked empty."
        )
    if missing := report.missing_images:
        yield f"Labels whose image is missing ({len(missing):,}): {listing(missing, 3)}. They are left out."
    for name in (name for name, count in report.pixels.items() if not count):
        yield f"No frame shows {name}, so all count as free of it. If nobody looked, give --label {name}=background."
    for name, count in sorted(dataset.undrawn.items()):
        yield (
            f"The labels of {count:,} frames declare {name} but never draw it, so it is unknown there. "
            "If somebody looked and found none, give --unmarked empty."
        )
    turned = [sample.name for sample, each in zip(dataset, seen, strict=True) if each.is_turned]
    if turned and not dataset.options.exif:
        yield (
            f"Images that their EXIF orientation turns or mirrors ({len(turned):,}): {listing(turned, 3)}. Where their "
            "labels fit either way and were drawn on the image as stored, give --exif ignored."
        )
    blank = sum(not any(each.pixels.values()) for each in seen)
    if report.frames > blank > report.frames / 2:
        yield (
            f"Nothing is marked on {blank:,} of {report.frames:,} frames, and they count as showing nothing. "
            "If they were never labelled, give --unmarked unknown, or remove their empty masks."
        )
    if report.cases > max(MIN_SUSPECT_CASES, 0.9 * report.frames) and dataset.options.cases != "frame":
        yield (
            f"{report.frames:,} frames count as {report.cases:,} cases. If several come from one operation, they can "
            "fall on both sides of a split: name them OPERATION__FRAME, or give --cases name or --cases folder."
        )
    if shared := report.cases_across_splits:
        yield leaky_split(shared)
    if copies := report.near_copies:
        yield (
            f"Frames with a near copy in another {'split' if report.splits else 'case'} ({len(copies):,}), such as "
            f"{copies[0][0]} and {copies[0][1]}. Scores on them will flatter a model."
        )
    try:
        split_by_case(dataset)
    except BadInput as reason:
        yield f"It can be scored on, but not trained on alone: {reason}."
