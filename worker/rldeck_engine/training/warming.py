"""Compiles the kernels, or loads them from the disk cache, before any run needs them."""

from __future__ import annotations

from functools import partial

import numpy as np

from rldeck.spec import BUILT_IN_ALGORITHMS
from rldeck_engine.algorithms.definition import Definition, Setup, definition_of
from rldeck_engine.buffers.prioritized import draw_by_priority, set_priorities
from rldeck_engine.collect.collector import Budget
from rldeck_engine.envs import kernels as env_kernels
from rldeck_engine.envs.base import VecEnv
from rldeck_engine.envs.compiled.twins.classic import CartPole, Pendulum
from rldeck_engine.envs.compiled.vec_env import CompiledVecEnv
from rldeck_engine.kernels import stepping
from rldeck_engine.nets.architecture import Architecture

# With whichever of these an algorithm has, `_STEPS` reach every kernel of its update.
_HASTY = {"n_steps": 2, "batch_size": 2, "buffer_size": 4, "learning_starts": 0, "train_freq": 1, "tau": 0.5}
_STEPS = 2


def warm_up() -> None:
    """Starts no thread and does not import torch, so the process can be forked afterwards."""
    # The loops are the same for every compiled environment, so one twin serves for each kind of actions.
    for kind, twin in (("discrete", CartPole), ("box", Pendulum)):
        env = CompiledVecEnv(twin(original=None), 1)
        for name, hyperparams in BUILT_IN_ALGORITHMS.items():
            if kind in hyperparams.action_spaces:
                _train_briefly(definition_of(name), env)

    # What only an option or another space calls for.
    vector, matrix = np.zeros(1, np.float32), np.zeros((1, 2), np.float32)
    indices, tree = np.zeros(1, np.int64), np.ones(2)
    stepping.both_finite(vector, vector)
    for actions in (indices, indices.reshape(1, 1), matrix):
        stepping.none_negative(actions)
    stepping.one_hot(indices.reshape(1, 1), indices + 1)
    stepping.add_noise(matrix, matrix, matrix, 0.0, 0.0, matrix)
    set_priorities(tree, indices, np.ones(1))
    draw_by_priority(tree, np.zeros(1), 1.0)
    env_kernels.warm_up()


def _train_briefly(definition: Definition, env: VecEnv) -> None:
    if definition.fused is None or not definition.fused.is_warmed_up:
        return
    fields = definition.hyperparams.model_fields
    hyperparams = definition.hyperparams.model_validate({key: _HASTY[key] for key in _HASTY.keys() & fields})
    family = definition.family
    architecture = Architecture(
        family=family.name,
        observation_space=env.observation_space,
        action_space=env.action_space,
        actor_layers=(),
        **family.options(hyperparams),
    )
    make_learner = partial(family.fused_learner, architecture, hyperparams)
    algorithm = definition.fused(Setup(hyperparams, env, architecture, Budget(_STEPS, None), 0, make_learner))
    algorithm.check_built()
    env.reset()
    for _ in range(_STEPS):
        algorithm.step()
    if algorithm.collector.stepper is not None:
        algorithm.leap(1, each_episode=False)
