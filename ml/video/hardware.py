"""Detection of NVDEC and NVENC by opening them. FFmpeg lists both even if the hardware is missing."""

import logging
from fractions import Fraction

import av
from av.codec.hwaccel import HWAccel

from ml.video.encode import NVENC, SETTINGS, SOFTWARE
from ml.view import Size

log = logging.getLogger(__name__)


def find_decoder() -> HWAccel | None:
    """Return NVDEC if it opens, or None. Streams that NVDEC does not support are decoded on the CPU."""
    decoder = HWAccel("cuda", allow_software_fallback=True)
    try:
        av.CodecContext.create("h264", "r", decoder)
    except (av.FFmpegError, ValueError) as error:
        log.info("decoding on the CPU, since NVDEC did not open: %s", error)
        return None
    log.info("NVDEC opened, and is offered each stream")
    return decoder


def find_encoder(size: Size) -> str:
    """Return the name of the H.264 encoder to use: NVENC if it opens at this size, otherwise x264."""
    try:
        context = av.CodecContext.create(NVENC, "w")
        assert isinstance(context, av.VideoCodecContext)
        context.width, context.height, context.pix_fmt, context.time_base = *size, "yuv420p", Fraction(1, 25)
        context.options = dict(SETTINGS[NVENC])
        context.open()
    except (av.FFmpegError, ValueError) as error:
        log.info("encoding with x264, since NVENC did not open: %s", error)
        return SOFTWARE
    log.info("encoding with NVENC, since it opened")
    return NVENC
