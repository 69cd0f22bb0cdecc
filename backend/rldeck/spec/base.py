"""The frozen base model, whose errors are plain sentences with suggestions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ModelWrapValidatorHandler,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from rldeck.spec.errors import plain_message, show, suggest

MAX_KEYS = 200
Location = tuple[str | int, ...]


def located(problems: Iterable[tuple[Location, str]]) -> ValidationError:
    """An error for a validator to raise, where the fault lies in a field below its own."""
    details = [
        InitErrorDetails(type=PydanticCustomError("invalid", "{text}", {"text": text}), loc=loc, input=None)
        for loc, text in problems
    ]
    return ValidationError.from_exception_data("spec", details)


@dataclass(frozen=True)
class Named:
    """Annotation that names a type in JSON Schema, which cannot say how its values are read."""

    name: str

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | {"x-type": self.name}


def written_as(
    forms: Any,
    read: Callable[[Any], Any],
    write: Callable[[Any], Any],
    handler: GetCoreSchemaHandler,
    *annotations: object,
) -> Any:
    """The schema of a value that has one form in Python and several in a document."""
    reader = PlainValidator(read, json_schema_input_type=forms)
    writer = PlainSerializer(write, return_type=Any)
    return handler.generate_schema(Annotated[Any, reader, writer, *annotations])


def _write_defaults(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Show defaults in the JSON schema as a document writes them."""
    for name, field in model.model_fields.items():
        if hasattr(field.default, "written"):
            schema["properties"][name]["default"] = field.default.written()


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        json_schema_extra=_write_defaults,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )

    hints: ClassVar[Mapping[str, str]] = {}
    """Advice for keys that people bring from elsewhere, which no spelling check would find."""

    @model_validator(mode="wrap")
    @classmethod
    def _speak_plainly(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(data, dict) and len(data) > MAX_KEYS:
            raise located([((), f"Must have at most {MAX_KEYS} keys.")])
        try:
            return handler(data)
        except ValidationError as error:
            raise located((item["loc"], cls._explain(item)) for item in error.errors()) from None

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        if error["type"] != "extra_forbidden":
            return plain_message(error)
        key = str(error["loc"][-1])
        return f"Unknown key {show(key)}.{cls.advise(key)}"

    @classmethod
    def advise(cls, key: str) -> str:
        return f" {cls.hints[key]}" if key in cls.hints else suggest(key, cls.model_fields)

    def _settle(self, **values: object) -> None:
        """Fill in a default that depends on other fields. For validators only."""
        self.__dict__.update(values)
