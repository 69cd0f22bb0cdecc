"""Augmented random search. It takes no gradient, so the same class runs on either learner."""

from typing import Any

from gymnasium import spaces

from rldeck.spec.algorithms.ars import ARSHyperparams
from rldeck_engine.algorithms.ars.algorithm import ARS
from rldeck_engine.algorithms.ars.family import LoneActorFamily
from rldeck_engine.algorithms.sb3 import SB3Form, Weights, widths
from rldeck_engine.envs.spaces import is_image
from rldeck_engine.nets.architecture import FAMILIES, Architecture
from rldeck_engine.nets.weights import flatten_weights
from rldeck_engine.plugins import register_algorithm

__all__ = ["ARS"]


class ARSInSB3(SB3Form):
    policy_module = "sb3_contrib.ars.policies"
    policy_classes = {"flatten": "MlpPolicy"}
    policy_names = {"ARSLinearPolicy": "LinearPolicy", "ARSPolicy": "MlpPolicy", "MlpPolicy": "MlpPolicy"}
    plain = ("alive_bonus_offset", "n_delta", "n_eval_episodes", "n_top", "zero_policy")
    schedules = ("learning_rate", "delta_std")
    schedule_objects = {"delta_std": "delta_std_schedule"}
    policy_options = ("squash_output",)
    optimizers = {}

    def our_name(self, name: str) -> str:
        """Early versions did not number a linear policy's one layer."""
        return name.replace(".", ".0.") if name in ("action_net.weight", "action_net.bias") else name

    def read_networks(self, weights: Weights) -> dict[str, Any]:
        return {"net_arch": widths(weights, "action_net.")[:-1], "with_bias": "action_net.0.bias" in weights}

    def net_arch(self, architecture: Architecture) -> Any:
        return list(architecture.actor_layers)

    def attributes(
        self, architecture: Architecture, hyperparams: Any, exploration_rate: float
    ) -> dict[str, Any]:
        return {"n_top": hyperparams.n_followed, "pop_size": 2 * hyperparams.n_delta}

    def derived_variables(self, weights: Weights) -> Weights:
        """sb3-contrib trains on from this vector, which loading the policy alone would leave as it began."""
        order = sorted(weights, key=lambda name: (int(name.split(".")[1]), name.endswith("bias")))
        return {"weights": flatten_weights({name: weights[name] for name in order})}

    def missing(self, architecture: Architecture) -> str | None:
        space = architecture.observation_space
        if not architecture.is_flat or isinstance(space, spaces.Dict):
            return "ARS with a features extractor or Dict observations"
        return "ARS on unscaled images" if is_image(space) and not architecture.normalize_images else None


FAMILIES[LoneActorFamily.name] = LoneActorFamily()
register_algorithm("ars", hyperparams=ARSHyperparams, fused=ARS, sb3=ARSInSB3())(ARS)
