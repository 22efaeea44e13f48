import av
import pytest

from ml.video.encode import NVENC, SETTINGS, SOFTWARE, join, write_piece
from tests.ml.video.drawn import SIZE, numbered, read_frame_number


def write(path, encoder, times):
    with write_piece(path, SIZE, 25, encoder, 1) as add:
        for number, time_s in times.items():
            add(av.VideoFrame.from_ndarray(numbered(number), "rgb24").reformat(format="yuv420p"), time_s)
    return path


def test_pieces_join_at_their_true_times_up_to_the_longest_case_whether_or_not_nvenc_opens(tmp_path):
    times = {hour: hour * 3600 - 0.04 * bool(hour) for hour in range(25)}
    pieces = [write(tmp_path / f"{n}.ts", (NVENC, SOFTWARE)[n % 2], {n: time_s}) for n, time_s in times.items()]
    join(pieces, tmp_path / "joined.mp4", 24 * 3600)
    with av.open(str(tmp_path / "joined.mp4")) as file:
        found = {read_frame_number(frame.to_ndarray(format="rgb24")): frame.time for frame in file.decode(video=0)}
        assert (found, file.duration / av.time_base) == (pytest.approx(times, abs=1e-4), 24 * 3600)


def test_pieces_from_two_encoders_are_joined_under_one_set_of_parameters(tmp_path, monkeypatch):
    monkeypatch.setitem(SETTINGS, "h264", {"profile": "baseline"})  # x264 by another name stands for NVENC
    times = {number: 20_000 * (number // 3) + number / 25 for number in range(9)}
    pieces = [
        write(tmp_path / f"{first}.ts", encoder, {number: times[number] for number in range(first, first + 3)})
        for first, encoder in ((0, "h264"), (3, SOFTWARE), (6, "h264"))
    ]
    assert parameter_sets(pieces[0]) != parameter_sets(pieces[1])
    join(pieces, tmp_path / "joined.mp4", 40_001)
    assert parameter_sets(tmp_path / "joined.mp4") == parameter_sets(pieces[1])
    with av.open(str(tmp_path / "joined.mp4")) as file:
        found = {read_frame_number(frame.to_ndarray(format="rgb24")): frame.time for frame in file.decode(video=0)}
    assert found == pytest.approx(times, abs=1e-4)


def parameter_sets(path):
    """Return the different SPS and PPS units in a file's header and packets."""
    with av.open(str(path)) as file:
        annex_b = av.BitStreamFilterContext("h264_mp4toannexb", file.streams.video[0])
        stream = b"".join(bytes(each) for packet in file.demux() if packet.size for each in annex_b.filter(packet))
    return {unit.rstrip(b"\0") for unit in stream.split(b"\0\0\1")[1:] if unit[0] & 31 in (7, 8)}


def test_a_piece_with_no_frames_is_no_file(tmp_path):
    assert not write(tmp_path / "lost.ts", SOFTWARE, {}).exists()
