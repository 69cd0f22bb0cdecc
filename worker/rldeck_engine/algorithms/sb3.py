"""How an algorithm's models look in Stable-Baselines3's zip. `formats.sb3` does the reading and writing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rldeck_engine.arrays import Floats
from rldeck_engine.nets.architecture import Architecture

Weights = Mapping[str, Floats]


class SavedOptimizer(NamedTuple):
    prefix: str
    """The start of the names of the weights that it trains."""
    lists_copies: bool = False
    """Whether it also lists an extractor that its network only borrows."""


class SB3Form:
    policy_module: str
    policy_classes: Mapping[str, str] = {
        "flatten": "MlpPolicy",
        "nature_cnn": "CnnPolicy",
        "combined": "MultiInputPolicy",
    }
    """By features extractor."""
    policy_names: Mapping[str, str] = {}
    """The spec's `policy` by SB3's class, where the weights do not tell it."""
    plain: tuple[str, ...] = ()
    """Its own hyperparameters that have the same name and form on both sides."""
    schedules: tuple[str, ...] = ("learning_rate",)
    schedule_objects: Mapping[str, str] = {}
    """Those of them that SB3 keeps only as a function, with the attribute that holds it."""
    policy_options: tuple[str, ...] = ()
    """The fields of the architecture that are SB3's `policy_kwargs` too."""
    stored_options: tuple[str, ...] = ()
    """Its own `policy_kwargs` that the weights do not show, and so are read as SB3 stored them."""
    optimizers: Mapping[str, SavedOptimizer]
    """By their files' names."""
    shared_extractors: tuple[tuple[str, str], ...] = ()
    """SB3 stores a shared extractor under the name of each of its users: its owner's prefix, and a copy's."""
    variables: Mapping[str, str] = {}
    """The weights that SB3 keeps beside the policy, with the file of each one's default Adam."""

    def __init__(self, masked: "SB3Form | None" = None) -> None:
        self.masked = masked
        """The form of its models under `action_masking`, which is another algorithm there."""

    def recognizes(self, attributes: Mapping[str, Any]) -> bool:
        """Whether a model with this policy module is this algorithm's. SB3 does not store which it was."""
        return True

    def our_name(self, name: str) -> str:
        """Of SB3's weights by this name."""
        return name

    def their_name(self, name: str) -> str:
        return name

    def read_networks(self, weights: Weights) -> dict[str, Any]:
        """The `policy_kwargs` that the weights show."""
        raise NotImplementedError

    def net_arch(self, architecture: Architecture) -> Any:
        raise NotImplementedError

    def policy_kwargs(self, architecture: Architecture) -> dict[str, Any]:
        """All but the activation, the extractor and the optimiser."""
        named = {name: getattr(architecture, name) for name in self.policy_options}
        return {**named, **architecture.options, "net_arch": self.net_arch(architecture)}

    def attributes(
        self, architecture: Architecture, hyperparams: Any, exploration_rate: float
    ) -> dict[str, Any]:
        """What SB3 needs beyond the plain hyperparameters and the schedules."""
        return {}

    def derived_variables(self, weights: Weights) -> Weights:
        """The tensors that SB3 keeps beside the policy, and that follow from its weights."""
        return {}

    def missing(self, architecture: Architecture) -> str | None:
        """What SB3 lacks of these networks. After training on they are the model's, not the spec's."""
        return None


class ActorCriticForm(SB3Form):
    policy_module = "stable_baselines3.common.policies"
    policy_classes = {
        "flatten": "ActorCriticPolicy",
        "nature_cnn": "ActorCriticCnnPolicy",
        "combined": "MultiInputActorCriticPolicy",
    }
    plain: tuple[str, ...] = (
        "ent_coef",
        "gae_lambda",
        "max_grad_norm",
        "normalize_advantage",
        "sde_sample_freq",
        "use_sde",
        "vf_coef",
    )
    policy_options: tuple[str, ...] = (
        "ortho_init",
        "log_std_init",
        "full_std",
        "use_expln",
        "squash_output",
        "share_features_extractor",
    )
    optimizers = {"policy.optimizer": SavedOptimizer("")}
    shared_extractors = (("", "pi_"), ("", "vf_"))

    def read_networks(self, weights: Weights) -> dict[str, Any]:
        actor, critic = (widths(weights, f"mlp_extractor.{name}_net.") for name in ("policy", "value"))
        return {
            "net_arch": {"pi": actor, "vf": critic},
            "share_features_extractor": _same(weights, "vf_features_extractor.", "features_extractor."),
        }

    def net_arch(self, architecture: Architecture) -> Any:
        return {"pi": list(architecture.actor_layers), "vf": list(architecture.critic_layers)}


class ContinuousCriticsForm(SB3Form):
    policy_options: tuple[str, ...] = ("n_critics", "share_features_extractor")
    shared_extractors = (("actor.", "critic."), ("actor_target.", "critic_target."))

    def actor_layers(self, weights: Weights) -> list[int]:
        raise NotImplementedError

    def read_networks(self, weights: Weights) -> dict[str, Any]:
        has_extractor = any(name.startswith("critic.features_extractor.") for name in weights)
        return {
            "net_arch": {"pi": self.actor_layers(weights), "qf": widths(weights, "critic.qf0.")[:-1]},
            "n_critics": sum(bool(re.fullmatch(r"critic\.qf\d+\.0\.weight", name)) for name in weights),
            # Its default has changed between SB3's versions.
            "share_features_extractor": has_extractor
            and _same(weights, "critic.features_extractor.", "actor.features_extractor."),
        }

    def net_arch(self, architecture: Architecture) -> Any:
        return {"pi": list(architecture.actor_layers), "qf": list(architecture.critic_layers)}


def widths(weights: Weights, prefix: str, first: int = 0, stride: int = 2) -> list[int]:
    """The outputs of each layer of the Sequential whose names start with `prefix`."""
    found: list[int] = []
    while np.ndim(matrix := weights.get(f"{prefix}{first + stride * len(found)}.weight", ())) == 2:
        found.append(len(matrix))
    return found


def _same(weights: Weights, copy: str, original: str) -> bool:
    return all(
        np.array_equal(values, weights.get(original + name.removeprefix(copy), ()))
        for name, values in weights.items()
        if name.startswith(copy)
    )
