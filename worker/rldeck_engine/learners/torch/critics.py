"""The Q-functions of TD3, SAC and TQC."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rldeck_engine.learners.architecture import Architecture
from rldeck_engine.learners.torch.devices import Inputs
from rldeck_engine.learners.torch.extractors import make_extractor
from rldeck_engine.learners.torch.layers import activation_class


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

    def __init__(
        self, architecture: Architecture, n_features: int, borrowed: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.features_extractor = make_extractor(architecture)[0] if borrowed is None else borrowed
        self.trains_extractor = borrowed is None
        self.count = architecture.n_critics
        widths = [n_features + architecture.action_dim, *architecture.critic_layers]
        activation = activation_class(architecture.activation)
        self.stacked = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            self.stacked.extend([_StackedLinear(self.count, inputs, outputs), activation()])
        self.stacked.append(_StackedLinear(self.count, widths[-1], architecture.n_quantiles))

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


def squared_errors(values: Tensor, targets: Tensor) -> Tensor:
    """The sum of each critic's mean squared error."""
    return (values - targets).square().sum() / len(targets)


def public_views(name: str, tensor: Tensor) -> dict[str, Tensor]:
    """A parameter, or anything shaped like it, under the names of `weights.weight_shapes`."""
    network, stacked, layer = name.partition(".stacked.")
    if not stacked or "." in network:
        return {name: tensor}
    return {f"{network}.qf{index}.{layer}": view for index, view in enumerate(tensor)}
