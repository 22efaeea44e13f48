"""Reads real frames from datasets, folders of images and recordings."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ml.analysis.report.types import Redaction
from ml.datasets.images import image_size, read_image
from ml.datasets.sample import IGNORE, Sample, sample_evenly
from ml.datasets.splits import split_by_case
from ml.datasets.tree import IMAGE_SUFFIXES
from ml.errors import BadInput, Option
from ml.files import is_clutter
from ml.progress import Progress
from ml.redaction.hide import FRAME_S, box_mask, redact_crop, redact_rgb
from ml.redaction.search import search_image, to_redactions
from ml.segment.bundle import Bundle, open_bundle
from ml.segment.engine import Segmenter
from ml.segment.selection import models_to_run
from ml.segment.stills import predict_image
from ml.sim2real.backgrounds import ASPECT, LINES, RealFrame
from ml.video.blank import has_picture
from ml.video.probe import probe
from ml.video.recording import read_recording
from ml.video.scaling import Framing, scale_frames
from ml.video.source import Part
from ml.video.survey import survey

MAX_FRAMES_PER_VIDEO = 300
FRAMES_PER_SECOND = 2
SIZES_CHECKED = 20
UNSURE = 0.3  # the probability given to pixels whose label is to be ignored


@dataclass(frozen=True)
class Sources:
    samples: Sequence[Sample] = ()  # of datasets
    pictures: Sequence[Sample] = ()  # with no labels
    videos: Sequence[Part] = ()
    model: Bundle | None = None  # makes the rough masks; the default one if None
    bench: bool = False  # keep frames that the model classifies as outside a body
    max_frames: int = 2000  # evenly spaced
    video_cases: Mapping[Path, str] = field(default_factory=dict)  # each video's case name in datasets, if known
    redactions: Mapping[Path, Sequence[Redaction]] = field(default_factory=dict)  # per video, in that video's own time

    def __bool__(self) -> bool:
        return bool(self.samples or self.pictures or self.videos)

    @cached_property
    def _split_samples(self) -> Sequence[Sample]:
        with suppress(BadInput):  # a set that cannot be split has nothing to hold out
            return split_by_case(self.samples)
        return self.samples

    @cached_property
    def stills(self) -> list[Sample]:
        """Return the usable images. Validation and test frames are excluded, to keep their tissue out of training."""
        usable = [s for s in [*self._split_samples, *self.pictures] if s.split in ("train", None) and not s.synthetic]
        usable = [sample for sample in usable if sample.source != "outside"]
        return sample_evenly(usable, self.max_frames // 2 if self.recordings else self.max_frames)

    @cached_property
    def recordings(self) -> list[tuple[str, Part]]:
        """Return (case, video) pairs, except held-out cases. File names are not used, as they may name a patient."""
        held_out = {sample.case for sample in self._split_samples if sample.split in ("val", "test")}
        named = [(self.video_cases.get(part.path, f"recording {n}"), part) for n, part in enumerate(self.videos, 1)]
        return [(case, part) for case, part in named if case not in held_out]

    @property
    def fingerprint(self) -> str:
        """A hash of the real images, videos, redactions and model from which backgrounds are taken."""
        files = fingerprint_samples(self.stills), [video.path.stat().st_size for _, video in self.recordings]
        hidden = [list(self.redactions.get(video.path, ())) for _, video in self.recordings]
        return hashlib.sha256(repr((files, hidden, self.model and self.model.sha256, self.bench)).encode()).hexdigest()

    def check(self, width: int, height: int) -> None:
        """Raise BadInput unless some source has frames of at least this size, in either orientation."""
        if not self.stills and not self.recordings:
            cause = "only validation, test or synthetic frames were given" if self else "none were given"
            raise BadInput(f"there are no real frames: {cause}")
        if self.model and "instrument" not in self.model.card.classes:
            raise BadInput(f"{self.model.label}: this model does not find instruments")
        sizes = {video.name: (found.width, found.height) for _, video in self.recordings if (found := probe(video))}
        sizes |= {s.name: image_size(s.image, s.name) for s in sample_evenly(self.stills, SIZES_CHECKED)}
        if not any(min(size) >= min(width, height) and max(size) >= max(width, height) for size in sizes.values()):
            name, (across, down) = max(sizes.items(), key=lambda item: min(item[1]))
            raise BadInput(f"the real frames are too small: {name} is {across}×{down}, and {width}×{height} is needed")

    def gather(self, progress: Progress, *, use_labels: bool, size: tuple[int, int] = (0, 0)) -> list[RealFrame]:
        """Read frames for renders of `size`. Masks are the labels if `use_labels` and known, or else predicted."""
        frames, lines = [], max(LINES, round(size[0] / ASPECT), size[1])
        for case, rgb, labels, hidden in self._read(progress, lines):
            if use_labels and labels is not None:
                # a face would have an empty mask too
                if self.bench or (labels == 1).any() or self._predict_mask(rgb) is not None:
                    frames.append(self._redact(case, rgb, np.where(labels == IGNORE, UNSURE, labels), hidden, lines))
            elif has_picture(rgb) and (mask := self._predict_mask(rgb)) is not None:
                frames.append(self._redact(case, rgb, mask, hidden, lines))
        if not frames:
            raise BadInput("no real frame shows the inside of a body. If they are from a bench, give ", Option("bench"))
        return frames

    def _redact(self, case: str, rgb: np.ndarray, mask: np.ndarray, hidden: np.ndarray | bool, lines: int) -> RealFrame:
        """Redact a frame's text and insets. Hidden pixels are marked unsure, to keep them out of all cut-outs."""
        rgb, area = rgb.copy(), (0, 0, rgb.shape[1], rgb.shape[0])
        found = to_redactions(search_image(rgb, area, insets=not self.bench), 0, FRAME_S)
        redact_rgb(rgb, found, area)
        return RealFrame.from_arrays(case, rgb, np.where(hidden | box_mask(found, area, area[2:]), UNSURE, mask), lines)

    @cached_property
    def _segmenters(self) -> list[Segmenter]:
        return [Segmenter(bundle) for bundle, _ in models_to_run([self.model or open_bundle()], self.bench)]

    def _predict_mask(self, rgb: np.ndarray) -> np.ndarray | None:
        """Return the predicted instrument probabilities, or None outside a body, where a face may be visible."""
        found = [predict_image(segmenter, rgb) for segmenter in self._segmenters]
        if not self.bench and any(each.inside is not None and each.inside[0] < 0.5 for each in found):
            return None
        return found[0].probabilities["instrument"][0]

    def _read(
        self, progress: Progress, lines: int
    ) -> Iterator[tuple[str, np.ndarray, np.ndarray | None, np.ndarray | bool]]:
        """Yield each frame's case, RGB, instrument labels, and the mask of what the case's redactions hide."""
        each = min(MAX_FRAMES_PER_VIDEO, -(-(self.max_frames - len(self.stills)) // max(1, len(self.recordings))))
        total = len(self.stills) + each * len(self.recordings)
        for done, sample in enumerate(self.stills):
            progress(done / total)
            yield sample.case, read_image(sample.image), sample.read_labels().get("instrument"), False
        for number, (case, video) in enumerate(self.recordings):
            frames = _read_video_frames(video, each, lines, self.redactions.get(video.path, ()))
            for done, (rgb, hidden) in enumerate(frames, len(self.stills) + number * each):
                progress(done / total)
                yield case, rgb, None, hidden


def find_images(folder: Path) -> list[Sample]:
    """Return the images in a folder and its subfolders as unlabelled samples. Each subfolder is one case."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES)
    shown = [name for name in names if not any(map(is_clutter, name.parts))]
    if not shown:
        raise BadInput(f"{folder.name}: it holds no pictures. To use a video, give the video's own path")
    cases = {parent: f"stills {n}" for n, parent in enumerate(dict.fromkeys(name.parent for name in shown), 1)}
    return [Sample(name.as_posix(), folder / name, dict, cases[name.parent]) for name in shown]


def _read_video_frames(
    video: Part, max_frames: int, lines: int, redactions: Sequence[Redaction]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield redacted frames with the masks of what is hidden. Frames that are blurred as a whole are left out."""
    recording = read_recording([video])
    layout, _ = survey(recording, threads=1)
    count = min(max_frames, 1 + int(recording.duration_s * FRAMES_PER_SECOND))
    numbers = recording.key_frames if len(recording.key_frames) >= count else np.arange(len(recording.times))
    size = layout.scaled_to(lines)
    frames = recording.frames(np.array(sample_evenly(list(numbers), count)))
    for frame in scale_frames(frames, Framing(layout, size, (0, 0, *size), size)):
        hidden = redact_crop(frame.rgb, redactions, recording.times[frame.number], (0, 0, *layout.display_size))
        if not hidden.all():
            yield frame.rgb, hidden


def fingerprint_samples(samples: Sequence[Sample]) -> str:
    """Return a hash of the samples' names and file sizes, without reading the images."""
    return hashlib.sha256(repr([(s.name, s.image.stat().st_size) for s in samples]).encode()).hexdigest()
