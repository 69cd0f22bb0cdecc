"""What the engine knows of a registered algorithm, and how it gets from a spec to networks and a learner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rldeck.spec import BUILT_IN_ALGORITHMS, DefinitionError, Hyperparams, Spec, define_algorithm, fit_spaces
from rldeck_engine.algorithms.refusals import guard_losses, ignores_masks, refuse_mistakes
from rldeck_engine.algorithms.sb3 import SB3Form
from rldeck_engine.collect.collector import Budget
from rldeck_engine.envs import VecEnv, describe_space
from rldeck_engine.envs.spaces import Space, is_image, space_parts
from rldeck_engine.nets.architecture import FAMILIES, Architecture, Family
from rldeck_engine.nets.families import Compute, fused_obstacle, own_family
from rldeck_engine.nets.learner import Learner
from rldeck_engine.plugins import ALGORITHMS, PluginError


@dataclass(frozen=True)
class Setup:
    """What an algorithm is built from."""

    hyperparams: Hyperparams
    env: VecEnv
    architecture: Architecture
    budget: Budget
    seed: int
    make_learner: Callable[[], Learner]
    writer: Any = None
    """The trainer's."""


class Choice(NamedTuple):
    compute: Compute
    reason: str


@dataclass(frozen=True, kw_only=True)
class Definition:
    """What it can do, its defaults and its search space are with its `hyperparams`, for the API too."""

    name: str
    algorithm: type[Any]
    hyperparams: type[Hyperparams]
    family: Family
    fused: type[Any] | None
    sb3: SB3Form | None

    def choose_compute(
        self, architecture: Architecture, hyperparams: Hyperparams, compute: str, device: str
    ) -> Choice:
        """The fused kernels wherever they can do the job, unless the spec asks for torch."""
        if compute == "torch":
            return Choice("torch", "the spec asks for torch")
        if self.fused is None:
            return Choice("torch", f"{self.name} has no fused update")
        if obstacle := fused_obstacle(architecture, hyperparams, device):
            return Choice("torch", obstacle)
        return Choice("fused", "an MLP policy on the CPU")

    def implementation(self, compute: Compute) -> type[Any]:
        return self.fused if self.fused and compute == "fused" else self.algorithm

    def takes(self, architecture: Architecture) -> bool:
        """Whether it can train these networks. A plugin's own read that plugin's hyperparameters."""
        if architecture.family == self.family.name:
            return True
        other = FAMILIES.get(architecture.family)
        is_plain = other is not None and not other.own_networks and not architecture.state_size
        return self.hyperparams.takes_any_networks and is_plain


def define(
    name: str,
    algorithm: type[Any],
    hyperparams: type[Hyperparams] | None,
    networks: type[Any] | None,
    fused: type[Any] | None,
    sb3: SB3Form | None,
) -> Definition:
    """A subclass inherits hyperparameters and networks. It never inherits what would bypass its own code."""
    if name in BUILT_IN_ALGORITHMS and name in ALGORITHMS:
        raise PluginError(f"The algorithm {name!r} is built in. Give {algorithm.__name__} another name.")
    # A class that has several names is the parent under its first.
    known = {found.algorithm: found for found in reversed(ALGORITHMS.values()) if found.name != name}
    parent = next((known[base] for base in algorithm.__mro__ if base in known), None)
    if kernels := next((found for found in known.values() if _is_only_fused(algorithm, found)), None):
        raise PluginError(
            f"{algorithm.__name__} extends the fused form of {kernels.name}, whose kernels would pass over "
            f"its losses. Extend {kernels.algorithm.__name__}."
        )
    if fused is not None and not issubclass(fused, algorithm):
        raise PluginError(f"The fused form of {name!r} must be a subclass of {algorithm.__name__}.")
    hyperparams = hyperparams or (parent.hyperparams if parent else None)
    if not (isinstance(hyperparams, type) and issubclass(hyperparams, Hyperparams)):
        raise PluginError(
            f"The algorithm {name!r} needs hyperparams=, a subclass of rldeck.spec.Hyperparams."
        )

    if networks is not None:
        family = own_family(name, networks, hyperparams)
    elif parent is not None and parent.family.own_networks:
        family = parent.family
    elif hyperparams.networks in FAMILIES:
        family = FAMILIES[hyperparams.networks]
    else:
        raise PluginError(
            f"The algorithm {name!r} needs networks=, a subclass of rldeck_engine.nets.torch.Networks."
        )
    if networks is not None and name in FAMILIES and not FAMILIES[name].own_networks:
        raise PluginError(f"{name!r} is the name of built-in networks. Give the algorithm another.")

    if name not in BUILT_IN_ALGORITHMS:
        refuse_mistakes(algorithm, hyperparams, family.own_networks)
        guard_losses(algorithm)
        parts: list[Any] = [part for part in (family.own_networks, fused) if part]
        try:
            define_algorithm(
                name,
                hyperparams,
                algorithm,
                networks=family.name,
                parts=parts,
                ignores_masks=ignores_masks(algorithm, family.own_networks),
            )
        except DefinitionError as error:
            raise PluginError(str(error)) from None
    FAMILIES[family.name] = family
    return Definition(
        name=name, algorithm=algorithm, hyperparams=hyperparams, family=family, fused=fused, sb3=sb3
    )


def _is_only_fused(algorithm: type[Any], other: Definition) -> bool:
    return other.fused not in (None, other.algorithm) and issubclass(algorithm, other.fused)


def definition_of(algo: str) -> Definition:
    """For a spec, call `with_plugin` first: it says which plugin is missing."""
    definition: Definition = ALGORITHMS[algo]
    return definition


def definitions() -> list[Definition]:
    return list(ALGORITHMS.values())


def fitted(spec: Spec, observation_space: Space, action_space: Space) -> Spec:
    """The spec with its policy chosen for these spaces. Raises SpecError where it cannot work with them."""
    return fit_spaces(spec, describe_space(observation_space), describe_space(action_space))


def architecture_of(spec: Spec, observation_space: Space, action_space: Space) -> Architecture:
    """The spaces are the network's: those of a VecEnv, not of the bare environment."""
    hyperparams = fitted(spec, observation_space, action_space).hyperparams
    policy, family = hyperparams.policy_kwargs, definition_of(spec.algo).family
    extractor = policy.features_extractor_class or "flatten"
    if extractor == "combined" and not any(map(is_image, space_parts(observation_space).values())):
        extractor = "flatten"
    return Architecture(
        family=family.name,
        observation_space=observation_space,
        action_space=action_space,
        actor_layers=policy.layers.actor,
        critic_layers=policy.layers.critic if policy.critic_key else (),
        activation=policy.activation_fn,
        extractor=extractor,
        extractor_kwargs={} if extractor == "flatten" else policy.features_extractor_kwargs,
        normalize_images=policy.normalize_images,
        rounds_actions=isinstance(action_space, spaces.Box)
        and not np.issubdtype(action_space.dtype, np.floating),
        **family.options(hyperparams),
    )
