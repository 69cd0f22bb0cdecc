"""The rewards of stored transitions under other goals, and the infos that it takes to compute them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from rldeck_engine.arrays import Indices
from rldeck_engine.envs.base import EnvError, VecEnv
from rldeck_engine.envs.infos import UNKNOWN, LeftOutError, is_whole
from rldeck_engine.envs.spaces import Array, State

_ROUNDINGS_TRIED = 64
_MAX_SHARED_INFOS = 1024


class GoalRewards:
    """Calls the environment's `compute_reward` with each transition's own info."""

    def __init__(self, env: VecEnv, size: int) -> None:
        self._env = env
        self._infos = np.empty(size, object)
        self._infos.fill(UNKNOWN)
        self._needed: list[str] = []
        # Most infos are one of a few, such as success or none, and then cost a pointer each.
        self._shared: dict[bytes, bytes] = {}

    def store_infos(
        self, indices: Sequence[int], envs: Sequence[int], goals: Callable[[Indices], tuple[Array, Array]]
    ) -> None:
        """Keep the last step's infos, with every large entry that `compute_reward` turns out to read."""
        packed = self._env.packed_infos(self._needed)
        infos = packed if len(envs) == len(packed) else [packed[env] for env in envs]
        for index, info in zip(indices, infos, strict=True):
            self._infos[index] = self._shared.get(info) or self._share(info)
        if all(map(is_whole, infos)):
            return
        achieved, desired = goals(np.array(indices))
        try:  # What it reads may depend on whether the goal is reached, so both cases are tried.
            self._env.compute_reward(
                np.concatenate([achieved, achieved]), np.concatenate([desired, achieved]), infos * 2
            )
        except LeftOutError as error:
            [key] = error.args
            if key in self._needed:
                raise EnvError(
                    f"compute_reward reads info[{key!r}], which hindsight replay cannot store. Make it of "
                    "numbers, text, lists, dicts and numeric arrays, with at most a million values."
                ) from None
            self._needed.append(key)
            self.store_infos(indices, envs, goals)

    def _share(self, info: bytes) -> bytes:
        if len(self._shared) == _MAX_SHARED_INFOS:
            self._shared.clear()
        return self._shared.setdefault(info, info)

    def compute(self, indices: Indices, achieved: Array, desired: Array) -> tuple[Array | slice, Array]:
        """Which of the transitions have a reward under these goals, and those rewards.

        One that came without its info, from another kind of buffer, has none if the info is asked for.
        """
        infos = self._infos.take(indices)
        try:
            return slice(None), self._env.compute_reward(achieved, desired, infos.tolist())
        except LeftOutError as error:
            if error.args[0] is not None:
                raise EnvError(
                    f"compute_reward reads info[{error.args[0]!r}] for some goals only, so hindsight replay "
                    "did not know to store it. Read it in every call."
                ) from None
        known = infos.astype(np.bool_)
        if not known.any():
            return known, np.zeros(0, np.float32)
        return known, self.compute(indices[known], achieved[known], desired[known])[1]

    def check(
        self,
        indices: Indices,
        achieved: Array,
        desired: Array,
        paid: Array,
        next_desired: Callable[[Indices], Array],
    ) -> None:
        """Raise unless `compute_reward` gives what these transitions were paid.

        A step that moves the goal may pay by the old one or by the next.
        """
        able, computed = self.compute(indices, achieved, desired)
        if computed.tobytes() == paid.tobytes():
            return
        goals = desired, next_desired(indices)
        indices, achieved, paid = indices[able], achieved[able], paid[able]
        for row in np.flatnonzero(~_agree(computed, paid)).tolist():
            if not any(
                self._may_pay(indices[row], achieved[row], goal[able][row], paid[row]) for goal in goals
            ):
                raise EnvError(
                    f"The environment paid a reward of {paid[row]:.6g} for a step, but its compute_reward "
                    f"gives {computed[row]:.6g} for the same goals and info, so hindsight replay would learn "
                    "another task. Make compute_reward give the whole reward from the goals and the info "
                    "alone. A wrapper that changes rewards or skips frames needs a compute_reward of its own."
                )

    def _may_pay(self, index: int, achieved: Array, desired: Array, paid: Array) -> bool:
        """Goals are stored as float32, which can put one on the other side of a threshold."""
        rng = np.random.default_rng(0)

        def nearby(goal: Array) -> Array:
            goals = np.repeat(goal[None], _ROUNDINGS_TRIED, axis=0)
            if goals.dtype.kind == "f":
                # Whole numbers are stored exactly, and such goals are often compared for equality.
                goals[1:] += (np.spacing(goals) * rng.integers(-2, 3, goals.shape) * (goals % 1 != 0))[1:]
            return goals

        _, rewards = self.compute(np.full(_ROUNDINGS_TRIED, index), nearby(achieved), nearby(desired))
        return bool(_agree(rewards, paid).any())

    def state_dict(self, count: int) -> State:
        lines = b"\n".join(self._infos[:count].tolist())
        return {"lines": np.frombuffer(lines, np.uint8), "needed": self._needed}

    def load_state_dict(self, state: State | None) -> None:
        self._infos.fill(UNKNOWN)
        if state is not None:
            self._needed = list(state["needed"])
            for index, line in enumerate(state["lines"][:].tobytes().split(b"\n")):
                self._infos[index] = self._share(line)


def _agree(computed: Array, paid: Array) -> Array:
    agree: Array = np.abs(computed - paid) <= 1e-5 + 1e-4 * np.abs(paid)
    return agree
