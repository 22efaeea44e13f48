import av
import pytest

from ml.video.encode import NVENC, SOFTWARE, join, write_piece
from tests.ml.video.drawn import SIZE, number_on, numbered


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
        found = {number_on(frame.to_ndarray(format="rgb24")): frame.time for frame in file.decode(video=0)}
        assert (found, file.duration / av.time_base) == (pytest.approx(times, abs=1e-4), 24 * 3600)


def test_a_piece_with_no_frames_is_no_file(tmp_path):
    assert not write(tmp_path / "lost.ts", SOFTWARE, {}).exists()
