"""What workers can run, so that a spec is checked before it is queued."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self, TypeVar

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
VecEnvType = Literal["dummy", "subproc", "native", "envpool", "compiled"]
MaskSource = Literal["method", "observation", "info", "none"]
ScriptKind = Literal["function", "command"]
Family = Literal[
    "classic_control", "toy_text", "box2d", "atari", "mujoco", "pybullet", "highway", "minigrid", "other"
]
_KINDS = {
    "environments": "env",
    "unavailable": "env",
    "wrappers": "wrapper",
    "callbacks": "callback",
    "extractors": "extractor",
    "algorithms": "algo",
}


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
    narrow_bytes: bool = False
    """Whether a Box of uint8 has other bounds than 0 and 255, as a board has. It is then no image."""
    spaces: dict[str, "SpaceInfo"] = Field(default_factory=dict)
    """The entries of a Dict, or of a Tuple under "0", "1" and so on."""

    @property
    def holds_pixels(self) -> bool:
        return self.kind == "box" and self.dtype == "uint8" and not self.narrow_bytes

    @property
    def is_image(self) -> bool:
        return self.holds_pixels and len(self.shape) == 3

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
    masks: MaskSource | None = None
    """Where it says which actions are valid: in `action_masks()`, or under `action_mask` in its observation
    or its info. Null where that is not known."""
    native_masks: bool = False
    """Whether its own vector form says so too."""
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
    made_with: dict[str, Any] | None = None
    """The arguments under which its spaces were found, where those are a submission's."""
    renders: bool = True
    """Whether it can be filmed."""
    vec_env_types: tuple[VecEnvType, ...] = ("dummy", "subproc")
    """The ways in which it can be vectorised. `auto` takes `compiled` where it applies, else the first."""
    vector_kwargs: dict[VecEnvType, tuple[str, ...]] = Field(default_factory=dict)
    """The arguments that its `native`, `envpool` and `compiled` forms can honour, where those are limited."""
    not_compiled: str | None = None
    """Why its compiled form cannot be used, if it has one."""
    compile_error: str | None = None
    """Why numba refuses its code under the arguments of `made_with`."""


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
    script: ScriptKind | None = None
    """Set where it does its own training."""
    return_tag: str | None = None
    """The tag under which a script says that it logs its return."""
    title: str
    description: str
    hyperparams: dict[str, Any]
    """The JSON Schema of its hyperparameters, in which each class names the class of ours that it extends."""
    own_checks: tuple[str, ...] = ()
    """The plugin's validators. They are code, so they run on a worker, when a run starts."""
    ignores_masks: str | None = None
    """The method of the plugin's that keeps it from masking actions, though it has `action_masking`."""


class Plugin(Record):
    """A file, package or module that a worker's operator has named."""

    name: str
    """Without its folder, which differs between machines."""
    folder: str
    """The folder from which it imports its neighbours."""
    entry: str
    """Its file, or its package's `__init__.py`, from that folder."""
    module: str | None = None
    """The name to import, where it was not given as a path."""
    version: str | None = None
    """That of an installed package, whose files are not copied."""
    digest: str
    """Of its sources."""
    saved_at: float = 0.0
    registers: tuple[str, ...] = ()
    """Names with their kind, such as `env:Mine-v0` and `algo:mine`."""
    needs: tuple[str, ...] = ()
    """What it uses of other plugins without importing them."""
    error: str | None = None
    """Why it does not load now. The rest then describes the last version that did."""

    @property
    def location(self) -> str:
        return self.name if self.version else f"{self.folder.rstrip('/')}/{self.entry}"

    def is_same_plugin(self, other: "Plugin") -> bool:
        """In any version. Many are called `env.py`, so one in another folder must register alike too."""
        if self.location == other.location:
            return True
        ours, theirs = ({re.sub(r"-v\d+$", "", name) for name in each.registers} for each in (self, other))
        return self.name.removesuffix(".py") == other.name.removesuffix(".py") and bool(ours & theirs)


AnyPlugin = TypeVar("AnyPlugin", bound=Plugin)


def needed_plugins(plugins: Sequence[AnyPlugin], names: Iterable[str]) -> list[AnyPlugin]:
    """Those that register the names, and those that they need, in order. Of two with a name, the later."""
    owners = {name: index for index, plugin in enumerate(plugins) for name in plugin.registers}
    wanted, found = list(names), set()
    while wanted:
        if (index := owners.get(wanted.pop())) is not None and index not in found:
            found.add(index)
            wanted += plugins[index].needs
    return [plugins[index] for index in sorted(found)]


