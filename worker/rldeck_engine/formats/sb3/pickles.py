"""Pickles as inert data. Reading imports and calls nothing, and writing needs none of the classes named.

A pickle is a program for a small stack machine. Here the instructions that would import a name or call
it only record that they were asked to.
"""

import math
import pickle
import pickletools
import re
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

import numpy as np

from rldeck_engine.envs.spaces import Array

MAX_INSTRUCTIONS = 2_000_000
_MAX_PLAIN_ITEMS = 32

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TUPLE_SIZES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_IGNORED = ("PROTO", "FRAME", "READONLY_BUFFER")
_LITERAL = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")


@dataclass(frozen=True)
class Name:
    """A class or function that the pickle refers to."""

    module: str
    name: str


PERSISTENT = Name("pickle", "persistent_load")
"""Stands as the function of a `Call` for an object that is stored outside the pickle."""


@dataclass(eq=False, repr=False)
class Call:
    """The object that calling `function` would give, with what the pickle would then put into it."""

    function: Any
    args: tuple[Any, ...] = ()
    state: Any = None
    items: dict[Any, Any] = field(default_factory=dict)
    new: bool = False
    """The object is made without running its constructor."""

    @property
    def name(self) -> str:
        return self.function.name if isinstance(self.function, Name) else ""

    @property
    def fields(self) -> dict[str, Any]:
        return self.state if isinstance(self.state, dict) else {}


def read(data: bytes | IO[bytes]) -> Any:
    """Lists, dicts, tuples and scalars, with a `Name` or `Call` for all else. ValueError if damaged."""
    machine = _Machine()
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            if count == MAX_INSTRUCTIONS:
                raise ValueError(f"it has more than {MAX_INSTRUCTIONS:,} instructions")
            if opcode.name != "STOP":
                machine.run(opcode.name, argument)
        return machine.stack.pop()
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise ValueError("its instructions do not fit together") from error


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._outer: list[list[Any]] = []
        self._memo: dict[int, Any] = {}

    def run(self, opcode: str, argument: Any) -> None:
        match opcode:
            case "MARK":
                self._outer.append(self.stack)
                self.stack = []
            case "MEMOIZE":
                self._memo[len(self._memo)] = self.stack[-1]
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                self._memo[argument] = self.stack[-1]
            case "POP":
                self.stack.pop()
            case "POP_MARK":
                self._marked()
            case "BUILD":
                state = self.stack.pop()
                self.stack[-1].state = state
            case "SETITEM" | "SETITEMS":
                pairs = _pairs(self._last(2) if opcode == "SETITEM" else self._marked())
                target = self.stack[-1]
                (target.items if isinstance(target, Call) else target).update(pairs)
            case "APPEND" | "APPENDS" | "ADDITEMS":
                values = self._last(1) if opcode == "APPEND" else self._marked()
                if isinstance(self.stack[-1], list):
                    self.stack[-1].extend(values)
            case _ if opcode not in _IGNORED:
                value = self._value(opcode, argument)
                self.stack.append(value)

    def _value(self, opcode: str, argument: Any) -> Any:
        match opcode:
            case "GET" | "BINGET" | "LONG_BINGET":
                return self._memo[argument]
            case "EMPTY_LIST" | "EMPTY_SET":
                return []
            case "EMPTY_DICT":
                return {}
            case "LIST" | "FROZENSET":
                return self._marked()
            case "DICT":
                return _pairs(self._marked())
            case "TUPLE":
                return tuple(self._marked())
            case "GLOBAL":
                return Name(*argument.split(" ", 1))
            case "STACK_GLOBAL":
                module, name = self._last(2)
                return Name(module, name) if isinstance(module, str) and isinstance(name, str) else None
            case "BINPERSID":
                return Call(PERSISTENT, tuple(self.stack.pop()))
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                function, args, *_ = self._last(3 if opcode == "NEWOBJ_EX" else 2)
                return Call(function, tuple(args), new=opcode != "REDUCE")
        if opcode in _TUPLE_SIZES:
            return tuple(self._last(_TUPLE_SIZES[opcode]))
        if opcode in _CONSTANTS:
            return _CONSTANTS[opcode]
        if _LITERAL.fullmatch(opcode):
            return argument
        raise ValueError(f"it uses the instruction {opcode}, which saved models do not")

    def _marked(self) -> list[Any]:
        values, self.stack = self.stack, self._outer.pop()
        return values

    def _last(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]


