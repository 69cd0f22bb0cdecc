"""Tuned and fast hyperparameters, and named variants, read from the YAML files beside this module.

A plugin's algorithm has those of the built-in one that it extends, under the defaults that it changes.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from pydantic import Field, TypeAdapter, ValidationError

from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS
from rldeck.spec.catalogue import Catalogue, Family, Record
from rldeck.spec.definitions import Definition, list_definitions
from rldeck.spec.errors import show, suggest
from rldeck.spec.expressions import read_expression
from rldeck.spec.policies import OptimizerName
from rldeck.spec.replay import BufferName
from rldeck.text import listed

FORMAT = 1
FAST = "fast"
_DESCRIPTIONS = {"tuned": "Tuned by RL Baselines3 Zoo.", FAST: "The least time to a solved task."}
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAY_BE_EXPRESSIONS = ("policy_kwargs", "optimizer_kwargs", "replay_buffer_kwargs", "normalize", "env_kwargs")
# Mappings that are one value. So is a schedule, and each argument of an environment.
_WHOLE = ("net_arch", "features_extractor_kwargs", "env_wrapper", "callback")
# The fields that name a class, each with the field of its arguments, and its reader.
_CLASSES: dict[str, tuple[str, TypeAdapter[Any]]] = {
    "optimizer_class": ("optimizer_kwargs", TypeAdapter(OptimizerName)),
    "replay_buffer_class": ("replay_buffer_kwargs", TypeAdapter(BufferName)),
}


class PresetInfo(Record):
    """Hyperparameters that a submission's own are laid over."""

    name: str
    """What a spec's `preset` says."""
    algo: str
    env_id: str | None = None
    """The environment that it was tuned for, or `atari` for every Atari game; null where it suits any."""
    description: str
    n_timesteps: int | None = None
    hyperparams: dict[str, Any] = Field(default_factory=dict)


def _entries(stem: str) -> list[dict[str, Any]]:
    source = files(__name__) / f"{stem}.yaml"
    if not source.is_file():
        return []
    document = yaml.load(source.read_bytes(), _LOADER)
    if document["format"] != FORMAT:
        raise RuntimeError(f"{source.name} has format {document['format']}; this version reads {FORMAT}.")
    return list(document["presets"])


@cache
def _by_environment(algo: str, name: str) -> dict[str, PresetInfo]:
    return {
        env_id: PresetInfo(
            name=name,
            algo=algo,
            env_id=env_id,
            description=entry.get("description", _DESCRIPTIONS[name]),
            n_timesteps=entry["n_timesteps"],
            hyperparams=entry["hyperparams"],
        )
        for entry in _entries(f"{algo}_{name}" if name == FAST else algo)
        for env_id in entry["envs"]
    }


@cache
def _named(algo: str) -> dict[str, PresetInfo]:
    defaults = {"name": "defaults", "description": "The algorithm's defaults, whatever the environment."}
    entries = [defaults, *_entries(f"{algo}_variants")]
    return {entry["name"]: PresetInfo(algo=algo, **entry) for entry in entries}


def list_presets(catalogue: Catalogue | None = None) -> list[PresetInfo]:
    return [
        _for(algorithm, preset).model_copy(deep=True)
        for algorithm in list_definitions(catalogue)
        for presets in (
            _named(algorithm.ancestor),
            _by_environment(algorithm.ancestor, FAST),
            _by_environment(algorithm.ancestor, "tuned"),
        )
        for preset in presets.values()
    ]


def find_preset(name: str, algorithm: Definition, env_id: str, family: Family) -> PresetInfo:
    """The preset by that name. For an environment that has none, `fast` is `tuned`, and that `defaults`."""
    named = _named(algorithm.ancestor)
    key = name.lower().replace("_", "-").replace("prioritised", "prioritized")
    if key not in (known := [*_DESCRIPTIONS, *named]):
        raise ValueError(f"Unknown preset {show(name)} for {algorithm.name}.{suggest(name, known)}")
    if key == FAST:
        if fast := _by_environment(algorithm.ancestor, FAST).get(env_id):
            return _for(algorithm, fast)
        key = "tuned"
    every_tuned = _by_environment(algorithm.ancestor, "tuned")
    tuned = every_tuned.get(env_id) or every_tuned.get(family)
    if tuned is None or key == "defaults":
        return _for(algorithm, named.get(key, named["defaults"]))
    tuned = _for(algorithm, tuned)
    if key == "tuned":
        return tuned
    hyperparams = overlay(tuned.hyperparams, named[key].hyperparams)
    return tuned.model_copy(update={"name": key, "hyperparams": hyperparams})


def where_fast() -> str:
    """The algorithms and environments that have a fast preset, in words."""
    found = {algo: list(_by_environment(algo, FAST)) for algo in BUILT_IN_ALGORITHMS}
    return "; ".join(f"{algo} on {listed(env_ids, most=10)}" for algo, env_ids in found.items() if env_ids)


def _for(algorithm: Definition, preset: PresetInfo) -> PresetInfo:
    """A plugin's own defaults go before tuned values, but not before a variant, which was asked for."""
    if algorithm.plugin is None:
        return preset
    own, theirs = algorithm.own_defaults, preset.hyperparams
    hyperparams = overlay(theirs, own) if preset.env_id else overlay(own, theirs)
    return preset.model_copy(update={"algo": algorithm.name, "hyperparams": hyperparams})


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` over `base`. Mappings of options are merged key by key; any other value is replaced."""
    merged = dict(base)
    for choice, (arguments, reader) in _CLASSES.items():
        if choice in changes and choice in base and not _is_same_class(reader, changes[choice], base[choice]):
            merged.pop(arguments, None)  # they were meant for another class
    for key, value in changes.items():
        earlier, options = merged.get(key), value
        if key in _MAY_BE_EXPRESSIONS:
            earlier, options = read_options(earlier), read_options(options)
        if not (isinstance(earlier, dict) and isinstance(options, dict)):
            merged[key] = value
        elif key == "env_kwargs":
            merged[key] = earlier | options
        elif key not in _WHOLE and "schedule" not in options:
            merged[key] = overlay(earlier, options)
        else:
            merged[key] = value
    return merged


def _is_same_class(reader: TypeAdapter[Any], one: object, other: object) -> bool:
    """However each is spelled: `her` is `HerReplayBuffer`."""
    try:
        return bool(reader.validate_python(one) == reader.validate_python(other))
    except ValidationError:  # which is reported later, with its field
        return one == other


def read_options(value: object) -> Any:
    """What a `dict(...)` string spells. A faulty one is left for validation to report, with its field."""
    try:
        return read_expression(value)
    except ValueError:
        return value
