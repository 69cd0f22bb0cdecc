"""The decorator for loops, whose parts lie all over the engine."""

import hashlib
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted

from rldeck_engine.kernels.jit import Function, cache_folder, kernel


def loop(function: Function) -> Function:
    """A kernel that may call compiled functions of any file, if they are defined before it.

    Its machine code is kept under a digest of all those files, so that an edit to any of them counts.
    """
    compiled: Any = kernel(function)
    if folder := cache_folder():
        digest = hashlib.sha256(b"".join(Path(path).read_bytes() for path in sorted(_files(function))))
        previous = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder / f"loop-{digest.hexdigest()[:16]}")
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = previous
    result: Function = compiled
    return result


def _files(function: Any) -> set[str]:
    named = map(function.__globals__.get, function.__code__.co_names)
    callees = [_files(callee.py_func) for callee in named if is_jitted(callee)]
    return {function.__code__.co_filename}.union(*callees)
