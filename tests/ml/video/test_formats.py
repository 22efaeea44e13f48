"""Every format gives the same frames at the same times, wherever reading starts."""

import re
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.codec.hwaccel import HWAccel
from pydicom import uid

from ml.errors import BadInput
from ml.video import decode, source
from ml.video.decode import DecodedFrame
from ml.video.filters import Layout
from ml.video.probe import probe
from ml.video.recording import read_recording
from ml.video.scaling import Framing, scale_frames
from ml.video.shape import Shape
from ml.video.spans import SpanReader
from tests.ml.video.drawn import (
    SIZE,
    TISSUE,
    as_jpegs,
    numbered,
    part_of,
    read_frame_number,
    save,
    save_dicom,
    shown,
    textured,
)

FRAMES = 100
PICTURES = [numbered(number) for number in range(FRAMES)]
B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
FORMATS = {
    "b-frames.mp4": {"options": B_FRAMES},
    "open-gop.mkv": {"options": {"x264-params": "bframes=3:b-adapt=0:open-gop=1"}},
    "fragmented.mp4": {"container": {"options": {"movflags": "frag_keyframe+empty_moov"}}},
    "hevc-10-bit.mov": {"codec": "libx265", "pix_fmt": "yuv420p10le"},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
    "b-frames.avi": {"options": B_FRAMES},
    "xvid.avi": {"codec": "mpeg4", "max_b_frames": 2},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "unfinished.avi": {"codec": "mpeg4", "container": {"options": {"seekable": "0"}}},
    "rgb.mkv": {"codec": "ffv1", "pix_fmt": "bgr0"},
    "program.mpg": {"codec": "mpeg2video", "max_b_frames": 2, "container": {"options": {"packetsize": "128"}}},
    "transport.ts": {"options": B_FRAMES},
    "blu-ray.m2ts": {},
    "clock-starts-late.ts": {"times": [50_000 + n / 25 for n in range(FRAMES)]},
    "clock-starts-late.mkv": {"times": [90_000 + n / 25 for n in range(FRAMES)]},
    "clock-wraps.ts": {"times": [2**33 // 90_000 - 1 + n / 25 for n in range(FRAMES)]},
    "broadcast.mxf": {"codec": "mpeg2video", "max_b_frames": 2},
    "windows.wmv": {"codec": "wmv2"},
    "live.webm": {"codec": "libvpx", "options": {"deadline": "realtime"}, "container": {"options": {"live": "1"}}},
    "free.ogv": {"codec": "libvpx", "options": {"deadline": "realtime"}},
    "flash.flv": {"options": B_FRAMES},
    "bt709.mp4": {"colorspace": 1},
    "full-range.mp4": {"color_range": 2},
    "full-range-bt709.mp4": {"color_range": 2, "colorspace": 1},
    "bt2020-matrix.mp4": {"colorspace": 9, "color_primaries": 1},
}


def assert_as_drawn(part):
    recording = read_recording([part])
    assert recording.times == pytest.approx(np.arange(FRAMES) / 25, abs=0.002)
    assert recording.duration_s == pytest.approx(4, abs=0.002)
    assert not (recording.indexes[0].lost_start_s or recording.indexes[0].lost_end_s)
    assert (probe(part).width, probe(part).height) == SIZE
    for wanted in (range(FRAMES), range(47, 72), [1, 2, 50, 99], range(0, FRAMES, 7)):
        pictures = shown(recording, wanted, threads=2)
        assert [(number, read_frame_number(picture.rgb)) for number, picture in pictures.items()] == [
            (n, n) for n in wanted
        ]
        assert not any(picture.damaged for picture in pictures.values())
    assert (
        abs(np.mean(pictures[49].rgb[40:] - textured()[40:].astype(int), axis=(0, 1))).max() < 2.5
    )  # a wrong matrix gives 7


def assert_as_drawn_by_seeking(part, monkeypatch):
    seek, found = decode._seek, []
    monkeypatch.setattr(decode, "_seek", lambda *arguments: found.append(seek(*arguments)) or found[-1])
    assert_as_drawn(part)
    assert found and all(found)  # or each chunk would read the file from its start


@pytest.mark.parametrize("name", FORMATS)
def test_format(tmp_path, name, monkeypatch):
    assert_as_drawn_by_seeking(save(tmp_path / name, PICTURES, **FORMATS[name]), monkeypatch)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mkv", "mpeg4", {"live": "1"}),
        ("a.mkv", "mpeg4", {}),
        ("a.avi", "mpeg4", {"seekable": "0"}),
        ("a.flv", "flv", {}),
    ],
)
def test_a_late_chunk_seeks_even_if_the_container_has_no_index(tmp_path, name, codec, options, monkeypatch):
    part = save(tmp_path / name, PICTURES * 5, codec, container={"options": options})
    recording, read, reads = read_recording([part]), SpanReader.read, []
    monkeypatch.setattr(source, "READ_BYTES", 4096)
    monkeypatch.setattr(SpanReader, "read", lambda *arguments: reads.append(read(*arguments)) or reads[-1])
    assert read_frame_number(shown(recording, [470])[470].rgb) == 70
    assert sum(map(len, reads)) < part.path.stat().st_size / 2


