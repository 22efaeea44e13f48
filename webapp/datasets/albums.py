"""The frames that a browser pages through: those of a check's or a comparison's album, or corrected ones."""

from io import BytesIO
from pathlib import Path
from uuid import UUID

import numpy as np
from django.http import Http404
from PIL import Image

from ml.datasets.sample import Labels
from ml.previews import archive
from ml.previews.archive import PreviewFrame
from ml.previews.layers import draw_mask_layer, encode_thumbnail
from webapp.core import storage
from webapp.datasets.aliases import alias_of, aliases
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job


def leaves_of(row: Dataset | Job, team: int) -> list[PreviewFrame]:
    """As that team may see them."""
    if isinstance(row, Dataset) and row.is_corrected:
        return _corrected(row)
    job = row.job if isinstance(row, Dataset) else row
    if not (job and archive.FILE in job.outputs):
        return []
    with storage.reader(job.out_folder / archive.FILE) as file:
        leaves = archive.read_frames(file)
    if row.team_id == team:
        return leaves
    alias = aliases(row.team_id)
    return [leaf.model_copy(update={"name": f"frame {leaf.key}", "case": alias(leaf.case)}) for leaf in leaves]


def narrowed(leaves: list[PreviewFrame], case: str = "", split: str = "", showing: str = "") -> list[PreviewFrame]:
    return [
        leaf
        for leaf in leaves
        if case in ("", leaf.case) and split in ("", leaf.split) and showing in ("", *leaf.showing)
    ]


def file_of(row: Dataset | Job, key: str, name: str) -> bytes:
    try:
        if isinstance(row, Dataset) and row.is_corrected:
            for correction in row.corrections_at(row.revision).filter(frame=UUID(key)).select_related("frame"):
                frame = correction.frame
                return draw_file(name, frame.path, correction.labels(), frame.width, frame.height)
        elif (job := row.job if isinstance(row, Dataset) else row) and archive.FILE in job.outputs:
            with storage.reader(job.out_folder / archive.FILE) as file:
                return archive.read_file(file, key, name)
    except (KeyError, ValueError, FileNotFoundError):
        pass
    raise Http404


def _corrected(dataset: Dataset) -> list[PreviewFrame]:
    corrections = dataset.corrections_at(dataset.revision).select_related("frame").order_by("-added")
    return [
        PreviewFrame(
            key=str(each.frame_id),
            name=each.frame.name,
            case=alias_of(each.frame.case_id),
            split="test" if str(each.frame.case_id) in dataset.test_cases else None,
            labelled=list(each.pixels),
            showing=[name for name, count in each.pixels.items() if count],
        )
        for each in corrections.defer("masks", "frame__masks")
    ]


def draw_file(name: str, image: Path, labels: Labels, width: int, height: int) -> bytes:
    """Draw the small image or the label layer of a corrected frame. Raises KeyError for any other name."""
    if name == archive.THUMBNAIL:
        return encode_thumbnail(np.asarray(Image.open(BytesIO(storage.read(image)))))
    if name == archive.LABELS:
        return draw_mask_layer(labels, width, height)
    raise KeyError(name)
