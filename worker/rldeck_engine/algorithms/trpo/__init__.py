"""Trust region policy optimisation."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec.algorithms.trpo import TRPOHyperparams
from rldeck_engine.algorithms.sb3 import ActorCriticForm
from rldeck_engine.algorithms.trpo.algorithm import TRPO
from rldeck_engine.plugins import register_algorithm

__all__ = ["TRPO"]


class TRPOInSB3(ActorCriticForm):
    plain = (
        *ActorCriticForm.plain,
        "cg_damping",
        "cg_max_steps",
        "line_search_max_iter",
        "line_search_shrinking_factor",
        "n_critic_updates",
        "sub_sampling_factor",
        "target_kl",
    )

    def recognizes(self, attributes: Mapping[str, Any]) -> bool:
        return "cg_max_steps" in attributes


register_algorithm("trpo", hyperparams=TRPOHyperparams, sb3=TRPOInSB3())(TRPO)
