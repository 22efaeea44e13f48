"""The frames that a source gives to the Analyzer, and how their images are cropped and scaled."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ml.analysis.options import Options
from ml.analysis.report.types import Redaction
from ml.classes import ClassName
from ml.redaction.edits import Finding
from ml.redaction.hide import FRAME_S
from ml.segment.card import InputSpec
from ml.segment.selection import assign_classes
from ml.video.filters import Layout
from ml.video.scaling import Framing, ScaledFrame
from ml.view import Geometry, Size, Status

MAX_CANVAS_HEIGHT = 720
DEFAULT_INPUT = InputSpec(width=384, height=224)


@dataclass
class Frame:
    index: int
    time_s: float
    image: ScaledFrame
    end_s: float | None = None  # when the next frame replaces it, if the source knows

    @property
    def time_range(self) -> tuple[float, float]:
        return self.time_s, self.time_s + FRAME_S if self.end_s is None else self.end_s


@dataclass
class LabelledFrame(Frame):
    """A frame with the results that the Analyzer's stages have added so far."""

    masks: dict[ClassName, np.ndarray] = field(default_factory=dict)  # bool, at the working size
    blood_probability: np.ndarray | None = None  # at the working size, if a model gave the masks
    inside: float | None = None  # the probability that the scope is in a body, if a model estimated it
    status: Status = "ok"
    findings: tuple[Finding, ...] = ()  # what automatic redaction found
    redactions: list[Redaction] = field(default_factory=list)  # what to hide: the findings, with the user's edits


def make_framing(layout: Layout, field: np.ndarray, options: Options) -> Framing:
    """Return the canvas size, crop and working size for a field of view, given as a mask of the whole frame."""
    canvas = layout.scaled_to(MAX_CANVAS_HEIGHT)
    half = (canvas[0] // 2, canvas[1] // 2)  # chroma has half the size, so a crop's sides are even
    left, top, width, height = (2 * side for side in cv2.boundingRect(_resize_mask(field, half)))
    return Framing(layout, canvas, (left, top, width, height), _working_size((width, height), options))


def make_geometry(framing: Framing, field: np.ndarray) -> Geometry:
    """Return the crop's position in the displayed frame, with the field of view at the working size."""
    display, (left, top, width, height) = framing.layout.display_size, framing.crop
    field = _resize_mask(field, framing.canvas_size)[top : top + height, left : left + width]
    scale_x, scale_y = np.divide(display, framing.canvas_size).tolist()
    x, y = round(left * scale_x), round(top * scale_y)
    box = x, y, round((left + width) * scale_x) - x, round((top + height) * scale_y) - y
    return Geometry(display, box, _resize_mask(field, framing.rgb_size) > 0)


def _working_size(crop: Size, options: Options) -> Size:
    """Return a size with the crop's aspect ratio that is large enough for every model and for camera tracking."""
    inputs = [] if options.masks else [bundle.card.input for bundle, _ in assign_classes(options.models)]
    sizes = [spec.size_for(*crop) for spec in inputs if spec.keep_shape]
    for spec in inputs:
        if not spec.keep_shape:
            scale = max(spec.width / crop[0], spec.height / crop[1])
            sizes.append((round(crop[0] * scale), round(crop[1] * scale)))
    default = DEFAULT_INPUT.size_for(*crop)
    return max((size for size in sizes if 2 * np.prod(size) >= np.prod(default)), key=np.prod, default=default)


def _resize_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
