from math import nan
from types import SimpleNamespace

import numpy as np
import pytest

from ml.video.index import _Packets, build_timeline


def timeline(shown, decoded=None):
    return build_timeline(np.array(shown, float), np.array(decoded or shown, float), step_s=1, max_gap_s=10)


def test_frames_are_numbered_in_the_order_shown():
    found = timeline([102, 105, 103, 104], [100, 101, 102, 103])
    assert found.numbers.tolist() == [0, 3, 1, 2]
    assert found.times.tolist() == [0, 1, 2, 3]


def test_a_pause_is_kept_and_a_clock_jump_or_restart_is_removed():
    found = timeline([50, 51, 56, 500, 501, 0, 1])
    assert found.times.tolist() == [0, 1, 6, 7, 8, 9, 10]
    assert found.jumps.tolist() == [7]


def test_missing_timestamps_are_extrapolated():
    assert timeline([nan, 5, nan, nan, 8]).times.tolist() == [0, 1, 2, 3, 4]
    assert timeline([nan, nan]).times.tolist() == [0, 1]


def test_equal_timestamps_give_increasing_times():
    assert (np.diff(timeline([0, 1, 1, 2]).times) > 0).all()


def test_two_fields_in_two_packets_are_one_frame():
    """The packets are faked, since no available encoder writes such H.264."""
    context = SimpleNamespace(name="h264", field_order=2, framerate=25)
    container = SimpleNamespace(format=SimpleNamespace(name="mpegts"))
    packets = _Packets(SimpleNamespace(codec_context=context, container=container, time_base=0.02, index=0))
    plain = {"time_base": 0.02, "stream_index": 0, "is_keyframe": False, "is_discard": False}
    for stamp, duration in [(0, 1), (1, 1), (2, 2), (4, 1), (5, 1)]:
        packets.add(SimpleNamespace(pts=stamp, dts=stamp, duration=duration, **plain))
    assert np.array(packets.shown)[np.array(packets.visible, bool)] == pytest.approx([0, 0.04, 0.08])
