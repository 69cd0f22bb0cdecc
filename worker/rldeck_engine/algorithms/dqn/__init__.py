"""Deep Q-learning."""

from typing import Any

from rldeck.spec.algorithms.dqn import DQNHyperparams
from rldeck_engine.algorithms.dqn.algorithm import DQN
from rldeck_engine.algorithms.dqn.fused import FusedDQN
from rldeck_engine.algorithms.sb3 import SavedOptimizer, SB3Form, Weights, widths
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.plugins import register_algorithm

__all__ = ["DQN"]


class DQNInSB3(SB3Form):
    policy_module = "stable_baselines3.dqn.policies"
    plain = (
        "exploration_final_eps",
        "exploration_fraction",
        "exploration_initial_eps",
        "max_grad_norm",
        "target_update_interval",
    )
    optimizers = {"policy.optimizer": SavedOptimizer("q_net.")}

    def read_networks(self, weights: Weights) -> dict[str, Any]:
        return {"net_arch": widths(weights, "q_net.q_net.")[:-1]}

    def net_arch(self, architecture: Architecture) -> Any:
        return list(architecture.actor_layers)

    def attributes(
        self, architecture: Architecture, hyperparams: Any, exploration_rate: float
    ) -> dict[str, Any]:
        return {"exploration_rate": exploration_rate}

    def missing(self, architecture: Architecture) -> str | None:
        return "dueling heads" if architecture.dueling else None


register_algorithm("dqn", hyperparams=DQNHyperparams, fused=FusedDQN, sb3=DQNInSB3())(DQN)
