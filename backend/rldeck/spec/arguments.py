"""Free-form arguments for environments and plugins: plain JSON data that names no file and no code."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError

from rldeck.spec.base import MAX_KEYS, Location, located
from rldeck.spec.errors import FieldError, dotted, show, suggest

MAX_DEPTH = 10
MAX_VALUES = 10_000
MAX_TEXT = 10_000

_PATH_KEY = re.compile(
    r"(?:^|_)(?:file|filename|path|dir|directory|folder|url|uri|xml|urdf)s?$", re.IGNORECASE
)
_PATH_OR_IMPORT = re.compile(r"[/\\]|^~|^\.\.?$|\w[.:][^\W\d]")
_HIGHWAY_VEHICLE = re.compile(r"highway_env\.vehicle\.[a-z_]+\.[A-Z]\w*Vehicle")


def _walk(value: object, place: Location = ()) -> Iterator[tuple[Location, object]]:
    yield place, value
    if len(place) <= MAX_DEPTH and isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk(item, (*place, key))


def _text_problem(text: str) -> str | None:
    if len(text) > MAX_TEXT:
        return f"Text may be at most {MAX_TEXT:,} characters long."
    return "Text must be valid Unicode, without NUL." if re.search(r"[\x00\ud800-\udfff]", text) else None


def _problem(value: object) -> str | None:
    match value:
        case "NaN" | "Infinity" | "-Infinity":
            return f"Must be a finite number, not {value}."
        case float() if not math.isfinite(value):
            return f"Must be a finite number, not {'NaN' if math.isnan(value) else 'infinity'}."
        case int() if not -(2**63) <= value < 2**63:
            return "Must fit a 64-bit integer."
        case str():
            return _text_problem(value)
        case dict():
            problems = (_text_problem(key) if isinstance(key, str) else "Keys must be text." for key in value)
            return next(filter(None, problems), None)
        case None | int() | float() | list() | tuple():
            return None
    return f"Must be a number, text, true, false, null, a list or a mapping, not a {type(value).__name__}."


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list | tuple) else value


def _read_plain_data(kwargs: dict[str, Any]) -> Any:
    if len(kwargs) > MAX_KEYS:
        raise ValueError(f"Must have at most {MAX_KEYS} keys.")
    problems = []
    for count, (place, value) in enumerate(_walk(kwargs)):
        if count > MAX_VALUES:
            raise ValueError(f"Must hold at most {MAX_VALUES:,} values.")
        if len(place) > MAX_DEPTH:
            raise ValueError(f"Must be nested at most {MAX_DEPTH} deep.")
        if problem := _problem(value):
            problems.append(((dotted(*place),) if place else (), problem))
    if problems:
        raise located(problems)
    return _copy(kwargs)


def null_as_empty(value: object) -> object:
    return {} if value is None else value


def _read_plain_value(value: object) -> Any:
    try:
        return _read_plain_data({"value": value})["value"]
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"]) from None


PlainValue = Annotated[Any, AfterValidator(_read_plain_value)]
PlainData = Annotated[dict[str, Any], AfterValidator(_read_plain_data)]
Kwargs = Annotated[PlainData, BeforeValidator(null_as_empty)]
KWARGS: TypeAdapter[dict[str, Any]] = TypeAdapter(Kwargs)


def looks_like_path(key: str, text: str) -> bool:
    """Or like an address, or an import path."""
    is_harmless = not text or _HIGHWAY_VEHICLE.fullmatch(text)
    return not is_harmless and bool(_PATH_KEY.search(key) or _PATH_OR_IMPORT.search(text))


def path_errors(field: str, kwargs: Mapping[str, Any]) -> Iterator[FieldError]:
    for place, value in _walk(dict(kwargs)):
        keys = [part for part in place if isinstance(part, str)]
        if isinstance(value, str) and looks_like_path(keys[-1], value):
            yield FieldError(
                dotted(field, *place),
                f"{show(value)} looks like a path or a module. Only a plugin's environment may be given a "
                "file, unless the operator starts the workers with RLDECK_ALLOW_PATHS=1.",
            )


def unknown_arguments(
    field: str, kwargs: Mapping[str, Any], owner: str, known: tuple[str, ...] | None
) -> Iterator[FieldError]:
    for key in kwargs:
        if known is not None and key not in known:
            advice = suggest(key, known) if known else " It takes none."
            yield FieldError(dotted(field, key), f"{owner} has no argument {show(key)}.{advice}")
