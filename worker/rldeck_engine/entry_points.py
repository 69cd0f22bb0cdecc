"""Calling a kernel without numba's look at its arguments, which can take longer than the kernel."""

from collections.abc import Callable
from typing import Any

import numba


def entry_point(kernel: Any, *arguments: Any) -> Callable[..., Any]:
    """The kernel for these arguments. Nothing checks a call: arrays must keep their type, axes and layout."""
    compiled: Callable[..., Any] = kernel.compile(tuple(map(numba.typeof, arguments)))
    return compiled
