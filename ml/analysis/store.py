"""The stored masks of a case, with all else that is needed to describe it again."""

import io
import json
import math
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any, Protocol, Self

import numpy as np

from ml.analysis.report.types import Redaction
from ml.analysis.stretch_file import ARRAYS, BITMAPS, HEADER, MASKS, ROW, Chunk, Header, LaterFormat, StretchReader
from ml.bleeding.observation import FrameFigures, Observation
from ml.datasets.images import open_image, to_jpeg, to_rgb
from ml.errors import BadInput
from ml.files import staged
from ml.redaction.edits import Timeline
from ml.redaction.hide import FRAME_S, box_mask, redact_rgb
from ml.view import Geometry

FOLDER = "masks"
ABOUT = "about.json"
CHUNK = 50  # frames
PICTURE_S, DRY_PICTURE_S = 1.0, 10.0  # between key frames, with blood in view and without
BLOOD_IN_VIEW = 0.003  # of the field
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    KeyError,
    ValueError,
    RecursionError,
    TokenError,
)


def stretch_path(results: Path, index: int) -> Path:
    return results / FOLDER / f"stretch-{index:05}.npz"


def write_about(results: Path, about: dict[str, Any]) -> None:
    """Keeps the keys of report.json that do not come from the masks: title, video, model, settings and so on.

    Call it once the stretches are in place: it also keeps their number, so that a lost one is noticed.
    """
    (results / FOLDER).mkdir(parents=True, exist_ok=True)
    (results / FOLDER / ABOUT).write_text(json.dumps(about | {"files": count_files(results)}, indent=2), "utf-8")


class StoreWriter:
    """Streams one stretch to a file, which appears only if the `with` block succeeds."""

    def __init__(self, path: Path, geometry: Geometry) -> None:
        self._path, self._geometry = path, geometry
        self._waiting: list[Observation] = []
        self._chunks: list[Chunk] = []
        self._pictures: list[float] = []

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._archive = self._stack.enter_context(self._writing())
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def add(self, seen: Observation, rgb: np.ndarray, redactions: Sequence[Redaction] = ()) -> None:
        """Store an observation and, now and then, its picture with the redactions applied."""
        self._waiting.append(seen)
        if len(self._waiting) == CHUNK:
            self._flush()
        wait_s = PICTURE_S if (seen.figures.blood_occupancy or 0) >= BLOOD_IN_VIEW else DRY_PICTURE_S
        if seen.status == "ok" and (not self._pictures or seen.time_s - self._pictures[-1] >= wait_s):
            _write_picture(self._archive, len(self._pictures), rgb, redactions, self._geometry)
            self._pictures.append(seen.time_s)

    @contextmanager
    def _writing(self) -> Iterator[zipfile.ZipFile]:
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
                chunks=self._chunks,
                pictures_s=self._pictures,
            )
            archive.writestr(HEADER, header.model_dump_json())

    def _flush(self) -> None:
        if not (chunk := self._waiting):
            return
        number, self._waiting = len(self._chunks), []
        rows = [
            (seen.frame, seen.time_s, seen.status, *seen.figures, *(getattr(seen, name) is not None for name in ARRAYS))
            for seen in chunk
        ]
        self._write(f"{number}/frames", np.array(rows, ROW))
        for name in ARRAYS:
            if arrays := [array for seen in chunk if (array := getattr(seen, name)) is not None]:
                self._write(f"{number}/{name}", np.packbits(arrays, axis=-1) if name in BITMAPS else np.array(arrays))
        self._chunks.append(Chunk(frames=len(chunk), start_s=chunk[0].time_s, end_s=chunk[-1].time_s))

    def _write(self, name: str, array: np.ndarray) -> None:
        with self._archive.open(f"{name}.npy", "w") as member:
            np.save(member, array)


def copy_redacted(
    source: Path,
    target: Path,
    redactions: Sequence[Redaction],
    retake: Callable[[Sequence[float]], Iterable[tuple[int, np.ndarray, Sequence[Redaction]]]],
) -> None:
    """Copy a stretch's file with other redactions.

    `retake` is given the times of its key frames, and yields the place, picture and redactions of each to replace.
    """
    with _open(source) as file:
        header, geometry = file.header, file.geometry()
    if chunks := header.chunks:
        during = Timeline(redactions).during(chunks[0].start_s, chunks[-1].end_s + FRAME_S)
        header.redactions = [each for each in during if each.box]
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for number, rgb, own in retake(header.pictures_s):
            _write_picture(new, number, rgb, own, geometry)
        new.writestr(HEADER, header.model_dump_json())
        replaced = set(new.namelist())
        for member in old.infolist():
            if member.filename not in replaced:
                new.writestr(member, old.read(member), compresslevel=3)


def _write_picture(
    archive: zipfile.ZipFile, number: int, rgb: np.ndarray, redactions: Sequence[Redaction], geometry: Geometry
) -> None:
    picture = rgb * geometry.field[..., None]  # text is burned into the corners beside a round field
    redact_rgb(picture, redactions, geometry.box)
    archive.writestr(f"pictures/{number}.jpg", to_jpeg(picture, 75), zipfile.ZIP_STORED)


class StretchFile(Protocol):
    """A path, or a file that lies elsewhere and can seek."""

    @property
    def name(self) -> str: ...

    def open(self, mode: Any) -> Any: ...


