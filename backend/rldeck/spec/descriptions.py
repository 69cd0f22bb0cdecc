"""The algorithms, wrappers and callbacks, described for forms and for the docs."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from rldeck.spec.algorithms import HYPERPARAMS, Algo
from rldeck.spec.catalogue import Record
from rldeck.spec.components import CALLBACKS, WRAPPERS
from rldeck.spec.hyperparams import ActionKind, OffPolicyHyperparams


class AlgorithmInfo(Record):
    name: Algo
    title: str
    description: str
    action_spaces: tuple[ActionKind, ...]
    """The kinds of action space that it fits. Every algorithm takes every kind of observation."""
    off_policy: bool
    """Whether it learns from a replay buffer."""
    hyperparams: dict[str, Any]
    """The JSON Schema of its hyperparameters."""
    defaults: dict[str, Any]
    """Its hyperparameters under `preset: defaults`."""


class ComponentInfo(Record):
    """A built-in wrapper or callback."""

    name: str
    description: str
    arguments: dict[str, Any]
    """The JSON Schema of its arguments."""


def describe_algorithms() -> list[AlgorithmInfo]:
    return [
        AlgorithmInfo(
            name=name,
            title=model.title,
            description=inspect.getdoc(model) or "",
            action_spaces=model.action_spaces,
            off_policy=issubclass(model, OffPolicyHyperparams),
            hyperparams=model.model_json_schema(),
            defaults=model().model_dump(mode="json"),
        )
        for name, model in HYPERPARAMS.items()
    ]


def describe_wrappers() -> list[ComponentInfo]:
    return _describe(WRAPPERS)


def describe_callbacks() -> list[ComponentInfo]:
    return _describe(CALLBACKS)


def _describe(models: Mapping[str, type[BaseModel]]) -> list[ComponentInfo]:
    return [
        ComponentInfo(name=name, description=inspect.getdoc(model) or "", arguments=model.model_json_schema())
        for name, model in models.items()
    ]
