"""What programs can rely on, as flat facts that a later version must still hold."""

import argparse
import functools
import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from rldeck.cli.main import build_parser

Json = dict[str, Any]
# (place, what it may be), as in ("GET /runs/{} -> 200.seed", "integer")
Fact = tuple[str, str]
REQUIRED = "required"
ANY_WORD = "any word"


def http_facts(document: Json) -> set[Fact]:
    facts = set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            facts.add((route, "route"))
            for parameter in operation.get("parameters", []):
                place = f"{route} <- {parameter['in']}.{parameter['name']}"
                facts |= {*_shape(document, parameter["schema"], place)}
                if parameter["required"]:
                    facts.add((place, REQUIRED))
            bodies = {f"{route} <- body": operation.get("requestBody", {})}
            bodies |= {f"{route} -> {status}": each for status, each in operation["responses"].items()}
            for place, body in bodies.items():
                for media_type, content in body.get("content", {}).items():
                    facts |= {(place, media_type), *_shape(document, content.get("schema", {}), place)}
    return facts


def _shape(document: Json, schema: Json, place: str, inside: tuple[str, ...] = ()) -> Iterator[Fact]:
    if reference := schema.get("$ref"):
        if reference not in inside:
            target = document["components"]["schemas"][reference.rpartition("/")[2]]
            yield from _shape(document, target, place, (*inside, reference))
        return
    if "type" in schema:
        yield place, str(schema["type"])
    if schema.get("type") == "string" and not schema.keys() & {"enum", "const", "format", "pattern"}:
        yield place, ANY_WORD
    yield from ((place, f"={value}") for value in schema.get("enum", []))
    yield from ((f"{place}.{name}", REQUIRED) for name in schema.get("required", []))
    for option in (*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])):
        yield from _shape(document, option, place, inside)
    parts = {f"{place}.{name}": part for name, part in schema.get("properties", {}).items()}
    parts |= {f"{place}[]": schema.get("items"), f"{place}{{}}": schema.get("additionalProperties")}
    for part_place, part in parts.items():
        if isinstance(part, dict):
            yield part_place, "field"
            yield from _shape(document, part, part_place, inside)


def http_breaks(released: set[Fact], current: set[Fact]) -> list[str]:
    """Inputs may widen, and outputs gain fields and words. Nothing may go, change type or be required."""
    places = {place for place, _ in released}
    breaks = []
    for place, what in released - current:
        is_harmless = what == (REQUIRED if " <- " in place else ANY_WORD)
        if not is_harmless and not (what.startswith("=") and (place, ANY_WORD) in current):
            breaks.append(f"{place} has lost: {what}")
    for place, what in current - released:
        if what == REQUIRED and " <- " in place:
            holder = place.rpartition(".")[0]
            if holder in places or (
                holder.endswith(("query", "header")) and place.split(" <- ")[0] in places
            ):
                breaks.append(f"{place} has become required")
        elif " -> " in place and place in places and what in _TYPES:
            breaks.append(f"{place} may now be: {what}")
    return sorted(breaks)


_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")


def command_facts(parser: argparse.ArgumentParser | None = None, command: str = "rldeck") -> list[str]:
    facts = []
    for action in (parser or build_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                facts += command_facts(subparser, f"{command} {name}")
            continue
        for flag in action.option_strings or [f"<{action.dest}>"]:
            facts.append(f"{command} {flag} nargs={action.nargs}")
            facts += [f"{command} {flag}={each}" for each in action.choices or []]
    return facts


def as_typed(facts: list[str]) -> set[str]:
    """Without what a user never types: the names of positional arguments, and of the readers of values."""
    return {re.sub(r" type=\S+$|<\w+>", "", fact) for fact in facts}


def manual_names() -> list[str]:
    names = []
    for line in Path(__file__).with_name("manual_names.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            holder, members = line.split(": ")
            names += [f"{holder}.{member}" for member in members.split()]
    return names


def look_up(name: str) -> object:
    """`f().x` is `x` of what `f` is declared to return. A field stands for its type."""
    start, *results = name.split("().")
    try:
        thing = pkgutil.resolve_name(start)
    except AttributeError:
        holder, _, field = start.rpartition(".")
        thing = _member(look_up(holder), field)
    for path in results:
        thing = functools.reduce(_member, path.split("."), _declared(thing, "return"))
    return thing


def _member(holder: Any, name: str) -> Any:
    return getattr(holder, name) if hasattr(holder, name) else _declared(holder, name)


def _declared(holder: Any, name: str) -> Any:
    hint = get_type_hints(holder)[name]
    return get_args(hint)[0] if get_origin(hint) in (Union, UnionType) else hint


def python_facts() -> list[str]:
    """The manual's names that are there, and the arguments of its functions."""
    facts = []
    for name in manual_names():
        try:
            thing = look_up(name)
        except (AttributeError, ImportError, KeyError):
            continue
        facts.append(name)
        if inspect.isfunction(thing):
            for position, each in enumerate(inspect.signature(thing).parameters.values()):
                facts.append(
                    f"{name}({each.name}{f' at {position}' if each.kind < each.KEYWORD_ONLY else ''})"
                )
    return facts


def python_breaks(released: list[str]) -> list[str]:
    """What is lost of the manual's names. A release's list may hold others, which were never promised."""
    names = set(manual_names())
    promised = names | {fact for fact in released if fact.partition("(")[0] in names}
    return sorted(promised - set(python_facts()))
