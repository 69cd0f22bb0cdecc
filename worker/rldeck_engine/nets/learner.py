"""What a learner is: a policy's networks with their optimisers, on torch or on the fused kernels.

Numpy goes in and comes out, and every random number is an argument. Learners do not check for divergence:
they let NaN through to their actions. Apart from weights and optimiser moments they hold no state.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, runtime_checkable

from rldeck.spec import Hyperparams, TrainedPolicyKwargs
from rldeck_engine.arrays import Array, Floats, Masks, Observations
from rldeck_engine.nets.batches import Samples


@dataclass(frozen=True, kw_only=True)
class OptimizerSettings:
    """torch.optim's Adam, AdamW, RMSprop or SGD, or SB3's RMSpropTFLike.

    RMSpropTFLike starts its running square at one and adds `eps` inside the root.
    """

    name: Literal["adam", "adamw", "rmsprop", "rmsprop_tf", "sgd"] = "adam"
    eps: float = 1e-8
    betas: tuple[float, float] = (0.9, 0.999)
    alpha: float = 0.99
    weight_decay: float = 0.0
    momentum: float = 0.0  # RMSprop and SGD

    @classmethod
    def of(cls, hyperparams: Hyperparams) -> Self:
        """What `policy_kwargs` asks for; a default Adam where it has no say."""
        policy = hyperparams.policy_kwargs
        if not isinstance(policy, TrainedPolicyKwargs):
            return cls()
        return cls(name=policy.optimizer_class, **policy.optimizer_arguments)


class Learner(Protocol):
    def act(self, observations: Observations, noise: Floats | None, masks: Masks | None = None) -> Array:
        """One action per row; the most likely one when `noise` is None. Valid until the next call.

        | actions       | noise                                       | result                  |
        | ------------- | ------------------------------------------- | ----------------------- |
        | Discrete      | uniform (n, 1): the first i with u < cdf[i] | int64 (n,), from zero   |
        | MultiDiscrete | uniform (n, action_dim), likewise           | int64 (n, action_dim)   |
        | MultiBinary   | uniform (n, action_dim): one where u < p    | float32 (n, action_dim) |
        | Box           | normal (n, action_dim)                      | float32 (n, action_dim) |
        | Box with gSDE | normal (n, latent, action_dim), times std   | float32 (n, action_dim) |

        Box actions are in [-1, 1] if the architecture squashes them, and are otherwise not clipped. Networks
        that do not explore by sampling are always given None. Where logits or Q-values are NaN, a discrete
        action is -1. `masks` rule actions out, and must leave at least one for each choice. Networks with
        a memory also take `state`, and advance it in place.
        """
        ...

    def get_weights(self) -> dict[str, Floats]:
        """Copies of all weights, targets included, by name."""
        ...

    def set_weights(self, weights: Mapping[str, Floats]) -> None:
        """Overwrite the named weights, which may be only some; names and shapes have been checked."""
        ...

    def get_optimizer_state(self) -> dict[str, Array]:
        """Copies of the optimisers' state, complete even before the first update.

        Each trained weight has "<name>/exp_avg" and "<name>/exp_avg_sq" (Adam), or "<name>/square_avg"
        (RMSprop). Each optimiser has an int64 scalar "<optimiser>/step".
        """
        ...

    def set_optimizer_state(self, state: Mapping[str, Array]) -> None: ...

    def add_optimizer(
        self, name: str, network: str, settings: OptimizerSettings, max_grad_norm: float
    ) -> Any:
        """An optimiser of one network's weights, or of all with "". Its `step` takes the learning rate."""
        ...

    def add_target(self, network: str) -> Any:
        """What moves `<network>_target` a share `tau` of the way to the network, by `update(tau)`."""
        ...

    def training(self) -> AbstractContextManager[None]:
        """The block within which an update runs."""
        ...

    def load(self, array: Array) -> Any:
        """The array as this learner computes with it."""
        ...


class ActorCriticLearner(Learner, Protocol):
    def load_samples(self, samples: Samples[Array]) -> Samples[Any]:
        """A whole rollout, as this learner computes with it."""
        ...

    def values(self, observations: Observations) -> Floats:
        """State values, shape (n,), in a new array."""
        ...

    def evaluate(
        self, observations: Observations, actions: Array, masks: Masks | None = None
    ) -> tuple[Floats, Floats]:
        """Values and log-probabilities of a whole rollout, each (n,), in new arrays."""
        ...


@runtime_checkable
class EvaluatesWhileActing(Protocol):
    """Optional for an actor-critic learner: spares a convolutional network a second pass over the rollout."""

    def act_and_evaluate(
        self, observations: Observations, noise: Floats, masks: Masks | None = None
    ) -> tuple[Array, Floats, Floats]:
        """Actions, values and log-probabilities."""
        ...
