"""What all requests and answers are built from."""

import pkgutil
from dataclasses import dataclass
from datetime import UTC, datetime
from types import NoneType
from typing import Annotated, Any, Generic, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)
from pydantic_core.core_schema import definitions_schema

from rldeck.errors import UserError

Item = TypeVar("Item")
Choice = TypeVar("Choice")

_FROM_A_SERVER = object()

# PostgreSQL cannot hold a NUL in text.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]

_NUMBER = {"anyOf": [{"type": "number"}, {"type": "string", "enum": ["NaN", "Infinity", "-Infinity"]}]}
Number = Annotated[float, WithJsonSchema(_NUMBER)]
# As a plain array, since few readers of OpenAPI know `prefixItems`.
Interval = Annotated[
    tuple[float, float], WithJsonSchema({"type": "array", "items": _NUMBER, "minItems": 2, "maxItems": 2})
]
Time = Annotated[
    datetime,
    PlainSerializer(lambda time: time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"), when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


def _any_word(value: object, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    return value if info.context is _FROM_A_SERVER and isinstance(value, str) else check(value)


Open = Annotated[Choice, WrapValidator(_any_word)]
"""A choice that later versions may add to. A client then reads the new word as it is."""


@dataclass(frozen=True)
class DescribedBy:
    """For a mapping that was dumped from the model at `module:name`, which only OpenAPI needs to load."""

    model: str

    def __get_pydantic_json_schema__(self, _: object, describe: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = TypeAdapter(pkgutil.resolve_name(self.model)).core_schema
        return describe(definitions_schema(schema, []))  # by reference, so that the model keeps its name


class Body(BaseModel):
    """The base of request bodies: a key that means nothing here is refused, not dropped."""

    model_config = ConfigDict(extra="forbid")


class View(BaseModel):
    """The base of every answer. The server makes one with `of`, and the client with `read`."""

    model_config = ConfigDict(
        from_attributes=True,
        ser_json_inf_nan="strings",
        extra="allow",
        json_schema_extra=lambda schema: schema.pop("additionalProperties", None),
        json_schema_serialization_defaults_required=True,
        defer_build=True,  # a command needs few of them
    )

    @classmethod
    def of(cls, row: object, **given: Any) -> Self:
        """From a row's attributes, but for the fields that are given."""
        read = {name: getattr(row, name) for name in cls.model_fields if name not in given}
        return cls.model_validate(read | given)

    @classmethod
    def read(cls, answer: object) -> Self:
        """From a server of any version. Fields that it adds are kept, and nullable ones it lacks are None."""
        try:
            return cls.model_validate(answer, context=_FROM_A_SERVER)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, (cls.__name__, *first['loc'])))}: {first['msg']}"
            advice = "Use the same version of rldeck for both"
            raise UserError(f"The server's answer does not fit this client ({cause}). {advice}.") from error

    @model_validator(mode="before")
    @classmethod
    def _fit_keys(cls, data: object, info: ValidationInfo) -> object:
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        if info.context is not _FROM_A_SERVER:  # the server sends what is declared, and never more of a row
            return {name: value for name, value in data.items() if name in fields}
        lacking = (name for name in fields.keys() - data.keys() if fields[name].is_required())
        return data | {name: None for name in lacking if NoneType in get_args(fields[name].annotation)}


class Page(View, Generic[Item]):
    items: list[Item]
    next: str | None = Field(default=None, description="The `cursor` of the next page, if there is one.")


class CountedPage(Page[Item], Generic[Item]):
    total: int = Field(description="Items on all pages.")

    @classmethod
    def at(cls, offset: int, items: list[Item], total: int) -> Self:
        end = offset + len(items)
        return cls(items=items, total=total, next=str(end) if end < total else None)
