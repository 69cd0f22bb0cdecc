"""TQC (Kuznetsov et al., 2020) is SAC whose critics each give several quantiles of the return."""

import torch
from torch import Tensor
from torch.nn import functional

from rldeck_engine.learners.settings import TQCSettings
from rldeck_engine.learners.torch.sac import TorchSAC


class TorchTQC(TorchSAC):
    settings: TQCSettings

    def _for_target(self, values: Tensor) -> Tensor:
        """Leaving out the highest quantiles does against overestimation what SAC's minimum does."""
        return values.topk(self.settings.n_target_quantiles, 0, largest=False).values

    def _for_actor(self, values: Tensor) -> Tensor:
        return values.mean(0)

    def _critic_loss(self, values: Tensor, targets: Tensor) -> Tensor:
        """The Huber loss of each quantile against each target, weighted by the side that it errs on."""
        count = self.architecture.n_quantiles
        levels = torch.linspace(0.5 / count, 1 - 0.5 / count, count, device=self.device).view(count, 1, 1)
        # The axes are critic, quantile, target and batch.
        values, targets = values.unflatten(0, (-1, count, 1)), targets.view(1, 1, *targets.shape)
        weights = torch.where(targets < values, 1 - levels, levels)
        values, targets = values.expand_as(weights), targets.expand_as(weights)
        return (weights * functional.huber_loss(values, targets, reduction="none")).mean()
