"""Dataset validation: reads every frame, and reports statistics and warnings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel

from ml.classes import CLASSES, ClassName
from ml.datasets.duplicates import find_near_duplicates, fingerprint
from ml.datasets.images import open_image, orientation_of, to_rgb
from ml.datasets.label_mapping import format_list
from ml.datasets.options import Target
from ml.datasets.reading import Dataset
from ml.datasets.sample import IGNORE, Sample
from ml.datasets.splits import cases_across_splits, split_by_case, split_leak_message
from ml.errors import BadInput, FormatOption, Option
from ml.progress import Progress, no_progress

MAX_ERRORS = 10
MAX_THREADS = 8
MIN_SUSPECT_CASES = 10


class Part(BaseModel):
    frames: int
    cases: int


class DatasetReport(BaseModel):
    """Statistics and warnings for a dataset. The counts by class omit classes that no frame is labelled for."""

    format: Literal[1] = 1
    read_as: list[str]
    frames: int
    cases: int
    case_frames: dict[str, int]
    splits: dict[str, Part]
    sources: dict[str, Part]
    labels: dict[str, Target]  # the class that each of the dataset's labels was mapped to
    pixels: dict[ClassName, int]
    ignored_pixels: dict[ClassName, int]
    labelled_frames: dict[ClassName, int]  # frames whose labels cover the class, whether present or absent
    frames_showing: dict[ClassName, int]
    missing_masks: list[str]
    missing_images: list[str]
    cases_across_splits: list[str]
    near_copies: list[tuple[str, str]]  # in different splits or, without splits, in different cases
    warnings: list[str] = []


@dataclass(frozen=True)
class FrameStats:
    pixels: dict[ClassName, int]
    ignored: dict[ClassName, int]
    fingerprint: np.ndarray
    is_rotated: bool  # by its EXIF orientation


def check_dataset(
    dataset: Dataset, progress: Progress = no_progress, format_option: FormatOption = str
) -> DatasetReport:
    """Read every frame and return the dataset's report. Raise BadInput naming any unreadable files."""
    stats = _collect_stats(dataset, progress)
    pixels = {name: counts for name in CLASSES if (counts := [s.pixels[name] for s in stats if name in s.pixels])}
    groups = [sample.split or f"case {sample.case}" for sample in dataset]
    copies = find_near_duplicates(np.stack([each.fingerprint for each in stats]), groups)
    case_frames = Counter(sample.case for sample in dataset)
    report = DatasetReport(
        read_as=dataset.formats,
        frames=len(dataset),
        cases=len(case_frames),
        case_frames=dict(sorted(case_frames.items())),
        splits=_count_by(dataset, "split"),
        sources=_count_by(dataset, "source"),
        labels=dataset.labels,
        pixels={name: sum(counts) for name, counts in pixels.items()},
        ignored_pixels={name: sum(each.ignored.get(name, 0) for each in stats) for name in pixels},
        labelled_frames={name: len(counts) for name, counts in pixels.items()},
        frames_showing={name: sum(map(bool, counts)) for name, counts in pixels.items()},
        missing_masks=dataset.missing_masks,
        missing_images=dataset.missing_images,
        cases_across_splits=cases_across_splits(dataset),
        near_copies=sorted((dataset[one].name, dataset[other].name) for one, other in copies),
    )
    report.warnings = list(_build_warnings(report, dataset, stats, format_option))
    return report


def _collect_stats(samples: Sequence[Sample], progress: Progress) -> list[FrameStats]:
    """Return each sample's statistics, computed in threads. Raise one BadInput that lists the first errors."""
    stats, errors = [], []
    pool = ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), MAX_THREADS))  # decoding releases the GIL
    try:
        for done, future in enumerate([pool.submit(_frame_stats, sample) for sample in samples], 1):
            try:
                stats.append(future.result())
            except BadInput as error:
                errors.append(error.args)
            if len(errors) > MAX_ERRORS:
                errors[-1] = ("and more",)
                break
            progress(done / len(samples))
    finally:
        pool.shutdown(cancel_futures=True)
    if errors:
        raise BadInput(*[part for parts in errors for part in ("\n", *parts)][1:])
    return stats


