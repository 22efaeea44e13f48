"""Finds bleeding episodes from past frames alone. docs/bleeding.md explains the rules."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import Any

import numpy as np

from ml.bleeding.events import Detection, Event, Evidence
from ml.bleeding.fresh import FreshBloodMeter, Sample
from ml.bleeding.grid import COARSE, Grid, dilate, distance_to
from ml.bleeding.observation import Observation
from ml.bleeding.spread import REACH, Spread, SpreadFinder
from ml.bleeding.thresholds import DEFAULTS, Thresholds
from ml.view import Geometry

SMOOTHING_S, MIN_SAMPLES = 1.5, 3
CHANGING_S = 3
BASELINE_S, BASELINE_DELAY_S = 120, 3  # the delay keeps an onset out of its own baseline
RISE = 1.5  # times the baseline
PERSISTENT, PERSISTENT_S = 2.0, 5  # times the `fresh` threshold, and for how long
FLOODED = 0.4  # of the field
SUSTAIN = 0.4  # of the `fresh` threshold, and of the episode's mean level
LIKELY_DOSE = 0.25  # share of the field × seconds
APPEARED_S = 2  # blood that appears where the case had none is likely once it has changed for so long


@dataclass
class _Track:
    """An episode that has not ended yet."""

    episode: Detection
    reported: Detection | None = None  # as its last event had it
    dose: float = 0  # fresh blood, integrated over the time in which it was changing
    active_s: float = 0
    novelty: float = 0  # 1 if its blood appeared where the case had none
    controlled: bool = False  # its blood was seen to spread, and then to lie still
    place: np.ndarray | None = None  # where it spreads, on the coarse grid; None if it is not confined to one place
    spread_s: float = 0  # when it last spread there

    def set(self, **changes: Any) -> None:
        self.episode = replace(self.episode, **changes)

    def add(self, sample: Sample) -> None:
        """Count a sample's fresh blood towards the score, if it is changing."""
        if sample.changing:
            self.dose += sample.fresh * sample.interval_s
            self.active_s += sample.interval_s

    def extend(self, end_s: float) -> None:
        self.set(end_s=max(self.episode.end_s, end_s))

    def rescore(self, *evidence: Evidence) -> None:
        """Add any new evidence, and update the score."""
        evidence = tuple(dict.fromkeys([*self.episode.evidence, *evidence]))
        weight = self.dose / LIKELY_DOSE + self.novelty * min(self.active_s / APPEARED_S, 1)
        weight += ("spreading" in evidence) + ("flooded" in evidence)
        self.set(evidence=evidence, score=weight / (weight + 1))


