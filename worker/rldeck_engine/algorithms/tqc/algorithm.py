"""Truncated quantile critics: Kuznetsov et al. (2020). SAC with quantiles of the return for values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rldeck.spec.algorithms.tqc import TQCHyperparams
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.sac.algorithm import SAC
from rldeck_engine.errors import MismatchError
from rldeck_engine.nets.deferred import functional, torch

if TYPE_CHECKING:
    from torch import Tensor


class TQC(SAC):
    """`values` have a row for each quantile of each critic."""

    hyperparams: TQCHyperparams

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        count, dropped = self.architecture.n_quantiles, self.hyperparams.top_quantiles_to_drop_per_net
        if dropped >= count:  # a trained model brings its own count, which the spec's checks cannot see
            raise MismatchError(
                f"top_quantiles_to_drop_per_net ({dropped}) must be less than the model's {count} quantiles."
            )
        self.n_kept = self.architecture.n_critics * (count - dropped)

    def cautious(self, values: Tensor) -> Tensor:
        """Dropping the highest of the pooled quantiles does what SAC's minimum does, but by fine degrees."""
        return values.topk(self.n_kept, 0, largest=False).values

    def critic_loss(self, values: Tensor, targets: Tensor) -> Tensor:
        """Each quantile's Huber loss against each target, weighted by the side that it errs on."""
        count = self.architecture.n_quantiles
        levels = torch.linspace(0.5 / count, 1 - 0.5 / count, count, device=values.device).view(count, 1, 1)
        # The axes are critic, quantile, target and batch.
        values, targets = values.unflatten(0, (-1, count, 1)), targets.view(1, 1, *targets.shape)
        # The loss is then least where a share `level` of the targets lies below the quantile.
        weights = torch.where(targets < values, 1 - levels, levels)
        values, targets = values.expand_as(weights), targets.expand_as(weights)
        return (weights * functional.huber_loss(values, targets, reduction="none")).mean()

    def actor_loss(self, values: Tensor, entropy_costs: Tensor) -> Tensor:
        """The actor sees all the quantiles: their targets were truncated, and once is enough."""
        return (entropy_costs - values.mean(0)).mean()
