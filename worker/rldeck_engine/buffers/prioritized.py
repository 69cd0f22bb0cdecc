"""Prioritised replay (Schaul et al., 2016), in its proportional form."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rldeck_engine.arrays import Floats, Indices
from rldeck_engine.buffers.replay import ReplayBuffer, ReplayConfig, Sample
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import State
from rldeck_engine.kernels.compiling import compiled

Doubles = NDArray[np.float64]


class PrioritizedReplayBuffer(ReplayBuffer):
    """Samples in proportion to `(|TD error| + eps) ** alpha`; new transitions get the highest so far."""

    def __init__(self, env: VecEnv, config: ReplayConfig, *, alpha: float, beta: float, eps: float) -> None:
        super().__init__(env, config)
        self._first_beta = self._beta = float(beta)
        self._alpha, self._eps = alpha, eps
        self._highest = 1.0
        # A binary heap of sums: node i holds nodes 2i and 2i + 1, and the second half holds the priorities.
        self._n_leaves = 1 << (self.n_rows * self.n_envs - 1).bit_length()
        self._tree = np.zeros(2 * self._n_leaves)

    def anneal(self, progress: float) -> None:
        """The weights undo more of the sampling's bias as training goes on, and all of it at the end."""
        self._beta = self._first_beta + (1.0 - self._first_beta) * progress

    def complete(self, any_ended: bool) -> None:
        indices = self._begun()
        set_priorities(self._tree, indices, np.full(len(indices), self._highest))
        super().complete(any_ended)

    def sample(self, rng: np.random.Generator, count: int) -> Sample:
        indices, weights = draw_by_priority(self._tree, rng.random(count), self._beta)
        return self._normalized(self._gather(indices), weights)

    def update_priorities(self, indices: Indices, td_errors: Floats) -> None:
        priorities = (np.abs(td_errors, dtype=np.float64) + self._eps) ** self._alpha
        self._highest = max(self._highest, set_priorities(self._tree, indices, priorities))

    def state_dict(self) -> State:
        priorities = self._tree[self._n_leaves :][: min(self.rows_added, self.n_rows) * self.n_envs]
        return super().state_dict() | {"priorities": priorities, "highest": self._highest}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._highest = state.get("highest", 1.0)
        self._tree.fill(0)
        held = np.arange(min(self.rows_added, self.n_rows))[:, None] < self._counts
        priorities = state["priorities"][:] if "priorities" in state else held.ravel().astype(np.float64)
        set_priorities(self._tree, np.arange(len(priorities)), priorities)


@compiled
def set_priorities(tree: Doubles, indices: Indices, priorities: Doubles) -> float:
    """Returns the highest of them. Sums are taken afresh, so that rounding errors never pile up."""
    highest = 0.0
    for position, index in enumerate(indices):
        node = len(tree) // 2 + index
        tree[node] = priorities[position]
        highest = max(highest, priorities[position])
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]
    return highest


@compiled
def draw_by_priority(tree: Doubles, draws: Doubles, beta: float) -> tuple[Indices, Floats]:
    """One index from each equal share of the total priority, and importance weights of at most one."""
    n_leaves, count = len(tree) // 2, len(draws)
    indices = np.empty(count, np.int64)
    for sample in range(count):
        mass = (sample + draws[sample]) / count * tree[1]
        node = 1
        while node < n_leaves:
            node *= 2
            if mass >= tree[node] and tree[node + 1] > 0:  # rounding must not lead into the empty part
                mass -= tree[node]
                node += 1
        indices[sample] = node - n_leaves
    priorities = tree[n_leaves + indices]
    return indices, ((priorities.min() / priorities) ** beta).astype(np.float32)
