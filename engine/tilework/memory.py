"""Have glibc reuse large arrays' memory. It would map each anew, and the page faults took a fifth of a count's time."""

import ctypes
import platform
from threading import Thread

import numpy as np

TRIM_THRESHOLD, TOP_PAD, MMAP_MAX, ARENA_MAX = -1, -2, -4, -8  # from malloc.h
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """For the rest of the process. It works best before the threads that allocate have started."""
    share_freed_memory()
    for setting, value in ((TRIM_THRESHOLD, -1), (TOP_PAD, 64 << 20), (MMAP_MAX, 0)):
        if _glibc:
            _glibc.mallopt(setting, value)


def share_freed_memory() -> None:
    """Among all threads. Each would otherwise keep as much as it had ever used."""
    if _glibc:
        _glibc.mallopt(ARENA_MAX, 1)


def warm_memory(size_bytes: int) -> None:
    """Take the page faults for so much in the background, on a core that would idle while the libraries load."""
    if _glibc:
        Thread(target=np.ones, args=(size_bytes, np.uint8), daemon=True).start()


def return_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
