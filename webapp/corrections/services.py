"""Asking for frames to correct, and keeping their corrections in a dataset."""

import itertools
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.http import Http404

from ml.classes import ClassName
from ml.errors import BadInput
from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.core.errors import Conflict
from webapp.corrections.models import Correction, Frame, packed
from webapp.datasets.aliases import alias_of
from webapp.datasets.lineage import remove_copies
from webapp.datasets.models import Dataset
from webapp.datasets.services import new_dataset
from webapp.jobs.models import Job, Kind
from webapp.jobs.services import submit
from webapp.registry import services as registry
from webapp.registry.models import ModelVersion
from webapp.reviews import findings

FIRST_DATASET = "Corrected frames"


def ask_for_frames(user: User, case: Case, model: Sequence[ModelVersion], count: int, time_s: float | None) -> Job:
    """The frame at `time_s` or, with none, the `count` that are most worth correcting."""
    analysis = findings.analysis_of(case)  # not the newest, which may be a bench analysis that was taken back
    params = {
        "analysis": str(analysis.pk),
        "models": [str(version.pk) for version in registry.line_up(user.team, model)],
        **({"count": count} if time_s is None else {"time_s": time_s}),
    }
    return submit(user, Kind.FRAMES, params, case=case)


def unused_dataset_name(user: User) -> str:
    """Return the name for a set that saving a frame creates, numbered if the team already has one of that name."""
    taken = set(Dataset.objects.restrict(user).values_list("name", flat=True))
    numbered = (f"{FIRST_DATASET} {number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([FIRST_DATASET], numbered) if name not in taken)


def datasets_open_to(user: User, frame: Frame | None = None) -> QuerySet[Dataset]:
    """Return the sets that the user may save the frame to.

    Adding a frame to a shared set shares it, so only an admin may. A member may correct a frame that is already there.
    """
    corrected = Dataset.objects.restrict(user).filter(origin=Dataset.Origin.CORRECTED)
    if user.is_admin:
        return corrected
    current = frame.correction.dataset_id if frame and frame.correction else None
    return corrected.filter(Q(shared_with=None) | Q(pk=current)).distinct()


def usual_dataset(user: User, frame: Frame) -> Dataset | None:
    """The frame's own, or else the newest that is not shared."""
    choices = datasets_open_to(user, frame)
    own = frame.correction and choices.filter(pk=frame.correction.dataset_id).first()
    return own or choices.filter(shared_with=None).first()


@transaction.atomic
def correct(
    user: User, frame: Frame, masks: Mapping[ClassName, np.ndarray], dataset: Dataset | None, version: int | None
) -> None:
    """Replaces the frame's correction. A class that `masks` leaves out is unknown."""
    _take_turn(frame)
    if version not in (None, frame.version):
        raise Conflict("Someone else has corrected this frame since you opened it.")
    if dataset and not dataset.is_corrected:
        raise BadInput(f"{dataset.name}: frames can be saved only to a set of corrected frames")
    if dataset and not datasets_open_to(user, frame).contains(dataset):
        raise PermissionDenied(f"{dataset.name} is shared with other teams, so only an admin may add to it.")
    dataset = dataset or usual_dataset(user, frame) or new_dataset(user, unused_dataset_name(user))
    _inherit_test_status(dataset, frame)
    left = _end_correction(frame)
    pixels = _count_pixels(masks)
    frame.correction = Correction.objects.create(
        frame=frame, dataset=dataset, added=_next_revision(dataset), masks=packed(masks), pixels=pixels, created_by=user
    )
    frame.save()
    _recount({dataset, *left})


@transaction.atomic
def withdraw(frame: Frame) -> None:
    """Takes it out of its dataset. Jobs that have begun still read it."""
    _take_turn(frame)
    _recount(_end_correction(frame))
    frame.save()


@transaction.atomic
def remove_frames(frames: QuerySet[Frame]) -> None:
    """Deletes them with their pictures and every correction."""
    if first := frames.first():
        registry.hold(first.team_id)
        datasets = list(Dataset.objects.filter(corrections__frame__in=frames).distinct())
        frames.delete()
        _recount(datasets)


def clear_masks(frame: Frame, hidden: np.ndarray) -> None:
    """Clear redacted pixels from the frame's masks and all its corrections, where a mask may trace hidden letters."""
    frame.masks = packed({name: mask & ~hidden for name, mask in frame.labels().items()})
    frame.version += 1  # so that an editor that was opened earlier cannot save them back
    frame.save(update_fields=["masks", "version"])
    corrections = Correction.objects.filter(frame=frame).select_related("dataset")
    for correction in corrections:
        masks = {name: mask & ~hidden for name, mask in correction.labels().items()}
        correction.masks, correction.pixels = packed(masks), _count_pixels(masks)
        correction.save(update_fields=["masks", "pixels"])
    _recount({correction.dataset for correction in corrections})


def _count_pixels(masks: Mapping[ClassName, np.ndarray]) -> dict[ClassName, int]:
    return {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}


def _take_turn(frame: Frame) -> None:
    registry.hold(frame.team_id)
    try:
        frame.refresh_from_db()
    except Frame.DoesNotExist:
        raise Http404 from None


def _inherit_test_status(dataset: Dataset, frame: Frame) -> None:
    """Keep a case that is new to the set for testing if another set does, so that it is not trained on by accident."""
    dataset.refresh_from_db(fields=["test_cases", "tally"])
    case = str(frame.case_id)
    is_new = alias_of(case) not in dataset.tally.get("case_frames", ()) and case not in dataset.test_cases
    if is_new and Dataset.objects.filter(team=frame.team_id, test_cases__icontains=case).exists():
        dataset.test_cases = sorted([*dataset.test_cases, case])
        dataset.save(update_fields=["test_cases"])


def _end_correction(frame: Frame) -> list[Dataset]:
    """Gives the dataset that the frame leaves, if any."""
    ended, frame.correction = frame.correction, None
    frame.version += 1
    if not ended:
        return []
    ended.ended = _next_revision(ended.dataset)
    ended.save(update_fields=["ended"])
    return [ended.dataset]


def _next_revision(dataset: Dataset) -> int:
    Dataset.objects.filter(pk=dataset.pk).update(revision=F("revision") + 1)
    dataset.refresh_from_db(fields=["revision"])
    return dataset.revision


def _recount(datasets: Iterable[Dataset]) -> None:
    for dataset in datasets:
        rows = dataset.corrections.filter(ended=None).values_list("frame__case", "pixels")
        cases = Counter(alias_of(case) for case, _ in rows)
        dataset.tally = {
            "frames": len(rows),
            "cases": len(cases),
            "case_frames": cases,
            "labelled_frames": Counter(name for _, pixels in rows for name in pixels),
            "frames_showing": Counter(name for _, pixels in rows for name in pixels if pixels[name]),
        }
        dataset.save(update_fields=["tally"])


def forget_frame(frame: Frame) -> None:
    """Removes the copies of a frame's picture, in every team. Called before it is deleted or redacted."""
    for dataset, added, ended in Correction.objects.filter(frame=frame).values_list("dataset", "added", "ended"):
        remove_copies(dataset, range(added, ended or sys.maxsize), Dataset.objects.filter(cases=frame.case_id))
