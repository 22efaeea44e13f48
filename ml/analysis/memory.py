"""Keeps memory level from one stretch to the next."""

import ctypes
import gc
import platform


def give_back() -> None:
    """PyAV's filter graphs keep their frames in reference cycles, and glibc keeps what ended threads freed."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
