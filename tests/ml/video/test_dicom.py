"""The colour space and the timing that only a DICOM header states."""

import io

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.tag import Tag

from ml.errors import BadInput
from ml.video.recording import read_recording
from tests.ml.video.drawn import BLOOD, SIZE, as_jpegs, numbered, read_frame_number, save, save_dicom, shown

RED = Image.new("RGB", SIZE, BLOOD)
AS_YCBCR = Image.merge("YCbCr", RED.split())  # so that the encoder stores red, green and blue unconverted
LIMITED = Image.new("YCbCr", SIZE, (59, 113, 178))  # blood in BT.601's limited range
PICTURES = [numbered(number) for number in range(5)]
TIMES = [0, 0.04, 0.08, 0.58, 0.6]


def jpeg(image, bare=False, **options):
    """Encode an image as JPEG. `bare` drops the first segment, which is JFIF's or Adobe's."""
    image.save(file := io.BytesIO(), "JPEG", **{"quality": 98, "subsampling": 0} | options)
    content = file.getvalue()
    return content[:2] + content[4 + int.from_bytes(content[4:6]) :] if bare else content


def read(tmp_path, frames, syntax=uid.JPEGBaseline8Bit, **tags):
    return read_recording([save_dicom(tmp_path / "IM1", frames, syntax, **tags)])


COLOUR_VARIANTS = {
    "RGB by the header alone": ("RGB", jpeg(AS_YCBCR, bare=True)),
    "RGB with Adobe's segment": ("RGB", jpeg(RED, keep_rgb=True)),
    "RGB by its component names": ("YBR_FULL", jpeg(RED, bare=True, keep_rgb=True)),
    "JFIF, mislabelled": ("RGB", jpeg(RED)),
    "subsampled, mislabelled": ("RGB", jpeg(RED, bare=True, subsampling=1)),
    "full range": ("YBR_FULL", jpeg(RED, bare=True)),
    "full range, subsampled": ("YBR_FULL_422", jpeg(RED, bare=True, subsampling=1)),
    "limited range": ("YBR_PARTIAL_422", jpeg(LIMITED, bare=True, subsampling=1)),
}


@pytest.mark.parametrize("name", COLOUR_VARIANTS)
def test_blood_keeps_its_colour(tmp_path, name):
    colours, frame = COLOUR_VARIANTS[name]
    recording = read(tmp_path, [frame] * 70, FrameTime=40, PhotometricInterpretation=colours)
    pictures = shown(recording, [0, 1, 69])
    assert np.array([each.rgb[50, 50] for each in pictures.values()]) == pytest.approx(np.array([BLOOD] * 3), abs=3)


@pytest.mark.parametrize(
    "tags",
    [
        {"FrameTimeVector": [0, 40, 40, 500, 20]},
        {"FrameTimeVector": [40, 40, 500, 20], "NumberOfFrames": 5},
        {"FrameTimeVector": [33, 40, 40, 500, 20], "NumberOfFrames": 5},
        {"FrameTimeVector": [0, 40, 40, 500, 20], "FrameTime": 150, "CineRate": 25},
        {"FrameTimeVector": [0, 40, 40, 500, 20], "FrameTime": 150, "FrameIncrementPointer": Tag("FrameTimeVector")},
        {"FrameTimeVector": [0, 40, 40, 500, 20] + [33.333] * 12_000},  # too long for its own value representation
    ],
    ids=range(6),
)
@pytest.mark.filterwarnings("ignore:The value for the data element")
def test_each_frame_has_its_own_time(tmp_path, tags):
    assert read(tmp_path, as_jpegs(PICTURES), **tags).times == pytest.approx(TIMES)


@pytest.mark.parametrize(
    ("name", "codec", "syntax"), [("a.h264", "libx264", uid.MPEG4HP41), ("a.hevc", "libx265", uid.HEVCMP51)]
)
def test_a_bare_stream_is_timed_by_the_vector(tmp_path, name, codec, syntax):
    stream = save(tmp_path / name, PICTURES, codec).path.read_bytes()
    recording = read(tmp_path, [stream], syntax, FrameTimeVector=[0, 40, 40, 500, 20])
    assert recording.times == pytest.approx(TIMES)
    assert [read_frame_number(each.rgb) for each in shown(recording).values()] == list(range(5))


@pytest.mark.parametrize(
    "tags",
    [
        {"FrameTime": 100, "FrameTimeVector": [0, 1, 2, 3, 4], "FrameIncrementPointer": Tag("FrameTime")},
        {"FrameTimeVector": [0] * 5, "CineRate": 10},
        {"FrameTimeVector": [0, 100]},
        {"FrameTimeVector": None, "FrameTime": 100},
    ],
)
def test_a_constant_rate(tmp_path, tags):
    recording = read(tmp_path, as_jpegs(PICTURES), **tags)
    assert (recording.times, recording.duration_s) == (pytest.approx(np.arange(5) / 10), 0.5)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"FrameTimeVector": [0, 40, 80]}, "covers 3 frames, but it holds 5"),
        ({"FrameTimeVector": [0, 40, -10, 40, 40]}, "negative interval"),
        ({}, "no frame time or frame rate"),
        ({"FrameTime": 40, "PhotometricInterpretation": "MONOCHROME1"}, "MONOCHROME1"),
    ],
)
def test_refusals_name_the_cause(tmp_path, tags, cause):
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, as_jpegs(PICTURES), **tags)
