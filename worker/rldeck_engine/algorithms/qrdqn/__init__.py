"""Quantile regression DQN."""

from rldeck.spec.algorithms.qrdqn import QRDQNHyperparams
from rldeck_engine.algorithms.dqn import DQNInSB3
from rldeck_engine.algorithms.qrdqn.algorithm import QRDQN
from rldeck_engine.algorithms.qrdqn.family import QuantileNetworkFamily
from rldeck_engine.algorithms.qrdqn.fused import FusedQRDQN
from rldeck_engine.nets.architecture import FAMILIES
from rldeck_engine.plugins import register_algorithm

__all__ = ["QRDQN"]


class QRDQNInSB3(DQNInSB3):
    """Its networks have DQN's names here."""

    policy_module = "sb3_contrib.qrdqn.policies"
    policy_options = stored_options = ("n_quantiles",)

    def our_name(self, name: str) -> str:
        return _renamed(name, "quantile_net", "q_net")

    def their_name(self, name: str) -> str:
        return _renamed(name, "q_net", "quantile_net")


def _renamed(name: str, old: str, new: str) -> str:
    """The network's name, and that of its layers. A features extractor's own stay."""
    network, _, rest = name.partition(".")
    if rest.startswith(f"{old}."):
        rest = rest.replace(old, new, 1)
    return f"{network.replace(old, new)}.{rest}"


FAMILIES[QuantileNetworkFamily.name] = QuantileNetworkFamily()
register_algorithm("qrdqn", hyperparams=QRDQNHyperparams, fused=FusedQRDQN, sb3=QRDQNInSB3())(QRDQN)
