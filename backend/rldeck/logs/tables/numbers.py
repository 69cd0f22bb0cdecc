"""Numbers as programs and spreadsheets write them."""

import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rldeck.logs.limits import LogError

_BLANKS = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "-"}
_FLAGS = {"true": 1.0, "false": 0.0}
_TYPOGRAPHY = str.maketrans("−–’\xa0\u202f", "--'  ")
_GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9]\d{0,2}(?P<mark>[., '])\d{3}(?:(?P=mark)\d{3})*)(?P<rest>[.,]\d+)?"
)
_REMEDY = "Save the numbers without thousands separators"


class Column(NamedTuple):
    values: NDArray[Any]
    blank: NDArray[np.bool_]
    unreadable: NDArray[np.bool_]


class NumberReader:
    """Reads one file's numbers, and refuses the file where `1,234` could mean two things."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._marks: dict[str, str] = {}
        self._comma_is_decimal = delimiter == ";"

    def floats(self, cells: Sequence[str]) -> Column:
        blank, unreadable = np.zeros((2, len(cells)), bool)
        try:
            values = np.fromiter(map(float, cells), np.float64)
        except ValueError:
            values = np.full(len(cells), np.nan)
            for index, cell in enumerate(cells):
                try:
                    blank[index] = (text := _tidy(cell)) in _BLANKS
                    if not blank[index]:
                        values[index] = _FLAGS[text] if text in _FLAGS else self._float(text)
                except ValueError:
                    unreadable[index] = True
        else:
            if "." not in self._marks and (example := next((cell for cell in cells if "." in cell), None)):
                self._marks["."] = example
        if len(self._marks) > 1:
            examples = " and ".join(repr(example) for example in self._marks.values())
            raise LogError(f"it has numbers with both decimal marks, such as {examples}. {_REMEDY}")
        return Column(values, blank, unreadable)

    def integers(self, cells: Sequence[str]) -> Column:
        """Read after the floats of the same rows, which tell the decimal mark."""
        blank, unreadable = np.zeros((2, len(cells)), bool)
        try:
            values = np.fromiter(map(int, cells), np.int64)
        except (ValueError, OverflowError):
            values = np.zeros(len(cells), np.int64)
            for index, cell in enumerate(cells):
                blank[index] = (text := _tidy(cell)) in _BLANKS
                number = 0 if blank[index] else self._integer(text)
                values[index], unreadable[index] = number or 0, number is None
        return Column(values, blank, unreadable)

    def finish(self) -> None:
        if "," in self._marks and not self._comma_is_decimal:
            raise LogError(f"the comma in {self._marks[',']!r} may mark decimals or thousands. {_REMEDY}")

    def _float(self, text: str) -> float:
        grouped = _GROUPED.fullmatch(text)
        if grouped and (grouped["rest"] or text.count(grouped["mark"]) > 1 or grouped["mark"] in " '"):
            plain, grouped = text.replace(grouped["mark"], ""), None
        else:
            plain = text
        number = float(plain.replace(",", "."))
        for mark in ".,":
            if mark in plain:
                self._marks.setdefault(mark, text)
        self._comma_is_decimal |= "," in plain and not grouped
        return number

    def _integer(self, text: str) -> int | None:
        if grouped := _GROUPED.fullmatch(text):
            mark = grouped["mark"]
            could_be_decimal = mark in ".," and text.endswith(f"{mark}000") and len(text) <= 8
            if could_be_decimal and not self._marks and mark != self._delimiter:
                raise LogError(f"the {mark!r} in {text!r} may mark decimals or thousands. {_REMEDY}")
            if mark not in self._marks or text.count(mark) > 1:
                text = text.replace(mark, "")
        try:
            number = Decimal(text.replace(",", "."))
            return int(number) if -(2**63) <= number < 2**63 and number == int(number) else None
        except InvalidOperation:
            return None


def _tidy(cell: str) -> str:
    return cell.translate(_TYPOGRAPHY).strip().casefold()
