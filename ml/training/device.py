"""Chooses the device and precision for training."""

import ctypes
import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from ml.errors import BadInput
from ml.segment.gpu_engine import is_out_of_gpu_memory
from ml.segment.selection import find_gpu

log = logging.getLogger(__name__)

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of glibc's mallopt


@dataclass(frozen=True)
class Device:
    kind: str
    precision: torch.dtype

    def autocast(self) -> torch.autocast:
        mixed = self.precision != torch.float32
        return torch.autocast(self.kind, self.precision if mixed else None, enabled=mixed)

    def scaler(self) -> torch.GradScaler:
        """Return a gradient scaler, enabled only for float16, whose small gradients would underflow."""
        return torch.GradScaler(self.kind, enabled=self.precision == torch.float16)

    def avoid_slow_kernels(self, network: nn.Module) -> None:
        """Run some depthwise convolutions in float32. On a CPU, bfloat16 is up to 100 times slower."""
        if (self.kind, self.precision) != ("cpu", torch.bfloat16):
            return
        for layer in network.modules():
            if type(layer) is nn.Conv2d and layer.groups > 1 and (layer.kernel_size, layer.stride) != ((3, 3), (1, 1)):
                layer.forward = partial(_convolve_in_float32, layer)  # type: ignore[method-assign]


def _convolve_in_float32(layer: nn.Conv2d, features: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, features.float()).to(features.dtype)


def choose_device() -> Device:
    if find_gpu():
        native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        device = Device("cuda", torch.bfloat16 if native_bf16 else torch.float16)
    else:
        able = torch.cpu.get_capabilities()
        device = Device("cpu", torch.bfloat16 if able.get("avx512_bf16") or able.get("amx_bf16") else torch.float32)
        _keep_freed_memory()
    log.info("training on %s in %s", device.kind, device.precision)
    return device


def _keep_freed_memory() -> None:
    """Stop glibc from returning large tensors to the system. The page faults take much of a step."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**30)


@contextmanager
def explain_out_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, torch raises a plain RuntimeError.
        if not (isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error) or is_out_of_gpu_memory(error)):
            raise
        raise BadInput("training ran out of memory: lower the recipe's batch, crop, input size or width") from None
