"""From a plugin's class of hyperparameters to the JSON Schema that a worker publishes."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, to_jsonable_python

from rldeck.spec.base import Model

EXTENDS = "x-extends"
"""The nearest class of ours, whose fields and rules the class has too."""
DECLARED = "x-declared"
"""The fields that the plugin adds, or declares again."""
CLASS_VARIABLES = "x-class-variables"
"""Those of that class which the plugin changes."""
OWN_DEFAULTS = "x-own-defaults"
"""The defaults that go before a preset's values, and stay under a mapping that is given in part."""


def is_ours(thing: object) -> bool:
    return f"{getattr(thing, '__module__', '')}.".startswith("rldeck.spec.")


def our_class(model: type[BaseModel]) -> type[Model]:
    ours = [each for each in model.__mro__ if is_ours(each) and issubclass(each, Model)]
    if stray := next((each for each in ours if not issubclass(ours[0], each)), None):
        raise ValueError(f"It may extend {ours[0].__name__} or {stray.__name__}, but not both.")
    return ours[0] if ours else Model


def publish(model: type[BaseModel]) -> dict[str, Any]:
    """Raises `ValueError`, with the field at fault, where the server could not read the class."""
    return model.model_json_schema(by_alias=False, schema_generator=_Publisher)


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
        properties = {name: described["properties"][name] for name in declared}
        own_defaults = {}
        for name, field in declared.items():
            if field.is_required():
                continue
            default = properties[name]["default"] = _written_default(field)
            if inherited := parent.model_fields.get(name):
                if inherited.is_required() or default != _written_default(inherited):
                    own_defaults[name] = default
            elif default and isinstance(field.get_default(call_default_factory=True), BaseModel):
                own_defaults[name] = default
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
            OWN_DEFAULTS: own_defaults,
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
    if inherited and not _same_kind(field.annotation, inherited.annotation):
        kind = getattr(inherited.annotation, "__name__", "")
        needed = kind if isinstance(inherited.annotation, type) else "the same"
        return f"is read by the code of {parent.__name__}, so its type must stay {needed}."
    return None


def _same_kind(own: Any, inherited: Any) -> bool:
    models = all(isinstance(each, type) and issubclass(each, BaseModel) for each in (own, inherited))
    return issubclass(own, inherited) if models else bool(own == inherited)


def _written_default(field: FieldInfo) -> Any:
    default = field.get_default(call_default_factory=True)
    if isinstance(default, Mapping | str | int | float | None):
        return to_jsonable_python(default)
    if hasattr(default, "written"):
        return default.written()
    kind: Any = field.annotation
    return TypeAdapter(kind).dump_python(default, mode="json", exclude_unset=True, warnings=False)
