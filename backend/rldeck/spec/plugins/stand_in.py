"""From a published schema to a class that reads the same documents, and holds none of the plugin's code."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import GenericAlias
from typing import Annotated, Any, Literal, Union, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    create_model,
)

from rldeck.spec.arguments import PlainData, PlainValue
from rldeck.spec.base import Location, Model, located
from rldeck.spec.errors import plain_message, show
from rldeck.spec.hyperparams import Hyperparams
from rldeck.spec.plugins.schema import BOUNDS, CLASS_VARIABLES, DECLARED, EXTENDS, is_ours
from rldeck.spec.policies import ActivationName, NetArch, OptimizerName, PolicyKwargs
from rldeck.spec.replay import TrainFreq
from rldeck.spec.schedules import PositiveSchedule, Schedule
from rldeck.spec.scripts.hyperparams import SCRIPT, script_class
from rldeck.spec.values import read_float, read_whole

Schema = Mapping[str, Any]

_NAMED: dict[str, Any] = {
    "schedule": Schedule,
    "positive_schedule": PositiveSchedule,
    "net_arch": NetArch,
    "train_freq": TrainFreq,
    "activation": ActivationName,
    "optimizer": OptimizerName,
}
_LIMITS = {
    "minimum": "ge",
    "exclusiveMinimum": "gt",
    "maximum": "le",
    "exclusiveMaximum": "lt",
    "multipleOf": "multiple_of",
    "minLength": "min_length",
    "maxLength": "max_length",
    "pattern": "pattern",
    "minItems": "min_length",
    "maxItems": "max_length",
    "minProperties": "min_length",
    "maxProperties": "max_length",
}
_LIMITS |= {name: name for name in BOUNDS}


class _UnreadKwargs(PolicyKwargs):
    model_config = ConfigDict(extra="allow")


class UnreadHyperparams(Hyperparams):
    """Stored hyperparameters whose plugin is not at hand. Those that not every algorithm has stay data."""

    model_config = ConfigDict(extra="allow")

    policy: str = "auto"  # type: ignore[assignment]  # the algorithm that it extends may have others
    policy_kwargs: _UnreadKwargs = Field(default_factory=_UnreadKwargs)

    def conflicts(self) -> Iterator[tuple[str, str]]:
        """Its rules are not known here. It kept them when it was stored."""
        yield from ()


def stand_in(schema: Schema) -> type[Hyperparams]:
    """Raises `ValueError` where the schema has a type that a spec cannot hold."""
    return _built(json.dumps(schema))


@lru_cache(maxsize=256)
def _built(text: str) -> type[Hyperparams]:
    schema = json.loads(text)
    if SCRIPT in schema:
        return script_class(schema[SCRIPT])
    model: type[Hyperparams] = _Translator(schema.get("$defs", {})).kind(schema, "")
    return model


def _our_models(model: type[Model] = Model) -> Iterator[type[Model]]:
    yield model
    for each in filter(is_ours, model.__subclasses__()):
        yield from _our_models(each)


class _Translator:
    def __init__(self, definitions: Mapping[str, Schema]) -> None:
        self.definitions = definitions
        self.entered: list[str] = []

    def kind(self, schema: Schema, field: str) -> Any:
        """The annotation for one value."""
        if schema.get("x-type") in _NAMED:
            return _NAMED[schema["x-type"]]
        if "$ref" in schema:
            return self._referred(schema["$ref"].rpartition("/")[2], field)
        if EXTENDS in schema:
            return self._model(schema)
        if "enum" in schema or "const" in schema:
            return _one_of(schema.get("enum") or [schema["const"]])
        if forms := schema.get("anyOf") or schema.get("oneOf"):
            return _any_of([self.kind(form, field) for form in forms])
        limits = Field(**{name: schema[key] for key, name in _LIMITS.items() if key in schema})
        match schema.get("type"):
            case None:
                return PlainValue
            case "null":
                return None
            case "boolean":
                return StrictBool
            case "integer":
                return Annotated[int, limits, BeforeValidator(read_whole)]
            case "number":
                return Annotated[float, limits, BeforeValidator(read_float)]
            case "string":
                return Annotated[str, limits, AfterValidator(TypeAdapter(PlainValue).validate_python)]
            case "array" if "prefixItems" in schema:
                return GenericAlias(tuple, tuple(self.kind(item, field) for item in schema["prefixItems"]))
            case "array" if not schema.get("uniqueItems"):
                return Annotated[GenericAlias(list, self.kind(schema.get("items", {}), field)), limits]
            case "object" if "properties" not in schema:
                values = schema.get("additionalProperties")
                kind = self.kind(values if isinstance(values, dict) else {}, field)
                plain = BeforeValidator(TypeAdapter(PlainData).validate_python)
                return Annotated[GenericAlias(dict, (str, kind)), limits, plain]
        raise ValueError(
            f"{field} has a type that a spec cannot hold. Use numbers, text, choices, schedules, lists, "
            "mappings and pydantic models."
        )

    def _referred(self, name: str, field: str) -> Any:
        if name in self.entered:
            raise ValueError(f"{field} holds a value of its own class, which a form cannot show.")
        self.entered.append(name)
        kind = self.kind(self.definitions[name], field)
        self.entered.pop()
        return kind

    def _model(self, schema: Schema) -> type[Model]:
        parent = next((each for each in _our_models() if each.__name__ == schema[EXTENDS]), None)
        if parent is None:
            raise ValueError(f"There is no class {schema[EXTENDS]} here.")
        if "title" not in schema:
            return parent
        fields = {name: self._field(name, schema, parent) for name in schema[DECLARED]}
        options = {"__base__": parent, "__module__": "plugin", "__doc__": schema["description"]}
        model = cast("type[Model]", create_model(schema["title"], **options, **fields))
        for name, value in schema[CLASS_VARIABLES].items():
            if name in parent.__class_vars__:
                setattr(model, name, tuple(value) if isinstance(value, list) else value)
        return model

    def _field(self, name: str, owner: Schema, parent: type[Model]) -> Any:
        schema, inherited = owner["properties"][name], parent.model_fields.get(name)
        label = f"{owner['title']}.{name}"
        if inherited is None or ("$ref" in schema and isinstance(inherited.annotation, type(Model))):
            kind = self.kind(schema, label)
        elif inherited.annotation in (int, float):  # bounds are added to the parent's, and lift none
            narrowed = AfterValidator(TypeAdapter(self.kind(schema, label)).validate_python)
            kind = Annotated[inherited.annotation, *inherited.metadata, narrowed]
        else:
            kind = inherited.rebuild_annotation()
        description = schema.get("description") or (inherited.description if inherited else None)
        added: dict[str, Any] = {"x-added": True}  # for the form, which shows these first
        marks = inherited.json_schema_extra if inherited else added
        default = schema.get("default", ...)
        return kind, Field(default, description=description, validate_default=True, json_schema_extra=marks)


def _one_of(choices: list[Any]) -> Any:
    def read(value: object) -> object:
        for choice in choices:
            if choice == value and isinstance(choice, bool) == isinstance(value, bool):
                return choice
        raise ValueError(f"Must be {' or '.join(map(show, choices))}, not {show(value)}.")

    return Annotated[Literal[*choices], BeforeValidator(read)]


def _faults(form: TypeAdapter[Any], value: object) -> list[tuple[Location, str]]:
    try:
        form.validate_python(value)
    except ValidationError as error:
        return [(item["loc"], plain_message(item)) for item in error.errors()]
    raise AssertionError("A union refused what one of its forms takes.")


def _any_of(kinds: list[Any]) -> Any:
    """With one error, where a union would give one for each of its forms."""
    forms = [TypeAdapter(kind) for kind in kinds if kind is not None]
    if len(forms) == 1:
        return Union[*kinds]

    def read(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError:
            by_form = [_faults(form, value) for form in forms]
        # A fault inside a list or a mapping shows which form was meant.
        if entered := [faults for faults in by_form if faults[0][0]]:
            nearest = min(entered, key=len)
            raise located(nearest)
        raise located([((), " Or: ".join(dict.fromkeys(faults[0][1] for faults in by_form)))])

    return Annotated[Union[*kinds], WrapValidator(read)]
