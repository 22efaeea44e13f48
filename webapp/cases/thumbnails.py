"""The small picture by which a list shows a case. It is never a view from outside the body."""

from io import BytesIO
from typing import BinaryIO

import av
from PIL import Image, ImageOps

from ml.analysis.report.types import Report
from ml.analysis.store import Store
from webapp.cases.models import Thumbnail
from webapp.jobs.models import Job

SIZE = (192, 108)


def from_masks(report: Report, masks: Store) -> bytes | None:
    """One of the pictures that an analysis kept, if the overlay does not blur it."""
    time_s = _moment(report)
    found = None if time_s is None else masks.key_frame(time_s)
    if not found or masks.glimpses is None or found[0].frame in masks.glimpses:
        return None
    return _jpeg(Image.fromarray(found[1]))


def from_overlay(report: Report, overlay: BinaryIO) -> bytes | None:
    """For results that do not say which of their pictures are safe. The overlay is blurred wherever it must be."""
    if (time_s := _moment(report)) is None:
        return None
    with av.open(overlay, "r", format="mp4") as video:
        video.seek(round(time_s * av.time_base))
        return next((_jpeg(frame.to_image()) for frame in video.decode(video=0)), None)


def keep(analysis: Job, jpeg: bytes | None) -> None:
    Thumbnail.objects.update_or_create(case_id=analysis.case_id, defaults={"jpeg": jpeg})


def _moment(report: Report) -> float | None:
    """The peak of the largest bleed or sighting, or else the middle of the longest measured stretch."""
    if report.settings.bench or not report.coverage.measured_s:  # on a bench, any view counts as inside
        return None
    if largest := max(report.episodes or report.sightings, key=lambda seen: seen.max_area_px or 0, default=None):
        return largest.peak_s
    gaps = report.coverage.gaps
    starts, ends = [0, *(gap.end_s for gap in gaps)], [*(gap.start_s for gap in gaps), report.video.duration_s]
    return sum(max(zip(starts, ends, strict=True), key=lambda span: span[1] - span[0])) / 2


def _jpeg(picture: Image.Image) -> bytes:
    ImageOps.fit(picture, SIZE).save(jpeg := BytesIO(), "JPEG", quality=75)
    return jpeg.getvalue()
