"""The mistakes in a plugin's classes that show without training, each refused by the name at fault."""

from __future__ import annotations

import difflib
import functools
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import CodeType
from typing import Any

import numpy as np

from rldeck.spec import Hyperparams
from rldeck.spec.plugins.definition import is_plugins
from rldeck_engine.nets.answers import described
from rldeck_engine.plugins import PluginError

_LOSSES = ("_loss", "_losses")
# What chooses an action or judges one, and so has to mind the masks.
_MASKING_METHODS = (
    "explore",
    "update",
    "optimize",
    "epoch",
    "differentiate",
    "assess",
    "next_values",
    "step",
)
_IN_SB3 = {"train": "update", "collect_rollouts": "step"}


def refuse_mistakes(algorithm: type[Any], hyperparams: type[Hyperparams], networks: Any) -> None:
    _check_methods(algorithm, networks)
    _check_hyperparams(algorithm, hyperparams)
    _check_class_variables(algorithm)
    classes = [algorithm, hyperparams, *filter(None, [networks])]
    used = _names_used(classes)
    for kind in classes:
        for own in filter(is_plugins, kind.__mro__):
            _check_init(own)
            _check_spelling(own, kind, used)


def _check_methods(algorithm: type[Any], networks: type[Any] | None) -> None:
    missing = [(algorithm, name) for name in sorted(algorithm.__abstractmethods__)]
    if networks is not None and networks.act.__qualname__ == "Networks.act":
        missing.append((networks, "act"))
    for kind, name in missing:
        arguments = ", ".join(inspect.signature(getattr(kind, name)).parameters)
        raise PluginError(f"{kind.__name__} lacks the method {name}({arguments}).")


def _check_hyperparams(algorithm: type[Any], hyperparams: type[Hyperparams]) -> None:
    """A class reads the fields of the one that it annotates `hyperparams` with."""
    for base in algorithm.__mro__:
        expected = inspect.get_annotations(base).get("hyperparams")
        if isinstance(expected, str):
            expected = getattr(sys.modules.get(base.__module__), expected, None)
        if not (isinstance(expected, type) and issubclass(expected, Hyperparams)):
            continue
        for name in expected.model_fields:
            if name not in hyperparams.model_fields and not hasattr(hyperparams, name):
                raise PluginError(
                    f"{hyperparams.__name__} lacks the field {name}, which {base.__name__} needs. Register "
                    f"{algorithm.__name__} with hyperparams={expected.__name__}, or with a subclass of that."
                )


def _check_class_variables(algorithm: type[Any]) -> None:
    unsaved = {"unsaved", *algorithm.all_unsaved()}
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    for own in filter(is_plugins, algorithm.__mro__):
        for name, value in vars(own).items():
            mutable = isinstance(value, (list, dict, set, deque, np.ndarray, np.random.Generator, tensor))
            if (mutable or hasattr(value, "load_state_dict")) and name not in unsaved and name[:2] != "__":
                raise PluginError(
                    f"{own.__name__}.{name} belongs to the class, so runs would share it and a resume would "
                    "lose it. Make it in __init__ or, if it never changes, name it in `unsaved`."
                )


def _check_init(own: type) -> None:
    code = getattr(inspect.unwrap(vars(own).get("__init__", object)), "__code__", None)
    if code and own.__bases__ != (object,) and "__init__" not in _names_in(code):
        raise PluginError(f"{own.__name__}.__init__ must call super().__init__.")


def _check_spelling(own: type, kind: type, used: set[str]) -> None:
    """A method or field that nothing uses, and that is much like an inherited one, was meant to be that."""
    inherited = {name for base in kind.__mro__ if base is not own for name in _members(base)}
    for name in _members(own):
        if name in inherited or name in used or name.startswith("_"):
            continue
        public = sorted(other for other in inherited if not other.startswith("_"))
        meant = difflib.get_close_matches(name, public, n=1, cutoff=0.8)
        if not meant and name.endswith((*_LOSSES, "loss")) and not issubclass(kind, Hyperparams):
            meant = [other for other in public if other.endswith(_LOSSES)]
        if not meant and _IN_SB3.get(name) in inherited:
            meant = [_IN_SB3[name]]
        if meant:
            raise PluginError(
                f"{own.__name__}.{name} replaces nothing that it inherits, and nothing uses it. Did you mean "
                f"{' or '.join(meant)}? If not, give it another name."
            )


