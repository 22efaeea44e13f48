"""What the reader of a report should know about the recording. Parts go by number: a file's name may be a patient's."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from ml.analysis.plan import Plan
from ml.analysis.report.style import format_time
from ml.classes import CLASSES, ClassName

MOST_PLACES = 5
NEAR_S = 2.0  # faults closer than this are told as one
GAP = 2.5  # times the longest usual interval


def recording_notices(plan: Plan, damaged: np.ndarray) -> Iterator[str]:
    """`damaged` has the numbers of the analysed frames that were lost, or decoded with faults."""
    recording = plan.recording
    for number, (index, start_s) in enumerate(zip(recording.indexes, recording.starts_s, strict=False), 1):
        name = f"Part {number} of {len(recording.parts)}" if len(recording.parts) > 1 else "The file"
        if index.lost_start_s:
            yield f"{name} starts before a key frame, so its first {index.lost_start_s:.1f} s could not be read."
        if index.lost_end_s:
            end = format_time(start_s + index.duration_s)
            yield f"{name} is cut short at {end}: its last {index.lost_end_s:.1f} s are missing."
        if len(jumps := index.jumps + start_s):
            yield f"{name} has a leap in its clock {_places(jumps, jumps)}. Times go on as if nothing were missing."
        steps, times = np.diff(index.times), index.times + start_s
        if len(steps) and len(gaps := np.flatnonzero(steps > GAP * np.percentile(steps, 90))):
            yield f"{name} has no frames {_places(times[gaps], times[gaps + 1])}."
    if len(damaged):
        times = recording.times[damaged]
        count = f"{len(times)} frames are" if len(times) > 1 else "1 frame is"
        yield f"The recording is damaged {_places(times, times)}: {count} missing or faulty there."
    if plan.layout.stereo:
        eye = "left" if plan.layout.stereo == "side_by_side" else "top"
        yield f"The recording is in stereo. Only the {eye} eye was analysed, and pixels are that eye's."


def method_notices(plan: Plan, classes: Sequence[ClassName]) -> Iterator[str]:
    if plan.options.quick:
        yield (
            f"This is a quick look at one frame every {plan.interval_s:.1f} s. It may miss a brief bleed, "
            "and its frame-to-frame figures cannot be compared with those of a full analysis."
        )
    if not plan.options.redact:
        yield "Automatic redaction was turned off, so the pictures may show names, faces and the operating room."
    for name in CLASSES:
        if name not in classes:
            giver = "the masks have no folder for it" if plan.options.masks else "the model does not find it"
            yield f"The class “{name}” was not measured, since {giver}."


def mask_notices(plan: Plan, masks: Mapping[ClassName, Collection[int]]) -> Iterator[str]:
    """`masks` has the numbers of the frames for which the user gave a mask of each class."""
    analysed = plan.analysed
    for name, numbers in masks.items():
        if lacking := len(np.setdiff1d(analysed, list(numbers))):
            yield f"{lacking} of the {len(analysed)} analysed frames have no {name} mask, and so no {name} figures."


def _places(starts: np.ndarray, ends: np.ndarray) -> str:
    firsts = np.flatnonzero(np.append(True, starts[1:] - ends[:-1] > NEAR_S))
    spans = zip(map(format_time, starts[firsts]), map(format_time, ends[np.append(firsts[1:], 0) - 1]), strict=True)
    places = [f"at {start}" if start == end else f"from {start} to {end}" for start, end in spans]
    more = f", and in {len(places) - MOST_PLACES} more places" if len(places) > MOST_PLACES else ""
    return ", ".join(places[:MOST_PLACES]) + more
