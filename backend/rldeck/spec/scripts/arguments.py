"""A command's arguments. A value fills its place in one argument, and is never code or a flag."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import PurePath
from typing import Any

GIVEN = ("seed", "env_id", "n_timesteps", "folder")
"""What is filled in beside the hyperparameters."""
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,99}")

_PLACE = re.compile(rf"\{{({NAME.pattern})\}}")
_WHOLE_VALUE = re.compile(rf"(?:[\w.+-]+=)?{_PLACE.pattern}")
_FLAG_NAME = re.compile(r"-(?=\{)[^=]*|--[^=]*")
_INTERPRETER = re.compile(r"(ba|da|fi|k|z|t?c)?sh|python[\d.]*")


def filled(argument: str, values: Mapping[str, Any]) -> str:
    """In one pass, so a value's own braces stay. So do those around any other word, as in inline code."""
    return _PLACE.sub(lambda place: _written(values[place[1]]) if place[1] in values else place[0], argument)


def _written(value: Any) -> str:
    if isinstance(value, float) and value < 0:  # argparse takes -0.00001 for a number, and -1e-05 for a flag
        return format(Decimal(repr(value)), "f")
    return json.dumps(value) if isinstance(value, list | dict) else str(value)


def placeholders(arguments: Sequence[str], names: Collection[str]) -> list[str]:
    return [name for name in names if any(name in _PLACE.findall(each) for each in arguments)]


def leading(argv: Sequence[str], names: Collection[str]) -> list[str]:
    """Those that have nothing before them in an argument, or only other values, which may be empty."""
    return placeholders(
        [start[0] for each in argv if (start := re.match(f"({_PLACE.pattern})+", each))], names
    )


def faults(argv: Sequence[str], declared: Mapping[str, Any]) -> Iterator[str]:
    for argument in argv:
        if (whole := _WHOLE_VALUE.fullmatch(argument)) and whole[1] not in (*GIVEN, *declared):
            yield f"{{{whole[1]}}} is neither one of its hyperparameters nor one of {', '.join(GIVEN)}."
    texts = [name for name, default in declared.items() if not isinstance(default, int | float)]
    for name in placeholders(list(_code(argv)), texts):
        yield f"{{{name}}} stands where a program or code does. Give it to the program as an argument."
    flag_names = [flag[0] for each in argv if (flag := _FLAG_NAME.match(each))]
    for name in placeholders(flag_names, [*texts, "env_id"]):
        yield f"{{{name}}} would name a flag. Write the flag out, as in --name={{{name}}}."


def _code(argv: Sequence[str]) -> Iterator[str]:
    """The arguments that name what runs, or that a shell or Python would run."""
    yield argv[0]
    awaits_program = interprets = False
    for before, argument in pairwise(argv):
        if _INTERPRETER.fullmatch(PurePath(before).name):
            awaits_program = interprets = True
        elif before.endswith((".py", ".sh")):
            interprets = False
        if argument.startswith("-"):
            continue
        if interprets and re.fullmatch(r"-[a-z]*c", before):
            yield argument
            return  # what follows is that code's own arguments
        if awaits_program or argument.endswith(".py"):
            yield argument
        awaits_program, interprets = False, interprets and before != "-m"
