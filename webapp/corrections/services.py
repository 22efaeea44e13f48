"""Requests frames to correct, and saves their corrections in datasets."""

import itertools
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.http import Http404

from ml.classes import ClassName
from ml.errors import BadInput
from ml.previews.archive import LABELS, THUMBNAIL
from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.core import storage
from webapp.core.errors import Conflict
from webapp.corrections.models import Correction, Frame, encode_masks
from webapp.datasets.aliases import alias_of
from webapp.datasets.lineage import remove_copies
from webapp.datasets.models import Dataset
from webapp.datasets.previews import draw_preview_file
from webapp.datasets.services import create_corrected_dataset
from webapp.jobs.models import Job, Kind
from webapp.jobs.services import submit
from webapp.registry import services as registry
from webapp.registry.models import ModelVersion
from webapp.reviews import findings

DEFAULT_DATASET_NAME = "Corrected frames"
FULL_FRAME = "frame.jpg"
MODEL_PREFIX = "model-"
JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


def encode_frame(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], JPEG_OPTIONS)[1].tobytes()


def frame_file_names(frame: Frame) -> list[str]:
    drawn = frame.correction.masks if frame.correction else ()
    masks = [*(MODEL_PREFIX + name for name in frame.masks), *drawn]
    return [FULL_FRAME, THUMBNAIL, LABELS, *(f"{name}.png" for name in masks)]


def read_file(frame: Frame, name: str) -> bytes:
    """Return the content of one of the frame's `frame_file_names`."""
    if name == FULL_FRAME:
        return storage.read(frame.path)
    masked = frame if name.startswith(MODEL_PREFIX) else frame.correction or frame
    if name in (THUMBNAIL, LABELS):
        return draw_preview_file(name, frame.path, masked.labels(), frame.width, frame.height)
    return masked.png(name.removeprefix(MODEL_PREFIX).removesuffix(".png"))


def request_frames(user: User, case: Case, model: Sequence[ModelVersion], count: int, time_s: float | None) -> Job:
    """Queue a job that takes the frame at `time_s` or, if that is None, the `count` most useful frames to correct."""
    analysis = findings.analysis_of(case)  # the newest may be a bench analysis that the user has replaced
    params = {
        "analysis": str(analysis.pk),
        "models": [str(version.pk) for version in registry.select_models(user.team, model)],
        **({"count": count} if time_s is None else {"time_s": time_s}),
    }
    return submit(user, Kind.FRAMES, params, case=case)


