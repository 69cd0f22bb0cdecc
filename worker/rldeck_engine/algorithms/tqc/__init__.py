"""Truncated quantile critics."""

from typing import Any

from rldeck.spec.algorithms.tqc import TQCHyperparams
from rldeck_engine.algorithms.sac import SACInSB3
from rldeck_engine.algorithms.sb3 import Weights, widths
from rldeck_engine.algorithms.tqc.algorithm import TQC
from rldeck_engine.algorithms.tqc.fused import FusedTQC
from rldeck_engine.plugins import register_algorithm

__all__ = ["TQC"]


class TQCInSB3(SACInSB3):
    policy_module = "sb3_contrib.tqc.policies"
    plain = (*SACInSB3.plain, "top_quantiles_to_drop_per_net")
    policy_options = (*SACInSB3.policy_options, "n_quantiles")

    def read_networks(self, weights: Weights) -> dict[str, Any]:
        critic = widths(weights, "critic.qf0.")
        return super().read_networks(weights) | ({"n_quantiles": critic[-1]} if critic else {})


register_algorithm("tqc", hyperparams=TQCHyperparams, fused=FusedTQC, sb3=TQCInSB3())(TQC)