def test_seeking_in_an_unfinished_avi_is_not_misled_by_a_frame_that_holds_a_chunks_header(tmp_path, monkeypatch):
    part = save(tmp_path / "a.avi", PICTURES, **FORMATS["unfinished.avi"])
    content, key_frames = re.subn(rb"(?s)(?<=\0\0\x01\xb2)Lavc....", b"00dc\x10\x70\0\0", part.path.read_bytes())
    part.path.write_bytes(content)  # in place of the encoder's name, which each key frame carries
    assert key_frames > 1
    assert_as_drawn_by_seeking(part, monkeypatch)


@pytest.mark.parametrize("pixels", ["gray", "gray16le", "ya8"])
def test_a_grey_recording_keeps_its_levels(tmp_path, pixels):
    grey = np.full((*SIZE[::-1], 3), 60, np.uint8)
    part = save(tmp_path / "a.mkv", [grey], "ffv1", pix_fmt=pixels, color_range=2)
    assert shown(read_recording([part]))[0].rgb == pytest.approx(grey, abs=4)  # a wrong range gives 9


def test_a_file_that_cannot_seek_is_read_from_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "_seek", lambda *_: None)
    assert_as_drawn(save(tmp_path / "a.mp4", PICTURES, options=B_FRAMES))


@pytest.mark.parametrize(
    ("inner", "how", "syntax"),
    [
        ("inner.mp4", {}, uid.MPEG4HP41),
        ("inner.ts", {}, uid.MPEG4HP41F),
        ("inner.h264", {"options": B_FRAMES}, uid.MPEG4HP41),
        ("inner.m2v", {"codec": "mpeg2video", "max_b_frames": 2}, uid.MPEG2MPML),
        (None, {}, uid.JPEGBaseline8Bit),
    ],
)
def test_dicom(tmp_path, inner, how, syntax):
    frames = [save(tmp_path / inner, PICTURES, **how).path.read_bytes()] if inner else as_jpegs(PICTURES)
    assert_as_drawn(save_dicom(tmp_path / "IM1", frames, syntax, FrameTime=40))


@pytest.mark.parametrize(
    "rate",
    [
        {"FrameTime": 100, "CineRate": 30},
        {"FrameTimeVector": [0, 100, 100]},
        {"FrameTime": 0, "CineRate": 10},
        {"RecommendedDisplayFrameRate": 10},
    ],
)
def test_dicom_states_its_rate_in_four_ways(tmp_path, rate):
    part = save_dicom(tmp_path / "IM1", as_jpegs(PICTURES[:3]), uid.JPEGBaseline8Bit, **rate)
    assert read_recording([part]).times == pytest.approx([0, 0.1, 0.2])


