"""Typed numbers that could mean two things. The dashboard's `numerals.ts` has the same rules."""

import re

_COUNT_NAME = re.compile(
    r"^n_|^(seeds?|priority|frame_stack|learning_starts)$|(batch|buffer|window)_size$|_(steps|freq|interval)$"
)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS_COMMAS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_THOUSANDS_POINTS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")


def is_count(name: str) -> bool:
    """Whether the field of this dotted name takes only whole numbers."""
    return bool(_COUNT_NAME.search(name.rpartition(".")[2]))


def is_padded(numeral: str) -> bool:
    """Nobody lists a value such as 001."""
    return bool(re.search(r"\d,0\d", numeral))


def numbers_meant(numeral: str) -> list[str]:
    """The single numbers that a numeral with commas may be, each written plainly."""
    readings = ((_DECIMAL_COMMA, "."), (_THOUSANDS_COMMAS, ""))
    return [numeral.replace(",", mark) for pattern, mark in readings if pattern.fullmatch(numeral)]


def ambiguous(numeral: str, spellings: list[str]) -> str:
    advice = (
        " or ".join(spellings) or "numbers with a decimal point, and a space after each comma between them"
    )
    return f"{numeral[:60]} is ambiguous. Write {advice}"


def doubt_about_count(text: str) -> str | None:
    """As a count, 50.000 would pass for 50."""
    if not _THOUSANDS_POINTS.fullmatch(text):
        return None
    small = [text.removesuffix(".000")] if text.count(".") == 1 and text.endswith(".000") else []
    return ambiguous(text, [text.replace(".", ""), *small])
