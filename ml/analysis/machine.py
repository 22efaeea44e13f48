"""How an analysis is spread over this computer."""

from dataclasses import dataclass

import cv2
from av.codec.hwaccel import HWAccel

from ml.segment.selection import find_gpu
from ml.video.encode import SOFTWARE
from ml.video.hardware import find_decoder, find_encoder
from ml.view import Size

CORES_A_LANE = 4  # about what the stages of one stretch can keep busy
MOST_LANES = 4  # past this the GIL and memory set the pace; more workers go further
GPU_BATCH = 8


@dataclass(frozen=True)
class Machine:
    lanes: int  # stretches that run side by side
    threads: int  # for each stage of one
    device: str | None = None  # torch's name for it; None is ONNX Runtime on the CPU
    decoder: HWAccel | None = None
    encoder: str = SOFTWARE

    @property
    def batch(self) -> int:
        """On a CPU one frame stays in the cache, and a batch does not."""
        return GPU_BATCH if self.device else 1


def threads_of_a_lane() -> int:
    return min(cv2.getNumberOfCPUs(), CORES_A_LANE)  # OpenCV heeds a container's quota, which os.cpu_count does not


def find_machine(canvas_size: Size, draws_overlay: bool) -> Machine:
    lanes = min(MOST_LANES, max(1, cv2.getNumberOfCPUs() // CORES_A_LANE))
    if (device := find_gpu()) is None:
        # With an overlay to paint and encode, the stages fill two cores by themselves, and more threads only contend.
        is_full = draws_overlay and cv2.getNumberOfCPUs() <= 2
        return Machine(lanes, 1 if is_full else threads_of_a_lane())
    encoder = find_encoder(canvas_size) if draws_overlay else SOFTWARE
    return Machine(lanes, threads_of_a_lane(), device, find_decoder(), encoder)
