"""Saves the plan and finished chunks, so that an analysis can resume and several workers can share it.

There are no locks. Each folder appears by one rename, and two workers that make the same folder write the same files.
"""

import hashlib
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from ml.analysis.options import Options
from ml.analysis.own_masks import list_masks
from ml.analysis.plan import CHUNK_S, Plan, make_plan
from ml.files import flush
from ml.segment.selection import assign_classes
from ml.video.source import Part

PLAN = "plan.npz"
MASKS, OVERLAY, DAMAGED, FOUND = "masks.npz", "overlay.ts", "damaged.npy", "found.json"  # a chunk's files
SAMPLES, SAMPLE_BYTES = 16, 2**16


class Checkpoints:
    def __init__(self, work: Path, parts: Sequence[Part], options: Options) -> None:
        self._folder = work / _fingerprint(parts, options)
        if not (self._folder / "plan").exists():
            plan = make_plan(parts, options)
            with publish_folder(self._folder / "plan") as scratch:
                plan.save(scratch / PLAN)
        self.plan = Plan.load(self._folder / "plan" / PLAN, parts, options)

    def folder_of(self, chunk: int) -> Path:
        return self._folder / f"stretch-{chunk:05}"


@contextmanager
def publish_folder(target: Path) -> Iterator[Path]:
    """Yield a scratch folder, and rename it to `target` on success, unless another worker did so first."""
    scratch = target.with_name(f".{uuid.uuid4().hex}")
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
    """Return a hash of all inputs to a checkpoint. Files are sampled by content, so a copy has the same hash."""
    settings = version("trocar"), CHUNK_S, options.bench, options.quick, options.draws_overlay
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