@pytest.mark.parametrize(
    ("tags", "width"),
    [
        ({"PixelAspectRatio": [3, 4]}, 256),
        ({"PixelAspectRatio": [4, 3]}, 144),
        ({"PixelSpacing": [0.3, 0.4]}, 256),
        *(({"PixelAspectRatio": senseless}, 192) for senseless in (None, 2, [0, 1], [1, 0], [1, 100])),
    ],
)
def test_dicom_gives_jpeg_frames_their_shape(tmp_path, tags, width):
    part = save_dicom(tmp_path / "IM1", as_jpegs(PICTURES[:3]), uid.JPEGBaseline8Bit, FrameTime=40, **tags)
    assert (probe(part).width, probe(part).height) == (width, SIZE[1])
    assert read_frame_number(shown(read_recording([part]), [2], (width, SIZE[1]))[2].rgb) == 2
    assert {each.shape.displayed for each in read_recording([part]).frames(np.arange(3))} == {(width, SIZE[1])}


@pytest.mark.parametrize("inner", ["inner.mp4", "inner.ts"])
@pytest.mark.parametrize(("own", "width"), [(None, 256), (Fraction(1), 192), (Fraction(2), 384)])
def test_an_mpeg_streams_pixel_aspect_overrides_dicom(tmp_path, inner, own, width):
    stream = save(tmp_path / inner, PICTURES[:3], **{"sample_aspect_ratio": own} if own else {}).path.read_bytes()
    assert probe(save_dicom(tmp_path / "IM1", [stream], uid.MPEG4HP41, PixelAspectRatio=[3, 4])).width == width


@pytest.mark.parametrize("pixels", ["xyz12le", "nv12", "p010le", "yuv444p16le", "uyvy422", "gbrp12le", "rgb565le"])
def test_rarer_pixel_formats_and_those_of_a_gpu_keep_their_colours(pixels):
    flat = np.full((*SIZE[::-1], 3), TISSUE, np.uint8)
    frame = av.VideoFrame.from_ndarray(flat, "rgb24").reformat(format=pixels, threads=1)
    (picture,) = scale_frames(
        [DecodedFrame(0, frame, Shape(SIZE, 1))], Framing(Layout(SIZE), SIZE, (0, 0, *SIZE), SIZE)
    )
    assert picture.rgb.mean(axis=(0, 1)) == pytest.approx(TISSUE, abs=8)


@pytest.mark.parametrize("lost_from", [0, 40])
def test_the_cpu_takes_over_where_a_gpu_fails(tmp_path, monkeypatch, lost_from):
    on_cpu = decode._decode

    def failing(part, index, wanted, threads, hardware):
        if hardware and not lost_from:
            raise BadInput("as when the device has no memory left to open it")
        frames = on_cpu(part, index, wanted, threads, None)
        yield from (each for each in frames if not hardware or each.number not in range(lost_from, 60))

    monkeypatch.setattr(decode, "_decode", failing)
    frames = read_recording([save(tmp_path / "a.mp4", PICTURES)]).frames(np.arange(FRAMES), hardware=HWAccel("cuda"))
    assert [read_frame_number(each.frame.to_ndarray(format="rgb24")) for each in frames] == list(range(FRAMES))


def test_frames_that_an_editor_trimmed_away_are_not_counted(tmp_path):
    recording = read_recording([save(tmp_path / "a.mp4", PICTURES[:10], times=(np.arange(10) - 4) / 25)])
    found = {number: read_frame_number(picture.rgb) for number, picture in shown(recording).items()}
    assert (len(recording.times), found) == (6, dict(enumerate(range(4, 10))))