class EpisodeDetector:
    """Turns a stream of observations into started, updated and ended events, in bounded memory."""

    def __init__(self, geometry: Geometry, thresholds: Thresholds = DEFAULTS) -> None:
        self._grid, self._thresholds = Grid(geometry, COARSE), thresholds
        self._meter = FreshBloodMeter(geometry)
        self._spreads = SpreadFinder(self._grid, thresholds)
        self._samples: deque[Sample] = deque()
        self._onset: Sample | None = None  # the start of the present run of changing fresh blood
        self._moved_s = 0.0  # when the view last did not show fresh blood lying still
        self._tracks: list[_Track] = []
        self._count = 0
        self._time_s = self._ended_s = 0.0

    def update(self, observation: Observation) -> list[Event]:
        """Take the next observation, and return the events that it causes."""
        self._time_s = observation.time_s
        events = self._end_episodes(
            [t for t in self._tracks if self._time_s - t.episode.end_s > self._thresholds.gap_s]
        )
        self._follow_camera(observation)
        spreads = self._spreads.add(observation) or []
        if sample := self._meter.measure(observation):
            self._add_sample(sample)
            for spread in spreads:
                self._add_spread(spread)
            events += self._change_events()
        return events

    def finish(self) -> list[Event]:
        """End the episodes that are still open when the stream ends."""
        return self._end_episodes(self._tracks)

    def _add_sample(self, sample: Sample) -> None:
        self._samples.append(sample)
        while sample.time_s - self._samples[0].time_s > BASELINE_S:
            self._samples.popleft()
        recent, floor = self._recent(SMOOTHING_S), SUSTAIN * self._thresholds.fresh
        level = median(one.fresh for one in recent)
        if sample.changing or level < floor:
            self._moved_s = sample.time_s
        elif sample.time_s - self._moved_s >= self._thresholds.pause_s:
            for still in self._tracks:
                still.controlled |= still.place is not None
        # One sample is not enough: the first after a cut always counts as changing.
        if level < floor or sum(one.changing for one in self._recent(CHANGING_S)) < 2:
            self._onset = next((one for one in recent if one.fresh >= floor), None)
            return

        self._onset = self._onset or sample
        if track := self._weigh_evidence(self._onset, level, recent):
            floor = max(floor, SUSTAIN * track.dose / (track.active_s or 1))
            if level >= floor and (sample.changing or track.place is None):
                track.add(sample)
                track.rescore()
                if sample.fresh >= floor:
                    track.extend(sample.time_s)

    def _weigh_evidence(self, onset: Sample, level: float, recent: list[Sample]) -> _Track | None:
        """Add the present evidence to the open episode, or start one with it. Returns that episode's track."""
        baseline = self._baseline()
        evidence = list(self._evidence(level, baseline, recent))
        if not (track := self._open_track()):
            if not evidence:
                return None
            track = self._start_episode(onset.time_s)
            for earlier in list(self._samples)[:-1]:
                if earlier.time_s >= track.episode.start_s:
                    track.add(earlier)
                    track.extend(earlier.time_s)
        elif self._time_s - track.episode.start_s > PERSISTENT_S:
            evidence = [name for name in evidence if name != "appeared"]  # which says how an episode began
        if "appeared" in evidence and "appeared" not in track.episode.evidence:
            track.novelty = max(0, 1 - baseline / self._thresholds.fresh)
            if not track.episode.source and onset.source is not None:
                track.set(source=self._grid.geometry.to_display(*onset.source.tolist()))
        track.rescore(*evidence)
        return track

    def _baseline(self) -> float:
        """Return how much fresh blood the case has shown lately; infinite until it has shown enough to tell."""
        earlier = [one.fresh for one in self._samples if self._time_s - one.time_s >= BASELINE_DELAY_S]
        return float(np.percentile(earlier, 90)) if len(earlier) >= MIN_SAMPLES else np.inf

    def _evidence(self, level: float, baseline: float, recent: list[Sample]) -> Iterator[Evidence]:
        """Yield the reasons to report the fresh blood that is changing now."""
        threshold = self._thresholds.fresh
        if len(recent) < MIN_SAMPLES:
            return
        if level >= threshold + RISE * baseline:
            yield "appeared"
        lasting = fmean(one.fresh for one in self._recent(PERSISTENT_S))
        if self._time_s - self._samples[0].time_s >= PERSISTENT_S and lasting >= PERSISTENT * threshold:
            yield "persistent"
        if median(one.occupancy for one in recent) >= FLOODED and level >= SUSTAIN * FLOODED:
            yield "flooded"

    def _add_spread(self, spread: Spread) -> None:
        pause_s = self._thresholds.pause_s
        near = [
            track
            for track in self._tracks
            if track.place is not None and (dilate(track.place, REACH) & spread.place).any()
            if spread.start_s <= track.episode.end_s + pause_s and track.episode.start_s <= spread.end_s + pause_s
        ]
        if len(near) > 1:
            self._share_spread(spread, near)
            return
        if near:
            track = near[0]
        elif self._is_fresh(spread):
            unplaced = self._open_track()
            track = unplaced if unplaced and unplaced.place is None else self._start_episode(spread.start_s)
        else:
            return
        # The first spread dates the onset better than the amount does; a later one can only move it back.
        start_s, slack_s = max(spread.start_s, self._ended_s), 0 if "spreading" in track.episode.evidence else pause_s
        if is_onset := start_s < track.episode.start_s + slack_s:
            track.set(start_s=start_s, source=self._grid.to_display(spread.first_origin.mean(axis=0)))
        if near or is_onset:
            track.place, track.spread_s = spread.place, max(track.spread_s, spread.end_s)
        if spread.end_s > track.episode.end_s:
            track.controlled, self._moved_s = False, max(self._moved_s, spread.end_s)
        track.extend(spread.end_s)
        track.rescore("spreading")

    def _is_fresh(self, spread: Spread) -> bool:
        """Return whether fresh blood rose during a spread. Stains and shadows seem to spread when tissue moves."""
        if spread.end_s <= max(self._ended_s, 0):
            return False
        before = next(one for one in self._samples if one.time_s >= spread.start_s)
        return median(one.fresh for one in self._recent(0)) - before.fresh >= self._thresholds.fresh

    def _share_spread(self, spread: Spread, tracks: list[_Track]) -> None:
        """Split the growth of pools that have run together: each goes on while blood arrives on its side."""
        sides = np.argmin([distance_to(track.place) for track in tracks if track.place is not None], axis=0)
        x, y = spread.points.T
        for side, track in enumerate(tracks):
            if (own := spread.place & (sides == side)).any():
                track.place = own
            if (grown := sides[y, x] == side).mean() >= 0.5 / len(tracks):
                track.spread_s = float(np.quantile(spread.reached_s[grown], 0.9))
                track.extend(track.spread_s)

    def _follow_camera(self, observation: Observation) -> None:
        """Move each episode's place with the camera, or drop it once the episode is not confined to it."""
        for track in self._tracks:
            if observation.camera is None or track.episode.end_s - track.spread_s > self._thresholds.pause_s:
                track.place = None
            elif track.place is not None:
                track.place = self._grid.warp_mask(track.place, self._grid.motion(observation.camera))

    def _recent(self, seconds: float) -> list[Sample]:
        """Return the samples of the last seconds, and at least MIN_SAMPLES if there are that many."""
        recent: list[Sample] = []
        for sample in reversed(self._samples):
            if len(recent) >= MIN_SAMPLES and self._time_s - sample.time_s > seconds:
                break
            recent.append(sample)
        return recent[::-1]

    def _open_track(self) -> _Track | None:
        """Return the newest episode whose bleeding is not known to have stopped."""
        return next((track for track in reversed(self._tracks) if not track.controlled), None)

    def _start_episode(self, start_s: float, source: tuple[float, float] | None = None) -> _Track:
        self._count += 1
        start_s = max(start_s, self._ended_s)
        self._tracks.append(_Track(Detection(self._count, start_s, start_s, self._time_s, source=source)))
        return self._tracks[-1]

    def _end_episodes(self, tracks: list[_Track]) -> list[Event]:
        if tracks:
            self._tracks = [track for track in self._tracks if all(track is not ended for ended in tracks)]
            self._ended_s = max(self._ended_s, *(track.episode.end_s for track in tracks))
        return [Event("episode.ended", self._time_s, track.episode) for track in tracks]

    def _change_events(self) -> Iterator[Event]:
        for track in self._tracks:
            if track.reported is None or _summary(track.reported) != _summary(track.episode):
                yield Event("episode.updated" if track.reported else "episode.started", self._time_s, track.episode)
                track.reported = track.episode


def _summary(episode: Detection) -> tuple:
    """Return the values whose change is worth an event."""
    return episode.start_s, episode.evidence, episode.source, int(episode.score * 10)
