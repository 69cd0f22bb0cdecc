"""What is wrong with a spec: the field, and a message for people."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_SHOWN_LENGTH = 100
_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "float_type": "a number",
    "int_type": "a whole number",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "string_unicode": "valid Unicode text",
    "greater_than": "greater than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
}
_MESSAGES = {
    "missing": "This field is required.",
    "invalid_key": "Keys must be text.",
    "string_too_short": "Must not be empty.",
    "string_too_long": "Must be at most {max_length} characters long.",
    "too_long": "Must have at most {max_length} items.",
    "too_short": "Must have at least {min_length} item(s).",
    "value_error": "{error}",
}


class FieldError(NamedTuple):
    """One problem. `field` is a dotted path, empty where the document as a whole is at fault."""

    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class SpecError(ValueError):
    """A spec that cannot be run, with every problem that was found."""

    def __init__(self, errors: Iterable[FieldError]) -> None:
        self.errors = list(dict.fromkeys(errors))
        super().__init__(self.errors)

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))


def printable(text: str) -> str:
    """Shorten a user's text, and escape what cannot be encoded or printed."""
    if len(text) > _SHOWN_LENGTH:
        text = text[:_SHOWN_LENGTH] + "..."
    return text if text.isprintable() else repr(text)[1:-1]


def show(value: object) -> str:
    """A user's value as a message quotes it."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return f"'{printable(value)}'"
        case dict():
            return "a mapping"
        case list() | tuple():
            return "a list"
        case int() if value.bit_length() > 128:
            return "a number this large"
    return printable(str(value))


def dotted(*parts: object) -> str:
    return ".".join(printable(part) if isinstance(part, str) else show(part) for part in parts)


def closest(word: str, known: Iterable[str]) -> str | None:
    by_lower = {name.lower(): name for name in known}
    word = word[:200].lower()
    matches = difflib.get_close_matches(word, by_lower, n=1, cutoff=0.65)
    matches = matches or [name for name in by_lower if len(word) >= 2 and name.startswith(word)]
    return by_lower[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to follow "Unknown x.": the likely meaning, else the choices where they are few."""
    names = list(known)
    if match := closest(word, names):
        return f" Did you mean '{match}'?"
    return f" Choose from: {', '.join(names)}." if 0 < len(names) <= 40 else ""


def plain_message(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    if error["type"] == "string_type" and isinstance(error["input"], int | float):
        return f"Must be text, not {show(error['input'])}. Put it in quotes."
    if error["type"] in _EXPECTED:
        bounds = {
            key: f"{int(bound):,}" if bound == int(bound) else bound
            for key, bound in context.items()
            if isinstance(bound, int | float)
        }
        return f"Must be {_EXPECTED[error['type']].format(**bounds)}, not {show(error['input'])}."
    if error["type"] in _MESSAGES:
        return _MESSAGES[error["type"]].format(**context)
    return error["msg"]


def field_errors(error: ValidationError, *prefix: str) -> list[FieldError]:
    return [FieldError(dotted(*prefix, *item["loc"]), plain_message(item)) for item in error.errors()]
