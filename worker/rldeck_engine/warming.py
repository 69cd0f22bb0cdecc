"""Compiles the kernels, or loads them from the disk cache, before any run needs them."""

from __future__ import annotations

import numpy as np

from rldeck_engine import kernels
from rldeck_engine.buffers.prioritized import draw_by_priority, set_priorities
from rldeck_engine.buffers.replay import follow_steps
from rldeck_engine.buffers.rollout import estimate_advantages
from rldeck_engine.envs import kernels as env_kernels
from rldeck_engine.learners import fused


def warm_up() -> None:
    """Starts no thread and does not import torch, so the process can be forked afterwards."""
    import rldeck_engine.trainer  # noqa: F401

    vector, matrix = np.zeros(1, np.float32), np.zeros((1, 2), np.float32)
    indices, flags, tree = np.zeros(1, np.int64), np.zeros((1, 2), np.bool_), np.ones(2)
    pair = matrix[0]
    kernels.both_finite(vector, vector)
    kernels.both_finite(matrix, vector)
    for actions in (indices, indices.reshape(1, 1), matrix):
        kernels.none_negative(actions)
    kernels.fit_to_bounds(matrix, pair, pair, False, matrix)
    kernels.epsilon_greedy(indices, matrix, 0.0, 1, indices)
    kernels.add_noise(matrix, matrix, matrix, 0.0, 0.0, matrix)
    estimate_advantages(matrix, matrix, flags, flags, pair, 1.0, 1.0, matrix, matrix)
    follow_steps(indices, matrix, flags, flags, 1, indices, 1, 1.0)
    set_priorities(tree, indices, np.ones(1))
    draw_by_priority(tree, np.zeros(1), 1.0)
    env_kernels.warm_up()
    fused.warm_up()
