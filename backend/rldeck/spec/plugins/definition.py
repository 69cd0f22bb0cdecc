"""The algorithms that the plugins of this process define."""

import hashlib
import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import PydanticUserError, ValidationError

from rldeck.spec.algorithms import read_built_in
from rldeck.spec.catalogue import PluginAlgorithm
from rldeck.spec.errors import FieldError, SpecError, field_errors, show
from rldeck.spec.hyperparams import ENTRY_KEYS, ActionKind, Hyperparams
from rldeck.spec.plugins.schema import is_ours, own_checks, publish
from rldeck.spec.plugins.stand_in import stand_in

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,49}")
_LIBRARIES = {"rldeck", "rldeck_engine", "pydantic", "torch", *sys.stdlib_module_names}


class DefinitionError(ValueError):
    """A plugin's algorithm cannot be offered, because of its name or its hyperparameters."""


@dataclass(frozen=True)
class Defined:
    model: type[Hyperparams]
    published: PluginAlgorithm

    def read(self, hyperparams: Hyperparams) -> Hyperparams:
        """As the plugin's own class, after its validators. Raises `SpecError`."""
        if type(hyperparams) is self.model:
            return hyperparams
        values = hyperparams.model_dump(mode="json")
        read = self._validated(values)
        errors = [FieldError(f"hyperparams.{field}", message) for field, message in read.conflicts()]
        if errors := errors or list(self._unstable(values, read.model_dump(mode="json"))):
            raise SpecError(errors)
        return read

    def _validated(self, values: dict[str, Any]) -> Hyperparams:
        try:
            return self.model.model_validate(values)
        except ValidationError as error:
            raise SpecError(field_errors(error, "hyperparams")) from None

    def _unstable(self, given: dict[str, Any], read: dict[str, Any]) -> Iterator[FieldError]:
        """A spec is stored with every value written out, and must read the same every time."""
        if not self.published.own_checks:
            return
        for name, value in self._validated(read).model_dump(mode="json").items():
            if value != read[name]:
                message = "A validator of the plugin changes it again each time that it is read."
                yield FieldError(f"hyperparams.{name}", message)
        defaults = stand_in(self.published.hyperparams)().model_dump(mode="json")
        stated = {
            name: value for name, value in given.items() if isinstance(value, dict) or value != defaults[name]
        }
        for name, value in self._validated(stated).model_dump(mode="json").items():
            if name not in stated and value != read[name]:
                message = (
                    f"A validator of the plugin makes it {show(value)} only if it is left out, and a stored "
                    "spec leaves nothing out. Let the validator fill in a default of None instead."
                )
                yield FieldError(f"hyperparams.{name}", message)


DEFINED: dict[str, Defined] = {}


def define_algorithm(
    name: str,
    hyperparams: type[Hyperparams],
    implementation: type,
    *,
    networks: str | None = None,
    parts: Sequence[Any] = (),
    ignores_masks: str | None = None,
) -> None:
    """Lets the specs of this process name the algorithm, and its catalogue offer it.

    `networks` names their kind, where the implementation brings others than its hyperparameters say.
    `parts` are its other classes, whose files count towards its version too.
    """
    check_name(name)
    if not (isinstance(hyperparams, type) and issubclass(hyperparams, Hyperparams)):
        raise DefinitionError(
            f"The hyperparameters of {name} must be a subclass of rldeck.spec.Hyperparams, which has the "
            f"fields that every algorithm needs. {getattr(hyperparams, '__name__', hyperparams)} is not."
        )
    try:
        _check_class(hyperparams)
        published = _published(name, hyperparams, [implementation, *parts], networks)
        defined = Defined(hyperparams, published.model_copy(update={"ignores_masks": ignores_masks}))
        hyperparams()
        defined.read(stand_in(defined.published.hyperparams)())
    except ValidationError as error:
        raise DefinitionError(
            f"The defaults of {name} are refused. {SpecError(field_errors(error))}"
        ) from None
    except (ValueError, TypeError, PydanticUserError) as error:
        raise DefinitionError(f"The hyperparameters of {name} cannot be used. {error}") from None
    DEFINED[name] = defined


def is_plugins(kind: type) -> bool:
    return kind.__module__.partition(".")[0] not in _LIBRARIES


def check_name(name: str) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise DefinitionError(
            f"An algorithm's name is up to 50 small letters, digits, _ and -, and begins with a letter. "
            f"{show(name)} is not."
        )
    try:
        built_in = read_built_in(name)
    except ValueError:
        return
    raise DefinitionError(f"{built_in} is a built-in algorithm. Give the plugin's {name!r} another name.")


def _check_class(model: type[Hyperparams]) -> None:
    for name, field in model.model_fields.items():
        if field.is_required():
            raise ValueError(f"{model.__name__}.{name} needs a default.")
        if name in ENTRY_KEYS:
            raise ValueError(
                f"{model.__name__}.{name} has the name of a setting of the spec. Give it another."
            )
    kinds = get_args(ActionKind)
    if not model.action_spaces or not set(model.action_spaces) <= set(kinds):
        raise ValueError(f"{model.__name__}.action_spaces must be a tuple of some of: {', '.join(kinds)}.")
    for name in model.search_space:
        if name.partition(".")[0] not in {*model.model_fields, *model.ties()}:
            raise ValueError(f"{model.__name__}.search_space has {name!r}, which is not one of its fields.")


def _published(
    name: str, model: type[Hyperparams], code: list[type], networks: str | None
) -> PluginAlgorithm:
    model.model_rebuild()
    schema = publish(model)
    classes = [each for kind in (*code, model) for each in kind.__mro__ if is_plugins(each)]
    words = (each.__doc__ for each in (model, code[0]) if each in classes and each.__doc__)
    titles = (vars(each)["title"] for each in model.__mro__ if not is_ours(each) and "title" in vars(each))
    return PluginAlgorithm(
        source=source_of(classes[0].__module__) if classes else name,
        digest=_digest([*code, model], classes),
        networks=networks or model.networks or name,
        title=next(titles, ""),
        description=" ".join(inspect.cleandoc(next(words, "")).partition("\n\n")[0].split()),
        hyperparams=schema,
        own_checks=own_checks(model),
    )


def _file(name: str) -> Path | None:
    """The one that ran. Under a snapshot, `__file__` is the original, which may have changed."""
    module = sys.modules.get(name)
    found = getattr(module, "__spec__", None)
    file = found.origin if found and found.has_location else getattr(module, "__file__", None)
    return Path(file) if file else None


def source_of(module: str) -> str:
    """What `--plugin` is given for it, less the folder, which differs between machines."""
    file = _file(module)
    if file is None or ("." in module and not module.startswith("rldeck_plugin_")):
        return module
    return file.parent.name if file.name == "__init__.py" else file.name


def _digest(registered: list[type], classes: list[type]) -> str:
    digest = hashlib.sha256(repr([each.__qualname__ for each in registered]).encode())
    for file in dict.fromkeys(filter(None, (_file(each.__module__) for each in classes))):
        with suppress(OSError):
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
