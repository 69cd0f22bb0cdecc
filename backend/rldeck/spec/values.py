"""Scalar field types, read as people write them: `1e6` is a whole number, `PPO` is `ppo`."""

import math
import numbers
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StrictBool, TypeAdapter

from rldeck.numerals import doubt_about_count, numbers_meant
from rldeck.spec.errors import show, suggest

MAX_STEPS = 2**53 - 1  # the largest count that every JSON reader keeps exact
MAX_FLOAT = 3.4e38  # the engine computes in float32

NUMERAL = re.compile(r"[-+]?(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?")


def read_number(value: object, expected: str = "a number") -> int | float:
    if isinstance(value, str) and len(value) <= 64 and NUMERAL.fullmatch(value.strip()):
        text = value.strip().replace("_", "")
        value = int(text) if text.lstrip("+-").isdigit() else float(text)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        meant = numbers_meant(value.strip()) if isinstance(value, str) and len(value) <= 64 else []
        advice = f" Write {' or '.join(meant)}, with no comma." if meant else ""
        raise ValueError(f"Must be {expected}, not {show(value)}.{advice}")
    number = int(value) if isinstance(value, numbers.Integral) else float(value)  # NumPy's scalars too
    if isinstance(number, float) and not math.isfinite(number):
        raise ValueError(f"Must be a finite number, not {'NaN' if math.isnan(number) else 'infinity'}.")
    if abs(number) > MAX_FLOAT:
        raise ValueError(f"Must be at most {MAX_FLOAT:g} in size.")
    return number


def read_float(value: object) -> float:
    return float(read_number(value))


def read_whole(value: object) -> int:
    if isinstance(value, str) and (doubt := doubt_about_count(value.strip()[:64])):
        raise ValueError(f"{doubt}.")
    number = read_number(value, "a whole number")
    if number != int(number):
        raise ValueError(f"Must be a whole number, not {show(value)}.")
    return int(number)


def whole(low: int, high: int = MAX_STEPS) -> Any:
    """Annotation for a whole number within bounds."""
    return _Bounded(Field(ge=low, le=high), BeforeValidator(read_whole))


def real(**bounds: Any) -> Any:
    """Annotation for a finite number within `gt`, `ge`, `lt` and `le`."""
    return _Bounded(Field(**bounds), BeforeValidator(read_float))


class _Bounded:
    """Bounds, then a reader. In this order the bounds reach the JSON schema."""

    def __init__(self, *annotations: object) -> None:
        self.annotations = annotations

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler.generate_schema(Annotated[source, *self.annotations])


def fold(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def chooser(what: str, names: tuple[str, ...], aliases: Mapping[str, str] = {}) -> Callable[[object], str]:
    """A reader of one of `names`, whatever its case and separators."""
    known = {fold(name): name for name in names} | {fold(alias): name for alias, name in aliases.items()}

    def read(value: object) -> str:
        if not isinstance(value, str):
            raise ValueError(f"Must be one of {', '.join(names)}, not {show(value)}.")
        if fold(value) not in known:
            raise ValueError(f"Unknown {what} {show(value)}.{suggest(value, names)}")
        return known[fold(value)]

    return read


def choice(what: str, literal: Any, aliases: Mapping[str, str] = {}) -> BeforeValidator:
    """Annotation for a `Literal` of names."""
    return BeforeValidator(chooser(what, literal.__args__, aliases))


def auto_or(kind: Any) -> PlainValidator:
    """Annotation for `kind | "auto"`, which gives one error where a union would give two."""
    adapter = TypeAdapter(kind)

    def read(value: object) -> Any:
        return (
            "auto" if isinstance(value, str) and value.lower() == "auto" else adapter.validate_python(value)
        )

    return PlainValidator(read, json_schema_input_type=kind | Auto)


def _read_line(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", text):
        raise ValueError("Must be one line, without control characters.")
    if not text.strip():
        raise ValueError("Must not be empty.")
    return text.strip()


Auto = Literal["auto"]
Flag = StrictBool
Count = Annotated[int, whole(1)]
Steps = Annotated[int, whole(0)]
Real = Annotated[float, real()]
Positive = Annotated[float, real(gt=0)]
NonNegative = Annotated[float, real(ge=0)]
Fraction = Annotated[float, real(ge=0, le=1)]
Line = Annotated[str, Field(strict=True, max_length=200), AfterValidator(_read_line)]


def meaning(what: str) -> Any:
    """Marks a field whose name means something else to other algorithms, so no typed value carries over."""
    return Field(json_schema_extra={"x-meaning": what})
