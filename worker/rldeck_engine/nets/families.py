"""The built-in kinds of networks, which are SB3's policies, and the building of a learner for any kind.

The weights differ from SB3's in three ways:

- A features extractor that actor and critic share is stored once, under its first name in SB3.
- A learned entropy coefficient, `log_ent_coef`, is one of them.
- A dueling Q-network has a second head, `q_net.value`, on its last hidden layer.

The torch modules are imported only when they are needed: torch takes seconds to load.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from rldeck.spec import Hyperparams
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.architecture import FAMILIES, Architecture, Family
from rldeck_engine.nets.fused.actor_critic import FusedActorCritic
from rldeck_engine.nets.fused.deterministic_actor import FusedDeterministicActor
from rldeck_engine.nets.fused.network import ACTIVATIONS
from rldeck_engine.nets.fused.q_network import FusedQNetwork
from rldeck_engine.nets.fused.soft_actor import FusedSoftActor
from rldeck_engine.nets.learner import Learner, OptimizerSettings
from rldeck_engine.nets.plan import Group, Perceptron, Plan
from rldeck_engine.nets.weights import initial_weights
from rldeck_engine.plugins import PluginError

Compute = Literal["fused", "torch"]


class PlannedFamily(Family):
    """A family whose weights start as SB3's do."""

    orthogonal_gains: Mapping[str, float] = {}

    def initial_weights(
        self, architecture: Architecture, hyperparams: Hyperparams, built: Mapping[str, Floats], seed: int
    ) -> Mapping[str, Floats]:
        return initial_weights(architecture, built, seed, self.orthogonal_gains)


class ActorCriticFamily(PlannedFamily):
    """A stochastic policy and a state value."""

    name = "actor_critic"
    squashes_actions = False
    acting = ("features_extractor.", "mlp_extractor.policy_net.", "action_net.")
    orthogonal_gains = {"action_net.weight": 0.01, "value_net.weight": 1.0}  # noqa: RUF012

    def options(self, hyperparams: Any) -> dict[str, Any]:
        options = {"share_features_extractor": True}
        options |= _policy_kwargs(hyperparams, "ortho_init", "log_std_init", "share_features_extractor")
        return options | _sde(hyperparams, "full_std", "use_expln", "squash_output")

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        actor, critic = [n_features, *architecture.actor_layers], [n_features, *architecture.critic_layers]
        log_std = _sde_shape(architecture, actor) if architecture.use_sde else (architecture.n_outputs,)
        perceptrons = (
            Perceptron("mlp_extractor.policy_net", actor, {"action_net": architecture.n_outputs}),
            Perceptron("mlp_extractor.value_net", critic, {"value_net": 1}),
        )
        return {"": Group(perceptrons, {"log_std": log_std} if architecture.is_continuous else {})}

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        from rldeck_engine.nets.torch.actor_critic import ActorCritic

        return ActorCritic(architecture, hyperparams)

    def fused_learner(self, architecture: Architecture, hyperparams: Hyperparams) -> Learner:
        return FusedActorCritic(architecture, hyperparams)


class QNetworkFamily(PlannedFamily):
    """A value for each discrete action, and its target."""

    name = "q_network"
    squashes_actions = False
    exploration = "epsilon"
    acting = ("q_net.",)

    def options(self, hyperparams: Any) -> dict[str, Any]:
        return {"dueling": getattr(hyperparams, "dueling", False)}

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        widths, value = [n_features, *architecture.actor_layers], {"value": 1} if architecture.dueling else {}
        network = Perceptron.plain("q_net", widths, architecture.n_outputs, **value)
        return {"q_net": Group([network], has_target=True)}

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        from rldeck_engine.nets.torch.q_network import QNetworks

        return QNetworks(architecture, hyperparams)

    def fused_learner(self, architecture: Architecture, hyperparams: Hyperparams) -> Learner:
        return FusedQNetwork(architecture, hyperparams)


class DeterministicActorFamily(PlannedFamily):
    """An actor that gives one continuous action, critics of it, and targets of both."""

    name = "deterministic_actor"
    squashes_actions = True
    exploration = "none"
    acting = ("actor.",)

    def options(self, hyperparams: Any) -> dict[str, Any]:
        return _policy_kwargs(hyperparams, "n_critics", "share_features_extractor")

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        actor = Perceptron.plain("mu", [n_features, *architecture.actor_layers], architecture.n_outputs)
        return {"actor": Group([actor], has_target=True), "critic": _critics(architecture, n_features)}

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        from rldeck_engine.nets.torch.deterministic_actor import DeterministicActorCritics

        return DeterministicActorCritics(architecture, hyperparams)

    def fused_learner(self, architecture: Architecture, hyperparams: Hyperparams) -> Learner:
        return FusedDeterministicActor(architecture, hyperparams)


