"""The algorithms, described for forms and for the docs."""

from typing import Any

from rldeck.spec.catalogue import Catalogue, Record, ScriptKind
from rldeck.spec.definitions import list_definitions
from rldeck.spec.hyperparams import ActionKind
from rldeck.spec.scripts.settings import unused_settings


class AlgorithmInfo(Record):
    name: str
    title: str
    description: str
    action_spaces: tuple[ActionKind, ...]
    """The kinds of action space that it fits. Every algorithm takes every kind of observation."""
    off_policy: bool
    """Whether it learns from a replay buffer."""
    rollouts: bool
    """Whether it updates after each rollout of `n_steps` times `n_envs` steps."""
    search_space: dict[str, Any]
    """What a study searches if it is given no space. Where this is empty, a study needs one."""
    plugin: str | None
    """The file or module of the plugin that it comes from."""
    script: ScriptKind | None
    """Set where it is a function or a command that does its own training."""
    unused_settings: list[str]
    """The fields of a spec that do not apply to it."""
    own_checks: tuple[str, ...]
    """The plugin's validators, which run when a run starts and not at submission."""
    hyperparams: dict[str, Any]
    """The JSON Schema of its hyperparameters."""
    defaults: dict[str, Any]
    """Its hyperparameters under `preset: defaults`."""


def describe_algorithms(catalogue: Catalogue | None = None) -> list[AlgorithmInfo]:
    return [
        AlgorithmInfo(
            name=each.name,
            title=each.title,
            description=each.description,
            action_spaces=each.model.action_spaces,
            off_policy=each.model.replay,
            rollouts=each.model().rollout_size > 0,
            search_space=dict(each.model.search_space),
            plugin=each.plugin.source if each.plugin else None,
            script=each.script,
            unused_settings=unused_settings(each.script),
            own_checks=each.plugin.own_checks if each.plugin else (),
            hyperparams=each.model.model_json_schema(),
            defaults=each.model().model_dump(mode="json"),
        )
        for each in list_definitions(catalogue)
    ]
