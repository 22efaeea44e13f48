"""Where, and in what precision, training runs."""

import ctypes
import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from ml.errors import BadInput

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
        """Only float16 has so few exponents that its gradients need scaling."""
        return torch.GradScaler(self.kind, enabled=self.precision == torch.float16)


def choose_device() -> Device:
    if torch.cuda.is_available():
        native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        device = Device("cuda", torch.bfloat16 if native_bf16 else torch.float16)
    else:
        able = torch.cpu.get_capabilities()
        device = Device("cpu", torch.bfloat16 if able.get("avx512_bf16") or able.get("amx_bf16") else torch.float32)
        _keep_freed_memory()
    log.info("training on %s in %s", device.kind, device.precision)
    return device


def _keep_freed_memory() -> None:
    """glibc gives each large tensor back to the system, and faulting it in again takes much of a step."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**30)


@contextmanager
def memory_advice() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, torch raises a plain RuntimeError.
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "DefaultCPUAllocator" not in str(error):
            raise
        raise BadInput("training ran out of memory: lower the recipe's batch, crop, input size or width") from None
