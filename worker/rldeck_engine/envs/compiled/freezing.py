"""Copies of an environment's functions that see nothing but what a digest has taken in.

numba builds the globals and helpers of a function into its machine code, but its own cache notices only
edits to that function's file. Here one walk makes both the copies and the digest, so the digest names
exactly what is compiled.
"""

import dis
import enum
import hashlib
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from rldeck_engine.envs.compiled.base import Number
from rldeck_engine.envs.compiled.refusal import CompileError

_LIBRARIES = {"builtins", "cmath", "math", "numba", "numpy", "operator", "_operator"}
"""What numba knows by itself. Their versions are in the digest."""
_HIDDEN_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_STATEMENTS = {
    "IMPORT_NAME": "Import at the top of the file instead.",
    "STORE_GLOBAL": "Globals are constants here. Keep what changes in self.",
}
_MISSING = object()


class _UnusableError(Exception):
    """Says what a value is, and what to do about it."""


class Freezer:
    def __init__(self, jit: Callable[[FunctionType], Any]) -> None:
        self._jit = jit
        self._digest = hashlib.sha256()
        self._compiled: dict[FunctionType, Any] = {}
        self._copies: list[FunctionType] = []
        self.names: set[str] = set()
        """Every attribute that the functions mention, among which are the methods that they call."""

    def note(self, *facts: object) -> None:
        self._digest.update(repr(facts).encode())

    def seal(self) -> str:
        """The digest. It goes into the functions' names too, since the linker knows code by its name."""
        digest = self._digest.hexdigest()[:24]
        for index, copy in enumerate(self._copies):
            copy.__qualname__ = f"env_{digest}_{index}.{copy.__name__}"
        return digest

    def function(self, original: FunctionType) -> Any:
        """The copy, ready to be compiled."""
        if original in self._compiled:
            self.note("again", list(self._compiled).index(original))
            return self._compiled[original]
        code = original.__code__
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, {"__name__": __name__}, original.__name__, None, tuple(cells.values()))
        self._copies.append(copy)
        # The defaults come first, since a dispatcher reads them when it is made.
        try:
            copy.__defaults__ = self._constant(original.__defaults__)
            if defaults := original.__kwdefaults__:
                copy.__kwdefaults__ = {name: self._constant(value) for name, value in defaults.items()}
        except _UnusableError as error:
            raise CompileError.at(code, code.co_firstlineno, f"A default argument {error}") from None
        self._compiled[original] = self._jit(copy)

        enclosed = dict(zip(code.co_freevars, original.__closure__ or (), strict=True))
        seen: dict[str, Any] = {}
        for line, is_global, path in self._reads(code):
            try:
                if is_global and path[0] in original.__globals__:
                    self._place(copy.__globals__, original.__globals__[path[0]], path)
                elif not is_global and path[0] in enclosed:
                    self._place(seen, enclosed[path[0]].cell_contents, path)
            except _UnusableError as error:
                raise CompileError.at(code, line, f"{'.'.join(path)} {error}") from None
        for name, value in seen.items():
            cells[name].cell_contents = value
        return self._compiled[original]

    def _reads(self, code: CodeType) -> Iterator[tuple[int, bool, list[str]]]:
        """Takes in the code, and yields each dotted name that it reads from outside, with its line."""
        self.names.update(code.co_names)
        self.note(code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, code.co_freevars)
        self.note(code.co_argcount, code.co_kwonlyargcount, code.co_flags)
        # A `raise` reports its place. The folder is left out, since each job has its own copy of a plugin.
        self.note(Path(code.co_filename).name, code.co_firstlineno, code.co_linetable)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from self._reads(constant)
            else:
                self.note(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            line = (step.positions and step.positions.lineno) or code.co_firstlineno
            if step.opname in _STATEMENTS:  # for which numba names no line
                raise CompileError.at(code, line, _STATEMENTS[step.opname])
            if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                path = [step.argval]
                while steps[index + len(path)].opname in ("LOAD_ATTR", "LOAD_METHOD"):
                    path.append(steps[index + len(path)].argval)
                yield line, step.opname == "LOAD_GLOBAL", path

    def _place(self, names: dict[str, Any], value: Any, path: list[str]) -> None:
        """Put what `path` reads among `names`. A module or an object gets a stand-in with just that."""
        name, *rest = path
        self.note(name)
        _refuse_hidden_generator(value, rest)
        if rest and _is_namespace(value):
            members = vars(names.setdefault(name, ModuleType(name)))
            if (member := getattr(value, rest[0], _MISSING)) is _MISSING:
                raise _UnusableError("does not exist.")
            self._place(members, member, rest)
        else:
            names[name] = self._constant(value)

    def _constant(self, value: Any) -> Any:
        if isinstance(value, enum.IntEnum):
            value = int(value)
        if value is None or isinstance(value, Number | complex | str | bytes | np.dtype):
            self.note(type(value).__name__, value.item() if isinstance(value, np.generic) else value)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            value = np.array(value, order="C")
            self.note(value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).digest())
        elif isinstance(value, tuple):
            self.note("tuple", len(value), getattr(value, "_fields", None))
            return getattr(value, "_make", tuple)([self._constant(item) for item in value])
        elif _is_from_library(value):
            self.note(getattr(value, "__module__", None), value.__name__)
        elif isinstance(value, FunctionType | Dispatcher):
            function: Any = value.py_func if isinstance(value, Dispatcher) else value
            return self.function(function)
        elif isinstance(value, type) and issubclass(value, BaseException | tuple):
            self.note(value.__module__, value.__qualname__, getattr(value, "_fields", None))
            self._constant(tuple(getattr(value, "_field_defaults", {}).values()))
        else:
            advice = "Make it a tuple or a numpy array." if isinstance(value, list | set | dict) else ""
            raise _UnusableError(f"is a {type(value).__name__}, which compiled code cannot use. {advice}")
        return value


def _is_from_library(value: Any) -> bool:
    if isinstance(value, np.ufunc):
        return getattr(np, value.__name__, None) is value
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES
    # An instance has its class's module, and one of numba's may hold a user's code.
    is_plain = isinstance(value, type) or not type(value).__module__.startswith("numba")
    home = getattr(value, "__module__", None) or ""
    return is_plain and callable(value) and hasattr(value, "__name__") and home.split(".")[0] in _LIBRARIES


def _is_namespace(value: Any) -> bool:
    is_data = isinstance(value, Number | complex | str | bytes | tuple | list | set | dict | np.ndarray)
    return isinstance(value, enum.Enum) or not (is_data or _is_from_library(value))


def _refuse_hidden_generator(value: Any, attributes: list[str]) -> None:
    """numba would draw from a generator of its own, which no seed sets and no checkpoint holds."""
    if (
        value is random
        or value is np.random
        or (value is np and attributes[:1] == ["random"])
        or isinstance(getattr(value, "__self__", value), _HIDDEN_GENERATORS)
    ):
        raise _UnusableError("would follow neither the run's seed nor its checkpoints. Draw from rng.")
