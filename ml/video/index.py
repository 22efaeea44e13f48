"""The frame index: numbers and times for all frames of a file, read from its packets without decoding.

Headers miscount frames and clocks jump. The index lets a chunk start anywhere and still match a full run.
"""

from array import array
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

import av
import numpy as np

from ml.errors import BadInput
from ml.video.probe import check_duration, check_frame_count, stated_end_s
from ml.video.source import Part, container_of, has_unreliable_clock, open_video, read_packets, unwrap_dicom

MIN_STEP_S = 1e-4
STEP_BACK_S = 0.1  # less than this is jitter


class Timeline(NamedTuple):
    numbers: np.ndarray  # each packet's frame number, in display order
    times: np.ndarray  # of each frame
    jumps: np.ndarray  # the times at which a forward jump of the clock was removed


def build_timeline(pts: np.ndarray, dts: np.ndarray, step_s: float, max_gap_s: float) -> Timeline:
    """Return frame numbers and increasing times from 0, given packet timestamps in seconds (NaN if missing).

    Where the clock steps back, or jumps by more than `max_gap_s`, frames continue at their median interval.
    `step_s` is the header's frame interval, used if the timestamps give none.
    """
    pts = _fill_timestamps(np.where(np.isnan(pts), dts, pts), step_s)
    dts = pts if np.isnan(dts).all() else _fill_timestamps(dts, step_s)
    run = np.cumsum(np.diff(dts, prepend=dts[0]) < -STEP_BACK_S)
    order = np.lexsort((pts, run))
    steps = np.diff(pts[order])
    jumped = steps > max_gap_s
    broken = jumped | (np.diff(run[order]) > 0)
    steps[broken] = step_s if broken.all() else np.median(steps[~broken])
    times = np.concatenate([[0], np.cumsum(np.maximum(steps, MIN_STEP_S))]).round(6)
    return Timeline(np.argsort(order), times, times[1:][jumped])


def _fill_timestamps(timestamps: np.ndarray, step_s: float) -> np.ndarray:
    """Fill in missing timestamps by counting on from the last known one, or back from the first."""
    positions = np.arange(len(timestamps))
    known = ~np.isnan(timestamps)
    if not known.any():
        return positions * step_s
    anchors = np.maximum.accumulate(np.where(known, positions, known.argmax()))
    return timestamps[anchors] + (positions - anchors) * step_s


NO_FRAME = -1
ENTRY = np.dtype([("packet", "i8"), ("position", "i8"), ("size", "i8"), ("stamp", "i8")])
MAX_GAP_S, MAX_BROADCAST_GAP_S = 3600, 10  # longer gaps are clock changes, not pauses
MIN_LOSS_S = 0.5
DEFAULT_RATE = 25
TIMED_BY_DICOM = {"mjpeg", "h264", "hevc"}  # bare streams, whose packets have no timestamps


@dataclass(frozen=True)
class Index:
    numbers: np.ndarray  # for each packet, its frame's number or NO_FRAME
    entries: np.ndarray  # of ENTRY: the key frames at which decoding can start
    times: np.ndarray  # for each frame, from 0
    jumps: np.ndarray  # the times at which a jump of the clock was removed
    duration_s: float
    lost_start_s: float  # before the first key frame
    lost_end_s: float  # stated in the header, but missing from the file


def lacks_display_timestamps(stream: av.VideoStream) -> bool:
    """Return whether packets have only decoding timestamps, although the codec may reorder frames."""
    return stream.container.format.name in {"avi", "asf", "h264", "hevc"} and stream.name in {"h264", "hevc"}