def find_same_plugin(pinned: Plugin, plugins: Iterable[Plugin]) -> Plugin | None:
    """The one among them whose snapshot `pinned` is. An installed one must have its version."""
    same = [each for each in plugins if each.is_same_plugin(pinned) and each.version == pinned.version]
    return max(same, key=lambda each: each.location == pinned.location, default=None)


class Catalogue(Record):
    """What one worker can do, or several together."""

    environments: dict[str, EnvInfo] = Field(default_factory=dict)
    unavailable: dict[str, str] = Field(default_factory=dict)
    """Registered ids that cannot be made, each with the reason."""
    wrappers: dict[str, PluginInfo] = Field(default_factory=dict)
    callbacks: dict[str, PluginInfo] = Field(default_factory=dict)
    extractors: dict[str, PluginInfo] = Field(default_factory=dict)
    algorithms: dict[str, PluginAlgorithm] = Field(default_factory=dict)
    plugins: tuple[Plugin, ...] = ()
    devices: tuple[str, ...] = ("cpu",)
    """Such as `cpu`, `cuda:0` and `mps`."""
    unusable_devices: dict[str, str] = Field(default_factory=dict)
    """GPUs that torch cannot compute on, each with the reason."""
    memory: int | None = None
    """Bytes of memory; null where unknown."""
    cores: tuple[int, ...] = ()
    """How many cores it may use; for several workers, each number once. Empty where unknown."""
    allow_paths: bool = False
    """Whether the operator lets environment arguments name files."""
    writes_onnx: bool = True
    """Whether the `onnx` extra is installed."""
    guest: bool = False
    """Whether a command started the worker for its plugins. It then takes only the jobs that need one."""

    @property
    def names(self) -> tuple[str, ...]:
        """All that it holds, as `Plugin.registers` writes it."""
        return tuple(f"{kind}:{name}" for field, kind in _KINDS.items() for name in getattr(self, field))

    def plugin_of(self, name: str) -> Plugin | None:
        return next((plugin for plugin in reversed(self.plugins) if name in plugin.registers), None)

    def with_entries(self, other: "Catalogue", names: Iterable[str], *, untried: bool = False) -> Self:
        """With what `other` holds under these names.

        With `untried`, what environments did with their default arguments is left out: a spec has its own.
        """
        taken = set(names)
        if not taken:
            return self
        update = {
            field: {key: each for key, each in getattr(self, field).items() if f"{kind}:{key}" not in taken}
            | {key: each for key, each in getattr(other, field).items() if f"{kind}:{key}" in taken}
            for field, kind in _KINDS.items()
        }
        unknown = {"observation_space": None, "action_space": None, "masks": None, "default_failure": None}
        for key in (*other.environments, *other.unavailable) if untried else ():
            if f"env:{key}" in taken:
                info = other.environments.get(key) or EnvInfo(id=key)
                update["environments"][key] = info.model_copy(update=unknown)
                update["unavailable"].pop(key, None)
        return self.model_copy(update=update)

    def with_environment(self, info: EnvInfo | None) -> Self:
        return self.model_copy(update={"environments": self.environments | {info.id: info}}) if info else self


def merge_catalogues(catalogues: Iterable[Catalogue]) -> Catalogue:
    """What at least one worker can do. Paths are allowed only where every worker allows them.

    Where workers differ on a plugin, the version that was saved last is described.
    """
    parts = list(catalogues)
    hosts = [part for part in parts if not part.guest] or parts
    environments = {id_: info for part in parts for id_, info in part.environments.items()}
    plugins = sorted(
        ((each, part) for part in parts for each in part.plugins), key=lambda each: each[0].saved_at
    )
    merged = Catalogue(
        algorithms={name: info for part in parts for name, info in part.algorithms.items()},
        plugins=tuple(dict.fromkeys(plugin for plugin, _ in plugins)),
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
        unusable_devices={name: reason for part in parts for name, reason in part.unusable_devices.items()},
        memory=max((part.memory for part in parts if part.memory is not None), default=None),
        cores=tuple(sorted({count for part in parts for count in part.cores})),
        allow_paths=bool(parts) and all(part.allow_paths for part in hosts),
        guest=bool(parts) and all(part.guest for part in parts),
        writes_onnx=not parts or any(part.writes_onnx for part in parts),
    )
    for plugin, part in plugins if len(parts) > 1 else ():
        merged = merged.with_entries(part, plugin.registers)
    return merged
