"""How kernels are compiled, and where the machine code is kept between starts."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.misc.appdirs import AppDirs

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = Path(__file__).parent
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    # A diverged run must show its NaN. And each kernel holds its own, separately optimised copy of the
    # routines it calls: were sums reordered, the last bits would depend on which copy was loaded first.
    "fastmath": False,
    # Kernels allocate nothing, so reference counting would only slow down calls and compilation.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


@functools.cache
def cache_folder() -> Path | None:
    """The first writable place for machine code, or None.

    numba notices edits to a function's own file only. Naming the folder after all the kernels'
    sources makes an edit to a callee in another file count too, as long as it lies in this folder.
    """
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_SOURCES.glob("*.py"))))
    roots = (
        os.environ.get("NUMBA_CACHE_DIR"),
        str(_SOURCES / "__pycache__"),
        AppDirs(appname="rldeck", appauthor=False).user_cache_dir,
    )
    for root in filter(None, roots):
        folder = Path(root, f"kernels-{digest.hexdigest()[:16]}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


def kernel(function: Function) -> Function:
    """Compile, on first use, a function that Python calls."""
    folder = cache_folder()
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return cast(Function, numba.njit(cache=folder is not None, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = previous


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """numba's decorator for a function that writes its own LLVM code."""
    return cast(Callable[..., Any], numba.extending.intrinsic(definition))


@intrinsic
def variable(typing_context: Any, constant: Any) -> Any:
    """Hides a constant argument, for each value of which numba would compile the callee again."""
    plain = numba.types.unliteral(constant)
    return plain(plain), lambda context, builder, signature, arguments: arguments[0]


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def code_of(function: Any, argument_types: tuple[Any, ...]) -> int:
    """The address of a kernel's machine code for these numba types. It must return an integer."""
    function.compile(argument_types)
    compiled = function.overloads[argument_types]
    assert numba.types.unliteral(compiled.signature.return_type) == numba.int64
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def call_code(context: Any, builder: Any, code: Any, argument_types: Sequence[Any], arguments: Any) -> Any:
    """For an intrinsic: call such code, by numba's convention rather than C's, so that it may raise."""
    convention = context.call_conv
    function = builder.inttoptr(code, convention.get_function_type(numba.int64, argument_types).as_pointer())
    status, result = convention.call_function(builder, function, numba.int64, argument_types, arguments)
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return result


def caller(argument_types: tuple[Any, ...]) -> Callable[[int, tuple[Any, ...]], int]:
    """Make `call(code, arguments)`, by which a kernel calls what `code_of` gave for these types."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = [builder.extract_value(values[1], index) for index in range(len(argument_types))]
        return call_code(context, builder, values[0], argument_types, unpacked)

    signature = numba.int64(numba.int64, numba.types.Tuple(argument_types))
    return intrinsic(lambda typing_context, code, arguments: (signature, generate))
