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
from ml.datasets.label_mapping import classes_among
from ml.datasets.sample import ExportFrame, Sample
from ml.datasets.splits import METADATA_FILE, Provenance, background_cases_of
from ml.datasets.tree import caseless_key
from ml.errors import BadInput
from ml.files import scratch_in
from ml.progress import Progress, no_progress, sub_progress

Writer = Callable[[Iterable[ExportFrame], tuple[ClassName, ...], Path], None]
WRITERS: dict[str, Writer] = {"coco": coco.write, "cvat-masks": cvat_masks.write}


def export_dataset(samples: Sequence[Sample], format: str, out: Path, progress: Progress = no_progress) -> None:
    """Write the samples atomically to a new folder, or to a zip if `out` ends in .zip.

    Neither format can mark a class as unknown in a frame, so frames are grouped by their labelled classes. If there are
    several groups, each becomes a dataset in a subfolder.
    """
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise BadInput(f"{out.name}: exists already: choose a new name")
    groups = defaultdict(list)
    for done, (name, sample) in enumerate(zip(_export_names(samples), samples, strict=True), 1):
        groups[classes_among(sample.read_labels())].append((name, sample))
        progress(0.3 * done / len(samples))
    out = out.resolve()
    with scratch_in(out.parent) as scratch:
        result, start = scratch / "set", 0.3
        for classes, group in groups.items():
            end = start + 0.7 * len(group) / len(samples)
            folder = result / "-and-".join(classes) if len(groups) > 1 else result
            WRITERS[format](_prepare_frames(group, scratch, sub_progress(progress, start, end)), classes, folder)
            if cases := background_cases_of(sample for _, sample in group):  # under both original and exported names
                provenance = Provenance(background_cases=sorted(cases | set(map(_sanitise_name, cases))))
                (folder / METADATA_FILE).write_text(provenance.model_dump_json(indent=2), "utf-8")
            start = end
        if out.suffix.lower() == ".zip":
            result = Path(shutil.make_archive(str(result), "zip", result))
        if out.is_dir():
            out.rmdir()
        result.replace(out)


def _prepare_frames(group: Sequence[tuple[str, Sample]], scratch: Path, progress: Progress) -> Iterator[ExportFrame]:
    """Yield each named sample with its labels loaded and its image upright, ready for a format's writer."""
    for done, (name, sample) in enumerate(group, 1):
        image = sample.image
        if size_and_orientation(image, sample.name)[1] != 1:  # tools disagree about EXIF, so apply it here
            Image.fromarray(read_image(sample.image)).save(image := scratch / "upright.png")
        yield ExportFrame(name, image, sample.read_labels(), sample.split or "default")
        progress(done / len(group))


def _export_names(samples: Sequence[Sample]) -> Iterator[str]:
    """Yield a unique SOURCE/CASE__FRAME name for each sample, which imports as the same source and case."""
    several = len({sample.source for sample in samples}) > 1
    taken: dict[str, int] = {}
    for sample in samples:
        stem = PurePosixPath(sample.name).stem.removeprefix(f"{sample.case}__")
        folder = f"{_sanitise_name(sample.source)}/" if several and sample.source else ""
        name = base = f"{folder}{_sanitise_name(sample.case)}__{_sanitise_name(stem)}"
        while caseless_key(name) in taken:
            taken[caseless_key(base)] += 1
            name = f"{base}-{taken[caseless_key(base)]}"
        taken[caseless_key(name)] = 1
        yield name


def _sanitise_name(text: str) -> str:
    """Return `text` as a short file name that is valid everywhere and has no `__`, the case separator."""
    short = text.encode()[:100].decode(errors="ignore")
    return re.sub(r"(_|[^\w .-])+", "_", short).strip("_ .") or "x"
