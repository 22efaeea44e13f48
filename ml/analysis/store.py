"""The stored masks of a case, with all else that is needed to describe it again. docs/bleeding.md gives the format."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_args

import cv2
import numpy as np

from ml.bleeding.observation import FrameFigures, Observation
from ml.errors import BadInput
from ml.files import staged
from ml.view import Geometry, Status

FOLDER = "masks"
FORMAT = 1
HEADER, ABOUT = "stretch.json", "about.json"
CHUNK = 50  # frames
MASKS = ("blood", "instrument")
ARRAYS = (*MASKS, "camera", "flow", "colour", "drift")
ROW = np.dtype(
    [("frame", "<i8"), ("time_s", "<f8"), ("status", f"<U{max(map(len, get_args(Status)))}")]
    + [(name, "<f8") for name in FrameFigures._fields]
    + [(f"has_{name}", "?") for name in ARRAYS]
)
PICTURE_S, DRY_PICTURE_S = 1.0, 10.0  # between key frames, with blood in view and without
BLOOD_IN_VIEW = 0.003  # of the field


def stretch_path(results: Path, index: int) -> Path:
    return results / FOLDER / f"stretch-{index:05}.npz"


def write_about(results: Path, about: dict[str, Any]) -> None:
    """Keeps the keys of report.json that do not come from the masks: title, video, model, settings and notices.

    Call it once the stretches are in place: it also keeps their number, so that a lost one is noticed.
    """
    (results / FOLDER).mkdir(parents=True, exist_ok=True)
    (results / FOLDER / ABOUT).write_text(json.dumps(about | {"files": _count_files(results)}, indent=2), "utf-8")


class StoreWriter:
    """Streams one stretch to a file, which appears only if the `with` block succeeds."""

    def __init__(self, path: Path, geometry: Geometry) -> None:
        self._path, self._geometry = path, geometry
        self._waiting: list[Observation] = []
        self._chunks: list[dict[str, float]] = []
        self._pictures: list[float] = []

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._archive = self._stack.enter_context(self._writing())
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def add(self, seen: Observation, rgb: np.ndarray) -> None:
        self._waiting.append(seen)
        if len(self._waiting) == CHUNK:
            self._flush()
        wait_s = PICTURE_S if (seen.figures.blood_occupancy or 0) >= BLOOD_IN_VIEW else DRY_PICTURE_S
        if seen.status == "ok" and (not self._pictures or seen.time_s - self._pictures[-1] >= wait_s):
            _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, 75))
            self._archive.writestr(f"pictures/{len(self._pictures)}.jpg", jpeg.tobytes(), zipfile.ZIP_STORED)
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
            header = {
                "format": FORMAT,
                "display_size": list(map(int, self._geometry.display_size)),
                "box": list(map(int, self._geometry.box)),
                "chunks": self._chunks,
                "pictures_s": self._pictures,
            }
            archive.writestr(HEADER, json.dumps(header))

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
                self._write(f"{number}/{name}", np.packbits(arrays, axis=-1) if name in MASKS else np.array(arrays))
        self._chunks.append({"frames": len(chunk), "start_s": chunk[0].time_s, "end_s": chunk[-1].time_s})

    def _write(self, name: str, array: np.ndarray) -> None:
        with self._archive.open(f"{name}.npy", "w") as member:
            np.save(member, array)


@dataclass(frozen=True)
class _Stretch:
    path: Path
    start_s: float
    end_s: float


class Store:
    """Reads the stored masks in a folder of results. It holds one chunk at a time."""

    geometry: Geometry

    def __init__(self, results: Path | str) -> None:
        self._results = results = Path(results)
        self.frames = 0
        self._stretches = []
        for index in range(_count_files(results)):
            with _open(path := stretch_path(results, index)) as (arrays, header):
                self.geometry = Geometry(tuple(header["display_size"]), tuple(header["box"]), arrays["field"])
                if chunks := header["chunks"]:
                    self.frames += sum(chunk["frames"] for chunk in chunks)
                    self._stretches.append(_Stretch(path, chunks[0]["start_s"], chunks[-1]["end_s"]))
        if not self.frames:
            raise BadInput(f"{results.resolve().name}: not the results of an analysis: it has no stored {FOLDER}/")

    @cached_property
    def about(self) -> dict[str, Any]:
        with _explained(ABOUT):
            about = json.loads((self._results / FOLDER / ABOUT).read_bytes())
            if about.pop("files") > (found := _count_files(self._results)):
                raise BadInput(f"{FOLDER}/{stretch_path(self._results, found).name}: missing from the results")
        return about

    def read(self, start_s: float = 0, end_s: float = math.inf) -> Iterator[Observation]:
        """The analysed frames from `start_s` to `end_s`, both included."""
        for stretch in self._stretches:
            if stretch.start_s <= end_s and start_s <= stretch.end_s:
                with _open(stretch.path) as (arrays, header):
                    for number, chunk in enumerate(header["chunks"]):
                        if chunk["start_s"] <= end_s and start_s <= chunk["end_s"]:
                            yield from self._unpack(arrays, number, start_s, end_s)

    def key_frame(self, time_s: float) -> tuple[Observation, np.ndarray] | None:
        """The nearest frame whose picture was kept, with that picture as RGB at the working size."""
        kept = []
        for stretch in self._stretches:
            if stretch.start_s - DRY_PICTURE_S <= time_s <= stretch.end_s + DRY_PICTURE_S:
                with _open(stretch.path) as (_, header):
                    kept += [(abs(at - time_s), at, stretch.path, n) for n, at in enumerate(header["pictures_s"])]
        if not kept:
            return None
        _, at, path, number = min(kept)
        with _open(path) as (arrays, _):
            jpeg = np.frombuffer(arrays[f"pictures/{number}.jpg"], np.uint8)
        return next(self.read(at, at)), np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))

    def _unpack(self, arrays: Any, number: int, start_s: float, end_s: float) -> Iterator[Observation]:
        rows = arrays[f"{number}/frames"]
        stacks = {name: iter(arrays[f"{number}/{name}"]) for name in ARRAYS if rows[f"has_{name}"].any()}
        for values in rows.tolist():
            row = dict(zip(rows.dtype.names, values, strict=True))
            held = {name: next(stack) for name, stack in stacks.items() if row[f"has_{name}"]}
            if start_s <= row["time_s"] <= end_s:
                for name in held.keys() & MASKS:
                    held[name] = np.unpackbits(held[name], axis=-1, count=self.geometry.size[0]).view(bool)
                figures = FrameFigures(*(None if math.isnan(row[name]) else row[name] for name in FrameFigures._fields))
                yield Observation(row["frame"], row["time_s"], row["status"], figures=figures, **held)


def _count_files(results: Path) -> int:
    return len(list((results / FOLDER).glob("stretch-*.npz")))


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    """A stretch's arrays and header."""
    with _explained(path.name), path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        header = json.loads(bytes(arrays[HEADER]))
        if header["format"] > FORMAT:
            raise BadInput(f"{FOLDER}/{path.name}: written by a later release of Trocar; upgrade to read it")
        yield arrays, header


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise BadInput(f"{FOLDER}/{name}: missing from the results") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise BadInput(f"{FOLDER}/{name}: damaged; copy it again, or analyse the recording again") from None
