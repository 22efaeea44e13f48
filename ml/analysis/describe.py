"""The second pass: from the stored masks alone to episodes, sightings and the files that report them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from ml.analysis.report.curves import Curves
from ml.analysis.report.log import FrameLog
from ml.analysis.report.pdf.document import write_pdf
from ml.analysis.report.types import Box, Episode, FrameRow, Point, Report, Settings, Sighting, Span, Summary
from ml.analysis.report.write import write_results
from ml.analysis.review import covered_s
from ml.analysis.store import ABOUT, FOLDER, Store
from ml.bleeding.detector import EpisodeDetector
from ml.bleeding.events import Detection
from ml.bleeding.grid import COARSE, Grid, warp_points
from ml.bleeding.observation import Observation
from ml.bleeding.own_blood import Extent, separate_episode_blood
from ml.bleeding.stats import BloodStats, SightingFinder
from ml.bleeding.thresholds import DEFAULTS, Thresholds
from ml.errors import BadInput, to_bad_input
from ml.instruments.tracker import Tracker
from ml.progress import Progress, no_progress, sub_progress
from ml.video.limits import MAX_SECONDS

PROGRESS_EVERY = 250  # frames
FIRST_READ = 0.7  # of the time
TIME_ROUNDING_S = 0.0005  # of the times in report.json
NO_CONFIDENCE = (
    "These masks were stored by Trocar 0.1.0, without the model's confidence. Episodes were found from the masks and "
    "cell colours alone, which is less reliable; analyse the recording again for a full result."
)


def describe(
    results: Path,
    out: Path,
    thresholds: Thresholds = DEFAULTS,
    progress: Progress = no_progress,
    stretches: Sequence[tuple[float, float]] = (),
) -> Report:
    """Write frames.csv, episodes.csv, report.json and report.pdf into `out`.

    Each of `stretches`, a start and an end in seconds, is also described as a whole, as the paper does.
    """
    store = Store(results)
    report = _blank_report(store)
    chosen = [_measure_range(store, *stretch) for stretch in stretches]
    tracker, whole = Tracker(store.geometry), BloodStats()
    detector, finder = EpisodeDetector(store.geometry, thresholds), SightingFinder(thresholds)
    events, lacks_confidence = [], False
    with FrameLog(out, store.geometry) as log:
        for seen in _logged(store, log, tracker, sub_progress(progress, 0, FIRST_READ)):
            whole.add(seen)
            finder.add(seen)
            events += [event for event in detector.update(seen) if event.type == "episode.ended"]
            lacks_confidence |= seen.colour is not None and seen.confidence is None
    detections = sorted((event.episode for event in events + detector.finish()), key=lambda one: one.start_s)

    extents = [Extent(one.start_s, one.end_s, one.source) for one in detections]
    measured = _measure_episodes(store, extents, sub_progress(progress, FIRST_READ, 0.9))
    episodes = [one.episode(tracker, detection) for one, detection in zip(measured, detections, strict=True)]
    sightings = [
        Sighting(start_s=tally.start_s, end_s=tally.end_s, **_of_all_blood(tally, episodes))
        for tally in finder.sightings
    ]
    for stretch in chosen:
        _locate_source(stretch, store, episodes, thresholds)
    totals = {
        "bleeding_s": covered_s(episode for episode in episodes if episode.likely),
        "blood_in_view_s": covered_s(sightings),
        "mean_occupancy": log.mean_occupancy,
        "blood_burden": log.blood_burden,
    }
    settings = report.settings.model_copy(update={"interval_s": log.interval_s, "thresholds": thresholds.model_dump()})
    report = report.model_copy(
        update={
            "settings": settings,
            "coverage": log.coverage(report.video.duration_s),
            "summary": Summary(**_of_all_blood(whole, episodes), **(totals if whole.frames else {})),
            "episodes": episodes,
            "sightings": sightings,
            "stretches": [stretch.episode(tracker) for stretch in chosen],
            "instruments": tracker.finish(),
            "notices": [*([NO_CONFIDENCE] if lacks_confidence else []), *report.notices],
        }
    )
    write_results(out, report, log, [one.curves for one in (*measured, *chosen)], store.key_frame)
    progress(1)
    return report


def describe_range(store: Store, start_s: float, end_s: float) -> Episode:
    """Return the descriptors of all blood in a time range. Raises BadInput if no frame in it was measured."""
    measured = _measure_range(store, start_s, end_s)
    _locate_source(measured, store, [], DEFAULTS)
    return measured.episode(Tracker(store.geometry))


def redraw_pdf(results: Path, out: Path, report: Report) -> None:
    """Write out/report.pdf for a stored report, with the key frames that the mask store holds now."""
    store = Store(results)
    with TemporaryDirectory(dir=out) as scratch, FrameLog(Path(scratch), store.geometry) as log:
        for _ in _logged(store, log, Tracker(store.geometry)):
            pass
    extents = [Extent(*_unrounded(one), one.source and (one.source.x, one.source.y)) for one in report.episodes]
    measured = _measure_episodes(store, extents) + [_measure_range(store, *_unrounded(s)) for s in report.stretches]
    write_pdf(out / "report.pdf", report, log, [one.curves for one in measured], store.key_frame)


class _StoredReport(BaseModel):
    settings: Settings


def stored_thresholds(results: Path) -> Thresholds:
    """Return the thresholds in the results' report.json, with defaults for those that it lacks."""
    if not (path := results / "report.json").exists():
        return DEFAULTS
    try:
        return Thresholds.model_validate(_StoredReport.model_validate_json(path.read_bytes()).settings.thresholds)
    except ValidationError as error:
        raise BadInput(
            f"{to_bad_input(path.name, error)}. Remove that file to start from the default thresholds"
        ) from None


