"""Keeps finished stretches, so that an analysis can resume and several workers can share it.

There are no locks. Each thing appears by one rename, and whoever does it twice makes the same thing.
"""

import hashlib
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from pathlib import Path

from ml.analysis.options import Options
from ml.analysis.own_masks import list_masks
from ml.analysis.plan import STRETCH_S, Plan, make_plan
from ml.files import flush
from ml.segment.selection import assign_classes
from ml.video.source import Part

PLAN = "plan.npz"
MASKS, OVERLAY, DAMAGED, FOUND = "masks.npz", "overlay.ts", "damaged.npy", "found.json"  # a stretch's files
SAMPLES, SAMPLE_BYTES = 16, 2**16


class Checkpoints:
    def __init__(self, work: Path, parts: Sequence[Part], options: Options) -> None:
        self._folder = work / _fingerprint(parts, options)
        if not (self._folder / "plan").exists():
            plan = make_plan(parts, options)
            with self._publishing("plan") as scratch:
                plan.save(scratch / PLAN)
        self.plan = Plan.load(self._folder / "plan" / PLAN, parts, options)

    def folder_of(self, stretch: int) -> Path:
        return self._folder / f"stretch-{stretch:05}"

    def has(self, stretch: int) -> bool:
        return self.folder_of(stretch).exists()

    def writing(self, stretch: int) -> AbstractContextManager[Path]:
        return self._publishing(self.folder_of(stretch).name)

    @contextmanager
    def _publishing(self, name: str) -> Iterator[Path]:
        scratch, target = self._folder / f".{uuid.uuid4().hex}", self._folder / name
        scratch.mkdir(parents=True)
        try:
            yield scratch
            flush(scratch)
            try:
                scratch.rename(target)
            except OSError:
                if not target.exists():
                    raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _fingerprint(parts: Sequence[Part], options: Options) -> str:
    """Of all that bears on a stretch. A recording is known by samples of its content, so a copy of it agrees."""
    settings = version("trocar"), STRETCH_S, options.bench, options.quick, options.draws_overlay
    digest = hashlib.sha256(repr((settings, options.redact, options.redactions, options.restored)).encode())
    for part in parts:
        size = part.path.stat().st_size
        digest.update(f"part of {size}".encode())
        with part.path.open("rb") as file:
            for sample in range(SAMPLES):
                file.seek(max(0, size - SAMPLE_BYTES) * sample // (SAMPLES - 1))
                digest.update(file.read(SAMPLE_BYTES))
    if options.masks:
        for mask in (mask for masks in list_masks(options.masks).values() for mask in masks.values()):
            stat = (options.masks / mask).stat()
            digest.update(repr((mask, stat.st_size, stat.st_mtime_ns)).encode())
    else:
        digest.update("".join(bundle.sha256 for bundle, _ in assign_classes(options.models)).encode())
    return digest.hexdigest()[:20]
