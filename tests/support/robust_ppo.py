"""A plugin with one algorithm: PPO with another loss, a schedule, a nested field and a validator."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator
from torch.nn import functional

from rldeck.spec import PositiveSchedule
from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck_engine.algorithms.ppo import PPO
from rldeck_engine.plugins import register_algorithm


class Weighting(BaseModel):
    scale: float = Field(1.0, gt=0)
    reduction: Literal["mean", "sum"] = "mean"


class RobustHyperparams(PPOHyperparams):
    """PPO with a Huber loss on the values."""

    title = "PPO with a Huber loss"

    delta: PositiveSchedule = 1.0
    """The error beyond which the loss is linear."""
    weighting: Weighting = Weighting()
    """How the errors of a minibatch add up."""
    patience: int | None = None
    """By default, twice the epochs."""

    @field_validator("patience")
    @classmethod
    def enough_patience(cls, patience, info):
        if patience is not None and patience < info.data["n_epochs"]:
            raise ValueError("Must be at least n_epochs.")
        return patience or 2 * info.data["n_epochs"]


@register_algorithm("robust", hyperparams=RobustHyperparams)
class Robust(PPO):
    def value_loss(self, values, returns):
        delta, weighting = self.scheduled(self.hyperparams.delta), self.hyperparams.weighting
        loss = functional.smooth_l1_loss(values, returns, reduction=weighting.reduction, beta=delta)
        return weighting.scale * loss
