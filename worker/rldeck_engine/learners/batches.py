"""What goes into an update, and the statistics that come out.

Arrays are C-contiguous and float32, except indices, Discrete and MultiDiscrete actions (int64) and images
(uint8). A learner never writes to them and keeps no reference to them. Statistics are Python floats, and
each field's name is its tag under `train/`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Observations = Array | dict[str, Array]
"""A batch in the form that `Architecture.extractor` describes."""


class Rollout(NamedTuple):
    """N on-policy samples, all environments together."""

    observations: Observations  # (N, ...)
    actions: Array  # (N, ...) as `act` returned them
    values: Floats  # (N,)
    log_probs: Floats  # (N,)
    advantages: Floats  # (N,), not normalised
    returns: Floats  # (N,)


class Transitions(NamedTuple):
    """G minibatches of B replayed transitions, one for each gradient step."""

    observations: Observations  # (G, B, ...)
    actions: Array  # (G, B) for DQN, else (G, B, action_dim) in [-1, 1]
    rewards: Floats  # (G, B), summed over n steps
    next_observations: Observations  # (G, B, ...)
    discounts: Floats  # (G, B): target = reward + discount * next value; zero after a termination
    weights: Floats | None = None  # (G, B), DQN only: multiply each sample's loss before the mean


class PPOStats(NamedTuple):
    """Means over the minibatches, unless said otherwise."""

    policy_gradient_loss: float
    value_loss: float
    entropy_loss: float
    clip_fraction: float
    approx_kl: float  # over the last epoch only
    loss: float  # of the last minibatch
    epochs: int  # begun; fewer than asked when `target_kl` stopped the update


class A2CStats(NamedTuple):
    policy_loss: float
    value_loss: float
    entropy_loss: float


class DQNStats(NamedTuple):
    loss: float  # mean over the gradient steps
    td_errors: Floats  # (G, B), Q - target; valid until the next call


class TD3Stats(NamedTuple):
    critic_loss: float  # mean over the gradient steps
    actor_loss: float | None  # mean over the actor's steps; None when it took none


class SACStats(NamedTuple):
    """Means over the gradient steps."""

    critic_loss: float
    actor_loss: float
    ent_coef: float
    ent_coef_loss: float | None  # None when the coefficient is fixed
