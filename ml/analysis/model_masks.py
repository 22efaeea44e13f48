"""Masks from one model, or from a pair."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from ml.analysis.flicker import Maps, Steadier
from ml.analysis.labelled import Labelled
from ml.analysis.machine import Machine
from ml.analysis.plan import Plan
from ml.analysis.threads import mapped
from ml.classes import ClassName
from ml.segment.engine import Engine
from ml.segment.selection import models_to_run, open_engine
from ml.video.blank import has_picture
from ml.video.scaling import ScaledFrame

WATCH_EVERY_S = 0.2


@dataclass
class _Frame:
    picture: ScaledFrame
    time_s: float
    blank: bool
    previous: np.ndarray
    watched: bool  # its turn for a model that only says whether the scope is in a body
    maps: Maps = field(default_factory=dict)
    inside: float | None = None


class ModelMasks:
    def __init__(self, plan: Plan, machine: Machine) -> None:
        self._plan, self._batch = plan, machine.batch
        options = plan.options
        shares = models_to_run(options.models, options.bench)
        if options.masks:  # the default model only watches for views that must be blurred
            shares = [(bundle, []) for bundle, _ in shares if options.redact and not options.bench]
        # A light network is quickest with a core to each frame. A large one would then hold too much memory.
        is_light = all(bundle.card.network.kind == "light" for bundle, _ in shares)
        self._threads = machine.threads if is_light and not machine.device else 1
        self._engines = [(open_engine(bundle, machine.device, int(is_light)), classes) for bundle, classes in shares]

    def label(self, pictures: Iterator[ScaledFrame]) -> Iterator[Labelled]:
        frames, steady, within = self._frames(pictures), Steadier(), self._plan.geometry.field
        batches = iter(lambda: list(islice(frames, self._batch)), [])
        for frame in chain.from_iterable(mapped(self._segment, batches, self._threads)):
            masks, maps = None, {}
            if not frame.blank:
                maps = steady(frame.time_s, frame.picture.rgb, frame.maps)
                masks = {name: (probability > 0.5) & within for name, probability in maps.items()}
            yield Labelled(frame.picture, frame.time_s, masks, frame.inside, maps.get("blood"))

    def _frames(self, pictures: Iterator[ScaledFrame]) -> Iterator[_Frame]:
        last = None
        for picture in pictures:
            time_s = float(self._plan.recording.times[picture.number])
            before = None if last is None or last.blank else last
            watched = before is None or _slot(before.time_s) != _slot(time_s)
            blank = not has_picture(picture.rgb, self._plan.geometry.field)
            yield (last := _Frame(picture, time_s, blank, (before.picture if before else picture).rgb, watched))

    def _segment(self, batch: list[_Frame]) -> list[_Frame]:
        for engine, classes in self._engines:
            if frames := [frame for frame in batch if not frame.blank and (classes or frame.watched)]:
                self._run(engine, classes, frames)
        return batch

    def _run(self, engine: Engine, classes: list[ClassName], frames: list[_Frame]) -> None:
        pictures = np.stack([frame.picture.rgb for frame in frames])
        previous = np.stack([frame.previous for frame in frames]) if engine.card.network.second_input else None
        found = engine.predict(pictures, previous, engine.card.input.size_for(*self._plan.framing.crop[2:]))
        for place, frame in enumerate(frames):
            frame.maps |= {name: found.probabilities[name][place] for name in classes}
            if found.inside is not None and frame.inside is None and not self._plan.options.bench:
                frame.inside = float(found.inside[place])


def _slot(time_s: float) -> int:
    return int(time_s / WATCH_EVERY_S + 1e-6)
