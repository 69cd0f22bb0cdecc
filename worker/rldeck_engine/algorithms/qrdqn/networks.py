"""QR-DQN's networks on torch."""

from collections.abc import Callable

from torch import Tensor

from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.plan import Plan
from rldeck_engine.nets.torch import Inputs, QNetworks
from rldeck_engine.nets.torch.q_network import QNetwork


class QuantileNetwork(QNetwork):
    def __init__(self, architecture: Architecture, plan: Callable[[int], Plan]) -> None:
        super().__init__(architecture, plan)
        self.shape = (architecture.n_quantiles, architecture.n_outputs)

    def quantiles(self, inputs: Inputs) -> Tensor:
        """Shaped (batch, quantiles, actions)."""
        return super().forward(inputs).reshape(-1, *self.shape)

    def forward(self, inputs: Inputs) -> Tensor:
        """Each action's expected return."""
        return self.quantiles(inputs).mean(1)


class QuantileNetworks(QNetworks):
    family = "quantile_network"
    network_class = QuantileNetwork
    q_net: QuantileNetwork
    q_net_target: QuantileNetwork
