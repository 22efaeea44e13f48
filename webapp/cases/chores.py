"""Gives a checksum and a thumbnail to stored cases that lack them. As a migration, it would hold up the start."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BufferedReader
from typing import cast

from django.db import IntegrityError
from django.db.models import QuerySet
from pydantic import ValidationError

from ml.errors import BadInput
from webapp import storage
from webapp.cases import thumbnails
from webapp.cases.models import Part
from webapp.chores import every
from webapp.core.teams import Row
from webapp.jobs.models import Job
from webapp.reviews import stored

TURN_S = 10  # then the other chores have theirs
AT_ONCE = 500


@every(seconds=20)
def hash_parts() -> None:
    for part in _for_a_turn(Part.objects.filter(sha256=None).select_related("case")):
        with suppress(FileNotFoundError), storage.reader(part.path) as file:
            digest = hashlib.file_digest(cast(BufferedReader, file), "sha256")
            Part.objects.filter(pk=part.pk).update(sha256=digest.hexdigest())


@every(seconds=20)
def take_thumbnails() -> None:
    for job in _for_a_turn(Job.objects.filter(findings__isnull=False, pictures_withheld=False, case__thumbnail=None)):
        jpeg = None
        with suppress(FileNotFoundError, BadInput, ValidationError):  # its results are lost or damaged
            jpeg = thumbnails.take(stored.report(job), partial(stored.masks_near, job))
        with suppress(IntegrityError):  # the case has just been deleted
            thumbnails.keep(job, jpeg)


def _for_a_turn(rows: QuerySet[Row]) -> Iterator[Row]:
    """In random order, so that machines seldom do the same work, and a bad file holds up no other."""
    deadline = time.monotonic() + TURN_S
    for row in rows.order_by("?")[:AT_ONCE]:
        if time.monotonic() < deadline:
            yield row