@dataclass(frozen=True)
class _Stretch:
    path: StretchFile
    start_s: float
    end_s: float


class Store:
    """Reads the stored masks in a folder of results. It holds one chunk at a time."""

    geometry: Geometry

    def __init__(self, results: Path | str, only: Sequence[StretchFile] = ()) -> None:
        """Given `only` some stretches' files, it opens no others."""
        self._results = results = Path(results)
        self.frames = 0
        self._stretches: list[_Stretch] = []
        for path in only or [stretch_path(results, index) for index in range(count_files(results))]:
            with _open(path) as file:
                geometry, chunks = file.geometry(), file.header.chunks
            if self._stretches and chunks and not self._is_continued(geometry, chunks[0].start_s):
                raise BadInput(f"{FOLDER}/{path.name}: it belongs to another analysis than the files before it")
            if chunks:
                self.geometry = geometry
                self.frames += sum(chunk.frames for chunk in chunks)
                self._stretches.append(_Stretch(path, chunks[0].start_s, chunks[-1].end_s))
        if not self.frames:
            raise BadInput(f"{results.resolve().name}: not the results of an analysis: it has no stored {FOLDER}/")

    @property
    def end_s(self) -> float:
        """The time of the last frame."""
        return self._stretches[-1].end_s

    @cached_property
    def about(self) -> dict[str, Any]:
        with _explained(ABOUT):
            about = json.loads((self._results / FOLDER / ABOUT).read_bytes())
            if not isinstance(about, dict) or not isinstance(about.get("files"), int):
                raise ValueError
            if about.pop("files") > (found := count_files(self._results)):
                raise BadInput(f"{FOLDER}/{stretch_path(self._results, found).name}: missing from the results")
        return about

    def read(self, start_s: float = 0, end_s: float = math.inf) -> Iterator[Observation]:
        """The analysed frames from `start_s` to `end_s`, both included."""
        for stretch in self._stretches:
            if stretch.start_s <= end_s and start_s <= stretch.end_s:
                with _open(stretch.path) as file:
                    redactions = Timeline(file.header.redactions)
                    for number, chunk in enumerate(file.header.chunks):
                        if chunk.start_s <= end_s and start_s <= chunk.end_s:
                            for seen in self._unpack(*file.chunk(number, self.geometry), start_s, end_s):
                                yield self._cleared(seen, redactions) if file.header.redactions else seen

    def key_frame(self, time_s: float) -> tuple[Observation, np.ndarray] | None:
        """The nearest frame whose picture was kept, with that picture as RGB at the working size."""
        kept = []
        for stretch in self._stretches:
            if stretch.start_s - DRY_PICTURE_S <= time_s <= stretch.end_s + DRY_PICTURE_S:
                with _open(stretch.path) as file:
                    kept += [(abs(at - time_s), at, stretch.path, n) for n, at in enumerate(file.header.pictures_s)]
        if not kept:
            return None
        _, at, path, number = min(kept, key=lambda one: one[:2])
        with _open(path) as file:
            jpeg = io.BytesIO(file.member(f"pictures/{number}.jpg"))
            with open_image(jpeg, f"{FOLDER}/{path.name}") as picture:
                seen, rgb = next(self.read(at, at), None), to_rgb(picture)
            if seen is None or rgb.shape[:2] != self.geometry.field.shape:
                raise ValueError
        return seen, rgb

    def _cleared(self, seen: Observation, redactions: Timeline) -> Observation:
        """Leave the redacted pixels out of the masks, whose outlines might otherwise spell out a caption."""
        if not (active := redactions.during(seen.time_s, seen.time_s + FRAME_S)) or seen.status != "ok":
            return seen
        hidden = box_mask(active, self.geometry.box, self.geometry.size) & self.geometry.field
        masks = {name: mask & ~hidden for name in MASKS if (mask := getattr(seen, name)) is not None}
        return replace(seen, **masks, excluded=hidden if seen.excluded is None else hidden | seen.excluded)

    def _is_continued(self, geometry: Geometry, start_s: float) -> bool:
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


def stretches_between(files: Sequence[StretchFile], start_s: float, end_s: float) -> Sequence[StretchFile]:
    """Those of a case's files that hold these times, or else the nearest. It opens only a few of them."""

    @cache
    def first_s(index: int) -> float:
        for file in files[index:]:  # a stretch may be all lost
            with _open(file) as stretch:
                if stretch.header.chunks:
                    return stretch.header.chunks[0].start_s
        return math.inf

    first, stop = (max(1, bisect_right(range(len(files)), max(at, first_s(0)), key=first_s)) for at in (start_s, end_s))
    return files[first - 1 : stop]


def count_files(results: Path) -> int:
    return len(list((results / FOLDER).glob("stretch-*.npz")))


@contextmanager
def _open(path: StretchFile) -> Iterator[StretchReader]:
    with _explained(path.name), path.open("rb") as file, zipfile.ZipFile(file) as archive:
        yield StretchReader(archive)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise BadInput(f"{FOLDER}/{name}: missing from the results") from None
    except LaterFormat:
        raise BadInput(f"{FOLDER}/{name}: written by a later release of Trocar; upgrade to read it") from None
    except DAMAGE:
        raise BadInput(f"{FOLDER}/{name}: damaged; copy it again, or analyse the recording again") from None