class SoftActorFamily(PlannedFamily):
    """A squashed Gaussian actor, critics with their targets, and the entropy coefficient if it is learned."""

    name = "soft_actor"
    squashes_actions = True
    acting = ("actor.features_extractor.", "actor.latent_pi.", "actor.mu.")

    def options(self, hyperparams: Any) -> dict[str, Any]:
        critics = _policy_kwargs(hyperparams, "n_critics", "n_quantiles", "share_features_extractor")
        return critics | _sde(hyperparams, "log_std_init", "use_expln", "clip_mean")

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        widths, outputs = [n_features, *architecture.actor_layers], architecture.n_outputs
        if architecture.use_sde:
            mean = "mu.0" if architecture.clip_mean > 0 else "mu"  # SB3 follows it with a layer that clips
            log_std = {"log_std": _sde_shape(architecture, widths)}
            actor = Group([Perceptron("latent_pi", widths, {mean: outputs})], log_std)
        else:
            actor = Group([Perceptron("latent_pi", widths, {"mu": outputs, "log_std": outputs})])
        plan = {"actor": actor, "critic": _critics(architecture, n_features)}
        if getattr(hyperparams, "learns_ent_coef", False):
            plan["log_ent_coef"] = Group(arrays={"": (1,)})
        return plan

    def initial_weights(
        self, architecture: Architecture, hyperparams: Any, built: Mapping[str, Floats], seed: int
    ) -> Mapping[str, Floats]:
        weights = dict(super().initial_weights(architecture, hyperparams, built, seed))
        if "log_ent_coef" in weights:
            weights["log_ent_coef"] = np.full(1, math.log(hyperparams.initial_ent_coef), np.float32)
        return weights

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        from rldeck_engine.nets.torch.soft_actor import SoftActorCritics

        return SoftActorCritics(architecture, hyperparams)

    def fused_learner(self, architecture: Architecture, hyperparams: Hyperparams) -> Learner:
        return FusedSoftActor(architecture, hyperparams)


class QuantileCriticsFamily(SoftActorFamily):
    """The same with several outputs for each critic, which mean quantiles of the return."""

    name = "quantile_critics"


def _policy_kwargs(hyperparams: Hyperparams, *names: str) -> dict[str, Any]:
    """Those of these `policy_kwargs` that the algorithm has."""
    return hyperparams.policy_kwargs.model_dump(include=set(names))


def _sde(hyperparams: Hyperparams, *names: str) -> dict[str, Any]:
    return {"use_sde": True, **_policy_kwargs(hyperparams, *names)} if hyperparams.uses_sde else {}


def _sde_shape(architecture: Architecture, widths: list[int]) -> tuple[int, ...]:
    return widths[-1], architecture.n_outputs if architecture.full_std else 1


def _critics(architecture: Architecture, n_features: int) -> Group:
    widths = [n_features + architecture.action_dim, *architecture.critic_layers]
    critics = [
        Perceptron.plain(f"qf{index}", widths, architecture.n_quantiles)
        for index in range(architecture.n_critics)
    ]
    return Group(critics, has_target=True)


FAMILIES.update(
    (family.name, family())
    for family in (
        ActorCriticFamily,
        QNetworkFamily,
        DeterministicActorFamily,
        SoftActorFamily,
        QuantileCriticsFamily,
    )
)


def own_family(name: str, networks: Any, hyperparams: type[Hyperparams]) -> Family:
    """The family of a plugin's torch networks. It is like a built-in one if they extend that one's."""
    from rldeck_engine.nets.torch import Networks

    if not (isinstance(networks, type) and issubclass(networks, Networks)):
        raise PluginError(f"The networks of {name!r} must subclass rldeck_engine.nets.torch.Networks.")
    if networks.family:
        family = copy.copy(FAMILIES[networks.family])
    elif networks.squashes_actions is None and "box" in hyperparams.action_spaces:
        raise PluginError(
            f"{name!r} takes Box actions, so {networks.__name__} must set squashes_actions: True if `act` "
            "answers in [-1, 1], and False if it answers in the action space's own units."
        )
    else:
        family = Family()
    if networks.squashes_actions is not None or not networks.family:
        family.squashes_actions = bool(networks.squashes_actions)
    family.exploration = networks.exploration or family.exploration
    family.name, family.own_networks = name, networks
    return family


def fused_obstacle(architecture: Architecture, hyperparams: Hyperparams, device: str) -> str | None:
    """Why these networks need the torch learner, or None if they do not."""
    if device not in ("auto", "cpu"):
        return f"the fused kernels run on the CPU, and the spec asks for {device}"
    if obstacle := architecture.kind.fused_obstacle(architecture):
        return obstacle
    if not architecture.is_flat:
        return f"the fused kernels cover MLP policies, and this one has a {architecture.extractor} extractor"
    if architecture.activation not in ACTIVATIONS:
        return f"the fused kernels cover tanh and ReLU, and this policy uses {architecture.activation}"
    if isinstance(architecture.action_space, spaces.MultiBinary):
        return "the fused kernels do not cover MultiBinary actions"
    if OptimizerSettings.of(hyperparams).momentum:
        return "the fused kernels do not cover an optimiser with momentum"
    return None


def build_learner(
    architecture: Architecture,
    hyperparams: Hyperparams,
    compute: Compute,
    *,
    device: str = "cpu",
    seed: int = 0,
) -> Learner:
    """The architecture's networks, with their first weights."""
    family = architecture.kind
    if compute == "fused":
        learner = family.fused_learner(architecture, hyperparams)
    else:
        from rldeck_engine.nets.torch.learner import TorchLearner

        learner = TorchLearner(architecture, hyperparams, device, seed)
    learner.set_weights(family.initial_weights(architecture, hyperparams, learner.get_weights(), seed))
    return learner
