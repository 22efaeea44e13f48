"""The mask store: a case's observations and key frames, in one file for each chunk of the analysis."""

import io
import json
import math
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ml.analysis.report.types import Redaction
from ml.analysis.store_format import (
    ARRAYS,
    BITMAPS,
    HEADER,
    MASKS,
    ROW,
    Block,
    Header,
    MaskFileReader,
    NewerFormatError,
)
from ml.bleeding.observation import FrameFigures, Observation
from ml.datasets.images import open_image, to_jpeg, to_rgb
from ml.errors import BadInput
from ml.files import staged
from ml.redaction.edits import Timeline
from ml.redaction.hide import FRAME_S, box_mask, redact_rgb
from ml.view import Geometry

FOLDER = "masks"
ABOUT = "about.json"
BLOCK_FRAMES = 50
KEY_FRAME_S, DRY_KEY_FRAME_S = 1.0, 10.0  # between key frames, with blood in view and without
BLOOD_IN_VIEW = 0.003  # of the field
ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, KeyError
PARSE_ERRORS = ValueError, RecursionError, TokenError


def mask_file_path(results: Path, index: int) -> Path:
    return results / FOLDER / f"stretch-{index:05}.npz"


def write_about(results: Path, about: dict[str, Any]) -> None:
    """Store the keys of report.json that do not come from the masks, such as title, video, model and settings.

    Call it after the mask files are in place. It also stores their count, so that a missing one is noticed.
    """
    (results / FOLDER).mkdir(parents=True, exist_ok=True)
    (results / FOLDER / ABOUT).write_text(json.dumps(about | {"files": count_files(results)}, indent=2), "utf-8")


