"""A value for each discrete action, optionally from dueling heads (Wang et al., 2016)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from rldeck.spec import Hyperparams
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.plan import Plan
from rldeck_engine.nets.torch.devices import Inputs
from rldeck_engine.nets.torch.distributions import only_valid
from rldeck_engine.nets.torch.extractors import make_extractor
from rldeck_engine.nets.torch.layers import Dense
from rldeck_engine.nets.torch.networks import Assessment, Networks, Stretch


class QNetwork(nn.Module):
    def __init__(self, architecture: Architecture, plan: Callable[[int], Plan]) -> None:
        super().__init__()
        self.features_extractor, n_features = make_extractor(architecture)
        self.dense = Dense(self, plan(n_features)["q_net"].perceptrons[0], architecture.activation)

    def forward(self, inputs: Inputs) -> Tensor:
        latent = self.dense.latent(self.features_extractor(inputs))
        head, *state_value = self.dense.heads
        values: Tensor = head(latent)
        if state_value:  # the first head then gives advantages: Q = V + A - mean(A)
            values = state_value[0](latent) + values - values.mean(1, keepdim=True)
        return values


class QNetworks(Networks):
    family = "q_network"
    network_class = QNetwork

    def __init__(self, architecture: Architecture, hyperparams: Hyperparams) -> None:
        super().__init__(architecture, hyperparams)
        self.q_net = self.network_class(architecture, self.plan)
        self.q_net_target = self.network_class(architecture, self.plan)

    def act(self, inputs: Inputs, noise: Tensor | None, masks: Tensor | None = None) -> Tensor:
        best, actions = torch.max(only_valid(self.q_net(inputs), masks), dim=1)
        return actions.masked_fill(best.isnan(), -1)

    def assess(self, steps: Stretch) -> Assessment:
        q_values = self.q_net(steps.inputs)
        return Assessment(q_values.gather(1, steps.actions.unsqueeze(1)).squeeze(1), q_values=q_values)
