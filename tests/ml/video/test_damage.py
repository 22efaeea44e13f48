"""A damaged file gives what can be read, and one that cannot be read says why."""

import av
import cv2
import numpy as np
import pydicom
import pytest
from pydicom import uid

from ml.errors import BadInput
from ml.video import probe as probing
from ml.video import source
from ml.video.probe import probe
from ml.video.recording import check_parts, read_recording
from ml.video.source import Part
from tests.ml.video.drawn import numbered, part_of, read_frame_number, save, save_dicom, shown, textured

PICTURES = [numbered(number) for number in range(100)]
FRONT = {"container": {"options": {"movflags": "+faststart"}}}


def position_of(part, frame):
    with av.open(str(part.path)) as file:
        return [packet.pos for packet in file.demux()][frame]


@pytest.mark.parametrize(("name", "how"), [("a.mp4", FRONT), ("a.mkv", {}), ("a.avi", {"codec": "mpeg4"})])
def test_a_file_cut_short_says_how_much_is_lost(tmp_path, name, how):
    part = save(tmp_path / name, PICTURES, **how)
    part.path.write_bytes(part.path.read_bytes()[: position_of(part, 60) + 30])
    recording = read_recording([part])
    assert recording.indexes[0].lost_end_s == pytest.approx(1.6, abs=0.1)
    assert list(shown(recording))[:60] == list(range(60))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("fill", [b"\0", b"\xa7"])
@pytest.mark.parametrize(("name", "how"), [("a.mp4", {}), ("a.mkv", {}), ("a.ts", {}), ("a.mov", {"codec": "libx265"})])
def test_frames_after_a_hole_keep_their_times(tmp_path, name, how, fill, threads):
    part = save(tmp_path / name, PICTURES, **how)
    content, start, end = bytearray(part.path.read_bytes()), position_of(part, 30), position_of(part, 45)
    content[start:end] = fill * (end - start)
    part.path.write_bytes(content)
    recording = read_recording([part])
    pictures = shown(recording, threads=threads)
    found = {
        round(recording.times[number] * 25): read_frame_number(picture.rgb) for number, picture in pictures.items()
    }
    assert all(found.get(number) == number for number in [*range(24), *range(72, 100)])
    assert len(found) < 90


def test_a_stream_cut_between_key_frames_starts_at_the_next(tmp_path):
    part = save(tmp_path / "a.ts", PICTURES, gop_size=50, options={"x264-params": "scenecut=0"})
    part.path.write_bytes(part.path.read_bytes()[position_of(part, 20) :])
    recording = read_recording([part])
    assert recording.indexes[0].lost_start_s == pytest.approx(1.2)
    assert [read_frame_number(picture.rgb) for picture in shown(recording).values()] == list(range(50, 100))


def test_a_track_that_appears_midway_is_skipped(tmp_path):
    with av.open(str(tmp_path / "sound.ts"), "w", options={"mpegts_start_pid": "768"}) as file:
        stream = file.add_stream("mp2", 32000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 11520), np.int16), "s16", "mono")
        frame.sample_rate = 32000
        file.mux(stream.encode(frame) + stream.encode())
    part = save(
        tmp_path / "a.ts", PICTURES[:25], container={"options": {"muxrate": "48000000"}}
    )  # 6 MB, past the probe
    pictures = part.path.read_bytes()
    part.path.write_bytes(pictures + (tmp_path / "sound.ts").read_bytes() + pictures)
    assert len(shown(read_recording([part]))) == 50


def sound_only(path):
    with av.open(str(path), "w", format="mp4") as file:
        stream = file.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        file.mux(stream.encode(frame) + stream.encode())


def video(path, pictures=PICTURES[:5], **how):
    return save(path.with_name("real.mp4"), pictures, **how).path.read_bytes()


def scrambled(path):
    content = video(path)
    start, end = content.index(b"mdat") + 4, content.index(b"moov") - 4
    path.write_bytes(content[:start] + bytes(end - start) + content[end:])


