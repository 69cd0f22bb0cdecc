"""The algorithms that a spec can name, built in or from a plugin."""

import inspect
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, get_origin

from pydantic import BaseModel

from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS
from rldeck.spec.catalogue import Catalogue, PluginAlgorithm, ScriptKind
from rldeck.spec.errors import closest
from rldeck.spec.hyperparams import Hyperparams
from rldeck.spec.plugins.definition import DEFINED
from rldeck.spec.plugins.schema import OWN_DEFAULTS, our_class
from rldeck.spec.plugins.stand_in import stand_in
from rldeck.spec.scripts.hyperparams import ScriptHyperparams
from rldeck.spec.values import chooser

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Definition:
    name: str
    model: type[Hyperparams]
    """Its hyperparameters. For a plugin's algorithm, a class that stands in for the plugin's."""
    plugin: PluginAlgorithm | None = None

    @property
    def title(self) -> str:
        return (self.plugin or self.model).title

    @property
    def description(self) -> str:
        return self.plugin.description if self.plugin else inspect.getdoc(self.model) or ""

    @property
    def script(self) -> ScriptKind | None:
        return self.plugin.script if self.plugin else None

    @property
    def ancestor(self) -> str:
        """The built-in algorithm that it is or extends; empty if there is none."""
        names: dict[type, str] = {model: name for name, model in BUILT_IN_ALGORITHMS.items()}
        return names.get(our_class(self.model), "")

    @property
    def own_defaults(self) -> dict[str, Any]:
        """The defaults that a plugin lays over its parent's."""
        return self.plugin.hyperparams.get(OWN_DEFAULTS, {}) if self.plugin else {}

    def own_values(self, hyperparams: Hyperparams) -> dict[str, Any]:
        """The values of the fields that a plugin adds, where they are not its defaults."""
        if isinstance(hyperparams, ScriptHyperparams):
            return hyperparams.changed
        return _added(hyperparams, self.model()) if self.plugin else {}


def _added(model: BaseModel, defaults: BaseModel) -> dict[str, Any]:
    values, usual = model.model_dump(mode="json"), defaults.model_dump(mode="json")
    added = {}
    for name, value in model:
        if isinstance(value, BaseModel) and isinstance(default := getattr(defaults, name, None), BaseModel):
            added[name] = _added(value, default)
        elif isinstance(value, Enum) or get_origin(type(model).model_fields[name].annotation) is Literal:
            continue  # the plugin's own words
        elif name not in our_class(type(model)).model_fields and values[name] != usual.get(name):
            added[name] = values[name]
    return added


def list_definitions(catalogue: Catalogue | None = None) -> list[Definition]:
    definitions = [Definition(name, model) for name, model in BUILT_IN_ALGORITHMS.items()]
    for name, plugin in sorted(_plugins(catalogue).items()):
        try:
            definitions.append(_of_plugin(name, plugin))
        except ValueError as error:
            logger.warning("%s", error)
    return definitions


def find_definition(name: str, catalogue: Catalogue | None = None) -> Definition:
    """Raises `ValueError` where the name does not stand for one algorithm."""
    plugins = _plugins(catalogue)
    names = (*BUILT_IN_ALGORITHMS, *plugins)
    try:
        name = name if name in names else chooser("algorithm", names)(name)
    except ValueError as error:
        if closest(name, names):
            raise
        raise ValueError(f"{error} For another, start a worker with its --plugin.") from None
    if name in BUILT_IN_ALGORITHMS:
        return Definition(name, BUILT_IN_ALGORITHMS[name])
    return _of_plugin(name, plugins[name])


def is_command(name: str, catalogue: Catalogue) -> bool:
    with suppress(ValueError):
        return find_definition(name, catalogue).script == "command"
    return False


def _plugins(catalogue: Catalogue | None) -> Mapping[str, PluginAlgorithm]:
    """The workers', or those of this process where nothing is known of any worker."""
    if catalogue and (catalogue.environments or catalogue.algorithms):
        offered = catalogue.algorithms
    else:
        offered = {name: each.published for name, each in DEFINED.items()}
    return {name: plugin for name, plugin in offered.items() if name not in BUILT_IN_ALGORITHMS}


def _of_plugin(name: str, plugin: PluginAlgorithm) -> Definition:
    try:
        return Definition(name, stand_in(plugin.hyperparams), plugin)
    except ValueError as error:
        raise ValueError(f"{name} is from a worker with another version of rldeck. {error}") from None
