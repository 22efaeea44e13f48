"""The second pass: from the stored masks alone to episodes, sightings and the files that report them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from ml.analysis.report.curves import Curves
from ml.analysis.report.log import CaseLog
from ml.analysis.report.types import Box, Episode, FrameRow, Point, Report, Sighting, Summary
from ml.analysis.report.write import write_results
from ml.analysis.store import ABOUT, FOLDER, Store
from ml.bleeding.episodes import EpisodeFinder
from ml.bleeding.grid import COARSE, Grid, move
from ml.bleeding.observation import Observation
from ml.bleeding.own_blood import own_blood
from ml.bleeding.sightings import SightingFinder
from ml.bleeding.tally import Tally
from ml.bleeding.thresholds import DEFAULTS, Thresholds
from ml.errors import BadInput, explain
from ml.instruments.tracker import Tracker
from ml.progress import Progress, no_progress
from ml.video.limits import MOST_SECONDS

PROGRESS_EVERY = 250  # frames


def describe(
    results: Path,
    out: Path,
    thresholds: Thresholds = DEFAULTS,
    progress: Progress = no_progress,
    stretches: Sequence[tuple[float, float]] = (),
) -> Report:
    """Writes frames.csv, episodes.csv, report.json and report.pdf into `out`.

    Each of `stretches`, a start and an end in seconds, is also described as a whole, as the paper does.
    """
    store = Store(results)
    report, grid = _blank_report(store), Grid(store.geometry, COARSE)
    chosen = [_measure_stretch(store, grid, *stretch) for stretch in stretches]
    tracker, whole = Tracker(store.geometry), Tally()
    episodes, sightings = EpisodeFinder(store.geometry, thresholds), SightingFinder(thresholds)
    with CaseLog(out, store.geometry) as log:
        for done, seen in enumerate(store.read()):
            log.add(_row(seen, tracker.update(seen.time_s, seen.instrument, seen.camera)), seen.blood)
            whole.add(seen)
            episodes.add(seen)
            sightings.add(seen)
            if done % PROGRESS_EVERY == 0:
                progress(0.7 * done / store.frames)

    bleeds: dict[int, _Measured] = {}  # in order of their first blood
    for done, (number, (x, y), seen) in enumerate(own_blood(episodes.bleeds(), store.read, store.geometry)):
        if number not in bleeds:
            bleeds[number] = _Measured(grid, Point(x=x, y=y))
        bleeds[number].add(seen)
        if done % PROGRESS_EVERY == 0:
            progress(0.7 + 0.2 * min(1, seen.time_s / max(whole.end_s, 1)))
    found = [bleed.episode(tracker) for bleed in bleeds.values()]
    for stretch in chosen:
        if (main := _main_episode(found, stretch.tally)) and main.source:
            stretch.source = _carry(main.source, main.start_s, stretch.tally.start_s, store)
        elif stretch.tally.grew(thresholds.growth * store.geometry.field_px):
            stretch.source = _fastest_source(store, stretch.tally)

    settings = report.settings.model_copy(update={"interval_s": log.interval_s, "thresholds": thresholds.model_dump()})
    report = report.model_copy(
        update={
            "settings": settings,
            "coverage": log.coverage(report.video.duration_s),
            "summary": Summary(**_of_all_blood(whole, found)),
            "episodes": found,
            "sightings": [
                Sighting(start_s=tally.start_s, end_s=tally.end_s, **_of_all_blood(tally, found))
                for tally in sightings.sightings
            ],
            "stretches": [stretch.episode(tracker) for stretch in chosen],
            "instruments": tracker.figures(),
        }
    )
    write_results(out, report, log, [one.curves for one in (*bleeds.values(), *chosen)], store.key_frame)
    progress(1)
    return report


def describe_range(store: Store, start_s: float, end_s: float) -> Episode:
    """Return the descriptors of all blood in a time range. Raises BadInput if no frame in it was measured."""
    measured = _measure_stretch(store, Grid(store.geometry, COARSE), start_s, end_s)
    if measured.tally.grew(DEFAULTS.growth * store.geometry.field_px):
        measured.source = _fastest_source(store, measured.tally)
    return measured.episode(Tracker(store.geometry))


@dataclass
class _Measured:
    """An episode or a chosen stretch, while its frames come in."""

    grid: Grid
    source: Point | None = None
    roi: Box | None = None  # at its peak
    tally: Tally = field(default_factory=Tally)
    curves: Curves = field(default_factory=Curves)

    def add(self, seen: Observation) -> None:
        self.tally.add(seen)
        self.curves.add(_row(seen))
        if seen.blood is not None and seen.figures.blood_px and seen.time_s == self.tally.peak_s:
            left, top, width, height = self.grid.roi(self.grid.share(seen.blood) > 0)
            self.roi = Box(left=left, top=top, width=width, height=height)

    def episode(self, tracker: Tracker) -> Episode:
        tally, source = self.tally, self.source
        return Episode(
            start_s=tally.start_s,
            end_s=tally.end_s,
            source=source,
            roi=self.roi,
            growth_px=tally.growth_px,
            nearest_instrument=tracker.nearest(tally.start_s, source.x, source.y) if source else None,
            **tally.descriptors(spreads=source is not None),
        )


def _blank_report(store: Store) -> Report:
    """What the analysis said of the recording, the model and itself."""
    nothing = {"analysed_frames": 0, "measured_s": 0, "no_picture_s": 0, "outside_s": 0}
    try:
        report = Report.model_validate({**store.about, "coverage": nothing})
    except ValidationError as error:
        raise explain(f"{FOLDER}/{ABOUT}", error) from None
    video, geometry = report.video, store.geometry
    fits = (video.width, video.height, video.field_px) == (*geometry.display_size, geometry.field_px)
    if not (fits and store.end_s < video.duration_s <= MOST_SECONDS):
        raise BadInput(f"{FOLDER}/{ABOUT}: it belongs to another analysis than the masks beside it")
    return report


def _row(seen: Observation, instrument_count: int | None = None) -> FrameRow:
    return FrameRow(seen.frame, seen.time_s, seen.status, seen.figures, instrument_count)


def _measure_stretch(store: Store, grid: Grid, start_s: float, end_s: float) -> _Measured:
    stretch = _Measured(grid)
    for seen in store.read(start_s, end_s):
        stretch.add(seen)
    if not stretch.tally.frames:
        raise BadInput(
            f"No frame from {start_s:g} to {end_s:g} s was measured for blood; the case lasts {store.end_s:.0f} s"
        )
    return stretch


def _fastest_source(store: Store, tally: Tally) -> Point | None:
    """The source of the frame in which a stretch's blood grew fastest, in the stretch's first frame."""
    sources = (
        (figures.blood_rate_px_s or 0, seen.time_s, figures.source_x, figures.source_y)
        for seen in store.read(tally.start_s, tally.end_s)
        if (figures := seen.figures).source_x is not None and figures.source_y is not None
    )
    if not (fastest := max(sources, default=None)):
        return None
    _, time_s, x, y = fastest
    return _carry(Point(x=x, y=y), time_s, tally.start_s, store)


def _main_episode(episodes: list[Episode], tally: Tally) -> Episode | None:
    """The largest of those that overlap a stretch."""
    during = [episode for episode in episodes if episode.start_s <= tally.end_s and tally.start_s <= episode.end_s]
    return max(during, key=lambda episode: episode.max_area_px or 0, default=None)


def _of_all_blood(tally: Tally, episodes: list[Episode]) -> dict[str, Any]:
    """Figures of all blood in the field. An episode that made most of that blood lends it its pattern."""
    main = _main_episode(episodes, tally)
    descriptors = tally.descriptors(spreads=main is not None)
    if main and (main.max_area_px or 0) >= (descriptors["max_area_px"] or 0) / 2:
        descriptors["pattern"] = main.pattern
    return descriptors


def _carry(point: Point, from_s: float, to_s: float, store: Store) -> Point:
    """Where a point of the tissue lies at another time."""
    motion = np.eye(3)
    for seen in store.read(min(from_s, to_s), max(from_s, to_s)):
        if seen.camera is not None and seen.time_s > min(from_s, to_s):
            motion = np.vstack([seen.camera, (0, 0, 1)]) @ motion
    working = (np.subtract((point.x, point.y), store.geometry.box[:2]) + 0.5) / store.geometry.scale - 0.5
    x, y = store.geometry.to_display(*move(working, motion if to_s > from_s else np.linalg.inv(motion)))
    return Point(x=x, y=y)
