"""The format of a mask store file (see docs/bleeding.md), and a reader that validates it.

Content that does not fit the format raises ValueError, so that the second pass can trust its input.
"""

import io
import json
import zipfile
from itertools import pairwise
from typing import Annotated, get_args

import numpy as np
from numpy.lib import format as npy
from numpy.lib.recfunctions import require_fields
from pydantic import BaseModel, Field

from ml.analysis.report.types import Redaction
from ml.bleeding.grid import CELLS, PATCHES, Grid
from ml.bleeding.observation import FrameFigures
from ml.video.limits import MAX_SECONDS, MAX_WIDTH
from ml.view import Geometry, Status

FORMAT = 2
HEADER = "stretch.json"
MASKS = ("blood", "instrument")
BITMAPS = (*MASKS, "excluded")
ARRAYS = (*MASKS, "camera", "flow", "colour", "drift", "excluded", "confidence")
STATUSES = get_args(Status)
ROW = np.dtype(
    [("frame", "<i8"), ("time_s", "<f8"), ("status", f"<U{max(map(len, STATUSES))}")]
    + [(name, "<f8") for name in FrameFigures._fields]
    + [(f"has_{name}", "?") for name in ARRAYS]
)
FORMAT_1_ROW = np.dtype(ROW.descr[:-2])  # without `excluded` and `confidence`
MAX_MEMBER_BYTES = 2**27
MIN_WORKING_SIDE = 4
MAX_FIGURE = 1e15

Seconds = Annotated[float, Field(ge=0, le=MAX_SECONDS)]
Position = Annotated[int, Field(ge=0, le=4 * MAX_WIDTH)]  # a pixel may be displayed four times as wide as it is stored
Side = Annotated[Position, Field(ge=1)]


class Block(BaseModel):
    """Consecutive frames that are stored and read together."""

    frames: int = Field(ge=1)
    start_s: Seconds
    end_s: Seconds


class Header(BaseModel):
    format: int = FORMAT
    display_size: tuple[Side, Side]
    box: tuple[Position, Position, Side, Side]
    chunks: list[Block] = []
    pictures_s: list[Seconds] = []  # the times of the key frames
    redactions: list[Redaction] = []  # boxes applied after the analysis, which a reader clears from the masks


class NewerFormatError(Exception):
    pass


class MaskFileReader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        content = json.loads(self.member(HEADER))
        if isinstance(content, dict) and isinstance(content.get("format"), int) and content["format"] > FORMAT:
            raise NewerFormatError
        self.header = Header.model_validate(content)
        _require(all(one.end_s < following.start_s for one, following in pairwise(self.header.chunks)))

    def geometry(self) -> Geometry:
        """Read the position of the stored masks in the displayed frame, and the field of view."""
        field = self._array("field")
        _require(field.dtype == bool and field.ndim == 2 and min(field.shape) >= MIN_WORKING_SIDE and field.any())
        return Geometry(self.header.display_size, self.header.box, field)

    def block(self, number: int, geometry: Geometry) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return a block's rows, and its arrays by name."""
        rows, stated = self._array(f"{number}/frames"), self.header.chunks[number]
        _require(rows.dtype == (FORMAT_1_ROW if self.header.format == 1 else ROW) and rows.shape == (stated.frames,))
        rows = require_fields(rows, ROW)
        times = rows["time_s"]
        _require((times[0], times[-1]) == (stated.start_s, stated.end_s) and (np.diff(times) > 0).all())
        _require(np.isin(rows["status"], STATUSES).all())
        _require(not any((abs(rows[name]) > MAX_FIGURE).any() for name in FrameFigures._fields))
        arrays = {}
        for name, (dtype, shape) in _array_layouts(geometry).items():
            if count := np.count_nonzero(rows[f"has_{name}"]):
                array = arrays[name] = self._array(f"{number}/{name}")
                _require(array.dtype == dtype and array.shape == (count, *shape))
                _require(array.dtype == np.uint8 or np.isfinite(array).all())
        if "camera" in arrays:
            _require((abs(arrays["camera"]) < 1e6).all() and (np.linalg.det(arrays["camera"][..., :2]) > 0.1).all())
        return rows, arrays

    def member(self, name: str) -> bytes:
        """Read a zip member, refusing one that is too large, encrypted or unusually compressed."""
        member = self._archive.getinfo(name)
        _require(member.file_size <= MAX_MEMBER_BYTES and member.header_offset >= 0)
        _require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and not member.flag_bits & 1)
        with self._archive.open(member) as file:
            return file.read(MAX_MEMBER_BYTES)

    def _array(self, name: str) -> np.ndarray:
        """Read an array. numpy.load would allocate memory for the stated shape before it reads any data."""
        content = io.BytesIO(self.member(f"{name}.npy"))
        npy.read_magic(content)
        shape, by_column, dtype = npy.read_array_header_1_0(content)
        values = np.frombuffer(content.getbuffer(), dtype, offset=content.tell())
        return values.reshape(shape, order="F" if by_column else "C")


def _array_layouts(geometry: Geometry) -> dict[str, tuple[type, tuple[int, ...]]]:
    """Return the type and shape of one frame's entry in each of ARRAYS."""
    width, height = geometry.size
    cells, patches = (Grid(geometry, pixels).size[::-1] for pixels in (CELLS, PATCHES))
    return dict.fromkeys(BITMAPS, (np.uint8, (height, -(-width // 8)))) | {
        "camera": (np.float32, (2, 3)),
        "flow": (np.float16, (*cells, 2)),
        "colour": (np.uint8, (*cells, 2)),
        "drift": (np.float16, (*patches, 2)),
        "confidence": (np.uint8, cells),
    }


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("it does not fit the format")
