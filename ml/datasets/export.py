"""Writes samples in the formats of labelling tools."""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from PIL import Image

from ml.classes import ClassName
from ml.datasets.formats import coco, cvat_masks
from ml.datasets.images import read_image, size_and_orientation
from ml.datasets.meanings import classes_among
from ml.datasets.sample import Exported, Sample
from ml.datasets.tissue import NOTE, Tissue, cases_shown
from ml.datasets.tree import fold
from ml.errors import BadInput
from ml.files import scratch_in
from ml.progress import Progress, no_progress, portion

Writer = Callable[[Iterable[Exported], tuple[ClassName, ...], Path], None]
WRITERS: dict[str, Writer] = {"coco": coco.write, "cvat-masks": cvat_masks.write}


def export_dataset(samples: Sequence[Sample], format: str, out: Path, progress: Progress = no_progress) -> None:
    """Writes a new folder, or a zip if `out` ends so, whole or not at all.

    Neither format can say that a frame leaves a class unknown. So where frames label different classes, each kind
    becomes a dataset of its own, in a subfolder.
    """
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise BadInput(f"{out.name}: exists already: choose a new name")
    groups = defaultdict(list)
    for done, (name, sample) in enumerate(zip(_names(samples), samples, strict=True), 1):
        groups[classes_among(sample.read_labels())].append((name, sample))
        progress(0.3 * done / len(samples))
    out = out.resolve()
    with scratch_in(out.parent) as scratch:
        result, start = scratch / "set", 0.3
        for classes, group in groups.items():
            end = start + 0.7 * len(group) / len(samples)
            folder = result / "-and-".join(classes) if len(groups) > 1 else result
            WRITERS[format](_exported(group, scratch, portion(progress, start, end)), classes, folder)
            _note_tissue(cases_shown(sample for _, sample in group), folder)
            start = end
        if out.suffix.lower() == ".zip":
            result = Path(shutil.make_archive(str(result), "zip", result))
        if out.is_dir():
            out.rmdir()
        result.replace(out)


def _exported(group: Sequence[tuple[str, Sample]], scratch: Path, progress: Progress) -> Iterator[Exported]:
    for done, (name, sample) in enumerate(group, 1):
        image = sample.image
        if size_and_orientation(image, sample.name)[1] != 1:  # tools disagree about EXIF, so leave them none to apply
            Image.fromarray(read_image(sample.image)).save(image := scratch / "upright.png")
        yield Exported(name, image, sample.read_labels(), sample.split or "default")
        progress(done / len(group))


def _note_tissue(cases: set[str], folder: Path) -> None:
    """Under both spellings, since the real frames of a case may be used as they were or as exported."""
    if cases:
        note = Tissue(background_cases=sorted(cases | set(map(_safe, cases))))
        (folder / NOTE).write_text(note.model_dump_json(indent=2), "utf-8")


def _names(samples: Sequence[Sample]) -> Iterator[str]:
    """SOURCE/CASE__FRAME, which reads back as the same source and case."""
    several = len({sample.source for sample in samples}) > 1
    taken: dict[str, int] = {}
    for sample in samples:
        stem = PurePosixPath(sample.name).stem.removeprefix(f"{sample.case}__")
        folder = f"{_safe(sample.source)}/" if several and sample.source else ""
        name = base = f"{folder}{_safe(sample.case)}__{_safe(stem)}"
        while fold(name) in taken:
            taken[fold(base)] += 1
            name = f"{base}-{taken[fold(base)]}"
        taken[fold(name)] = 1
        yield name


def _safe(text: str) -> str:
    """Short and plain enough for any file system, and free of the `__` that ends a case's name."""
    short = text.encode()[:100].decode(errors="ignore")
    return re.sub(r"(_|[^\w .-])+", "_", short).strip("_ .") or "x"
