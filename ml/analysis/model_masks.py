"""Runs the segmentation models on a stream of frames, and smooths their probabilities over time."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import cv2
import numpy as np

from ml.analysis.frames import Frame, LabelledFrame
from ml.analysis.machine import Machine, parallel_map
from ml.analysis.options import Options
from ml.classes import ClassName
from ml.segment.engine import Engine
from ml.segment.selection import models_to_run, open_engine
from ml.video.blank import has_picture
from ml.view import Size

INSIDE_CHECK_S = 0.2  # the interval for a model that runs only to check whether the scope is in a body
PAST_WEIGHT = 0.65  # in the smoothed probability, where the image did not change
FULL_CHANGE = 20  # levels, in the channel that changed most, at which the past has no weight
MAX_SMOOTHED_INTERVAL_S = 0.1
SMOOTHER_MEMORY_S = 1.5  # older frames affect no pixel
CELL = 4  # pixels; change is measured at this scale

Probabilities = dict[ClassName, np.ndarray]


class _Input(NamedTuple):
    frame: LabelledFrame
    previous_rgb: np.ndarray
    checks_inside: bool
    probabilities: Probabilities  # filled in by the models


class ModelMasks:
    def __init__(self, options: Options, field: np.ndarray, crop_size: Size, machine: Machine) -> None:
        self._bench, self._field, self._crop_size, self._batch = options.bench, field, crop_size, machine.batch
        models = models_to_run(options.models, options.bench)
        if options.masks:  # the default model only finds the frames that must be blurred
            models = [(bundle, []) for bundle, _ in models if options.redact and not options.bench]
        # A light network is fastest with one frame on each core. A large one would then use too much memory.
        is_light = all(bundle.card.network.kind == "light" for bundle, _ in models)
        self._threads = machine.threads if is_light and not machine.device else 1
        self._engines = [(open_engine(bundle, machine.device, int(is_light)), classes) for bundle, classes in models]

    def segment(self, frames: Iterator[Frame]) -> Iterator[LabelledFrame]:
        """Yield each frame with its masks and inside probability. A blank frame gets the status `no_picture`."""
        inputs, smoother = self._prepare(frames), TemporalSmoother()
        batches = iter(lambda: list(islice(inputs, self._batch)), [])
        for frame, *_, probabilities in chain.from_iterable(parallel_map(self._predict_batch, batches, self._threads)):
            if frame.status == "ok":
                smoothed = smoother.update(frame.time_s, frame.image.rgb, probabilities)
                frame.masks = {name: (probability > 0.5) & self._field for name, probability in smoothed.items()}
                frame.blood_probability = smoothed.get("blood")
            yield frame

    def _prepare(self, frames: Iterator[Frame]) -> Iterator[_Input]:
        """Yield each frame as a model input, marking blank frames and those due for an inside-body check."""
        previous: Frame | None = None
        for frame in frames:
            is_blank = not has_picture(frame.image.rgb, self._field)
            labelled = LabelledFrame(**vars(frame), status="no_picture" if is_blank else "ok")
            checks_inside = previous is None or _inside_check_index(previous.time_s) != _inside_check_index(
                frame.time_s
            )
            yield _Input(labelled, (previous or frame).image.rgb, checks_inside, {})
            previous = None if is_blank else frame

    def _predict_batch(self, batch: list[_Input]) -> list[_Input]:
        for engine, classes in self._engines:
            if inputs := [each for each in batch if each.frame.status == "ok" and (classes or each.checks_inside)]:
                self._run_model(engine, classes, inputs)
        return batch

    def _run_model(self, engine: Engine, classes: list[ClassName], inputs: list[_Input]) -> None:
        images = np.stack([each.frame.image.rgb for each in inputs])
        previous = np.stack([each.previous_rgb for each in inputs]) if engine.card.network.second_input else None
        prediction = engine.predict(images, previous, engine.card.input.size_for(*self._crop_size))
        for position, (frame, *_, probabilities) in enumerate(inputs):
            probabilities.update({name: prediction.probabilities[name][position] for name in classes})
            if prediction.inside is not None and frame.inside is None and not self._bench:
                frame.inside = float(prediction.inside[position])


class TemporalSmoother:
    """Reduces flicker. It averages only where the image did not change, so that motion leaves no trail."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray, Probabilities] | None = None

    def update(self, time_s: float, rgb: np.ndarray, probabilities: Probabilities) -> Probabilities:
        """Return the next frame's probabilities, blended with those of the frames before it."""
        height, width = rgb.shape[:2]
        coarse = cv2.resize(rgb, (width // CELL, height // CELL), interpolation=cv2.INTER_LINEAR)
        if self._last and time_s - self._last[0] <= MAX_SMOOTHED_INTERVAL_S:
            _, before, past = self._last
            change = cv2.blur(np.maximum.reduce(cv2.split(cv2.absdiff(coarse, before))).astype(np.float32), (3, 3))
            weight = cv2.resize(PAST_WEIGHT * np.maximum(1 - change / FULL_CHANGE, 0), (width, height))
            probabilities = {name: now + weight * (past[name] - now) for name, now in probabilities.items()}
        self._last = time_s, coarse, probabilities
        return probabilities


def _inside_check_index(time_s: float) -> int:
    return int(time_s / INSIDE_CHECK_S + 1e-6)
