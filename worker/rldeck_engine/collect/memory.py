"""What a recurrent policy remembers of each environment's episode."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from rldeck_engine.arrays import Array, Floats
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.nets.architecture import Architecture


class Memory:
    def __init__(self, n_envs: int, size: int) -> None:
        self.state: Floats = np.zeros((n_envs, size), np.float32)
        """Zero when an episode begins. Acting advances it in place."""
        self._sitting_out: Array | None = None

    def clear(self, rows: ArrayLike = True) -> None:
        """`rows` is a flag for each environment, or one for all."""
        self.state[np.broadcast_to(np.asarray(rows, np.bool_), len(self.state))] = 0

    def follow(self, env: VecEnv, ended: bool) -> None:
        """Call after each step of `env`, with what that returned."""
        if ended:
            self.state[env.terminated | env.truncated] = 0
        if self._sitting_out is not None:  # they only reset, and what the policy saw of them meant nothing
            self.state[self._sitting_out] = 0
        self._sitting_out = None if env.active is None else ~env.active


def memory_for(architecture: Architecture, n_envs: int) -> Memory | None:
    """What acting needs; None for networks that remember nothing."""
    return Memory(n_envs, size) if (size := architecture.state_size) else None
