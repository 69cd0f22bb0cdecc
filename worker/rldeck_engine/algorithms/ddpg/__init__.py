"""Deep deterministic policy gradient: Lillicrap et al. (2016)."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec.algorithms.ddpg import DDPGHyperparams
from rldeck_engine.algorithms.td3 import TD3, TD3InSB3
from rldeck_engine.algorithms.td3.fused import FusedTD3
from rldeck_engine.plugins import register_algorithm


class DDPG(TD3):
    """TD3 without what that added: its hyperparameters give one critic, no delay and no smoothing."""


class FusedDDPG(FusedTD3, DDPG):
    pass


class DDPGInSB3(TD3InSB3):
    def recognizes(self, attributes: Mapping[str, Any]) -> bool:
        return not super().recognizes(attributes)


register_algorithm("ddpg", hyperparams=DDPGHyperparams, fused=FusedDDPG, sb3=DDPGInSB3())(DDPG)
