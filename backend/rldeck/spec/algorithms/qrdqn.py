"""QR-DQN (Dabney et al. 2018)."""

import operator
from typing import Annotated, ClassVar, Self

from pydantic import Field, WithJsonSchema, model_validator

from rldeck.spec.algorithms.dqn import DQNHyperparams, DQNKwargs, Loss
from rldeck.spec.ranges import whole_numbers
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.values import Fraction, Positive, whole

_EPS_TIMES_BATCH = 0.01
# Answers never hold a null here, since programs take every other algorithm's for a number.
_NumberOrAbsent = Annotated[Positive | None, WithJsonSchema({"type": "number"}, mode="serialization")]


class QRDQNKwargs(DQNKwargs):
    """The network of QR-DQN."""

    n_quantiles: Annotated[int, whole(1, 1000)] = 200
    """Quantiles of the return that each Q-network gives."""

    @property
    def outputs_per_action(self) -> int:
        return self.n_quantiles


class QRDQNHyperparams(DQNHyperparams):
    """DQN that learns quantiles of each action's return, and acts on their mean."""

    title = "Quantile Regression DQN"
    position = 9
    networks = "quantile_network"
    sb3_class = "sb3_contrib.QRDQN"
    beyond_sb3 = {
        "double_q": "double Q-learning",
        "target_network": "QR-DQN without a target network",
        "target_update_unit": "target updates counted in episodes",
    }
    search_space = {**DQNHyperparams.search_space, "policy_kwargs.n_quantiles": whole_numbers(5, 200)}
    dueling: ClassVar[bool] = False  # type: ignore[misc]
    loss: ClassVar[Loss] = "huber"  # type: ignore[misc]

    policy_kwargs: QRDQNKwargs = Field(default_factory=QRDQNKwargs)
    """The network and its optimiser. If none is named, Adam with an `eps` of 0.01 / `batch_size`."""
    learning_rate: PositiveSchedule = Schedule.constant(5e-5)
    """The optimiser's step size: a number, or a schedule such as `lin_5e-5`."""
    exploration_fraction: Fraction = 0.005
    """The fraction of the budget over which epsilon falls."""
    exploration_final_eps: Fraction = 0.01
    """The last chance of a random action."""
    max_grad_norm: _NumberOrAbsent = Field(None, exclude_if=operator.not_)  # type: ignore[assignment]
    """The gradient's norm is clipped to this. By default it is not clipped."""

    @model_validator(mode="after")
    def _settle_optimizer(self) -> Self:
        policy = self.policy_kwargs
        kwargs, given = policy.optimizer_kwargs, policy.model_fields_set
        has_eps = "optimizer_kwargs" in given and "eps" in kwargs.model_fields_set
        if "optimizer_class" not in given and not has_eps:
            kwargs = kwargs.model_copy(update={"eps": _EPS_TIMES_BATCH / self.batch_size})
            self._settle(policy_kwargs=policy.model_copy(update={"optimizer_kwargs": kwargs}))
        return self
