"""The learners' interfaces. Numpy goes in and comes out, and every random number is an argument.

Learners do not check for divergence: they let NaN through to their actions and statistics, where the
algorithms look for it. Apart from weights and optimiser moments they hold no state between calls.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from rldeck_engine.learners.batches import (
    A2CStats,
    Array,
    DQNStats,
    Floats,
    Indices,
    Observations,
    PPOStats,
    Rollout,
    SACStats,
    TD3Stats,
    Transitions,
)


class Learner(Protocol):
    """What every learner does. Evolution strategies need no more than this."""

    def act(self, observations: Observations, noise: Floats | None) -> Array:
        """One action per row; the most likely one when `noise` is None. Valid until the next call.

        | actions       | noise                                       | result                  |
        | ------------- | ------------------------------------------- | ----------------------- |
        | Discrete      | uniform (n, 1): the first i with u < cdf[i] | int64 (n,), from zero   |
        | MultiDiscrete | uniform (n, action_dim), likewise           | int64 (n, action_dim)   |
        | MultiBinary   | uniform (n, action_dim): one where u < p    | float32 (n, action_dim) |
        | Box           | normal (n, action_dim)                      | float32 (n, action_dim) |
        | Box with gSDE | normal (n, latent, action_dim), times std   | float32 (n, action_dim) |

        Box actions are in [-1, 1] if the architecture squashes them, and are otherwise not clipped. DQN and
        TD3 are always given None: their algorithms add the exploration. Where logits or Q-values are NaN,
        a discrete action is -1.
        """
        ...

    def get_weights(self) -> dict[str, Floats]:
        """Copies of all weights, targets included, under the names in `weights.weight_shapes`."""
        ...

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        """Overwrite the named weights, which may be only some; names and shapes have been checked."""
        ...

    def get_optimizer_state(self) -> dict[str, Array]:
        """Copies of the optimisers' state, complete even before the first update.

        Each trained weight has "<name>/exp_avg" and "<name>/exp_avg_sq" (Adam), or "<name>/square_avg"
        (RMSprop). Each optimiser has an int64 scalar "<optimiser>/step", and is called "policy" (actor-critic
        and DQN), or "actor", "critic" and "ent_coef".
        """
        ...

    def set_optimizer_state(self, state: Mapping[str, Array]) -> None: ...


class ActorCriticLearner(Learner, Protocol):
    def values(self, observations: Observations) -> Floats:
        """State values, shape (n,), in a new array."""
        ...

    def evaluate(self, observations: Observations, actions: Array) -> tuple[Floats, Floats]:
        """Values and log-probabilities of a whole rollout, each (n,), in new arrays."""
        ...

    def update_ppo(
        self,
        rollout: Rollout,
        orders: Indices,
        learning_rate: float,
        clip_range: float,
        clip_range_vf: float | None,
    ) -> PPOStats:
        """One epoch for each row of `orders` (epochs, N), cut into consecutive minibatches."""
        ...

    def update_a2c(self, rollout: Rollout, learning_rate: float) -> A2CStats:
        """One gradient step on the whole rollout."""
        ...


@runtime_checkable
class EvaluatesWhileActing(Protocol):
    """Optional for an actor-critic learner: spares a convolutional network a second pass over the rollout."""

    def act_and_evaluate(self, observations: Observations, noise: Floats) -> tuple[Array, Floats, Floats]:
        """Actions, values and log-probabilities."""
        ...


class DQNLearner(Learner, Protocol):
    def update(self, batches: Transitions, learning_rate: float) -> DQNStats: ...

    def update_target(self, tau: float) -> None:
        """Move the target network towards the online one; an exact copy when `tau` is 1."""
        ...


class TD3Learner(Learner, Protocol):
    def update(self, batches: Transitions, noise: Floats, learning_rate: float, n_updates: int) -> TD3Stats:
        """`noise` is standard normal, (G, B, action_dim), to be scaled and clipped for the target action.

        Step g, from zero, also updates actor and targets when `(n_updates + g + 1) % policy_delay == 0`.
        """
        ...


class SACLearner(Learner, Protocol):
    def update(self, batches: Transitions, noise: Floats, learning_rate: float, first_step: int) -> SACStats:
        """`noise` is standard normal, (G, 2, B, action_dim): for the observations, then for the next ones.

        With gSDE it is (G, latent, action_dim): one matrix a step, for both. Step g, from zero, also updates
        the targets when `(first_step + g) % target_update_interval == 0`.
        """
        ...