class StoreWriter:
    """Writes one mask file, which appears only if the `with` block succeeds."""

    def __init__(self, path: Path, geometry: Geometry) -> None:
        self._path, self._geometry = path, geometry
        self._pending: list[Observation] = []
        self._blocks: list[Block] = []
        self._key_frames_s: list[float] = []

    def __enter__(self) -> Self:
        self._context = self._write_archive()
        self._archive = self._context.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._context.__exit__(*error)

    def add(self, observation: Observation, rgb: np.ndarray, redactions: Sequence[Redaction] = ()) -> None:
        """Store an observation and, when a key frame is due, its image with the redactions applied."""
        self._pending.append(observation)
        if len(self._pending) == BLOCK_FRAMES:
            self._flush()
        interval_s = KEY_FRAME_S if (observation.figures.blood_occupancy or 0) >= BLOOD_IN_VIEW else DRY_KEY_FRAME_S
        if observation.status == "ok" and (
            not self._key_frames_s or observation.time_s - self._key_frames_s[-1] >= interval_s
        ):
            _write_key_frame(self._archive, len(self._key_frames_s), rgb, redactions, self._geometry)
            self._key_frames_s.append(observation.time_s)

    @contextmanager
    def _write_archive(self) -> Iterator[zipfile.ZipFile]:
        with (
            staged(self._path.parent) as scratch,
            zipfile.ZipFile(scratch / self._path.name, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
        ):
            yield archive
            self._flush()
            self._write("field", self._geometry.field)
            header = Header(
                display_size=self._geometry.display_size,
                box=self._geometry.box,
                chunks=self._blocks,
                pictures_s=self._key_frames_s,
            )
            archive.writestr(HEADER, header.model_dump_json())

    def _flush(self) -> None:
        if not (block := self._pending):
            return
        number, self._pending = len(self._blocks), []
        rows = [
            (one.frame, one.time_s, one.status, *one.figures, *(getattr(one, name) is not None for name in ARRAYS))
            for one in block
        ]
        self._write(f"{number}/frames", np.array(rows, ROW))
        for name in ARRAYS:
            if arrays := [array for one in block if (array := getattr(one, name)) is not None]:
                self._write(f"{number}/{name}", np.packbits(arrays, axis=-1) if name in BITMAPS else np.array(arrays))
        self._blocks.append(Block(frames=len(block), start_s=block[0].time_s, end_s=block[-1].time_s))

    def _write(self, name: str, array: np.ndarray) -> None:
        with self._archive.open(f"{name}.npy", "w") as member:
            np.save(member, array)


def copy_redacted(
    source: Path,
    target: Path,
    redactions: Sequence[Redaction],
    new_key_frames: Callable[[Sequence[float]], Iterable[tuple[int, np.ndarray, Sequence[Redaction]]]],
) -> None:
    """Copy a mask file, with different redactions.

    `new_key_frames` gets the key frames' times, and yields the position, image and redactions of each to replace.
    """
    with _open(source) as file:
        header, geometry = file.header, file.geometry()
    if blocks := header.chunks:
        during = Timeline(redactions).during(blocks[0].start_s, blocks[-1].end_s + FRAME_S)
        header.redactions = [each for each in during if each.box]
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for number, rgb, own in new_key_frames(header.pictures_s):
            _write_key_frame(new, number, rgb, own, geometry)
        new.writestr(HEADER, header.model_dump_json())
        replaced = set(new.namelist())
        for member in old.infolist():
            if member.filename not in replaced:
                new.writestr(member, old.read(member), compresslevel=3)


def _write_key_frame(
    archive: zipfile.ZipFile, number: int, rgb: np.ndarray, redactions: Sequence[Redaction], geometry: Geometry
) -> None:
    image = rgb * geometry.field[..., None]  # text is burned into the corners beside a round field
    redact_rgb(image, redactions, geometry.box)
    archive.writestr(f"pictures/{number}.jpg", to_jpeg(image, 75), zipfile.ZIP_STORED)


class MaskFile(Protocol):
    """A path, or a remote file that supports seeking."""

    @property
    def name(self) -> str: ...

    def open(self, mode: Any) -> Any: ...


class _FileRange(NamedTuple):
    path: MaskFile
    start_s: float
    end_s: float


class Store:
    """Reads the stored masks in a folder of results. It keeps one block of frames in memory at a time."""

    geometry: Geometry

    def __init__(self, results: Path | str, only: Sequence[MaskFile] = ()) -> None:
        """Open all mask files in `results`, or just those in `only`."""
        self._results = results = Path(results)
        self.frames = 0
        self._files: list[_FileRange] = []
        for path in only or [mask_file_path(results, index) for index in range(count_files(results))]:
            with _open(path) as file:
                geometry, blocks = file.geometry(), file.header.chunks
            if self._files and blocks and not self._can_follow(geometry, blocks[0].start_s):
                raise BadInput(f"{FOLDER}/{path.name}: it belongs to another analysis than the files before it")
            if blocks:
                self.geometry = geometry
                self.frames += sum(block.frames for block in blocks)
                self._files.append(_FileRange(path, blocks[0].start_s, blocks[-1].end_s))
        if not self.frames:
            raise BadInput(f"{results.resolve().name}: not the results of an analysis: it has no stored {FOLDER}/")

    @property
    def end_s(self) -> float:
        """The time of the last frame."""
        return self._files[-1].end_s

    @cached_property
    def about(self) -> dict[str, Any]:
        """Return the store's JSON metadata. Raise BadInput if a mask file is missing."""
        with _as_bad_input(ABOUT):
            about = json.loads((self._results / FOLDER / ABOUT).read_bytes())
            if not isinstance(about, dict) or not isinstance(about.get("files"), int):
                raise ValueError
            if about.pop("files") > (found := count_files(self._results)):
                raise BadInput(f"{FOLDER}/{mask_file_path(self._results, found).name}: missing from the results")
        return about

    def read(self, start_s: float = 0, end_s: float = math.inf) -> Iterator[Observation]:
        """Yield the observations from `start_s` to `end_s`, both included."""
        for path in self._paths_between(start_s, end_s):
            with _open(path) as file:
                redactions = Timeline(file.header.redactions)
                for number, block in enumerate(file.header.chunks):
                    if block.start_s <= end_s and start_s <= block.end_s:
                        for observation in self._unpack(*file.block(number, self.geometry), start_s, end_s):
                            yield (
                                self._clear_redacted(observation, redactions) if file.header.redactions else observation
                            )

    def key_frame(self, time_s: float) -> tuple[Observation, np.ndarray] | None:
        """Return the nearest key frame's observation and RGB image at the working size, or None if none is near."""
        nearby = []
        for path in self._paths_between(time_s - DRY_KEY_FRAME_S, time_s + DRY_KEY_FRAME_S):
            with _open(path) as file:
                nearby += [(abs(at - time_s), at, path, number) for number, at in enumerate(file.header.pictures_s)]
        if not nearby:
            return None
        _, at, path, number = min(nearby, key=lambda one: one[:2])
        with _open(path) as file:
            jpeg = io.BytesIO(file.member(f"pictures/{number}.jpg"))
            with open_image(jpeg, f"{FOLDER}/{path.name}") as image:
                observation, rgb = next(self.read(at, at), None), to_rgb(image)
            if observation is None or rgb.shape[:2] != self.geometry.field.shape:
                raise ValueError
        return observation, rgb

    def _paths_between(self, start_s: float, end_s: float) -> list[MaskFile]:
        return [file.path for file in self._files if file.start_s <= end_s and start_s <= file.end_s]

    def _clear_redacted(self, observation: Observation, redactions: Timeline) -> Observation:
        """Return the observation without its redacted pixels. A mask's outline might otherwise spell out a caption."""
        if (
            not (active := redactions.during(observation.time_s, observation.time_s + FRAME_S))
            or observation.status != "ok"
        ):
            return observation
        hidden = box_mask(active, self.geometry.box, self.geometry.size) & self.geometry.field
        masks = {name: mask & ~hidden for name in MASKS if (mask := getattr(observation, name)) is not None}
        return replace(
            observation, **masks, excluded=hidden if observation.excluded is None else hidden | observation.excluded
        )

    def _can_follow(self, geometry: Geometry, start_s: float) -> bool:
        """Return whether a file with this geometry and start time can follow the files opened so far."""
        same_place = (geometry.display_size, geometry.box) == (self.geometry.display_size, self.geometry.box)
        return same_place and np.array_equal(geometry.field, self.geometry.field) and start_s > self.end_s

    def _unpack(
        self, rows: np.ndarray, arrays: dict[str, np.ndarray], start_s: float, end_s: float
    ) -> Iterator[Observation]:
        stacks = {name: iter(array) for name, array in arrays.items()}
        for values in rows.tolist():
            row = dict(zip(ROW.names or (), values, strict=True))
            held = {name: next(stack) for name, stack in stacks.items() if row[f"has_{name}"]}
            if start_s <= row["time_s"] <= end_s:
                for name in held.keys() & BITMAPS:
                    held[name] = np.unpackbits(held[name], axis=-1, count=self.geometry.size[0]).view(bool)
                figures = FrameFigures(*(None if math.isnan(row[name]) else row[name] for name in FrameFigures._fields))
                yield Observation(row["frame"], row["time_s"], row["status"], figures=figures, **held)


def mask_files_between(files: Sequence[MaskFile], start_s: float, end_s: float) -> Sequence[MaskFile]:
    """Return the mask files that cover a time range, or else the nearest. A binary search opens only a few."""

    @cache
    def first_s(index: int) -> float:
        for path in files[index:]:  # a damaged chunk may have no frames
            with _open(path) as file:
                if file.header.chunks:
                    return file.header.chunks[0].start_s
        return math.inf

    first, stop = (max(1, bisect_right(range(len(files)), max(at, first_s(0)), key=first_s)) for at in (start_s, end_s))
    return files[first - 1 : stop]


def count_files(results: Path) -> int:
    """Return the number of mask files in a results folder."""
    return len(list((results / FOLDER).glob("stretch-*.npz")))


@contextmanager
def _open(path: MaskFile) -> Iterator[MaskFileReader]:
    with _as_bad_input(path.name), path.open("rb") as file, zipfile.ZipFile(file) as archive:
        yield MaskFileReader(archive)


@contextmanager
def _as_bad_input(name: str) -> Iterator[None]:
    """Convert errors from reading a store file to BadInput, with the file's name and the cause."""
    try:
        yield
    except FileNotFoundError:
        raise BadInput(f"{FOLDER}/{name}: missing from the results") from None
    except NewerFormatError:
        raise BadInput(f"{FOLDER}/{name}: written by a later release of Trocar; upgrade to read it") from None
    except ZIP_ERRORS + PARSE_ERRORS:
        raise BadInput(f"{FOLDER}/{name}: damaged; copy it again, or analyse the recording again") from None
