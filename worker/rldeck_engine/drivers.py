"""What can be told of a machine's GPUs without loading torch."""

import ctypes


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True
