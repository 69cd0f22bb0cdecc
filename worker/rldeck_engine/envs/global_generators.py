"""The process-wide generators of `random`, `numpy.random` and torch, from which some environments draw."""

import json
import random
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from rldeck_engine.envs.spaces import State

_WORDS = struct.Struct("<624I")
_TORCH_WORDS = slice(24, 24 + 624 * 8)


class Position(NamedTuple):
    """Where a generator stands. All three are Mersenne Twisters, whose `block` lasts for 624 draws."""

    block: bytes
    rest: tuple[Any, ...]


Positions: TypeAlias = dict[str, Position]


def generator_names() -> tuple[str, ...]:
    """Nothing draws from torch unless it is loaded, and loading it takes seconds."""
    return ("python", "numpy", "torch") if "torch" in sys.modules else ("python", "numpy")


def position_of(name: str) -> Position:
    if name == "python":
        version, words, gauss = random.getstate()
        return Position(_WORDS.pack(*words[:-1]), (version, words[-1], gauss))
    if name == "torch":
        raw = sys.modules["torch"].get_rng_state().numpy().tobytes()
        return Position(raw[_TORCH_WORDS], (raw[: _TORCH_WORDS.start].hex(), raw[_TORCH_WORDS.stop :].hex()))
    return _numpy_position()


def _numpy_position() -> Position:
    twister = np.random.mtrand.get_bit_generator()
    if type(twister) is not np.random.MT19937:  # after `np.random.set_bit_generator`
        return Position(b"", (json.dumps(np.random.get_state(legacy=False), default=np.ndarray.tolist),))
    state: Any = np.random.get_state()
    return Position(state[1].tobytes(), state[2:])


def _move_numpy(position: Position) -> None:
    block, rest = position
    state: Any = ("MT19937", np.frombuffer(block, np.uint32), *rest) if block else json.loads(rest[0])
    kind = state[0] if block else state["bit_generator"]
    if type(np.random.mtrand.get_bit_generator()).__name__ != kind:
        kinds = {each.__name__: each for each in np.random.BitGenerator.__subclasses__()}
        np.random.mtrand.set_bit_generator(kinds[kind](0))
    np.random.set_state(state)


def move_to(name: str, position: Position) -> None:
    block, rest = position
    if name == "python":
        random.setstate((rest[0], (*_WORDS.unpack(block), rest[1]), rest[2]))
    elif name == "numpy":
        _move_numpy(position)
    elif torch := sys.modules.get("torch"):
        raw = bytearray(bytes.fromhex(rest[0]) + block + bytes.fromhex(rest[1]))
        torch.set_rng_state(torch.frombuffer(raw, dtype=torch.uint8))


def positions() -> Positions:
    return {name: position_of(name) for name in generator_names()}


def move_all_to(saved: Mapping[str, Position]) -> None:
    for name, position in saved.items():
        move_to(name, position)


def save_positions(named: Iterable[tuple[str, Position]]) -> State:
    """Each block is saved once, however many positions lie in it."""
    starts: dict[bytes, int] = {}
    entries, size = [], 0
    for name, (block, rest) in named:
        if block not in starts:
            starts[block], size = size, size + len(block)
        entries.append((name, starts[block], len(block), rest))
    return {
        "blocks": np.frombuffer(b"".join(starts), np.uint8),
        "entries": np.frombuffer(json.dumps(entries).encode(), np.uint8),
    }


def load_positions(state: State) -> list[tuple[str, Position]]:
    entries = json.loads(state["entries"].tobytes())
    spans = {(start, length) for _, start, length, _ in entries}
    blocks = {(start, length): state["blocks"][start : start + length].tobytes() for start, length in spans}
    return [(name, Position(blocks[start, length], tuple(rest))) for name, start, length, rest in entries]


def save_global_generators() -> State:
    return save_positions(positions().items())


def load_global_generators(state: State) -> None:
    move_all_to(dict(load_positions(state)))


def seed_global_generators(seed: int) -> None:
    """Processes forked from one parent would otherwise all draw the same numbers, whatever their seed."""
    for name in generator_names():
        _seed(name, seed)


def _seed(name: str, seed: int) -> None:
    if name == "python":
        random.seed(seed)
    elif name == "numpy":
        np.random.seed(seed % 2**32)
    else:
        sys.modules["torch"].default_generator.manual_seed(seed)


class OwnGenerators:
    """The global generators as one run or evaluation sees them: untouched by all else in the process."""

    _in_place: ClassVar["OwnGenerators | None"] = None

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self._seeded: set[str] = set()
        self._parked: Positions = {}

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Blocks may nest in any order, as when a run saves its state in the middle of an evaluation."""
        other = OwnGenerators._in_place
        if other is self:
            yield
            return
        outside = positions()
        if other is not None:
            other._parked = outside
        move_all_to(self._parked)
        for name in outside.keys() - self._seeded:  # torch may have been loaded since the last time
            _seed(name, self._seed)
            self._seeded.add(name)
        OwnGenerators._in_place = self
        try:
            yield
        finally:
            self._parked = positions()
            move_all_to(outside if other is None else other._parked)
            OwnGenerators._in_place = other
