"""Twin delayed deep deterministic policy gradient."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec.algorithms.td3 import TD3Hyperparams
from rldeck_engine.algorithms.sb3 import ContinuousCriticsForm, SavedOptimizer, Weights, widths
from rldeck_engine.algorithms.td3.algorithm import TD3
from rldeck_engine.algorithms.td3.fused import FusedTD3
from rldeck_engine.plugins import register_algorithm

__all__ = ["TD3"]


class TD3InSB3(ContinuousCriticsForm):
    policy_module = "stable_baselines3.td3.policies"
    plain = ("policy_delay", "target_noise_clip", "target_policy_noise")
    optimizers = {
        "critic.optimizer": SavedOptimizer("critic.", lists_copies=True),
        "actor.optimizer": SavedOptimizer("actor."),
    }

    def recognizes(self, attributes: Mapping[str, Any]) -> bool:
        return attributes.get("policy_delay", 1) != 1 or bool(attributes.get("target_noise_clip"))

    def actor_layers(self, weights: Weights) -> list[int]:
        return widths(weights, "actor.mu.")[:-1]


register_algorithm("td3", hyperparams=TD3Hyperparams, fused=FusedTD3, sb3=TD3InSB3())(TD3)
