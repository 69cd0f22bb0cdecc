"""What workers can run, so that a spec is checked before it is queued."""

import math
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

SpaceKind = Literal["box", "discrete", "multi_discrete", "multi_binary", "dict", "tuple", "other"]
SPACE_NAMES = {
    "box": "Box",
    "discrete": "Discrete",
    "multi_discrete": "MultiDiscrete",
    "multi_binary": "MultiBinary",
    "dict": "Dict",
    "tuple": "Tuple",
}
VecEnvType = Literal["dummy", "subproc", "native", "envpool"]
Family = Literal[
    "classic_control", "toy_text", "box2d", "atari", "mujoco", "pybullet", "highway", "minigrid", "other"
]


class Record(BaseModel):
    """Ignores unknown keys, so that an older server can read what a newer worker publishes."""

    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class SpaceInfo(Record):
    """A Gymnasium space, as far as validation needs it."""

    kind: SpaceKind
    shape: tuple[int, ...] = ()
    dtype: str = "float32"
    n: int | None = None
    """The number of choices of a Discrete."""
    nvec: tuple[int, ...] = ()
    """The numbers of choices of a MultiDiscrete, flattened."""
    bounded: bool = True
    """Whether every bound of a Box is finite."""
    huge_bounds: tuple[float, float] | None = None
    """A Box's lowest and highest bound, where they are so far apart that they stand for no limit."""
    spaces: dict[str, "SpaceInfo"] = Field(default_factory=dict)
    """The entries of a Dict, or of a Tuple under "0", "1" and so on."""

    @property
    def is_image(self) -> bool:
        return self.kind == "box" and len(self.shape) == 3 and self.dtype == "uint8"

    @property
    def image_shape(self) -> tuple[int, ...]:
        """An image's channels, height and width. The channels are whichever end is shorter."""
        return self.shape if self.shape[0] < self.shape[-1] else (self.shape[-1], *self.shape[:-1])

    @property
    def leaves(self) -> list["SpaceInfo"]:
        return [leaf for space in self.spaces.values() for leaf in space.leaves] or [self]

    @property
    def flat_size(self) -> int:
        """The length as one vector, with choices one-hot."""
        if self.kind in ("dict", "tuple"):
            return sum(space.flat_size for space in self.spaces.values())
        return self.n or sum(self.nvec) or math.prod(self.shape)

    def __str__(self) -> str:
        if self.kind not in SPACE_NAMES:
            return "an unsupported space"
        parts = [f"{key}: {space}" if self.kind == "dict" else space for key, space in self.spaces.items()]
        sizes = [self.n] if self.n else self.nvec or self.shape
        return f"{SPACE_NAMES[self.kind]}({', '.join(map(str, parts or sizes))})"


class EnvInfo(Record):  # type: ignore[no-redef]  # mypy's pydantic plugin adds **kwargs too
    """An environment that a worker can make. Its spaces are those under its default arguments."""

    id: str
    family: Family = "other"
    observation_space: SpaceInfo | None = None
    """Null where it is not known before the environment is made."""
    action_space: SpaceInfo | None = None
    max_episode_steps: int | None = None
    reward_threshold: float | None = None
    kwargs: tuple[str, ...] | None = None
    """The names of its arguments; null where it takes any."""
    required_kwargs: tuple[str, ...] = ()
    """The arguments that have no default."""
    default_failure: str | None = None
    """Why it fails with its default arguments. Others may do."""
    single_instance: bool = False
    """Whether its class says that it allows only one. It is then made for nothing but a job."""
    renders: bool = True
    """Whether it can be filmed."""
    vec_env_types: tuple[VecEnvType, ...] = ("dummy", "subproc")
    """The ways in which it can be vectorised. The first is the default."""
    vector_kwargs: dict[VecEnvType, tuple[str, ...]] = Field(default_factory=dict)
    """The arguments that its `native` and `envpool` forms can honour, where those are limited."""


class PluginInfo(Record):  # type: ignore[no-redef]
    """A wrapper, callback or feature extractor that a plugin has registered."""

    description: str = ""
    kwargs: tuple[str, ...] | None = None
    """The names of its arguments; null where it takes any."""


class PluginAlgorithm(Record):
    """An algorithm that a plugin has registered."""

    source: str
    """The plugin's file or module."""
    digest: str
    """Of the files that define it. Two workers have the same algorithm if they have the same digest."""
    networks: str
    """The kind of networks that it trains."""
    title: str
    description: str
    hyperparams: dict[str, Any]
    """The JSON Schema of its hyperparameters, in which each class names the class of ours that it extends."""
    own_checks: tuple[str, ...] = ()
    """The plugin's validators. They are code, so they run on a worker, when a run starts."""


class Catalogue(Record):
    """What one worker can do, or several together."""

    environments: dict[str, EnvInfo] = Field(default_factory=dict)
    unavailable: dict[str, str] = Field(default_factory=dict)
    """Registered ids that cannot be made, each with the reason."""
    wrappers: dict[str, PluginInfo] = Field(default_factory=dict)
    callbacks: dict[str, PluginInfo] = Field(default_factory=dict)
    extractors: dict[str, PluginInfo] = Field(default_factory=dict)
    algorithms: dict[str, PluginAlgorithm] = Field(default_factory=dict)
    disputed: tuple[str, ...] = ()
    """The algorithms of which workers have different versions."""
    devices: tuple[str, ...] = ("cpu",)
    """Such as `cpu`, `cuda:0` and `mps`."""
    memory: int | None = None
    """Bytes of memory; null where unknown."""
    allow_paths: bool = False
    """Whether the operator lets environment arguments name files."""
    writes_onnx: bool = True
    """Whether the `onnx` extra is installed."""


def merge_catalogues(catalogues: Iterable[Catalogue]) -> Catalogue:
    """What at least one worker can do. Paths are allowed only where every worker allows them."""
    parts = list(catalogues)
    environments = {id_: info for part in parts for id_, info in part.environments.items()}
    offers = [offer for part in parts for offer in part.algorithms.items()]
    algorithms = dict(offers)
    disputed = {name for name, offer in offers if offer.digest != algorithms[name].digest}
    return Catalogue(
        algorithms=algorithms,
        disputed=tuple(sorted(disputed.union(*(part.disputed for part in parts)))),
        environments=environments,
        unavailable={
            id_: reason
            for part in parts
            for id_, reason in part.unavailable.items()
            if id_ not in environments
        },
        wrappers={name: info for part in parts for name, info in part.wrappers.items()},
        callbacks={name: info for part in parts for name, info in part.callbacks.items()},
        extractors={name: info for part in parts for name, info in part.extractors.items()},
        devices=tuple(sorted({"cpu", *(device for part in parts for device in part.devices)})),
        memory=max((part.memory for part in parts if part.memory is not None), default=None),
        allow_paths=bool(parts) and all(part.allow_paths for part in parts),
        writes_onnx=not parts or any(part.writes_onnx for part in parts),
    )