def playlist(text):
    def write(path):
        video(path)
        path.write_text(text.format(path.with_name("real.mp4")))

    return write


UNREADABLE = {
    "no such file": lambda path: None,
    "folder": lambda path: path.mkdir(),
    "empty": lambda path: path.touch(),
    "not a video": lambda path: path.write_text("Operation notes\n" * 50),
    "Trocar reads MP4": lambda path: path.write_bytes(cv2.imencode(".png", textured())[1]),  # though FFmpeg reads it
    "index is missing": lambda path: path.write_bytes(video(path)[:-900]),
    "sound but no video": sound_only,
    "no frame .* could be decoded": scrambled,
    "DICOM file": lambda path: path.write_bytes(bytes(128) + b"DICM" + b"\x01" * 64),
    "no playlist": playlist("ffconcat version 1.0\nfile real.mp4\n"),
    "follows no": playlist("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"),
    "8194×32 is larger": lambda path: path.write_bytes(video(path, [np.zeros((32, 8194, 3), np.uint8)])),
    "too small": lambda path: path.write_bytes(video(path, [np.zeros((16, 64, 3), np.uint8)])),
    "limit of 24 hours": lambda path: path.write_bytes(video(path, [textured()] * 26, times=range(0, 93_600, 3600))),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_refusal_names_the_file_and_the_cause(tmp_path, cause):
    UNREADABLE[cause](tmp_path / "stored")
    with pytest.raises(BadInput, match=f"^Case 7.mp4: .*{cause}") as refusal:
        probe(Part(tmp_path / "stored", "Case 7.mp4"))
    assert str(tmp_path) not in str(refusal.value)


def test_limits_on_a_file_and_on_a_whole_case(tmp_path, monkeypatch):
    part = save(tmp_path / "a.mp4", PICTURES[:25])
    with pytest.raises(BadInput, match="at most 1000 files"):
        check_parts([part] * 1001)
    monkeypatch.setattr(probing, "MAX_SECONDS", 2.5)
    with pytest.raises(BadInput, match=r"^third: it makes the case longer"):
        check_parts([part, part, Part(part.path, "third")])
    monkeypatch.setattr(source, "MAX_BYTES", 100)
    with pytest.raises(BadInput, match="larger than the limit"):
        probe(part_of(part.path))


def test_pixels_that_ffmpeg_cannot_convert_are_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(probing, "_first_frame", lambda _: av.VideoFrame(64, 64, "rgb4"))
    with pytest.raises(BadInput, match=r"a\.mp4: .* pixel format, rgb4"):
        probe(save(tmp_path / "a.mp4", PICTURES[:1]))


def test_a_deflated_dicom_file_is_refused_without_being_inflated(tmp_path, monkeypatch):
    part = save_dicom(tmp_path / "IM1", [bytes(100)], uid.DeflatedExplicitVRLittleEndian, BitsAllocated=8)
    monkeypatch.delattr(pydicom, "dcmread")
    with pytest.raises(BadInput, match="holds no MPEG-2"):
        probe(part)


@pytest.mark.parametrize(
    ("names", "refuse"), [(["a.mp4"], check_parts), (["a.ts"], read_recording), (["a.mp4", "b.mp4"], read_recording)]
)
def test_the_frame_limit_applies_to_headers_streams_and_whole_cases(tmp_path, monkeypatch, names, refuse):
    parts = [save(tmp_path / name, PICTURES[: 10 // len(names)]) for name in names]
    monkeypatch.setattr(probing, "MAX_FRAMES", 10)
    refuse(parts)
    monkeypatch.setattr(probing, "MAX_FRAMES", 9)
    with pytest.raises(BadInput, match="more frames than the limit"):
        refuse(parts)


def test_a_huge_frame_is_not_decoded_to_learn_its_size(tmp_path, monkeypatch):
    monkeypatch.setitem(source.DECODER_LIMITS, "max_pixels", "1000")
    with pytest.raises(BadInput, match="far larger than the limit"):
        probe(save(tmp_path / "a.mkv", PICTURES[:1], "mjpeg", pix_fmt="yuvj420p"))