def unused_dataset_name(user: User) -> str:
    """Return the default name for a new corrected dataset, with a number if that name is taken."""
    taken = set(Dataset.objects.restrict(user).values_list("name", flat=True))
    numbered = (f"{DEFAULT_DATASET_NAME} {number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([DEFAULT_DATASET_NAME], numbered) if name not in taken)


def writable_datasets(user: User, frame: Frame | None = None) -> QuerySet[Dataset]:
    """Return the datasets that the user may save the frame to.

    Adding a frame to a shared dataset shares the frame, so only admins may. Members may edit a frame already in one.
    """
    corrected = Dataset.objects.restrict(user).filter(origin=Dataset.Origin.CORRECTED)
    if user.is_admin:
        return corrected
    current = frame.correction.dataset_id if frame and frame.correction else None
    return corrected.filter(Q(shared_with=None) | Q(pk=current)).distinct()


def default_dataset(user: User, frame: Frame) -> Dataset | None:
    """Return the dataset that the frame is in, or else the newest corrected dataset that is not shared."""
    choices = writable_datasets(user, frame)
    own = frame.correction and choices.filter(pk=frame.correction.dataset_id).first()
    return own or choices.filter(shared_with=None).first()


@transaction.atomic
def save_correction(
    user: User, frame: Frame, masks: Mapping[ClassName, np.ndarray], dataset: Dataset | None, version: int | None
) -> None:
    """Replace the frame's correction. A class that is missing from `masks` is unlabelled."""
    _lock_and_refresh(frame)
    if version not in (None, frame.version):
        raise Conflict("Someone else has corrected this frame since you opened it.")
    if dataset and not dataset.is_corrected:
        raise BadInput(f"{dataset.name}: frames can be saved only to a set of corrected frames")
    if dataset and not writable_datasets(user, frame).contains(dataset):
        raise PermissionDenied(f"{dataset.name} is shared with other teams, so only an admin may add to it.")
    dataset = dataset or default_dataset(user, frame) or create_corrected_dataset(user, unused_dataset_name(user))
    _inherit_test_status(dataset, frame)
    left = _end_correction(frame)
    pixels = _count_pixels(masks)
    frame.correction = Correction.objects.create(
        frame=frame,
        dataset=dataset,
        added=_increment_revision(dataset),
        masks=encode_masks(masks),
        pixels=pixels,
        created_by=user,
    )
    frame.save()
    _update_stats({dataset, *left})


@transaction.atomic
def withdraw_correction(frame: Frame) -> None:
    """Remove the frame from its dataset. Jobs that are already queued still read it."""
    _lock_and_refresh(frame)
    _update_stats(_end_correction(frame))
    frame.save()


@transaction.atomic
def remove_frames(frames: QuerySet[Frame]) -> None:
    """Delete the frames with their images and corrections, and update their datasets' stats."""
    if first := frames.first():
        registry.lock_team(first.team_id)
        datasets = list(Dataset.objects.filter(corrections__frame__in=frames).distinct())
        frames.delete()
        _update_stats(datasets)


def clear_masks(frame: Frame, hidden: np.ndarray) -> None:
    """Clear redacted pixels from the frame's masks and corrections, because a mask may trace hidden letters."""
    frame.masks = encode_masks({name: mask & ~hidden for name, mask in frame.labels().items()})
    frame.version += 1  # so that an editor that was opened earlier cannot save them back
    frame.save(update_fields=["masks", "version"])
    corrections = Correction.objects.filter(frame=frame).select_related("dataset")
    for correction in corrections:
        masks = {name: mask & ~hidden for name, mask in correction.labels().items()}
        correction.masks, correction.pixels = encode_masks(masks), _count_pixels(masks)
        correction.save(update_fields=["masks", "pixels"])
    _update_stats({correction.dataset for correction in corrections})


def _count_pixels(masks: Mapping[ClassName, np.ndarray]) -> dict[ClassName, int]:
    return {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}


def _lock_and_refresh(frame: Frame) -> None:
    registry.lock_team(frame.team_id)
    try:
        frame.refresh_from_db()
    except Frame.DoesNotExist:
        raise Http404 from None


def _inherit_test_status(dataset: Dataset, frame: Frame) -> None:
    """Mark a case that is new to the dataset as a test case if it is one elsewhere, to keep it out of training."""
    dataset.refresh_from_db(fields=["test_cases", "tally"])
    case = str(frame.case_id)
    is_new = alias_of(case) not in dataset.tally.get("case_frames", ()) and case not in dataset.test_cases
    if is_new and Dataset.objects.filter(team=frame.team_id, test_cases__icontains=case).exists():
        dataset.test_cases = sorted([*dataset.test_cases, case])
        dataset.save(update_fields=["test_cases"])


def _end_correction(frame: Frame) -> list[Dataset]:
    """End the frame's current correction, and return the dataset that the frame leaves (a list of 0 or 1)."""
    ended, frame.correction = frame.correction, None
    frame.version += 1
    if not ended:
        return []
    ended.ended = _increment_revision(ended.dataset)
    ended.save(update_fields=["ended"])
    return [ended.dataset]


def _increment_revision(dataset: Dataset) -> int:
    Dataset.objects.filter(pk=dataset.pk).update(revision=F("revision") + 1)
    dataset.refresh_from_db(fields=["revision"])
    return dataset.revision


def _update_stats(datasets: Iterable[Dataset]) -> None:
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


def remove_frame_copies(frame: Frame) -> None:
    """Remove every team's copies of a frame's image. Call it before deleting or redacting the frame."""
    for dataset, added, ended in Correction.objects.filter(frame=frame).values_list("dataset", "added", "ended"):
        remove_copies(dataset, range(added, ended or sys.maxsize), Dataset.objects.filter(cases=frame.case_id))
