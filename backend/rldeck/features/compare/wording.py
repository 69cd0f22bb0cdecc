"""Numbers and names as they read in sentences and tables."""

import math
from collections.abc import Sequence


def number(value: float, beside: float | None = None) -> str:
    """Three significant digits, or all before the point. `beside` is a span that must stay visible."""
    if not _is_plain(value):
        return f"{value + 0.0:.3g}"
    text = f"{value:,.{_decimals(value, beside)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def aligned(values: Sequence[float], beside: float | None) -> list[str]:
    """Numbers that stand together, all with the decimals that the largest needs."""
    largest = max(map(abs, values))
    if not (_is_plain(largest) and beside):
        return [number(value) for value in values]
    return [f"{value:z,.{_decimals(largest, beside)}f}" for value in values]


def _is_plain(value: float) -> bool:
    return 1e-4 <= abs(value) < 1e9


def _decimals(value: float, beside: float | None) -> int:
    decimals = max(2 - math.floor(math.log10(abs(value))), 0)
    if beside and math.isfinite(beside):
        decimals = min(max(decimals, 1 - math.floor(math.log10(abs(beside)))), decimals + 3)
    return decimals


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def p_clause(value: float) -> str:
    text = p_value(value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def quoted(name: str) -> str:
    return f"“{name}”"
