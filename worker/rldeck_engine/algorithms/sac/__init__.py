"""Soft actor-critic."""

from typing import Any

from rldeck.spec.algorithms.sac import SACHyperparams
from rldeck_engine.algorithms.sac.algorithm import SAC
from rldeck_engine.algorithms.sac.fused import FusedSAC
from rldeck_engine.algorithms.sb3 import ContinuousCriticsForm, SavedOptimizer, Weights, widths
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.plugins import register_algorithm

__all__ = ["SAC"]


class SACInSB3(ContinuousCriticsForm):
    policy_module = "stable_baselines3.sac.policies"
    plain: tuple[str, ...] = (
        "ent_coef",
        "sde_sample_freq",
        "target_entropy",
        "target_update_interval",
        "use_sde",
        "use_sde_at_warmup",
    )
    policy_options: tuple[str, ...] = (
        *ContinuousCriticsForm.policy_options,
        "use_sde",
        "log_std_init",
        "use_expln",
        "clip_mean",
    )
    optimizers = {"critic.optimizer": SavedOptimizer("critic."), "actor.optimizer": SavedOptimizer("actor.")}
    variables = {"log_ent_coef": "ent_coef_optimizer"}

    def actor_layers(self, weights: Weights) -> list[int]:
        return widths(weights, "actor.latent_pi.")

    def attributes(
        self, architecture: Architecture, hyperparams: Any, exploration_rate: float
    ) -> dict[str, Any]:
        """For `auto` SB3 would ask an environment, and RL Zoo's `enjoy` gives it none."""
        return (
            {"target_entropy": -float(architecture.action_dim)}
            if hyperparams.target_entropy == "auto"
            else {}
        )


register_algorithm("sac", hyperparams=SACHyperparams, fused=FusedSAC, sb3=SACInSB3())(SAC)
