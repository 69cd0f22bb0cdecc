"""Numbers as programs and spreadsheets write them."""

import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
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

    def floats(self, cells: pa.StringArray) -> Column:
        column = _plain(cells, np.nan)
        if column is None:
            column = _cell_by_cell(cells, self._float, np.nan)
        elif "." not in self._marks and len(examples := cells.filter(pc.match_substring(cells, "."))):
            self._marks["."] = examples[0].as_py()
        if len(self._marks) > 1:
            both = " and ".join(repr(example) for example in self._marks.values())
            raise LogError(f"it has numbers with both decimal marks, such as {both}. {_REMEDY}")
        return column

    def integers(self, cells: pa.StringArray) -> Column:
        """Read after the floats of the same rows, which tell the decimal mark."""
        return _plain(cells, 0) or _cell_by_cell(cells, self._integer, 0)

    def finish(self) -> None:
        if "," in self._marks and not self._comma_is_decimal:
            raise LogError(f"the comma in {self._marks[',']!r} may mark decimals or thousands. {_REMEDY}")

    def _float(self, text: str) -> float | None:
        if text in _FLAGS:
            return _FLAGS[text]
        grouped = _GROUPED.fullmatch(text)
        if grouped and (grouped["rest"] or text.count(grouped["mark"]) > 1 or grouped["mark"] in " '"):
            plain, grouped = text.replace(grouped["mark"], ""), None
        else:
            plain = text
        try:
            number = float(plain.replace(",", "."))
        except ValueError:
            return None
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


def _plain(cells: pa.StringArray, missing: float) -> Column | None:
    """If every cell is empty, or a number of `missing`'s type as programs write it."""
    blank, filler = pc.equal(cells, ""), pa.scalar(missing)
    try:
        values = pc.if_else(blank, None, cells).cast(filler.type).fill_null(filler)
    except pa.ArrowInvalid:
        return None
    return Column(values.to_numpy(), blank.to_numpy(zero_copy_only=False), np.zeros(len(cells), bool))


def _cell_by_cell(cells: pa.StringArray, parse: Callable[[str], float | None], missing: float) -> Column:
    """Each distinct cell is read once."""
    encoded = cells.dictionary_encode()
    texts = [cell.translate(_TYPOGRAPHY).strip().casefold() for cell in encoded.dictionary.to_pylist()]
    numbers = [missing if text in _BLANKS else parse(text) for text in texts]
    values = np.array([missing if number is None else number for number in numbers], type(missing))
    blank = np.array([text in _BLANKS for text in texts])
    unreadable = np.array([number is None for number in numbers])
    rows = encoded.indices.to_numpy()
    return Column(values[rows], blank[rows], unreadable[rows])