def build_index(part: Part) -> Index:
    """Read all packets of a file and return its frame index. Raise BadInput if it is empty or over a limit."""
    with open_video(part) as stream:
        packets = _Packets(stream)
        for packet in read_packets(container_of(stream)):
            packets.add(packet)
            check_frame_count(part, len(packets.visible))
        max_gap_s = MAX_BROADCAST_GAP_S if has_unreliable_clock(stream) else MAX_GAP_S
        lost_end_s = (stated_end_s(stream) or 0) - packets.end_s
        is_timed_by_dicom = stream.container.format.name in TIMED_BY_DICOM

    shown, decoded, visible = np.array(packets.shown), np.array(packets.decoded), np.array(packets.visible, bool)
    if not visible.any():
        raise BadInput(f"{part.name}: its video has no frames")
    lead_in = visible & _before_first_key(shown, packets.first_key)
    if (visible & ~lead_in).any():
        visible &= ~lead_in
    timeline = build_timeline(shown[visible], decoded[visible], packets.step_s, max_gap_s)
    step_s = packets.step_s
    if is_timed_by_dicom:
        timeline, step_s = _retime_by_dicom(part, timeline, step_s, int(np.count_nonzero(lead_in & ~visible)))
    numbers = np.full(len(visible), NO_FRAME, np.int32)
    numbers[visible] = timeline.numbers
    last_step_s = float(np.median(np.diff(timeline.times[-6:]))) if len(timeline.times) > 1 else step_s
    duration_s = round(float(timeline.times[-1]) + last_step_s, 6)
    check_duration(part, duration_s)
    entries = np.frombuffer(packets.entries, ENTRY)
    lost_start_s = np.count_nonzero(lead_in) * step_s
    return Index(
        numbers,
        entries[visible[entries["packet"]]],
        timeline.times,
        timeline.jumps,
        duration_s,
        lost_start_s if lost_start_s > MIN_LOSS_S else 0,
        lost_end_s if lost_end_s > max(MIN_LOSS_S, 2 * last_step_s) else 0,
    )


def _retime_by_dicom(part: Part, timeline: Timeline, step_s: float, skipped: int) -> tuple[Timeline, float]:
    """Return the timeline and usual frame interval by the DICOM header, or the given ones if it has no timing."""
    with part.path.open("rb") as file:
        video = unwrap_dicom(file, part.name)
    if not video or not video.intervals_s.size:
        return timeline, step_s
    times = video.frame_times(skipped + len(timeline.times), part.name)[skipped:]
    step_s = float(np.median(video.intervals_s))
    return build_timeline(times, times, step_s, MAX_GAP_S)._replace(numbers=timeline.numbers), step_s


def _before_first_key(shown: np.ndarray, first_key: int | None) -> np.ndarray:
    """Return a bool mask of the packets that depend on frames before the file's start, as in a cut stream."""
    if first_key is None:
        return np.zeros(len(shown), bool)
    early = np.arange(len(shown)) < first_key
    for later in range(first_key + 1, len(shown)):
        if not shown[later] < shown[first_key]:
            break
        early[later] = True
    return early


class _Packets:
    """Compact arrays of packet metadata. A day of video has millions of packets."""

    def __init__(self, stream: av.VideoStream) -> None:
        context = stream.codec_context
        self._stream, self._tick_s = stream, float(stream.time_base or 0)
        self._lacks_pts, self._is_vp8 = lacks_display_timestamps(stream), context.name == "vp8"
        self._may_split_fields = context.name == "h264" and context.field_order > 1 and bool(context.framerate)
        self._awaits_second_field = False
        rate = context.framerate if self._may_split_fields else stream.average_rate or stream.guessed_rate
        self.step_s = 1 / float(rate or DEFAULT_RATE)
        self.shown, self.decoded, self.visible, self.entries = array("d"), array("d"), array("b"), array("q")
        self.first_key: int | None = None
        self.end_s = 0.0  # of any track, since a header's length covers sound too

    def add(self, packet: av.Packet) -> None:
        """Record a packet's timestamps and, for a key frame, its position."""
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None:
            self.end_s = max(self.end_s, (stamp + (packet.duration or 0)) * float(packet.time_base))
        if packet.stream_index != self._stream.index:
            return
        number = len(self.visible)
        if packet.is_keyframe:
            self.first_key = number if self.first_key is None else self.first_key
            if packet.pos is not None:
                self.entries.extend((number, packet.pos, packet.size, stamp or 0))
        self.shown.append(nan if packet.pts is None or self._lacks_pts else packet.pts * self._tick_s)
        self.decoded.append(nan if packet.dts is None else packet.dts * self._tick_s)
        hidden = packet.is_discard or (self._is_vp8 and not memoryview(packet)[0] & 0x10)  # VP8's show_frame bit
        self.visible.append(not self._is_second_field(packet) and not hidden)

    def _is_second_field(self, packet: av.Packet) -> bool:
        """Return whether a packet is the second field of an interlaced H.264 frame that is stored as two packets."""
        if not self._may_split_fields:
            return False
        is_field = 0 < (packet.duration or 0) * self._tick_s < 0.6 * self.step_s
        is_second = is_field and self._awaits_second_field
        self._awaits_second_field = is_field and not is_second
        return is_second
