"""Compiles the kernels, or loads them from the disk cache, before any run needs them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from rldeck.spec import BUILT_IN_ALGORITHMS
from rldeck_engine.algorithms.definition import Definition, Setup, definition_of
from rldeck_engine.arrays import Array
from rldeck_engine.buffers.prioritized import draw_by_priority, set_priorities
from rldeck_engine.collect.collector import Budget
from rldeck_engine.collect.compiled.stepper import Stepper
from rldeck_engine.envs import kernels as env_kernels
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.spaces import Obs, Space, State
from rldeck_engine.kernels import stepping
from rldeck_engine.kernels.compiled_envs import RUNNING
from rldeck_engine.kernels.jit import kernel
from rldeck_engine.nets.architecture import Architecture

_BOX = spaces.Box(-1, 1, (1,))
_ACTION_SPACES: dict[str, Space] = {"discrete": spaces.Discrete(2), "box": _BOX}
# With whichever of these an algorithm has, `_STEPS` reach every kernel of its update.
_HASTY = {"n_steps": 2, "batch_size": 2, "buffer_size": 4, "learning_starts": 0, "train_freq": 1, "tau": 0.5}
_STEPS = 2


def warm_up() -> None:
    """Starts no thread and does not import torch, so the process can be forked afterwards."""
    for name, hyperparams in BUILT_IN_ALGORITHMS.items():
        for kind in _ACTION_SPACES.keys() & hyperparams.action_spaces:
            _train_briefly(definition_of(name), _ACTION_SPACES[kind])

    # What only an option or another space calls for.
    vector, matrix = np.zeros(1, np.float32), np.zeros((1, 2), np.float32)
    indices, tree = np.zeros(1, np.int64), np.ones(2)
    stepping.both_finite(vector, vector)
    for actions in (indices.reshape(1, 1), matrix):
        stepping.none_negative(actions)
    stepping.one_hot(indices.reshape(1, 1), indices + 1)
    stepping.add_noise(matrix, matrix, matrix, 0.0, 0.0, matrix)
    set_priorities(tree, indices, np.ones(1))
    draw_by_priority(tree, np.zeros(1), 1.0)
    env_kernels.warm_up()


def _train_briefly(definition: Definition, action_space: Space) -> None:
    if definition.fused is None or not definition.fused.is_warmed_up:
        return
    fields = definition.hyperparams.model_fields
    hyperparams = definition.hyperparams.model_validate({key: _HASTY[key] for key in _HASTY.keys() & fields})
    family = definition.family
    architecture = Architecture(
        family=family.name,
        observation_space=_BOX,
        action_space=action_space,
        actor_layers=(),
        **family.options(hyperparams),
    )
    make_learner = partial(family.fused_learner, architecture, hyperparams)
    env = StillEnv(_BOX, action_space)
    algorithm = definition.fused(Setup(hyperparams, env, architecture, Budget(_STEPS, None), 0, make_learner))
    for _ in range(_STEPS):
        algorithm.step()

    algorithm.collector.stepper = Stepper(env, _StillSource(action_space), architecture)
    algorithm.leap(1, each_episode=False)


@kernel
def _stay_still(handle: int) -> int:
    return RUNNING


class _StillSource:
    """Stands in for a compiled environment. The loops are the same for every one."""

    def __init__(self, action_space: Space) -> None:
        _stay_still(0)
        (compiled,) = cast(Any, _stay_still).overloads.values()
        self._code = np.array([compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)])
        self.handle: int = self._code.ctypes.data
        self.actions: Array = np.zeros(1, action_space.dtype)

    def flush_episodes(self) -> None:
        pass

    def explain(self, error: Exception) -> None:
        pass


class StillEnv(VecEnv):
    """One environment in which nothing ever happens."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        super().__init__(1, observation_space, action_space)

    def reset(self, seed: int | None = None) -> Obs:
        return self.obs

    def step(self, actions: Array) -> bool:
        return False

    def infos(self) -> list[dict[str, Any]]:
        return [{}]

    def compute_reward(
        self, achieved_goals: Array, desired_goals: Array, infos: Sequence[bytes] | None = None
    ) -> Array:
        return np.zeros(len(achieved_goals), np.float32)

    def state_dict(self) -> State:
        return {}

    def load_state_dict(self, state: State) -> list[str]:
        return []

    def close(self) -> None:
        pass
