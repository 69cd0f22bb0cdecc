"""Advantage actor-critic."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec.algorithms.a2c import A2CHyperparams
from rldeck_engine.algorithms.a2c.algorithm import A2C
from rldeck_engine.algorithms.a2c.fused import FusedA2C
from rldeck_engine.algorithms.sb3 import ActorCriticForm
from rldeck_engine.plugins import register_algorithm

__all__ = ["A2C"]


class A2CInSB3(ActorCriticForm):
    def recognizes(self, attributes: Mapping[str, Any]) -> bool:
        """PPO and TRPO have the same policy, and each a setting of its own."""
        return "clip_range" not in attributes and "cg_max_steps" not in attributes


register_algorithm("a2c", hyperparams=A2CHyperparams, fused=FusedA2C, sb3=A2CInSB3())(A2C)
