"""Writes the results of a fake case, to test the writers without running an analysis."""

import cv2
import numpy as np

from ml.analysis.report.curves import Curves
from ml.analysis.report.log import FrameLog
from ml.analysis.report.types import Episode, FrameRow, Model, Point, Report, Sighting, Summary, Video
from ml.analysis.report.write import write_results
from ml.bleeding.observation import FrameFigures, Observation
from ml.instruments.figures import InstrumentFigures, NearestInstrument, Track
from ml.view import Geometry

GEOMETRY = Geometry((1920, 1080), (0, 0, 1920, 1080), np.ones((108, 192), bool))
FIELD_PX = 1920 * 1080


def pool(share):
    radius = round((share * GEOMETRY.field.size / np.pi) ** 0.5)
    return cv2.circle(np.zeros((108, 192), np.uint8), (60, 50), radius, 1, -1).view(bool)


def key_frame(time_s):
    return Observation(0, time_s, "ok", pool(0.05)), np.full((108, 192, 3), (190, 110, 100), np.uint8)


def frame_row(frame, time_s, status, instrument_count=None, **figures):
    return FrameRow(frame, time_s, status, FrameFigures(**figures), instrument_count)


def row(frame, time_s, share):
    wobble = np.sin(frame)
    figures = (1e5, 0.05, share * FIELD_PX, share, 4e4 * (1 + 2 * wobble), 0.1, 0.8 + wobble / 10, 2, 9 + wobble, 0.5)
    return FrameRow(frame, time_s, "ok", FrameFigures(*figures), 1 + frame // 200 % 2)


def write_case(folder, episodes=0, seconds=600, outside=(0, 0), key_frame=key_frame, **changes):
    """Write a case and return its report. The third episode scores highest; the first of several is only possible."""
    period = seconds / (episodes + 1)
    spans = [(period * (n + 0.7), period * (n + 1.1), 0.3 if n == 2 else 0.03 + n % 7 / 100) for n in range(episodes)]
    curves = [Curves() for _ in spans]
    with FrameLog(folder, GEOMETRY) as log:
        for frame, time_s in enumerate(np.linspace(0, seconds, 1200, endpoint=False).tolist()):
            if outside[0] <= time_s < outside[1]:
                log.add(FrameRow(frame, time_s, "outside", FrameFigures()), None)
                continue
            share = 0.002
            for (start, end, peak), own in zip(spans, curves, strict=True):
                if start <= time_s <= end:
                    share = peak * (time_s - start) / (end - start)
                    own.add(row(frame, time_s, share))
            log.add(row(frame, time_s, share), pool(share))

    periods = [
        {"start_s": start, "end_s": end, "peak_s": end, "max_occupancy": peak, "max_area_px": peak * FIELD_PX}
        for start, end, peak in spans
    ]
    motion = {"path_px": 52000.5, "mean_speed_px_s": 104, "idle_s": 125, "followed_s": 500}
    fields = {
        "video": Video(width=1920, height=1080, duration_s=seconds, frames=1200, field_px=FIELD_PX),
        "model": Model(name="test model", sha256="ab" * 32, limits=["It misses thin films."]),
        "coverage": log.coverage(seconds),
        "summary": Summary(max_occupancy=max((peak for *_, peak in spans), default=0.002), peak_s=1),
        "episodes": [
            Episode(
                **period_fields,
                score=0.9 if n == 2 else 0.3 if n == 0 and episodes > 1 else 0.6,
                detected_s=period_fields["start_s"] + 2,
                evidence=["appeared", "persistent"],
                source=Point(x=600 + n * 311 % 900, y=500 - n * 97 % 400),
                pattern=("coherent", "burst", "unstable", None)[n % 4],
                peak_rate_px_s=1.2e6,
                mean_temporal_iou=0.8123456789,
                time_to_occupancy_s={"0.01": 0.4, "0.05": None, "0.1": None, "0.25": None},
                nearest_instrument=None if n % 2 else NearestInstrument(track=1, entry="left", distance_px=80),
            )
            for n, period_fields in enumerate(periods)
        ],
        "sightings": [Sighting(**period_fields) for period_fields in periods],
        "instruments": InstrumentFigures(
            in_view_s=500,
            max_count=2,
            tracks=[Track(id=1, start_s=0, end_s=500, in_view_s=500, entry="left", **motion)],
            **motion,
        ),
    }
    report = Report(**fields | changes)
    write_results(folder, report, log, curves + [Curves() for _ in report.stretches], key_frame)
    return report
