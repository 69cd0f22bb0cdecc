"""Readers of flags' values, for argparse's `type`."""

import argparse
import math
import re
from typing import Any

from rldeck import numerals

_WORDS = {"true": True, "false": False, "null": None, "none": None}
_ARITHMETIC = re.compile(r"-?[\d._e]+(\s*(\*\*?|//?|\+)\s*[\d._e]+)+")
_PAIR = re.compile(r"([^:=]+)[:=](.*)", re.DOTALL)


def count(text: str) -> int:
    """A whole number as people write it: 50000, 50_000 or 5e4."""
    if doubt := numerals.doubt_about_count(text.strip()):
        raise argparse.ArgumentTypeError(doubt)
    try:
        return int(text)
    except ValueError:
        value = real(text)
    if not value.is_integer():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(value)


def real(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        advice = "; write it with no comma, as in 12500 or 0.001" if "," in text else ""
        raise argparse.ArgumentTypeError(f"{text!r} is not a number{advice}")
    return value


def seeds(text: str) -> int | list[int]:
    """How many, or a list with commas."""
    if numerals.is_padded(text) and (meant := numerals.numbers_meant(text)):
        listed = ",".join(part.lstrip("0") or "0" for part in text.split(","))
        raise argparse.ArgumentTypeError(numerals.ambiguous(text, [meant[-1], listed]))
    if "," in text:
        return [count(part) for part in text.split(",") if part.strip()]
    if count(text) < 1:
        raise argparse.ArgumentTypeError("this is a number of runs, and at least 1; --seed names one seed")
    return count(text)


def checkpoint(text: str) -> str | int:
    return count(text) if text[:1].isdigit() else text


def pair(text: str) -> tuple[str, Any]:
    """RL Zoo's `key:value`. The value is a Python literal or `dict(...)`, or else text. Nothing is run."""
    import json

    from rldeck.spec.expressions import read_expression

    if not (match := _PAIR.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form key:value")
    key, value = match[1].strip(), match[2].strip()
    if value.lower() in _WORDS:
        return key, _WORDS[value.lower()]
    if _ARITHMETIC.fullmatch(value) and not re.fullmatch(r"-?[\d._]+e\+\d+", value):
        raise argparse.ArgumentTypeError(f"{key}: arithmetic is not evaluated; give the result of {value}")
    _refuse_unclear(key, value)
    try:
        read = read_expression(value) if value else ""
    except ValueError as error:
        if any(bracket in value for bracket in "([{"):
            raise argparse.ArgumentTypeError(f"{key}: {error}") from None
        return key, value  # such as lin_3e-4 or 8x8, which RL Zoo would want in quotes
    try:
        json.dumps(read, allow_nan=False)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{key}: a number in {value} is too large") from None
    return key, read


def _refuse_unclear(key: str, value: str) -> None:
    """Python would read 9,81 as a pair."""
    if meant := numerals.numbers_meant(value):
        listed = [] if numerals.is_padded(value) else [f"[{value}]"]
        if len(meant + listed) == 1:
            raise argparse.ArgumentTypeError(f"{key}: write {meant[0]}, with no comma")
        raise argparse.ArgumentTypeError(f"{key}: {numerals.ambiguous(value, meant + listed)}")
    if numerals.is_count(key) and (doubt := numerals.doubt_about_count(value)):
        raise argparse.ArgumentTypeError(f"{key}: {doubt}")


def add_pairs(parser: argparse._ActionsContainer, *flags: str, help: str) -> None:
    parser.add_argument(*flags, type=pair, nargs="+", action="extend", metavar="KEY:VALUE", help=help)


def given(**fields: Any) -> dict[str, Any]:
    """The fields whose flags were given."""
    return {name: value for name, value in fields.items() if value is not None}
