"""What a policy's networks look like, independent of how they are computed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck.spec import Networks

"""SB3's ActorCriticPolicy (PPO, A2C, ES), DQNPolicy, TD3Policy (also DDPG), SACPolicy and TQCPolicy."""


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Everything that decides the shapes of the weights and the function they compute.

    `extractor` also decides what a learner is given as observations:

    - "flatten": a C-contiguous float32 matrix of `n_inputs` columns. The engine has already normalised,
      one-hot encoded and concatenated it as SB3's Flatten and Combined extractors would.
    - "nature_cnn", "combined" or a plugin's name: a batch from `observation_space` (an array, or a dict of
      arrays), normalised but not encoded. Images are channel-first bytes.
    """

    family: Networks
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    actor_layers: tuple[int, ...]  # `pi`; for DQN, the Q-network
    critic_layers: tuple[int, ...] = ()  # `vf` or `qf`
    activation: str = "tanh"  # tanh, relu, elu, gelu, leaky_relu or silu
    extractor: str = "flatten"
    extractor_kwargs: Mapping[str, Any] = field(default_factory=dict)
    share_features_extractor: bool = False
    normalize_images: bool = True
    ortho_init: bool = False
    log_std_init: float = 0.0
    use_sde: bool = False
    full_std: bool = True
    use_expln: bool = False
    squash_output: bool = False  # actor_critic with gSDE only; the off-policy actors always squash
    clip_mean: float = 2.0  # SAC's and TQC's actor, with gSDE only
    n_critics: int = 2
    n_quantiles: int = 1  # the outputs of each critic
    dueling: bool = False
    rounds_actions: bool = False  # integer Boxes only; models of 0.1.0 learned with the fraction cut off
    key_order: tuple[str, ...] = ()  # in which a Dict's parts enter the network; by default the space's own

    def __post_init__(self) -> None:
        """The order belongs to the weights, so it holds in an environment that lists its keys otherwise."""
        space = self.observation_space
        if not isinstance(space, spaces.Dict):
            return
        keys = tuple(self.key_order or space.keys())
        if sorted(keys) != sorted(space.keys()):
            raise ValueError(f"the network takes the keys {list(keys)}, and is given {list(space.keys())}")
        object.__setattr__(self, "key_order", keys)
        object.__setattr__(self, "observation_space", spaces.Dict([(key, space[key]) for key in keys]))

    def to_json(self) -> dict[str, Any]:
        """All but the spaces, which an observation pipeline describes."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        del values["observation_space"], values["action_space"]
        return values | {
            "actor_layers": list(self.actor_layers),
            "critic_layers": list(self.critic_layers),
            "extractor_kwargs": dict(self.extractor_kwargs),
            "key_order": list(self.key_order),
        }

    @classmethod
    def from_json(
        cls, data: Mapping[str, Any], observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
    ) -> Architecture:
        values = {**data, **{name: tuple(data[name]) for name in ("actor_layers", "critic_layers")}}
        values["key_order"] = tuple(data.get("key_order", ()))
        return cls(observation_space=observation_space, action_space=action_space, **values)

    @property
    def is_flat(self) -> bool:
        return self.extractor == "flatten"

    @property
    def n_inputs(self) -> int:
        """Width of the encoded observation."""
        return spaces.flatdim(self.observation_space)

    @property
    def n_outputs(self) -> int:
        """Width of the actor's head: logits, means or Q-values."""
        return spaces.flatdim(self.action_space)

    @property
    def action_dim(self) -> int:
        """How many numbers one action has."""
        return int(np.prod(self.action_space.shape or ()))

    @property
    def is_continuous(self) -> bool:
        return isinstance(self.action_space, spaces.Box)

    @property
    def squashes_actions(self) -> bool:
        """Whether `act` answers in [-1, 1], which the engine then scales to the action space."""
        return self.squash_output or self.family in ("deterministic_actor", "soft_actor", "quantile_critics")
