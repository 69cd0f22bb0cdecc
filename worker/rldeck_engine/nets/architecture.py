"""What a policy's networks look like, independent of how they are computed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from rldeck.spec import Hyperparams
from rldeck.spec.policies import EXTRACTORS
from rldeck_engine.arrays import Floats
from rldeck_engine.nets.learner import Learner
from rldeck_engine.nets.plan import Plan
from rldeck_engine.plugins import PluginError

Exploration = Literal["sampling", "epsilon", "none"]


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Everything that decides the shapes of the weights and the function they compute.

    `extractor` also decides what a learner is given as observations:

    - "flatten": a C-contiguous float32 matrix of `n_inputs` columns. The engine has already normalised,
      one-hot encoded and concatenated it as SB3's Flatten and Combined extractors would.
    - "nature_cnn", "combined" or a plugin's name: a batch from `observation_space` (an array, or a dict of
      arrays), normalised but not encoded. Images are channel-first bytes.
    """

    family: str  # its name in `FAMILIES`
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    actor_layers: tuple[int, ...]  # `pi`, or a lone network's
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
    squash_output: bool = False  # with gSDE only, where the family does not always squash
    clip_mean: float = 2.0  # with gSDE only
    n_critics: int = 2
    n_quantiles: int = 1  # the outputs of each critic
    dueling: bool = False
    rounds_actions: bool = False  # integer Boxes only; models of 0.1.0 learned with the fraction cut off
    key_order: tuple[str, ...] = ()  # in which a Dict's parts enter the network; by default the space's own
    options: Mapping[str, Any] = field(default_factory=dict)  # what one family alone reads, as JSON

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
            "options": dict(self.options),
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
    def has_own_extractor(self) -> bool:
        """Whether it is a plugin's."""
        return self.extractor not in EXTRACTORS

    @property
    def has_own_parts(self) -> bool:
        """Whether any of its modules is a plugin's."""
        return self.has_own_extractor or self.kind.own_networks is not None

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
        return self.squash_output or self.kind.squashes_actions

    @property
    def state_size(self) -> int:
        """The numbers that acting carries from each step of an episode to the next; 0 without a memory."""
        return self.kind.state_size(self)

    @property
    def kind(self) -> Family:
        if self.family not in FAMILIES:
            raise PluginError(f"No algorithm has networks called {self.family!r}. Load the plugin that does.")
        return FAMILIES[self.family]


class Family:
    """A kind of networks. Algorithms of one family take each other's models."""

    name: str
    squashes_actions: bool
    """Whether continuous actions are in [-1, 1], to be scaled. Otherwise they are only clipped."""
    exploration: Exploration = "sampling"
    """How it acts when it need not be deterministic: from noise, epsilon-greedily, or just the same."""
    acting: tuple[str, ...] = ()
    """The starts of the names of the weights that a deterministic action depends on."""
    statistics: tuple[str, ...] = ()
    """The ends of the names of those that are measured, and not trained."""
    own_networks: Callable[[Architecture, Any], Any] | None = None
    """A plugin's torch networks, which take the place of the family's. They have no fused form."""

    def is_searched(self, name: str) -> bool:
        """Whether an algorithm that takes no gradient perturbs the weights of this name."""
        return name.startswith(self.acting) and not name.endswith(self.statistics)

    def options(self, hyperparams: Any) -> dict[str, Any]:
        """The fields of `Architecture` that only this family reads."""
        return {}

    def state_size(self, architecture: Architecture) -> int:
        return 0

    def plan(self, architecture: Architecture, hyperparams: Hyperparams, n_features: int) -> Plan:
        """The weights after an extractor whose output is `n_features` wide."""
        return {}

    def initial_weights(
        self, architecture: Architecture, hyperparams: Hyperparams, built: Mapping[str, Floats], seed: int
    ) -> Mapping[str, Floats]:
        """First values for a new learner's weights. Those left out stay as they were `built`."""
        return {}

    def torch_networks(self, architecture: Architecture, hyperparams: Hyperparams) -> Any:
        raise NotImplementedError

    def fused_obstacle(self, architecture: Architecture) -> str | None:
        """Why it has no `fused_learner` for these networks."""
        return "the fused kernels do not cover a plugin's networks" if self.own_networks else None

    def fused_learner(self, architecture: Architecture, hyperparams: Hyperparams) -> Learner:
        raise NotImplementedError


FAMILIES: dict[str, Family] = {}
"""By name. A kind that one algorithm alone trains is added by that algorithm's folder."""
