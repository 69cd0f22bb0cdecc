"""From a plugin's class of hyperparameters to the JSON Schema that a worker publishes."""

import inspect
import re
from collections.abc import Iterator, Mapping
from types import SimpleNamespace, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticSerializationError, core_schema, to_jsonable_python

from rldeck.spec.base import Model

EXTENDS = "x-extends"
"""The nearest class of ours, whose fields and rules the class has too."""
DECLARED = "x-declared"
"""The fields that the plugin adds, or declares again."""
CLASS_VARIABLES = "x-class-variables"
"""Those of that class which the plugin changes."""
OWN_DEFAULTS = "x-own-defaults"
"""The defaults that go before a preset's values, and stay under a mapping that is given in part."""
BOUNDS = ("ge", "gt", "le", "lt", "multiple_of")
"""Beside JSON Schema's own words for them. pydantic writes these for a bound that follows a validator."""


def is_ours(thing: object) -> bool:
    return f"{getattr(thing, '__module__', '')}.".startswith("rldeck.spec.")


def our_class(model: type[BaseModel]) -> type[Model]:
    ours = [each for each in model.__mro__ if is_ours(each) and issubclass(each, Model)]
    if stray := next((each for each in ours if not issubclass(ours[0], each)), None):
        raise ValueError(f"It may extend {ours[0].__name__} or {stray.__name__}, but not both.")
    return ours[0] if ours else Model


def publish(model: type[BaseModel]) -> dict[str, Any]:
    """Raises `ValueError`, with the field at fault, where the server could not read the class."""
    schema = model.model_json_schema(by_alias=False, schema_generator=_Publisher)
    return schema | {OWN_DEFAULTS: _own_defaults(model)}


def own_checks(model: type[BaseModel]) -> tuple[str, ...]:
    """The plugin's code that takes part in reading the hyperparameters."""
    hooks = (getattr(model, name) for name in ("conflicts", "model_post_init"))
    functions = [*_validators(model.__pydantic_core_schema__), *hooks]
    modules = {getattr(each, "__name__", "?"): getattr(each, "__module__", None) or "" for each in functions}
    return tuple(name for name, module in modules.items() if not module.startswith(("rldeck.", "pydantic")))


def _validators(schema: object) -> Iterator[object]:
    if isinstance(schema, dict):
        if isinstance(function := schema.get("function"), dict) and "function" in function:
            yield getattr(function["function"], "func", function["function"])
        schema = [part for key, part in schema.items() if key not in ("metadata", "serialization")]
    if isinstance(schema, list | tuple):
        for part in schema:
            yield from _validators(part)


