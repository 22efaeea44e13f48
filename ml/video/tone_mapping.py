"""Maps HDR (PQ or HLG) to SDR BT.709 with a 3D lookup table.

FFmpeg's scaler either clips highlights or, with its perceptual intent, darkens tissue by 20 to 30 %. This curve leaves
shadows and midtones as an SDR camera would record them, which is what the models were trained on.
"""

from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc

HDR_TRANSFERS = {ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67}
REFERENCE_WHITE_NITS = 203  # BT.2408
HLG_PEAK_NITS, HLG_SYSTEM_GAMMA = 1000, 1.2  # BT.2100's reference display
SDR_GAMMA = 2.4  # BT.1886
KNEE = 0.5  # of reference white; only brighter light is compressed
HALD_LEVEL = 8  # 64 points on each axis

D65 = (0.3127, 0.3290)
P3 = [(0.680, 0.320), (0.265, 0.690), (0.150, 0.060)]
CHROMATICITIES: dict[int, list[tuple[float, float]]] = {  # x and y of red, green and blue
    ColorPrimaries.BT709: [(0.640, 0.330), (0.300, 0.600), (0.150, 0.060)],
    ColorPrimaries.BT2020: [(0.708, 0.292), (0.170, 0.797), (0.131, 0.046)],
    ColorPrimaries.SMPTE431: P3,
    ColorPrimaries.SMPTE432: P3,
}


def lookup_table(transfer: int, primaries: int) -> av.VideoFrame:
    """Return the mapping as an image for FFmpeg's haldclut filter."""
    table = av.VideoFrame.from_ndarray(_hald_image(transfer, primaries), "rgb48le")
    table.pts = 0
    return table


@cache
def _hald_image(transfer: int, primaries: int) -> np.ndarray:
    """Return the HDR to SDR mapping as a 16-bit Hald CLUT image."""
    axis = np.linspace(0, 1, HALD_LEVEL**2, dtype=np.float32)
    signal = np.stack(np.meshgrid(axis, axis, axis, indexing="ij")[::-1], axis=-1)  # red changes fastest
    to_xyz = _rgb_to_xyz(primaries)
    nits = _pq_to_nits(signal) if transfer == ColorTrc.SMPTE2084 else _hlg_to_nits(signal, to_xyz[1])
    to_bt709 = np.linalg.solve(_rgb_to_xyz(ColorPrimaries.BT709), to_xyz)
    light = _compress_highlights(np.maximum(nits @ to_bt709.T, 0) / REFERENCE_WHITE_NITS)
    return (65535 * light ** (1 / SDR_GAMMA)).round().astype(np.uint16).reshape(HALD_LEVEL**3, HALD_LEVEL**3, 3)


def _compress_highlights(light: np.ndarray) -> np.ndarray:
    """Roll off the brightest channel towards 1, and scale the others with it so that hue and saturation are kept."""
    peak = np.maximum(light.max(axis=-1, keepdims=True), KNEE)
    excess = (peak - KNEE) / (1 - KNEE)
    return light * (KNEE + (1 - KNEE) * excess / (1 + excess)) / peak


def _pq_to_nits(signal: np.ndarray) -> np.ndarray:
    power = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)


def _hlg_to_nits(signal: np.ndarray, luma_weights: np.ndarray) -> np.ndarray:
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return HLG_PEAK_NITS * scene * (scene @ luma_weights)[..., None] ** (HLG_SYSTEM_GAMMA - 1)


def _rgb_to_xyz(primaries: int) -> np.ndarray:
    """Return the matrix that converts linear RGB with these primaries to CIE XYZ."""
    *colours, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*CHROMATICITIES[primaries], D65))
    columns = np.stack(colours, axis=1)
    return columns * np.linalg.solve(columns, white)
