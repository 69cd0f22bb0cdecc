"""CrossQ."""

import re
from typing import Any

from gymnasium import spaces

from rldeck.spec.algorithms.crossq import RENORM_OPTIONS, CrossQHyperparams
from rldeck_engine.algorithms.crossq.algorithm import CrossQ
from rldeck_engine.algorithms.crossq.family import RenormalizedSoftActorFamily
from rldeck_engine.algorithms.sac import SACInSB3
from rldeck_engine.algorithms.sb3 import Weights, widths
from rldeck_engine.nets.architecture import FAMILIES, Architecture
from rldeck_engine.plugins import register_algorithm

__all__ = ["CrossQ"]


class CrossQInSB3(SACInSB3):
    policy_module = "sb3_contrib.crossq.policies"
    policy_classes = {"flatten": "MlpPolicy"}
    plain = (*SACInSB3.plain, "policy_delay")
    stored_options = RENORM_OPTIONS

    def read_networks(self, weights: Weights) -> dict[str, Any]:
        found = super().read_networks(weights)
        if "critic.qf0.0.scale" not in weights:
            return found
        actor, critic = (
            widths(weights, name, first=1, stride=3) for name in ("actor.latent_pi.", "critic.qf0.")
        )
        n_critics = sum(bool(re.fullmatch(r"critic\.qf\d+\.0\.scale", name)) for name in weights)
        return found | {"net_arch": {"pi": actor, "qf": critic[:-1]}, "n_critics": n_critics}

    def missing(self, architecture: Architecture) -> str | None:
        is_plain = architecture.is_flat and not isinstance(architecture.observation_space, spaces.Dict)
        return None if is_plain else "CrossQ with a features extractor or Dict observations"


FAMILIES[RenormalizedSoftActorFamily.name] = RenormalizedSoftActorFamily()
register_algorithm("crossq", hyperparams=CrossQHyperparams, sb3=CrossQInSB3())(CrossQ)
