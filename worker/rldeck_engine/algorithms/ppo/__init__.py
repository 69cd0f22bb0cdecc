"""Proximal policy optimisation."""

from collections.abc import Mapping
from typing import Any

from rldeck.spec.algorithms.ppo import PPOHyperparams
from rldeck_engine.algorithms.ppo.algorithm import PPO
from rldeck_engine.algorithms.ppo.fused import FusedPPO
from rldeck_engine.algorithms.sb3 import ActorCriticForm
from rldeck_engine.plugins import register_algorithm

__all__ = ["PPO"]


class PPOInSB3(ActorCriticForm):
    plain = (*ActorCriticForm.plain, "n_epochs", "target_kl")
    schedules = ("learning_rate", "clip_range", "clip_range_vf")

    def recognizes(self, attributes: Mapping[str, Any]) -> bool:
        return "clip_range" in attributes


class MaskablePPOInSB3(PPOInSB3):
    policy_module = "sb3_contrib.common.maskable.policies"
    policy_classes = {extractor: f"Maskable{name}" for extractor, name in PPOInSB3.policy_classes.items()}
    policy_options = ("ortho_init", "share_features_extractor")


_IN_SB3 = PPOInSB3(masked=MaskablePPOInSB3())
register_algorithm("ppo", hyperparams=PPOHyperparams, fused=FusedPPO, sb3=_IN_SB3)(PPO)
