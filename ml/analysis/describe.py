"""The second pass: finds episodes and sightings in the stored masks, and writes the reports."""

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
from ml.analysis.review import union_duration_s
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
    time_ranges: Sequence[tuple[float, float]] = (),
) -> Report:
    """Write frames.csv, episodes.csv, report.json and report.pdf into `out`.

    Each of `time_ranges`, a start and an end in seconds, is also measured as a whole, as the paper does.
    """
    store = Store(results)
    report = _blank_report(store)
    chosen = [_measure_range(store, *time_range) for time_range in time_ranges]
    tracker, whole = Tracker(store.geometry), BloodStats()
    detector, finder = EpisodeDetector(store.geometry, thresholds), SightingFinder(thresholds)
    events, lacks_confidence = [], False
    with FrameLog(out, store.geometry) as log:
        for observation in _read_and_log(store, log, tracker, sub_progress(progress, 0, FIRST_READ)):
            whole.add(observation)
            finder.add(observation)
            events += [event for event in detector.update(observation) if event.type == "episode.ended"]
            lacks_confidence |= observation.colour is not None and observation.confidence is None
    detections = sorted((event.episode for event in events + detector.finish()), key=lambda one: one.start_s)

    extents = [Extent(one.start_s, one.end_s, one.source) for one in detections]
    measured = _measure_episodes(store, extents, sub_progress(progress, FIRST_READ, 0.9))
    episodes = [one.to_episode(tracker, detection) for one, detection in zip(measured, detections, strict=True)]
    sightings = [
        Sighting(start_s=stats.start_s, end_s=stats.end_s, **_describe_all_blood(stats, episodes))
        for stats in finder.sightings
    ]
    for one in chosen:
        _locate_source(one, store, episodes, thresholds)
    totals: dict[str, Any] = {
        "bleeding_s": union_duration_s(episode for episode in episodes if episode.likely),
        "blood_in_view_s": union_duration_s(sightings),
        "mean_occupancy": log.mean_occupancy,
        "blood_burden": log.blood_burden,
    }
    settings = report.settings.model_copy(update={"interval_s": log.interval_s, "thresholds": thresholds.model_dump()})
    report = report.model_copy(
        update={
            "settings": settings,
            "coverage": log.coverage(report.video.duration_s),
            "summary": Summary(**_describe_all_blood(whole, episodes), **(totals if whole.frames else {})),
            "episodes": episodes,
            "sightings": sightings,
            "stretches": [one.to_episode(tracker) for one in chosen],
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
    return measured.to_episode(Tracker(store.geometry))


def redraw_pdf(results: Path, out: Path, report: Report) -> None:
    """Write out/report.pdf for a stored report, with the key frames that the mask store holds now."""
    store = Store(results)
    with TemporaryDirectory(dir=out) as scratch, FrameLog(Path(scratch), store.geometry) as log:
        for _ in _read_and_log(store, log, Tracker(store.geometry)):
            pass
    sources = [(one.source.x, one.source.y) if one.source else None for one in report.episodes]
    extents = [Extent(*_enclosing_times(one), source) for one, source in zip(report.episodes, sources, strict=True)]
    chosen = [_measure_range(store, *_enclosing_times(one)) for one in report.stretches]
    measured = _measure_episodes(store, extents) + chosen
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
class _Measurement:
    """Accumulates the figures of an episode or a chosen time range."""

    grid: Grid
    source: Point | None = None
    roi: Box | None = None  # at its peak
    stats: BloodStats = field(default_factory=BloodStats)
    curves: Curves = field(default_factory=Curves)

    def add(self, observation: Observation) -> None:
        self.stats.add(observation)
        self.curves.add(_to_frame_row(observation))
        if observation.blood is not None and observation.figures.blood_px and observation.time_s == self.stats.peak_s:
            left, top, width, height = self.grid.roi(self.grid.coverage(observation.blood) > 0)
            self.roi = Box(left=left, top=top, width=width, height=height)

    def to_episode(self, tracker: Tracker, detection: Detection | None = None) -> Episode:
        stats, source = self.stats, self.source
        span = detection or stats
        return Episode(
            start_s=span.start_s,
            end_s=span.end_s,
            score=detection.score if detection else None,
            detected_s=detection.detected_s if detection else None,
            evidence=list(detection.evidence) if detection else [],
            source=source,
            roi=self.roi,
            growth_px=stats.growth_px if stats.frames else None,
            nearest_instrument=tracker.nearest(span.start_s, source.x, source.y) if source else None,
            **stats.descriptors(spreads=bool(detection or source)),
        )


def _blank_report(store: Store) -> Report:
    """Return a report that holds only what the first pass stored about the recording, the model and the settings."""
    coverage = {"analysed_frames": 0, "measured_s": 0, "no_picture_s": 0, "outside_s": 0}
    try:
        report = Report.model_validate({**store.about, "coverage": coverage})
    except ValidationError as error:
        raise to_bad_input(f"{FOLDER}/{ABOUT}", error) from None
    video, geometry = report.video, store.geometry
    fits = (video.width, video.height, video.field_px) == (*geometry.display_size, geometry.field_px)
    if not (fits and store.end_s < video.duration_s <= MAX_SECONDS):
        raise BadInput(f"{FOLDER}/{ABOUT}: it belongs to another analysis than the masks beside it")
    return report


def _read_and_log(
    store: Store, log: FrameLog, tracker: Tracker, progress: Progress = no_progress
) -> Iterator[Observation]:
    """Yield every stored observation, after passing it to the instrument tracker and the log."""
    for done, observation in enumerate(store.read()):
        log.add(
            _to_frame_row(observation, tracker.update(observation.time_s, observation.instrument, observation.camera)),
            observation.blood,
        )
        if done % PROGRESS_EVERY == 0:
            progress(done / store.frames)
        yield observation


def _to_frame_row(observation: Observation, instrument_count: int | None = None) -> FrameRow:
    return FrameRow(observation.frame, observation.time_s, observation.status, observation.figures, instrument_count)


def _enclosing_times(span: Span) -> tuple[float, float]:
    """Return times that enclose the span's first and last frames, although report.json rounds them."""
    return span.start_s - TIME_ROUNDING_S, span.end_s + TIME_ROUNDING_S


def _measure_episodes(store: Store, extents: Sequence[Extent], progress: Progress = no_progress) -> list[_Measurement]:
    grid = Grid(store.geometry, COARSE)
    measured = [_Measurement(grid, source and Point(x=source[0], y=source[1])) for *_, source in extents]
    for done, (index, observation) in enumerate(separate_episode_blood(extents, store.read, store.geometry)):
        measured[index].add(observation)
        if done % PROGRESS_EVERY == 0:
            progress(observation.time_s / max(store.end_s, 1))
    return measured


def _measure_range(store: Store, start_s: float, end_s: float) -> _Measurement:
    measured = _Measurement(Grid(store.geometry, COARSE))
    for observation in store.read(start_s, end_s):
        measured.add(observation)
    if not measured.stats.frames:
        raise BadInput(
            f"No frame from {start_s:g} to {end_s:g} s was measured for blood; the case lasts {store.end_s:.0f} s"
        )
    return measured


def _locate_source(measured: _Measurement, store: Store, episodes: list[Episode], thresholds: Thresholds) -> None:
    """Set a time range's source, in its first frame: that of its largest episode, or else of its fastest growth."""
    stats = measured.stats
    if (main := _largest_episode(episodes, stats)) and main.source:
        measured.source = _track_point(main.source, main.start_s, stats.start_s, store)
    elif stats.grew(thresholds.growth * store.geometry.field_px):
        sources = (
            (figures.blood_rate_px_s or 0, observation.time_s, figures.source_x, figures.source_y)
            for observation in store.read(stats.start_s, stats.end_s)
            if (figures := observation.figures).source_x is not None and figures.source_y is not None
        )
        if fastest := max(sources, default=None):
            _, time_s, x, y = fastest
            measured.source = _track_point(Point(x=x, y=y), time_s, stats.start_s, store)


def _largest_episode(episodes: list[Episode], stats: BloodStats) -> Episode | None:
    """Return the largest episode that overlaps the time range of `stats`."""
    during = [episode for episode in episodes if episode.start_s <= stats.end_s and stats.start_s <= episode.end_s]
    return max(during, key=lambda episode: episode.max_area_px or 0, default=None)


def _describe_all_blood(stats: BloodStats, episodes: list[Episode]) -> dict[str, Any]:
    """Return descriptors of all blood in view. If one episode produced most of that blood, its pattern is used."""
    main = _largest_episode(episodes, stats)
    descriptors = stats.descriptors(spreads=main is not None)
    if main and (main.max_area_px or 0) >= (descriptors["max_area_px"] or 0) / 2:
        descriptors["pattern"] = main.pattern
    return descriptors


def _track_point(point: Point, from_s: float, to_s: float, store: Store) -> Point:
    """Return where a point on the tissue is at another time, by following the camera's motion."""
    motion = np.eye(3)
    for observation in store.read(min(from_s, to_s), max(from_s, to_s)):
        if observation.camera is not None and observation.time_s > min(from_s, to_s):
            motion = np.vstack([observation.camera, (0, 0, 1)]) @ motion
    working = (np.subtract((point.x, point.y), store.geometry.box[:2]) + 0.5) / store.geometry.scale - 0.5
    x, y = store.geometry.to_display(*warp_points(working, motion if to_s > from_s else np.linalg.inv(motion)))
    return Point(x=x, y=y)
