"""Scaling of decoded frames to a display canvas, and to the RGB crop that is analysed."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import av
import numpy as np
from av.filter import Graph
from av.filter.context import FilterContext

from ml.video.decode import DecodedFrame
from ml.video.filters import TONE_MAP, Filter, Layout, build_filters, fill_colour_tags
from ml.video.tone_mapping import lookup_table
from ml.view import Box, Size

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]  # Y, U, V: BT.709, limited range


@dataclass(frozen=True)
class Framing:
    layout: Layout
    canvas_size: Size
    crop: Box  # of the canvas, in even numbers
    rgb_size: Size


@dataclass(frozen=True)
class ScaledFrame:
    number: int
    canvas: av.VideoFrame  # the whole displayed frame: yuv420p in limited-range BT.709
    rgb: np.ndarray  # the crop
    damaged: bool  # the decoder concealed an error


def scale_frames(frames: Iterable[DecodedFrame], framing: Framing) -> Iterator[ScaledFrame]:
    """Yield each decoded frame as a canvas and an RGB crop. The filters are rebuilt when the format changes."""
    scaler, current_format, interlaced = None, None, False
    for decoded in frames:
        frame = decoded.frame
        fill_colour_tags(frame, decoded.shape, framing.layout.stereo)
        interlaced |= frame.interlaced_frame
        colours = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
        frame_format = decoded.shape, frame.format.name, colours, interlaced
        if scaler is None or frame_format != current_format:
            yield from scaler.push(None) if scaler else ()
            scaler, current_format = _Scaler(decoded, framing, interlaced), frame_format
        yield from scaler.push(decoded)
    yield from scaler.push(None) if scaler else ()


def writable_planes(canvas: av.VideoFrame) -> Planes:
    """Return writable views of a frame's Y, U and V planes, for drawing in place."""
    canvas.make_writable()  # a frame that needed no scaling is still the decoder's reference
    planes: Iterable[Any] = canvas.planes  # buffers, though the stubs do not say so
    y, u, v = (np.frombuffer(p, np.uint8).reshape(p.height, p.line_size)[:, : p.width] for p in planes)
    return y, u, v


class _Scaler:
    """A filter graph for frames of one size and format. Deinterlacing holds each frame back until the next."""

    def __init__(self, first: DecodedFrame, framing: Framing, interlaced: bool) -> None:
        frame, (left, top, width, height) = first.frame, framing.crop
        self._graph = Graph()
        self._graph.threads = 1
        self._source = self._add_source(frame)
        filters = build_filters(frame, first.shape, framing.layout, framing.canvas_size, interlaced)
        nodes = self._chain(self._source, [*filters, ("split", "2")])
        split = nodes[-1]
        self._canvases = self._graph.add("buffersink")
        crop = self._graph.add("crop", f"{width}:{height}:{left}:{top}")
        split.link_to(self._canvases, 0)
        split.link_to(crop, 1)
        scale = "{}:{}:flags=area+full_chroma_int".format(*framing.rgb_size)  # the default is two levels too dark
        self._crops = self._chain(crop, [("scale", scale), ("format", "rgb24"), ("buffersink", "")])[-1]
        if TONE_MAP in filters:
            self._load_table(nodes[filters.index(TONE_MAP)], lookup_table(frame.color_trc, frame.color_primaries))
        self._waiting: deque[tuple[int, bool]] = deque()

    def push(self, decoded: DecodedFrame | None) -> Iterator[ScaledFrame]:
        """Add a frame to the filter graph, or flush it with None. Yield the scaled frames that are ready."""
        if decoded:
            self._waiting.append((decoded.number, decoded.frame.is_corrupt))
            decoded.frame.pts = decoded.number
        self._source.push(decoded.frame if decoded else None)
        with suppress(av.BlockingIOError, av.EOFError):
            while self._waiting:
                canvas, crop = self._canvases.pull(), self._crops.pull()
                assert isinstance(canvas, av.VideoFrame) and isinstance(crop, av.VideoFrame)
                number, damaged = self._waiting.popleft()
                yield ScaledFrame(number, canvas, np.ascontiguousarray(crop.to_ndarray()), damaged)

    def _add_source(self, like: av.VideoFrame) -> FilterContext:
        """Add an input node for frames with the size and format of `like`."""
        return self._graph.add(
            "buffer",
            f"video_size={like.width}x{like.height}:pix_fmt={like.format.name}:time_base=1/1:pixel_aspect=1/1"
            f":colorspace={like.colorspace}:range={like.color_range}",
        )

    def _chain(self, start: FilterContext, filters: list[Filter]) -> list[FilterContext]:
        """Link the filters one after another behind `start`, and return their nodes."""
        nodes = [self._graph.add(name, arguments or None) for name, arguments in filters]
        for node, following in pairwise([start, *nodes]):
            node.link_to(following)
        return nodes

    def _load_table(self, node: FilterContext, table: av.VideoFrame) -> None:
        """Send a lookup table to the node's second input. All other links must exist: this configures the graph."""
        source = self._add_source(table)
        source.link_to(node, 0, 1)
        source.push(table)
        source.push(None)