def test_anamorphic(tmp_path):
    squeezed = [cv2.resize(picture, (144, 112), interpolation=cv2.INTER_AREA) for picture in PICTURES]
    assert_as_drawn(save(tmp_path / "a.mp4", squeezed, sample_aspect_ratio=Fraction(4, 3)))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotated_and_mirrored(tmp_path, turns, mirrored):
    stored = np.rot90(numbered(11)[:, ::-1] if mirrored else numbered(11), -turns)
    part = save(tmp_path / "a.mp4", [stored], edit=lambda _, video: video.set_display_rotation(90 * turns, mirrored))
    assert (probe(part).width, probe(part).height) == SIZE
    assert read_frame_number(shown(read_recording([part]))[0].rgb) == 11


def test_interlaced_frames_are_deinterlaced(tmp_path):
    woven = [np.full((*SIZE[::-1], 3), 60, np.uint8) for _ in range(6)]
    for number, picture in enumerate(woven):
        picture[0::2, : 24 * number + 12] = picture[1::2, : 24 * number + 24] = (
            200  # an edge that moves with each field
        )
    part = save(tmp_path / "a.ts", woven, options={"x264-params": "tff=1"})
    pictures = shown(read_recording([part]))
    assert list(pictures) == list(range(6))
    assert abs(np.diff(pictures[3].rgb[8:-8, 86:94].astype(int), axis=0)).mean() < 10


def test_untagged_high_definition_is_bt709(tmp_path):
    def untag(_, video):
        video.codec_context.colorspace = 2

    part = save(
        tmp_path / "a.avi", [np.full((720, 960, 3), (200, 40, 40), np.uint8)], "mpeg4", colorspace=1, edit=untag
    )
    assert shown(read_recording([part]), size=(96, 72))[0].rgb[36, 48] == pytest.approx((200, 40, 40), abs=3)


def test_size_and_clock_that_change_midway(tmp_path):
    first = save(tmp_path / "1.ts", PICTURES[:40])
    second = save(tmp_path / "2.ts", [numbered(number, (384, 224)) for number in range(40, FRAMES)])
    (tmp_path / "joined.ts").write_bytes(first.path.read_bytes() + second.path.read_bytes())
    recording = read_recording([part_of(tmp_path / "joined.ts")])
    assert recording.times == pytest.approx(np.arange(FRAMES) / 25)
    for wanted in (range(FRAMES), range(70, 80)):
        assert [read_frame_number(picture.rgb) for picture in shown(recording, wanted).values()] == list(wanted)


def test_parts_follow_each_other_and_keep_their_shapes(tmp_path):
    square = save(tmp_path / "2.avi", [textured(size=(112, 112))] * 10, "mpeg4", rate=10)
    recording = read_recording([save(tmp_path / "1.mp4", PICTURES[:25]), square])
    assert recording.times[24:27] == pytest.approx([0.96, 1, 1.1])
    assert recording.duration_s == 2
    pictures = shown(recording, [24, 25])
    assert read_frame_number(pictures[24].rgb) == 24
    assert pictures[25].rgb[:, :38].max() < 5
    assert pictures[25].rgb[:, 42:150].mean(axis=(0, 1)) == pytest.approx(TISSUE, abs=6)


def test_variable_rate_keeps_true_times(tmp_path):
    times = [0, 0.04, 0.08, 0.3, 0.34, 1.5, 1.54]
    assert read_recording([save(tmp_path / "a.mp4", PICTURES[:7], times=times)]).times == pytest.approx(times)


def test_the_largest_moving_track_is_taken(tmp_path):
    with av.open(str(tmp_path / "a.mov"), "w") as file:
        tracks = {(96, 56): 5, SIZE: 5, (384, 224): 1}
        streams = [file.add_stream("mpeg4", 25, width=width, height=height) for width, height in tracks]
        for stream, (size, count) in zip(streams, tracks.items(), strict=True):
            for _ in range(count):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(textured(size=size), "rgb24")))
    assert probe(part_of(tmp_path / "a.mov")).width == SIZE[0]
