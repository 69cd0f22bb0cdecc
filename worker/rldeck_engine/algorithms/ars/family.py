"""The one network of ARS, from observations to actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rldeck.spec import Hyperparams
from rldeck_engine.algorithms.ars.fused import FusedLoneActor
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.architecture import Architecture
from rldeck_engine.nets.families import PlannedFamily
from rldeck_engine.nets.learner import Learner
from rldeck_engine.nets.plan import Group, Perceptron, Plan, Shapes


class _WithoutBiases(Group):
    @property
    def shapes(self) -> Shapes:
        return {name: shape for name, shape in super().shapes.items() if not name.endswith(".bias")}


class LoneActorFamily(PlannedFamily):
    """An actor with no critic and no noise: a continuous action, or a score for each discrete one."""

    name = "lone_actor"
    squashes_actions = False
    exploration = "none"
    acting = ("features_extractor.", "action_net.")

    def options(self, hyperparams: Any) -> dict[str, Any]:
        policy = hyperparams.policy_kwargs
        return {"squash_output": policy.squash_output, "options": {"with_bias": policy.with_bias}}

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        widths = [n_features, *architecture.actor_layers]
        actor = Perceptron.plain("action_net", widths, architecture.n_outputs)
        return {"": (Group if architecture.options["with_bias"] else _WithoutBiases)([actor])}

    def initial_weights(
        self, architecture: Architecture, hyperparams: Hyperparams, built: Mapping[str, Floats], seed: int
    ) -> Mapping[str, Floats]:
        if getattr(hyperparams, "zero_policy", False):
            return {name: np.zeros_like(values) for name, values in built.items() if self.is_searched(name)}
        return super().initial_weights(architecture, hyperparams, built, seed)

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        from rldeck_engine.algorithms.ars.networks import LoneActor

        return LoneActor(architecture, hyperparams)

    def fused_learner(self, architecture: Architecture, hyperparams: Hyperparams) -> Learner:
        return FusedLoneActor(architecture, hyperparams)
