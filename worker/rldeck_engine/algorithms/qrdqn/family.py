"""QR-DQN's weights: DQN's, with an output for each quantile of each action."""

from typing import Any

from rldeck.spec import Hyperparams
from rldeck_engine.algorithms.qrdqn.fused import FusedQuantileNetwork
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.families import QNetworkFamily
from rldeck_engine.nets.learner import Learner
from rldeck_engine.nets.plan import Group, Perceptron, Plan


class QuantileNetworkFamily(QNetworkFamily):
    """The outputs go by quantile, and within that by action."""

    name = "quantile_network"

    def options(self, hyperparams: Any) -> dict[str, Any]:
        return {"n_quantiles": hyperparams.policy_kwargs.n_quantiles}

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        widths = [n_features, *architecture.actor_layers]
        network = Perceptron.plain("q_net", widths, architecture.n_quantiles * architecture.n_outputs)
        return {"q_net": Group([network], has_target=True)}

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        from rldeck_engine.algorithms.qrdqn.networks import QuantileNetworks

        return QuantileNetworks(architecture, hyperparams)

    def fused_learner(self, architecture: Architecture, hyperparams: Hyperparams) -> Learner:
        return FusedQuantileNetwork(architecture, hyperparams)