def _frame_stats(sample: Sample) -> FrameStats:
    """Read a sample's image and labels, and return its pixel counts and fingerprint."""
    labels = sample.read_labels()
    with open_image(sample.image, sample.name) as image:
        is_rotated = orientation_of(image) != 1
        image.draft("RGB", (256, 144))  # decodes a whole JPEG at low resolution, which is much faster
        rgb = to_rgb(image)
    return FrameStats(
        {name: int(np.count_nonzero(plane == 1)) for name, plane in labels.items()},
        {name: int(np.count_nonzero(plane == IGNORE)) for name, plane in labels.items()},
        fingerprint(rgb),
        is_rotated,
    )


def _count_by(samples: Sequence[Sample], attribute: str) -> dict[str, Part]:
    """Count the frames and cases for each value of a sample attribute, such as `split`."""
    cases = defaultdict(list)
    for sample in samples:
        if name := getattr(sample, attribute):
            cases[name].append(sample.case)
    return {name: Part(frames=len(found), cases=len(set(found))) for name, found in sorted(cases.items())}


def _build_warnings(
    report: DatasetReport, dataset: Dataset, stats: Sequence[FrameStats], format_option: FormatOption
) -> Iterator[str]:
    """Yield a message for each likely mistake in the dataset, with the option that corrects it."""

    def option(name: str, value: str) -> str:
        return format_option(Option(name, value))

    if missing := report.missing_masks:
        yield (
            f"Images that lack a mask or shape ({len(missing):,}): {format_list(missing, 3)}. "
            f"What they show is unknown. If there was nothing to mark, give {option('unmarked', 'empty')}."
        )
    if missing := report.missing_images:
        yield f"Labels whose image is missing ({len(missing):,}): {format_list(missing, 3)}. They are left out."
    for name in (name for name, count in report.pixels.items() if not count):
        rule = option("label", f"{name}=background")
        yield f"No frame shows {name}, so all count as free of it. If nobody looked, give {rule}."
    for name, count in sorted(dataset.undrawn.items()):
        yield (
            f"The labels of {count:,} frames declare {name} but never draw it, so it is unknown there. "
            f"If somebody looked and found none, give {option('unmarked', 'empty')}."
        )
    rotated = [sample.name for sample, each in zip(dataset, stats, strict=True) if each.is_rotated]
    if rotated and not dataset.options.exif:
        yield (
            f"Images that their EXIF orientation turns or mirrors ({len(rotated):,}): {format_list(rotated, 3)}. "
            "Where their labels fit either way and were drawn on the image as stored, "
            f"give {option('exif', 'ignored')}."
        )
    blank = sum(not any(each.pixels.values()) for each in stats)
    if report.frames > blank > report.frames / 2:
        yield (
            f"Nothing is marked on {blank:,} of {report.frames:,} frames, and they count as showing nothing. "
            f"If they were never labelled, give {option('unmarked', 'unknown')}, or remove their empty masks."
        )
    if report.cases > max(MIN_SUSPECT_CASES, 0.9 * report.frames) and dataset.options.cases != "frame":
        yield (
            f"{report.frames:,} frames count as {report.cases:,} cases. If several come from one operation, they can "
            "fall on both sides of a split: name them OPERATION__FRAME, or give "
            f"{option('cases', 'name')} or {option('cases', 'folder')}."
        )
    if shared := report.cases_across_splits:
        yield split_leak_message(shared).message(format_option)
    if copies := report.near_copies:
        yield (
            f"Frames with a near copy in another {'split' if report.splits else 'case'} ({len(copies):,}), such as "
            f"{copies[0][0]} and {copies[0][1]}. Scores on them will be too optimistic."
        )
    try:
        split_by_case(dataset)
    except BadInput as reason:
        yield f"It can be scored on, but not trained on alone: {reason.message(format_option)}."
