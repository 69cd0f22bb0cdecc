"""The decorator for loops, whose parts lie all over the engine."""

import hashlib
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
from numba.extending import is_jitted

from rldeck_engine.kernels.jit import Function, cache_folder, kernel


def loop(function: Function) -> Function:
    """A kernel that may call compiled functions of any file, if they are defined before it.

    Its machine code is kept under a digest of all those files, so that an edit to any of them counts.
    """
    compiled: Any = kernel(function)
    if folder := cache_folder():
        digest = hashlib.sha256(b"".join(Path(path).read_bytes() for path in _files(function)))
        previous = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder / f"loop-{digest.hexdigest()[:16]}")
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = previous
    result: Function = compiled
    return result


def loop_like(original: Function, **callees: Any) -> Function:
    """The same loop, calling other compiled functions by some of its names. It is compiled and kept apart."""
    source = cast(Any, original).py_func
    function = FunctionType(source.__code__, source.__globals__ | callees)
    function.__qualname__ += "".join(f"_{callee.__name__}" for callee in callees.values())
    return cast(Function, loop(function))


def _files(function: Any) -> list[str]:
    reached = [function]
    for each in reached:  # which grows as it is read
        for named in map(each.__globals__.get, each.__code__.co_names):
            if is_jitted(named) and named.py_func not in reached:
                reached.append(named.py_func)
    return sorted({each.__code__.co_filename for each in reached})
