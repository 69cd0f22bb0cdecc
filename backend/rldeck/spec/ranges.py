"""The ranges of a search space, written as a study's request has them."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Tie(NamedTuple):
    """A dimension that is no hyperparameter. As in RL Zoo's spaces, it derives one count from another."""

    source: str
    target: str
    accepts: Callable[[Any], bool]
    derive: Callable[[int, Any], int]
    """From the source's value and the dimension's. The target gets at least 1."""
    rule: str
    """Said where its value or the source's does not do."""


def is_count(value: object) -> bool:
    return type(value) is int and value >= 1


def between(low: float, high: float, scale: str = "linear") -> dict[str, Any]:
    return {"type": "float", "low": low, "high": high, "scale": scale}


def whole_numbers(low: int, high: int, scale: str = "linear") -> dict[str, Any]:
    return {"type": "int", "low": low, "high": high, "scale": scale}


def powers_of_two(low: int, high: int) -> dict[str, Any]:
    return whole_numbers(low, high, "powers_of_two")