def _members(kind: type) -> list[str]:
    """The methods that a class defines itself, and its fields if it is one of hyperparameters."""
    fields = inspect.get_annotations(kind) if issubclass(kind, Hyperparams) else ()
    return [*fields, *(name for name, value in vars(kind).items() if any(_code_of(value)))]


def _names_used(classes: Iterable[type]) -> set[str]:
    """Every name and text in the code of these classes, and of the plugin's modules that they are in."""
    bases = {base for kind in classes for base in kind.__mro__}
    modules = {base.__module__ for base in bases if is_plugins(base)}
    neighbours = [
        value
        for module in modules & sys.modules.keys()
        for value in vars(sys.modules[module]).values()
        if (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__ in modules
    ]
    parts = [*bases, *neighbours]
    members = [
        member for part in parts for member in (vars(part).values() if inspect.isclass(part) else [part])
    ]
    return {name for member in members for code in _code_of(member) for name in _names_in(code)}


def _code_of(member: Any) -> Iterator[CodeType]:
    if isinstance(member, property):
        member = member.fget
    elif isinstance(member, functools.cached_property):
        member = member.func
    elif isinstance(member, classmethod | staticmethod):
        member = member.__func__
    if inspect.isfunction(member):
        yield inspect.unwrap(member).__code__


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str):
            yield constant


def ignores_masks(algorithm: type[Any], networks: Any) -> str | None:
    """The first of a plugin's methods that would choose or learn as if every action were valid.

    The networks' must take the masks. An algorithm's must name them, or hand over to a method that does.
    """
    for name in ("act", "forward") if networks is not None else ():
        owner = next(base for base in networks.__mro__ if name in vars(base))
        if is_plugins(owner) and "masks" not in inspect.signature(vars(owner)[name]).parameters:
            return f"{owner.__name__}.{name}"
    handing_over = {*_MASKING_METHODS, "best_next_actions", "masks", "next_masks"}
    for own in filter(is_plugins, algorithm.__mro__):
        for name in _MASKING_METHODS:
            for code in _code_of(vars(own).get(name)):
                # An optimiser has a `step` too, and a target an `update`.
                names = set(_names_in(code))
                if not names & (handing_over - {"step", "update"}) and not {"super", name} <= names:
                    return f"{own.__name__}.{name}"
    return None


def guard_losses(algorithm: type[Any]) -> None:
    """From now on each built-in loss that it replaces checks its result, which torch would broadcast."""
    built_in = {name for base in algorithm.__mro__ if not is_plugins(base) for name in vars(base)}
    for name in built_in:
        owner = next(base for base in algorithm.__mro__ if name in vars(base))
        method = vars(owner)[name]
        is_replaced = name.endswith(_LOSSES) and is_plugins(owner) and inspect.isfunction(method)
        if is_replaced and not hasattr(method, "is_guarded"):
            setattr(owner, name, _guarded(method, f"{owner.__name__}.{name}"))


def _guarded(method: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(method)
    def guarded(self: object, *arguments: Any, **named: Any) -> Any:
        loss, predicted = method(self, *arguments, **named), next(iter([*arguments, *named.values()]))
        shape = tuple(predicted.shape) if name.endswith("_losses") else ()
        if not hasattr(loss, "requires_grad") or loss.shape != shape:
            wanted = f"a tensor of shape {shape}" if shape else "a tensor of one number, such as a mean"
            raise PluginError(f"{name} must return {wanted}, not {described(loss)}.")
        # A plain zero is how a term is switched off.
        if getattr(predicted, "requires_grad", False) and not loss.requires_grad and loss.any():
            raise PluginError(f"{name} returned a loss with no gradient. Is it detached, or made by numpy?")
        return loss

    guarded.is_guarded = True  # type: ignore[attr-defined]
    return guarded
