"""Every random number of a run, derived from its seed."""

from __future__ import annotations

import math
import zlib
from typing import Literal

import numpy as np

from rldeck_engine.arrays import Floats
from rldeck_engine.envs.spaces import State

_BLOCK_ROWS = 256
_BLOCK_NUMBERS = 1 << 16


def generator(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    """A stream of its own for each purpose, so that one use never shifts another."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), *indices])


def derive_seed(seed: int, purpose: str, *indices: int) -> int:
    """A seed for environments, with room above it for one each, and far from those that people type."""
    return int(generator(seed, purpose, *indices).integers(1 << 30, (1 << 31) - (1 << 20)))


class Draws:
    """Arrays of one shape, drawn a block at a time because a call to numpy costs more than its numbers."""

    def __init__(
        self, rng: np.random.Generator, kind: Literal["uniform", "normal"], shape: tuple[int, ...]
    ) -> None:
        self._rng = rng
        self._fill = rng.random if kind == "uniform" else rng.standard_normal
        rows = min(max(_BLOCK_NUMBERS // math.prod(shape), 1), _BLOCK_ROWS)
        self.block = np.empty((rows, *shape), np.float32)
        """The draws at hand, of which the first `taken` are used."""
        self._rows: list[Floats] = list(self.block)
        self._refill()

    def next(self) -> Floats:
        """A new draw, valid until the one after it."""
        if self.taken == len(self._rows):
            self._refill()
        self.taken += 1
        return self._rows[self.taken - 1]

    def last(self) -> Floats:
        """The latest draw again."""
        return self._rows[self.taken - 1]

    def _refill(self) -> None:
        self._origin = self._rng.bit_generator.state
        self._fill(dtype=np.float32, out=self.block)
        self.taken: int = 0

    def state_dict(self) -> State:
        return {"rng": self._origin, "taken": self.taken}

    def load_state_dict(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._refill()
        self.taken = state["taken"]
