"""Storage for one array of a replay buffer's observations, in its own type: bytes stay bytes."""

from __future__ import annotations

import numpy as np

from rldeck_engine.arrays import Indices
from rldeck_engine.buffers.stored import copy_rows
from rldeck_engine.envs.spaces import Array, Space, State


class PairedStore:
    """Each transition's observation and next observation, side by side.

    A transition's index is `row * n_envs + env`.
    """

    name = "stored twice"

    def __init__(self, space: Space, n_rows: int, n_envs: int) -> None:
        self._rows = np.zeros((2, n_rows, n_envs, *(space.shape or ())), space.dtype)
        self._before, self._after = self._rows
        flat = self._rows.reshape(2, n_rows * n_envs, *self._rows.shape[3:])
        self.flat_before: Array = flat[0]
        self.flat_after: Array = flat[1]

    def begin(self, row: int, obs: Array) -> None:
        self._before[row] = obs

    def complete(self, row: int, obs: Array, final_obs: Array, ended: Array | None) -> None:
        self._after[row] = obs
        if ended is not None:
            self._after[row, ended] = final_obs[ended]

    def begin_at(self, indices: Indices, obs: Array) -> None:
        """`begin`, for some of the environments, each in a row of its own."""
        self.flat_before[indices] = obs

    def complete_at(self, indices: Indices, next_obs: Array, ended: Array) -> None:
        self.flat_after[indices] = next_obs

    def detach(self) -> None:
        """The observations that come next will not follow from the newest transitions."""

    def take(self, indices: Indices) -> Array:
        return self.flat_before.take(indices, axis=0)

    def take_next(self, indices: Indices) -> Array:
        return self.flat_after.take(indices, axis=0)

    def state_dict(self, n_rows: int) -> State:
        return {"before": self._before[:n_rows], "after": self._after[:n_rows]}

    def load_state_dict(self, state: State) -> None:
        copy_rows(self._before, state["before"])
        copy_rows(self._after, state["after"])


class ChainedStore:
    """Half the memory, and slower to sample: a next observation is the following row's observation.

    The exceptions, at the ends of episodes and in the newest row, are kept aside.
    """

    name = "stored once (optimize_memory_usage)"

    def __init__(self, space: Space, n_rows: int, n_envs: int) -> None:
        self._n_envs = n_envs
        self._rows = np.zeros((n_rows, n_envs, *(space.shape or ())), space.dtype)
        self._flat = self._rows.reshape(n_rows * n_envs, *self._rows.shape[2:])
        self._newest = np.zeros_like(self._rows[0])
        self._newest_rows = np.full(n_envs, -1)
        self._finals: dict[int, Array] = {}

    def begin(self, row: int, obs: Array) -> None:
        self._rows[row] = obs
        for index in range(row * self._n_envs, (row + 1) * self._n_envs):
            self._finals.pop(index, None)

    def complete(self, row: int, obs: Array, final_obs: Array, ended: Array | None) -> None:
        self._newest[:] = obs
        self._newest_rows.fill(row)
        if ended is not None:
            for env in np.flatnonzero(ended).tolist():
                self._finals[row * self._n_envs + env] = final_obs[env].copy()

    def begin_at(self, indices: Indices, obs: Array) -> None:
        self._flat[indices] = obs
        for index in indices.tolist():
            self._finals.pop(index, None)

    def complete_at(self, indices: Indices, next_obs: Array, ended: Array) -> None:
        rows, envs = np.divmod(indices, self._n_envs)
        self._newest[envs], self._newest_rows[envs] = next_obs, rows
        for position in np.flatnonzero(ended).tolist():
            self._finals[int(indices[position])] = next_obs[position].copy()

    def detach(self) -> None:
        for env, row in enumerate(self._newest_rows.tolist()):
            self._finals.setdefault(row * self._n_envs + env, self._newest[env].copy())

    def take(self, indices: Indices) -> Array:
        return self._flat.take(indices, axis=0)

    def take_next(self, indices: Indices) -> Array:
        taken = self._flat.take(indices + self._n_envs, axis=0, mode="wrap")
        newest_rows = self._newest_rows.tolist()
        for position, index in enumerate(indices.tolist()):
            if index in self._finals:
                taken[position] = self._finals[index]
            elif index // self._n_envs == newest_rows[index % self._n_envs]:
                taken[position] = self._newest[index % self._n_envs]
        return taken

    def state_dict(self, n_rows: int) -> State:
        return {
            "rows": self._rows[:n_rows],
            "newest": self._newest,
            "newest_row": self._newest_rows.tolist(),
            "final_indices": np.array(list(self._finals), np.int64),
            "finals": np.array(list(self._finals.values()), self._rows.dtype),
        }

    def load_state_dict(self, state: State) -> None:
        copy_rows(self._rows, state["rows"])
        copy_rows(self._newest, state["newest"])
        self._newest_rows[:] = state["newest_row"]
        self._finals = dict(zip(state["final_indices"][:].tolist(), state["finals"][:], strict=True))