def _pairs(values: list[Any]) -> dict[Any, Any]:
    # Only text keys are looked up later, and hashing a nested tuple could take any time.
    return {key: value for key, value in zip(values[::2], values[1::2], strict=True) if isinstance(key, str)}


def as_plain(value: Any, depth: int = 4) -> Any:
    """As JSON could hold it, with None for the rest. Bounded, since a pickle's list may hold itself."""
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Call) and value.name == "scalar":
        return as_array(value).item()
    if depth and isinstance(value, dict):
        return {key: as_plain(part, depth - 1) for key, part in islice(value.items(), _MAX_PLAIN_ITEMS)}
    if depth and isinstance(value, list | tuple):
        return [as_plain(part, depth - 1) for part in value[:_MAX_PLAIN_ITEMS]]
    return None


def as_array(value: Any) -> Array:
    """The numbers of a pickled numpy array or scalar, or of a plain number."""
    if isinstance(value, bool | int | float):
        return np.array(value)
    match value:
        case Call(function=Name(name="_reconstruct"), state=(_, shape, dtype, fortran, data)):
            return _from_bytes(data, dtype, shape, "F" if fortran else "C")
        case Call(function=Name(name="_frombuffer"), args=(data, dtype, shape, order, *_)):
            return _from_bytes(data, dtype, shape, "F" if order == "F" else "C")
        case Call(function=Name(name="scalar"), args=(dtype, data)):
            return _from_bytes(data, dtype, (), "C")
        case Call(function=Name(name="ndarray"), args=(shape, dtype, Call(args=(data,)))):
            return _from_bytes(data, dtype, shape, "C")
    raise ValueError("it holds something else where numbers belong")


def _from_bytes(data: Any, dtype: Any, shape: Any, order: Any) -> Array:
    match dtype:
        case Call(args=(str(code), *_), state=(_, "<" | ">" | "|" | "=" as byte_order, *_)):
            dtype = byte_order + code
    if not (isinstance(dtype, str) and re.fullmatch(r"[<>|=][biuf][1248]", dtype)):
        raise ValueError("it holds an array of something else than numbers")
    try:
        if len(data) != math.prod(map(int, shape[:64])) * np.dtype(dtype).itemsize:
            raise ValueError("an array in it is cut short")
        return np.frombuffer(data, dtype).reshape(shape, order=order).copy()
    except TypeError as error:
        raise ValueError("an array in it is damaged") from error


def write(value: Any) -> bytes:
    """A pickle that builds `value`, with each `Name` imported and each `Call` made."""
    return pickle.PROTO + b"\x03" + _instructions(value) + pickle.STOP


def _instructions(value: Any) -> bytes:
    match value:
        case Name():
            return pickle.GLOBAL + f"{value.module}\n{value.name}\n".encode()
        case Call():
            made = _instructions(value.function) + _instructions(value.args)
            made += pickle.NEWOBJ if value.new else pickle.REDUCE
            return made if value.state is None else made + _instructions(value.state) + pickle.BUILD
        case np.ndarray():
            # numpy's own pickles name a private module, which moved between its versions 1 and 2.
            buffer = Call(Name("builtins", "bytearray"), (value.tobytes(),))
            return _instructions(Call(Name("numpy", "ndarray"), (value.shape, value.dtype.str, buffer)))
        case dict():
            return _group([part for pair in value.items() for part in pair], pickle.DICT)
        case list():
            return _group(value, pickle.LIST)
        case tuple():
            return _group(value, pickle.TUPLE)
    return pickletools.optimize(pickle.dumps(value, protocol=3))[2:-1]


def _group(values: Any, closing: bytes) -> bytes:
    return pickle.MARK + b"".join(map(_instructions, values)) + closing