@dataclass
class _Measured:
    """Accumulates the figures of an episode or a chosen time range."""

    grid: Grid
    source: Point | None = None
    roi: Box | None = None  # at its peak
    tally: BloodStats = field(default_factory=BloodStats)
    curves: Curves = field(default_factory=Curves)

    def add(self, seen: Observation) -> None:
        self.tally.add(seen)
        self.curves.add(_row(seen))
        if seen.blood is not None and seen.figures.blood_px and seen.time_s == self.tally.peak_s:
            left, top, width, height = self.grid.roi(self.grid.coverage(seen.blood) > 0)
            self.roi = Box(left=left, top=top, width=width, height=height)

    def episode(self, tracker: Tracker, detection: Detection | None = None) -> Episode:
        tally, source = self.tally, self.source
        span = detection or tally
        return Episode(
            start_s=span.start_s,
            end_s=span.end_s,
            score=detection.score if detection else None,
            detected_s=detection.detected_s if detection else None,
            evidence=list(detection.evidence) if detection else [],
            source=source,
            roi=self.roi,
            growth_px=tally.growth_px if tally.frames else None,
            nearest_instrument=tracker.nearest(span.start_s, source.x, source.y) if source else None,
            **tally.descriptors(spreads=bool(detection or source)),
        )


def _blank_report(store: Store) -> Report:
    """Return a report that holds only what the first pass stored about the recording, the model and the settings."""
    nothing = {"analysed_frames": 0, "measured_s": 0, "no_picture_s": 0, "outside_s": 0}
    try:
        report = Report.model_validate({**store.about, "coverage": nothing})
    except ValidationError as error:
        raise to_bad_input(f"{FOLDER}/{ABOUT}", error) from None
    video, geometry = report.video, store.geometry
    fits = (video.width, video.height, video.field_px) == (*geometry.display_size, geometry.field_px)
    if not (fits and store.end_s < video.duration_s <= MAX_SECONDS):
        raise BadInput(f"{FOLDER}/{ABOUT}: it belongs to another analysis than the masks beside it")
    return report


def _logged(store: Store, log: FrameLog, tracker: Tracker, progress: Progress = no_progress) -> Iterator[Observation]:
    """Yield every stored observation, after passing it to the instrument tracker and the log."""
    for done, seen in enumerate(store.read()):
        log.add(_row(seen, tracker.update(seen.time_s, seen.instrument, seen.camera)), seen.blood)
        if done % PROGRESS_EVERY == 0:
            progress(done / store.frames)
        yield seen


def _row(seen: Observation, instrument_count: int | None = None) -> FrameRow:
    return FrameRow(seen.frame, seen.time_s, seen.status, seen.figures, instrument_count)


def _unrounded(span: Span) -> tuple[float, float]:
    """Return times that enclose the span's first and last frames, although report.json rounds them."""
    return span.start_s - TIME_ROUNDING_S, span.end_s + TIME_ROUNDING_S


def _measure_episodes(store: Store, extents: Sequence[Extent], progress: Progress = no_progress) -> list[_Measured]:
    grid = Grid(store.geometry, COARSE)
    measured = [_Measured(grid, source and Point(x=source[0], y=source[1])) for *_, source in extents]
    for done, (index, seen) in enumerate(separate_episode_blood(extents, store.read, store.geometry)):
        measured[index].add(seen)
        if done % PROGRESS_EVERY == 0:
            progress(seen.time_s / max(store.end_s, 1))
    return measured


def _measure_range(store: Store, start_s: float, end_s: float) -> _Measured:
    measured = _Measured(Grid(store.geometry, COARSE))
    for seen in store.read(start_s, end_s):
        measured.add(seen)
    if not measured.tally.frames:
        raise BadInput(
            f"No frame from {start_s:g} to {end_s:g} s was measured for blood; the case lasts {store.end_s:.0f} s"
        )
    return measured


def _locate_source(measured: _Measured, store: Store, episodes: list[Episode], thresholds: Thresholds) -> None:
    """Set a time range's source to that of its largest episode, or else to that of its fastest growth."""
    tally = measured.tally
    if (main := _main_episode(episodes, tally)) and main.source:
        measured.source = _carry(main.source, main.start_s, tally.start_s, store)
    elif tally.grew(thresholds.growth * store.geometry.field_px):
        measured.source = _fastest_source(store, tally)


def _fastest_source(store: Store, tally: BloodStats) -> Point | None:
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


def _main_episode(episodes: list[Episode], tally: BloodStats) -> Episode | None:
    """The largest of those that overlap a stretch."""
    during = [episode for episode in episodes if episode.start_s <= tally.end_s and tally.start_s <= episode.end_s]
    return max(during, key=lambda episode: episode.max_area_px or 0, default=None)


def _of_all_blood(tally: BloodStats, episodes: list[Episode]) -> dict[str, Any]:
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
    x, y = store.geometry.to_display(*warp_points(working, motion if to_s > from_s else np.linalg.inv(motion)))
    return Point(x=x, y=y)
