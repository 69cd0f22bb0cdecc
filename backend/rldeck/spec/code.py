"""The plugin code that an experiment is pinned to, and which plugins a spec needs."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pydantic import Field

from rldeck.spec.catalogue import EnvInfo, Plugin, Record, needed_plugins
from rldeck.spec.submission import Spec


class PinnedPlugin(Plugin):
    """A plugin as it was at a submission. Its digest names its snapshot."""

    git_commit: str | None = None
    git_dirty: bool | None = None
    """Whether the snapshot's files differed from that commit's."""
    packages: dict[str, str] = Field(default_factory=dict)
    """The versions of the installed packages that it imports."""
    data: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each file that it reads. Paths under the plugin's folder are relative to it."""
    named_files: dict[str, str] = Field(default_factory=dict)
    """Likewise for files that its source names, and that it was not seen to read. They may be outputs."""


class Code(Record):
    """With no plugins, it says that none is used."""

    digest: str = ""
    git_commit: str | None = None
    git_dirty: bool | None = None
    plugins: tuple[PinnedPlugin, ...] = ()
    """In the order in which they are loaded."""
    environment: EnvInfo | None = None
    """A plugin's environment, as it was made with the spec's arguments."""
    pinned_late: bool = False
    """Whether the experiment had results before it was pinned, which may be of other code."""

    @classmethod
    def of(cls, plugins: Sequence[PinnedPlugin]) -> Self:
        in_git = [plugin for plugin in plugins if plugin.git_commit]
        return cls(
            digest=_joined(plugin.digest for plugin in plugins),
            git_commit=in_git[0].git_commit if in_git else None,
            git_dirty=any(plugin.git_dirty for plugin in in_git) if in_git else None,
            plugins=tuple(plugins),
        )

    @property
    def packages(self) -> dict[str, str]:
        return {name: version for plugin in self.plugins for name, version in plugin.packages.items()}

    @property
    def data(self) -> dict[str, str]:
        return {path: digest for plugin in self.plugins for path, digest in plugin.data.items()}

    def only(self, names: Iterable[str]) -> Self:
        """Without the plugins that these names do not need."""
        return self.of(needed_plugins(self.plugins, names))

    def changed_since(self, earlier: "Code") -> list[str]:
        """The plugins and data files that both have, in different versions."""
        pairs = [(mine, old) for mine in self.plugins for old in earlier.plugins if mine.is_same_plugin(old)]
        files = [path for path, digest in self.data.items() if earlier.data.get(path, digest) != digest]
        return [*(mine.name for mine, old in pairs if mine.digest != old.digest), *files]

    def under(self, other: "Code", spec: Spec) -> Self:
        """For playing a model of `spec`, which was trained with this code, in the environment of `other`."""
        theirs = other.only(environment_names(spec)).plugins
        ours = [mine for mine in self.plugins if not any(map(mine.is_same_plugin, theirs))]
        return self.of([*ours, *theirs]).only(playing_names(spec))


def bare_environment_names(spec: Spec) -> dict[str, str]:
    """What a plugin would have to register to have a part in the environment, each with the spec's field."""
    # One environment may make another, whose id it is given.
    arguments = {"eval_env_kwargs": spec.eval_env_kwargs or {}, "env_kwargs": spec.env_kwargs}
    inner = {
        f"env:{value}": field
        for field, kwargs in arguments.items()
        for value in kwargs.values()
        if isinstance(value, str)
    }
    return inner | {f"env:{spec.env_id}": "env_id"}


def _wrapper_names(spec: Spec) -> dict[str, str]:
    return {f"wrapper:{each.name}": "hyperparams.env_wrapper" for each in spec.hyperparams.env_wrapper}


def environment_names(spec: Spec) -> dict[str, str]:
    return bare_environment_names(spec) | _wrapper_names(spec)


def model_names(spec: Spec) -> dict[str, str]:
    names = {f"algo:{spec.algo}": "algo"}
    if extractor := spec.hyperparams.policy_kwargs.features_extractor_class:
        names[f"extractor:{extractor}"] = "hyperparams.policy_kwargs.features_extractor_class"
    return names


def agent_names(spec: Spec) -> dict[str, str]:
    """All that stands between the bare environment's observations and its actions."""
    return _wrapper_names(spec) | model_names(spec)


def playing_names(spec: Spec) -> dict[str, str]:
    return environment_names(spec) | model_names(spec)


def training_names(spec: Spec) -> dict[str, str]:
    return playing_names(spec) | {f"callback:{each.name}": "callbacks" for each in spec.callbacks}


def names_in(space: object) -> dict[str, str]:
    """Any text in a search space may name a wrapper, an extractor or an inner environment."""
    if isinstance(space, str):
        return {f"{kind}:{space}": "space" for kind in ("env", "extractor", "wrapper")}
    parts = [*space, *space.values()] if isinstance(space, dict) else space if isinstance(space, list) else ()
    return {name: field for part in parts for name, field in names_in(part).items()}


def load_code(stored: Mapping[str, object] | None) -> Code | None:
    """None where nothing is pinned yet."""
    return None if stored is None else Code.model_validate(stored)


def _joined(digests: Iterable[str]) -> str:
    parts = sorted(digests)
    return hashlib.sha256(" ".join(parts).encode()).hexdigest() if len(parts) > 1 else "".join(parts)
