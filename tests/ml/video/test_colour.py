"""Wide-gamut and HDR recordings give the colours that an SDR BT.709 camera would have recorded."""

import av
import numpy as np
import pytest

from ml.video.decode import DecodedFrame
from ml.video.filters import Layout
from ml.video.recording import read_recording
from ml.video.scaling import Framing, scale_frames
from ml.video.shape import Shape
from tests.ml.video.drawn import BLOOD, STEEL, TISSUE, part_of, shown

RGB, BT709, UNSTATED, BT2020, P3, PQ, HLG = 0, 1, 2, 9, 12, 16, 18
COLOURS = np.array([BLOOD, TISSUE, STEEL, (180, 40, 40), (70, 10, 12), (20, 20, 20), (128, 128, 128)])
PATCH = 32
# Linear BT.709 to other primaries, as published in BT.2087 and for Display P3.
FROM_BT709 = {
    BT709: np.eye(3),
    BT2020: np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]),
    P3: np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]),
}
LUMA = {BT709: np.array([0.2126, 0.7152, 0.0722]), BT2020: np.array([0.2627, 0.6780, 0.0593])}


def hdr_signal(nits, transfer, primaries):
    """Convert light in BT.709 primaries to an HDR signal, by BT.2100's inverse EOTFs."""
    light = nits @ FROM_BT709[primaries].T
    if transfer == PQ:
        power = (light / 10_000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    scene = light / 1000 * (nits @ LUMA[BT709] / 1000)[:, None] ** (-0.2 / 1.2)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)


def signal_of(colours, transfer, primaries):
    signal = colours / 255
    if transfer in (PQ, HLG):
        return hdr_signal(203 * signal**2.4, transfer, primaries)
    light = np.where(signal < 0.081, signal / 4.5, ((signal + 0.099) / 1.099) ** (1 / 0.45)) @ FROM_BT709[primaries].T
    return np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)


def frame_of(signal, matrix, tags):
    """Return a frame with a row of 10-bit patches. `tags` are its stated matrix, transfer and primaries."""
    if matrix == RGB:
        planes, pixels = 1023 * signal.T[[1, 2, 0]], "gbrp10le"
    else:
        luma, (red, _, blue) = signal @ LUMA[matrix], LUMA[matrix]
        chroma = (signal[:, 2] - luma) / (2 - 2 * blue), (signal[:, 0] - luma) / (2 - 2 * red)
        planes, pixels = [64 + 876 * luma, *(512 + 896 * each for each in chroma)], "yuv444p10le"
    frame = av.VideoFrame(PATCH * len(signal), PATCH, pixels)
    for plane, values in zip(frame.planes, planes, strict=True):
        np.frombuffer(plane, np.uint16).reshape(PATCH, -1)[:, : frame.width] = values.round().repeat(PATCH)
    frame.colorspace, frame.color_trc, frame.color_primaries = tags
    return frame


def patches(rgb):
    return rgb[PATCH // 2, PATCH // 2 :: PATCH].astype(int)


def converted(*frames):
    size = frames[0].width, frames[0].height
    decoded = [DecodedFrame(number, frame, Shape(size, 1)) for number, frame in enumerate(frames)]
    return [patches(each.rgb) for each in scale_frames(decoded, Framing(Layout(size), size, (0, 0, *size), size))]


@pytest.mark.parametrize(
    ("matrix", "transfer", "primaries", "tags"),
    [
        *((BT2020, transfer, BT2020, (BT2020, transfer, BT2020)) for transfer in (PQ, HLG, BT709)),
        *((BT2020, transfer, BT2020, (BT2020, transfer, UNSTATED)) for transfer in (PQ, HLG, UNSTATED)),
        *((BT2020, transfer, BT2020, (UNSTATED, transfer, UNSTATED)) for transfer in (PQ, HLG, 14)),
        (BT2020, BT709, BT2020, (UNSTATED, UNSTATED, BT2020)),
        (BT709, HLG, BT709, (BT709, HLG, BT709)),
        (BT709, HLG, BT709, (BT709, HLG, UNSTATED)),
        (BT2020, HLG, BT709, (BT2020, HLG, BT709)),
        (BT709, PQ, BT709, (BT709, PQ, BT709)),
        (BT2020, PQ, P3, (BT2020, PQ, P3)),
        (BT709, BT709, P3, (BT709, BT709, P3)),
        (RGB, BT709, BT2020, (RGB, BT709, BT2020)),
        (RGB, PQ, BT2020, (RGB, PQ, BT2020)),
    ],
)
def test_blood_and_tissue_keep_their_colours(matrix, transfer, primaries, tags):
    (found,) = converted(frame_of(signal_of(COLOURS, transfer, primaries), matrix, tags))
    assert found == pytest.approx(COLOURS, abs=5)  # the wrong primaries move blood by 15 or more


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_highlights_keep_their_detail_and_their_hue(transfer):
    nits = np.array([[level] * 3 for level in (100, 203, 400, 600, 1000)] + [[600, 150, 120]], float)
    (found,) = converted(frame_of(hdr_signal(nits, transfer, BT2020), BT2020, (BT2020, transfer, BT2020)))
    assert found[:5, 1] == pytest.approx([190, 226, 241, 246, 250], abs=2)  # clipping gives 255 from 203 nits on
    assert (found[5] / found[5, 0]) ** 2.4 == pytest.approx([1, 0.25, 0.2], abs=0.02)


@pytest.mark.parametrize("transfer", [BT709, HLG])
def test_full_range(transfer):
    frames = [frame_of(signal_of(COLOURS, transfer, BT2020), BT2020, (BT2020, transfer, BT2020)) for _ in range(3)]
    frames = [frame.reformat(src_color_range=1, dst_color_range=2, threads=1) for frame in frames]
    assert {(frame.color_range, frame.color_trc) for frame in frames} == {(2, transfer)}
    assert np.array(converted(*frames)) == pytest.approx(np.array([COLOURS] * 3), abs=4)


def test_primaries_that_change_midway():
    frames = [frame_of(signal_of(COLOURS, HLG, each), BT2020, (BT2020, HLG, each)) for each in (BT2020, BT709)]
    assert np.array(converted(*frames)) == pytest.approx(np.array([COLOURS] * 2), abs=4)


@pytest.mark.parametrize("enlarged", [1, 2])
@pytest.mark.parametrize("pixels", ["yuv420p10le", "yuv422p10le", "yuv444p12le"])
def test_every_frame_of_an_hdr_file_is_mapped_wherever_reading_starts(tmp_path, pixels, enlarged):
    frame = frame_of(signal_of(COLOURS, HLG, BT2020), BT2020, (BT2020, HLG, BT2020))
    size = frame.width, frame.height
    frame = frame.reformat(enlarged * frame.width, enlarged * frame.height, pixels, threads=1)
    with av.open(tmp_path / "a.mkv", "w") as file:
        tags = {"colorspace": BT2020, "color_trc": HLG, "color_primaries": BT2020}
        stream = file.add_stream("ffv1", 25, width=frame.width, height=frame.height, pix_fmt=pixels, **tags)
        for frame.pts in range(6):
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    for wanted in ([0, 1, 2], [4, 5]):
        pictures = shown(read_recording([part_of(tmp_path / "a.mkv")]), wanted, size)
        assert list(pictures) == wanted
        for picture in pictures.values():
            assert patches(picture.rgb) == pytest.approx(COLOURS, abs=4)
            assert (picture.canvas.color_trc, picture.canvas.color_primaries) == (BT709, BT709)
