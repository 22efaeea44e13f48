"""Picks frames of a case for correction. Each is saved at once, because a retry would pick the same frames."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any, cast

from django.db import transaction

from ml.analysis.options import Options
from ml.analysis.plan import Plan, make_plan
from ml.correct.suggestions import FrameSuggester, SuggestedFrame
from ml.errors import BadInput
from ml.progress import Progress, sub_progress
from webapp.cases.models import Case
from webapp.cases.services import fetch_videos
from webapp.core import storage
from webapp.corrections.models import Frame, encode_masks
from webapp.corrections.services import encode_frame
from webapp.jobs.models import Job, Kind, State
from webapp.redactions.models import Edit
from webapp.registry.services import load_bundles
from webapp.reviews import stored
from workers import lifecycle
from workers.attempt import Superseded
from workers.kinds.analysis import options_of

PLAN = f"plan-{version('trocar')}.npz"  # its format may change with any release


def run(job: Job, progress: Progress) -> dict[str, Any]:
    case = cast(Case, job.case)
    if not (analysis := case.jobs.filter(pk=job.params["analysis"]).first()):
        raise BadInput("The analysis of this job has been deleted. Ask for the frames again.")
    earlier = list(case.jobs.filter(kind=Kind.FRAMES, state=State.SUCCEEDED))
    options = replace(options_of(analysis, load_bundles(job.team, job.params["models"])), quick=False)
    redactions = Edit.objects.filter(case=case).redactions_of(stored.report(analysis))
    picker = FrameSuggester(
        _load_or_make_plan(job, earlier, options), storage.fetch(analysis.files["frames.csv"]), redactions
    )
    if "time_s" in job.params:
        frames = [_save_frame(job, picker.frame_at(job.params["time_s"]))]
    else:
        taken = {number for each in earlier for number in cast(dict, each.result)["numbers"]}  # discarded ones too
        taken.update(case.frames.exclude(job=job).values_list("number", flat=True))
        frames = [
            _save_frame(job, offer)
            for offer in picker.suggest_uncertain(job.params["count"], taken, sub_progress(progress, 0.05, 1))
        ]
    frames.sort(key=lambda frame: -frame.doubt)
    return {"frames": [str(frame.pk) for frame in frames], "numbers": [frame.number for frame in frames]}


def _load_or_make_plan(job: Job, earlier: list[Job], options: Options) -> Plan:
    """Return the recording's plan. Making one reads the whole recording, so a case's first job saves it for reuse."""
    parts = fetch_videos([cast(Case, job.case)])
    for each in earlier:
        if PLAN in each.outputs:
            return Plan.load(storage.fetch(each.files[PLAN]), parts, options)
    plan = make_plan(parts, options)
    plan.save(job.out_folder / PLAN)
    return plan


def _save_frame(job: Job, offer: SuggestedFrame) -> Frame:
    """Save a suggested frame with its masks, or return the saved frame of the same number."""
    if same := Frame.objects.filter(case=job.case, number=offer.number).first():
        return same
    height, width = offer.rgb.shape[:2]
    fields = {"number": offer.number, "time_s": offer.time_s, "doubt": offer.doubt, "width": width, "height": height}
    frame = Frame(
        team=job.team, created_by=job.created_by, case=job.case, job=job, masks=encode_masks(offer.masks), **fields
    )
    with storage.store_with_row(frame.folder):
        storage.write(frame.path, encode_frame(offer.rgb))
        with transaction.atomic():
            if not lifecycle.current_attempt(job).select_for_update(no_key=True):
                raise Superseded  # the case's redactions may have changed
            frame.save()
    return frame
