"""Applies redactions to the frames that were already taken from a case for correction."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image

from ml.analysis.report.types import Redaction
from ml.redaction.edits import Timeline
from ml.redaction.hide import FRAME_S, hides_frame, redact_crop
from webapp.cases.models import Case
from webapp.core import storage
from webapp.corrections.files import encode_picture
from webapp.corrections.models import Frame
from webapp.corrections.services import clear_masks, forget_frame, remove_frames
from webapp.registry import services as registry
from webapp.reviews import findings, stored


def ids_within(case: Case, redactions: Sequence[Redaction]) -> list[str]:
    timeline = Timeline(redactions)
    times = case.frames.values_list("pk", "time_s")
    return [str(pk) for pk, time_s in times if timeline.during(time_s, time_s + FRAME_S)]


def hide(case: Case, redactions: Sequence[Redaction]) -> None:
    """Fills the boxes in the frames' pictures and masks. A frame that is blurred as a whole is deleted."""
    registry.hold(case.team_id)
    if not (frames := Frame.objects.filter(pk__in=ids_within(case, redactions))):
        return
    # A frame is cropped to the field of view, which an analysis by another release may have placed differently.
    fields = {stored.masks(each, 0, 0).geometry.box for each in findings.analyses(case)}
    timeline = Timeline(redactions)
    blurred = [frame.pk for frame in frames if hides_frame(timeline.during(frame.time_s, frame.time_s + FRAME_S))]
    remove_frames(frames.filter(pk__in=blurred))
    for frame in frames.exclude(pk__in=blurred):
        rgb = np.array(Image.open(BytesIO(storage.read(frame.path))))
        hidden = np.logical_or.reduce([redact_crop(rgb, redactions, frame.time_s, field) for field in fields])
        if hidden.any():
            forget_frame(frame)
            storage.write(frame.path, encode_picture(rgb))
            clear_masks(frame, hidden)
            storage.remove_old_versions_on_commit(frame.folder)
