"""Numbers and names as they read in sentences and tables."""

import json
import math
from collections.abc import Sequence
from typing import Any

from rldeck.text import rounded


def number(value: float, beside: float | None = None) -> str:
    """Three significant digits, or all before the point. `beside` is a span that must stay visible."""
    if not _is_plain(value):
        return rounded(value + 0.0, ".3g")
    text = rounded(value, f",.{_decimals(value, beside)}f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def aligned(values: Sequence[float], beside: float | None) -> list[str]:
    """Numbers that stand together, with the decimals that the largest needs. `format.ts` does the same."""
    largest = max(map(abs, values))
    if not (_is_plain(largest) and beside):
        return [number(value) for value in values]
    decimals = _decimals(largest, beside)
    return [_unless_lost(rounded(value, f"z,.{decimals}f"), value) for value in values]


def _unless_lost(text: str, value: float) -> str:
    """An interval that stops short of 0 must not seem to reach it."""
    return rounded(value, ".1g") if value and not text.strip("0.") else text


def _is_plain(value: float) -> bool:
    return 1e-4 <= abs(value) < 1e9


def _decimals(value: float, beside: float | None) -> int:
    decimals = max(2 - math.floor(math.log10(abs(value))), 0)
    if beside and math.isfinite(beside):
        decimals = min(max(decimals, 1 - math.floor(math.log10(abs(beside)))), decimals + 3)
    return decimals


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else rounded(value, ".3f" if value < 0.1 else ".2f")


def p_clause(value: float) -> str:
    text = p_value(value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def confidence(level: float) -> str:
    """Of the interval that goes with a test at this level."""
    return f"{100 * (1 - level):.6g}%"


def quoted(name: str) -> str:
    return f"“{name}”"


def as_label(value: Any) -> str:
    """A setting's value. 64 and 64.0 read alike."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)
