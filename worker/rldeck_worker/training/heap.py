"""How a training's process treats the memory that it frees."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_KEPT_BLOCK = 32 << 20  # the most that every version of glibc accepts
_MOST_KEPT = 1 << 30


def keep_freed_memory() -> None:
    """glibc would give a minibatch's tensors back to the system, and fault the next one's in page by page."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK)
        mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