class _Publisher(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model: type[BaseModel] = schema["cls"]
        parent = our_class(model)
        if model is parent:
            return {EXTENDS: parent.__name__, DECLARED: []}
        for name in model.model_computed_fields:
            raise ValueError(
                f"{model.__name__}.{name} is computed, and cannot be stored. Make it a property."
            )
        declared = {name: field for name, field in model.model_fields.items() if _declares(model, name)}
        for name, field in declared.items():
            if fault := _fault(name, field, parent):
                raise ValueError(f"{model.__name__}.{name} {fault}")
        described = super().model_schema(schema)
        properties = {}
        for name, field in declared.items():
            try:
                properties[name] = _completed(described["properties"][name], field)
            except ValueError as error:
                raise ValueError(f"{model.__name__}.{name} {error}") from None
        variables = {
            name: getattr(model, name) for name in sorted(parent.__class_vars__) if hasattr(model, name)
        }
        changed = {name: value for name, value in variables.items() if value != getattr(parent, name)}
        return {
            "title": model.__name__,
            "description": inspect.cleandoc(model.__doc__ or ""),
            "properties": properties,
            EXTENDS: parent.__name__,
            DECLARED: list(declared),
            CLASS_VARIABLES: to_jsonable_python(changed, fallback=dict),
        }

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Without the default, which `model_schema` writes as a document would."""
        return self.generate_inner(schema["schema"])

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {"type": "Python object"}

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        """A search space keeps its order, on which a seeded sampler's trials depend."""
        return value


def _declares(model: type[BaseModel], name: str) -> bool:
    return any(name in inspect.get_annotations(each) for each in model.__mro__ if not is_ours(each))


def _fault(name: str, field: FieldInfo, parent: type[Model]) -> str | None:
    inherited = parent.model_fields.get(name)
    if inherited is None and hasattr(parent, name):
        return f"would hide {parent.__name__}.{name}. Give the field another name."
    if field.alias or field.validation_alias or field.serialization_alias or field.exclude:
        return "must be stored under its own name, with no alias and no exclude."
    if field.default_factory_takes_validated_data:
        return "has a default that depends on other fields. Make it None, and fill it in with a validator."
    if inherited and not _same_kind(_bare(field.annotation), needed := _bare(inherited.annotation)):
        shown = needed.__name__ if isinstance(needed, type) else re.sub(r"\w+\.", "", str(needed))
        return f"is read by the code of {parent.__name__}, so its type must stay {shown}."
    return None


def _bare(annotation: Any) -> Any:
    """Without the bounds and readers, at any depth."""
    return get_type_hints(SimpleNamespace(__annotations__={"value": annotation}))["value"]


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _same_kind(own: Any, inherited: Any) -> bool:
    return issubclass(own, inherited) if _is_model(own) and _is_model(inherited) else bool(own == inherited)


def _completed(schema: JsonSchemaValue, field: FieldInfo) -> JsonSchemaValue:
    """With its default, and with its `Field`'s bounds, which pydantic drops from a type that has a reader."""
    bounds = {key: getattr(each, key) for each in field.metadata for key in BOUNDS if hasattr(each, key)}
    if bounds and "x-type" in schema:
        raise ValueError("takes no bounds. Use PositiveSchedule, or a validator.")
    if field.is_required():
        return schema | bounds
    try:
        return schema | bounds | {"default": _written_default(field)}
    except PydanticSerializationError:
        raise ValueError("has a default that is code or an object. Use a name, in a Literal.") from None


def _own_defaults(model: type[BaseModel]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        if field.is_required() or not _declares(model, name):
            continue
        default, inherited = (
            field.get_default(call_default_factory=True),
            our_class(model).model_fields.get(name),
        )
        if inherited and isinstance(default, BaseModel) and (nested := _own_defaults(type(default))):
            found[name] = nested | _written(default)
        elif _goes_before_presets(field, inherited):
            found[name] = _written(default)
    return found


def _goes_before_presets(field: FieldInfo, inherited: FieldInfo | None) -> bool:
    if inherited:
        return inherited.is_required() or _written_default(field) != _written_default(inherited)
    kinds = get_args(field.annotation) if get_origin(field.annotation) in (Union, UnionType) else ()
    default = field.get_default(call_default_factory=True)
    # The values of one of several models would not suit another.
    return isinstance(default, BaseModel) and sum(map(_is_model, kinds)) <= 1


def _written_default(field: FieldInfo) -> Any:
    return _written(field.get_default(call_default_factory=True))


def _written(value: Any) -> Any:
    """As a document would have it. A model keeps only what was set, and the tag that tells its class."""
    if isinstance(value, BaseModel):
        kinds = {name: field.annotation for name, field in type(value).model_fields.items()}
        tags = {
            name for name, kind in kinds.items() if get_origin(kind) is Literal and len(get_args(kind)) == 1
        }
        return {name: _written(each) for name, each in value if name in value.model_fields_set | tags}
    if isinstance(value, list | tuple):
        return [_written(each) for each in value]
    if isinstance(value, Mapping):
        return to_jsonable_python({key: _written(each) for key, each in value.items()})
    return value.written() if hasattr(value, "written") else to_jsonable_python(value)
