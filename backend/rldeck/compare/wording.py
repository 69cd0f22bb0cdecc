"""Numbers and lists as they read in sentences and tables."""

import math
from collections.abc import Sequence


def number(value: float, beside: float | None = None) -> str:
    """Three significant digits, or all before the point. `beside` is a span that must stay visible."""
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}"
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3g}"
    decimals = max(2 - math.floor(math.log10(abs(value))), 0)
    if beside and math.isfinite(beside):
        decimals = min(max(decimals, 1 - math.floor(math.log10(abs(beside)))), decimals + 3)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def p_clause(value: float) -> str:
    text = p_value(value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def listed(items: Sequence[object], most: int = 4) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(name: str) -> str:
    return f"“{name}”"
