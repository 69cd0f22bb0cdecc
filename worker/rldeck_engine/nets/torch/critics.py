"""Q-functions of continuous actions."""

import torch
from torch import Tensor, nn

from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.plan import Group
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.nets.torch.extractors import make_extractor
from rldeck_engine.nets.torch.layers import activation_class


class _StackedLinear(nn.Module):
    """One layer of every critic. The batch is the last axis, which keeps each gradient contiguous."""

    def __init__(self, count: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(count, outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(count, outputs))

    def forward(self, columns: Tensor) -> Tensor:
        count = len(columns)
        if count == len(self.weight):
            return torch.baddbmm(self.bias.unsqueeze(2), self.weight, columns)
        return torch.baddbmm(self.bias[:count].unsqueeze(2), self.weight[:count], columns)


class Critics(nn.Module):
    """Several Q-functions, computed together in batched products. They may borrow the actor's extractor."""

    def __init__(self, architecture: Architecture, plan: Group, borrowed: nn.Module | None = None) -> None:
        super().__init__()
        self.features_extractor = make_extractor(architecture)[0] if borrowed is None else borrowed
        self.trains_extractor = borrowed is None
        self.count = len(plan.perceptrons)
        self.stacked = nn.Sequential()
        self.slices: dict[str, list[str]] = {}
        """For each stacked parameter, the plan's name for each critic's slice of it."""
        for depth in zip(*(critic.layers for critic in plan.perceptrons), strict=True):
            if self.stacked:
                self.stacked.append(activation_class(architecture.activation)())
            for part in ("weight", "bias"):
                names = [f"{name}.{part}" for _, layer in depth for name in layer]
                self.slices[f"stacked.{len(self.stacked)}.{part}"] = names
            inputs, layer = depth[0]
            self.stacked.append(_StackedLinear(self.count, inputs, sum(layer.values())))

    def forward(self, inputs: Inputs, actions: Tensor) -> Tensor:
        """Every critic's values, shaped (critics * quantiles, batch)."""
        with torch.set_grad_enabled(self.trains_extractor and torch.is_grad_enabled()):
            features = self.features_extractor(inputs)
        return self._values(features, actions, self.count)

    def judge(self, inputs: Inputs, actions: Tensor, count: int) -> Tensor:
        """The values of the first `count` critics, by which the actor is trained."""
        with torch.no_grad():
            features = self.features_extractor(inputs)
        return self._values(features, actions, count)

    def _values(self, features: Tensor, actions: Tensor, count: int) -> Tensor:
        columns = torch.cat([features, actions], dim=1).T
        values: Tensor = self.stacked(columns.expand(count, -1, -1))
        return values.flatten(0, 1)


def lowest_estimate(values: Tensor, n_critics: int) -> Tensor:
    """From every critic's values or quantiles, the expected return by the most cautious one."""
    return values.reshape(n_critics, -1, values.shape[1]).mean(1).amin(0)
