"""A script's hyperparameters, which have the names that it declares and the types of their defaults."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, model_serializer, model_validator

from rldeck.spec.arguments import PlainValue
from rldeck.spec.base import Location, located
from rldeck.spec.errors import plain_message, show, suggest
from rldeck.spec.hyperparams import Hyperparams
from rldeck.spec.values import read_float, read_whole

SCRIPT = "x-script"
"""In a published schema, the class variables of a script's hyperparameters."""
WRAPPERS = "env_wrapper"

_PLAIN: TypeAdapter[Any] = TypeAdapter(PlainValue)
_READERS: dict[type, Callable[[object], Any]] = {int: read_whole, float: read_float}
_TYPES = {
    bool: ("boolean", "true or false"),
    int: ("integer", "a whole number"),
    float: ("number", "a number"),
    str: ("string", "text"),
    list: ("array", "a list"),
    dict: ("object", "a mapping"),
}


class ScriptHyperparams(Hyperparams):
    """The values that a script is given."""

    # They lie apart from the engine's fields, so that a script may call one `policy` or `n_envs` and mean
    # its own. Of the engine's fields, a document holds only the wrappers.

    # Looking for the source of each script's class, which has none, would take a second.
    model_config = ConfigDict(use_attribute_docstrings=False)

    declared: ClassVar[Mapping[str, Any] | None] = None
    """The defaults. None for a stored spec, whose script need not be at hand."""
    placeholders: ClassVar[list[str] | None] = None
    """For a command, the names that its arguments take."""
    leading: ClassVar[list[str]] = []
    """Those of them with which an argument can begin."""

    values: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _set_apart(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        given = dict(data)
        wrappers = {WRAPPERS: given.pop(WRAPPERS)} if WRAPPERS in given and cls.placeholders is None else {}
        return wrappers | {"values": given if cls.declared is None else _read(given, cls.declared)}

    @model_serializer(mode="wrap")
    def _flat(self, write: Callable[[Any], dict[str, Any]]) -> Any:
        fields = write(self)
        return fields["values"] | ({WRAPPERS: fields[WRAPPERS]} if self.env_wrapper else {})

    @classmethod
    def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
        properties = {name: _described(default) for name, default in (cls.declared or {}).items()}
        if cls.placeholders is None:
            help_ = "Wrappers around what `make_env` makes, innermost first: names, or `{name: arguments}`."
            properties[WRAPPERS] = {"default": [], "description": help_}
        return {"type": "object", "properties": properties, "additionalProperties": False}

    @property
    def changed(self) -> dict[str, Any]:
        """The values that are not the defaults."""
        return {
            name: value for name, value in self.values.items() if value != (self.declared or {}).get(name)
        }

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.placeholders is None:
            return
        for name, value in self.changed.items():
            if name not in self.placeholders:
                yield name, f"The command has no {{{name}}} in its arguments, so this would change nothing."
            elif name in self.leading and isinstance(value, str) and value.lstrip().startswith(("-", "@")):
                yield name, f"{show(value)} would be read as a flag. A value may not begin with - or @."


def script_class(variables: Mapping[str, Any]) -> type[ScriptHyperparams]:
    model: type[ScriptHyperparams] = type("Script", (ScriptHyperparams,), {"__module__": "plugin"})
    for name in variables.keys() & ScriptHyperparams.__class_vars__:
        setattr(model, name, variables[name])
    return model


def _read(given: Mapping[Any, Any], declared: Mapping[str, Any]) -> dict[str, Any]:
    advice = suggest if declared else lambda *_: " The script declares no hyperparameters."
    faults: list[tuple[Location, str]] = [
        ((str(key),), f"Unknown key {show(key)}.{advice(str(key), declared)}")
        for key in given
        if key not in declared
    ]
    values = {}
    for name, default in declared.items():
        try:
            values[name] = _like(default, _PLAIN.validate_python(given.get(name, default)))
        except ValidationError as error:
            faults += [((name, *item["loc"]), plain_message(item)) for item in error.errors()]
        except ValueError as error:
            faults.append(((name,), str(error)))
    if faults:
        raise located(faults)
    return values


def _like(default: Any, value: Any) -> Any:
    """The value, as the default's type. A mapping is laid over its default, and may have further keys."""
    kind = type(default)
    if kind in _READERS:
        return _READERS[kind](value)
    if default is not None and type(value) is not kind:
        raise ValueError(f"Must be {_TYPES[kind][1]}, not {show(value)}.")
    if kind is dict:
        return {key: _inner(key, default.get(key), each) for key, each in (default | value).items()}
    if kind is list and len(kinds := set(map(type, default))) == 1 and dict not in kinds:
        return [_inner(index, default[0], each) for index, each in enumerate(value)]
    return value


def _inner(key: str | int, default: Any, value: Any) -> Any:
    try:
        return _like(default, value)
    except ValidationError as error:
        raise located(((key, *item["loc"]), plain_message(item)) for item in error.errors()) from None
    except ValueError as error:
        raise located([((key,), str(error))]) from None


def _described(default: Any) -> dict[str, Any]:
    if default is None:
        return {"default": None, "description": "Any value."}
    name, words = _TYPES[type(default)]
    return {"type": name, "default": default, "description": f"{words.capitalize()}."}
