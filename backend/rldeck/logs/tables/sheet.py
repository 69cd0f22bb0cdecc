"""CSV as people save it, in batches of rows."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rldeck.logs.found import Report
from rldeck.logs.limits import MIB, LogError, plural
from rldeck.logs.tables.numbers import NumberReader

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_ROW_CHARACTERS = MIB
_BATCH_CELLS = 200_000
_BATCH_CHARACTERS = 16 * MIB


class Batch(NamedTuple):
    lines: Sequence[int]
    columns: Sequence[Sequence[str]]


def column_key(name: str) -> str:
    """The same for `Global Step`, `global_step` and `globalStep`."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", name).casefold()


class Sheet:
    def __init__(self, stream: "io.BufferedReader[Any]") -> None:
        self._text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), newline="")
        self._row_characters = 0
        self._lines = self._read_lines()
        self._top: list[str] = []
        for line in islice(self._lines, _LINES_ABOVE_HEADER):
            self._top.append(line)
            self._row_characters = 0
        self._first_row = 0
        self._delimiter = ","
        self._skipped, self._first_skipped = 0, ""
        self.header: list[str] = []
        self.numbers = NumberReader(self._delimiter)

    @property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.header]

    @property
    def preamble(self) -> str:
        return "".join(self._top[: self._first_row])

    @property
    def first_line(self) -> str:
        return next((line.strip()[:200] for line in self._top if line.strip()), "")

    def find_header(self, fits: Callable[[list[str]], bool], assume: list[str] | None = None) -> bool:
        """Take the first row whose keys fit as the header or, given `assume`, as the first row under it."""
        for number, line in enumerate(self._top):
            for delimiter in _DELIMITERS:
                try:
                    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                except csv.Error:
                    continue
                if fits([column_key(cell) for cell in cells]):
                    self.header = assume or [cell.strip() for cell in cells]
                    self._first_row = number if assume else number + 1
                    self._delimiter, self.numbers = delimiter, NumberReader(delimiter)
                    return True
        return False

    def batches(self) -> Iterator[Batch]:
        rows: list[tuple[str, ...]] = []
        lines: list[int] = []
        width, characters = len(self.header), 0
        text = chain(self._top[self._first_row :], self._lines)
        reader = csv.reader(text, delimiter=self._delimiter, skipinitialspace=True)
        try:
            for row in reader:
                characters, self._row_characters = characters + self._row_characters, 0
                if not "".join(row).strip() or row == self.header or row[0].startswith("#{"):
                    continue
                line = self._first_row + reader.line_num
                if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
                    if len(row) > width or self._ends_unfinished:
                        self._skip(1, f"line {line} has {plural(len(row), 'cell')}, and the header {width}")
                        continue
                    row += [""] * (width - len(row))
                rows.append(tuple(row))  # the garbage collector would keep visiting lists
                lines.append(line)
                if len(rows) * width >= _BATCH_CELLS or characters >= _BATCH_CHARACTERS:
                    yield Batch(lines, list(zip(*rows, strict=False)))
                    rows, lines, characters = [], [], 0
        except csv.Error as error:
            raise LogError(f"line {self._first_row + reader.line_num} is not valid CSV: {error}") from None
        if rows:
            yield Batch(lines, list(zip(*rows, strict=False)))
        self.numbers.finish()

    def usable(self, batch: Batch, faults: dict[int, NDArray[np.bool_]]) -> NDArray[np.bool_]:
        """The rows with no fault in any of these columns. The others are noted for the warning."""
        faulty: NDArray[np.bool_] = np.logical_or.reduce(list(faults.values()))
        if faulty.any():
            row = int(faulty.argmax())
            column = next(column for column, fault in faults.items() if fault[row])
            cell, name = batch.columns[column][row][:40], self.header[column]
            self._skip(int(faulty.sum()), f"line {batch.lines[row]} has {cell!r} under {name!r}")
        return ~faulty

    def warn(self, path: str, report: Report) -> None:
        if self._skipped:
            report.warn(path, f"skipped {plural(self._skipped, 'unreadable row')}; {self._first_skipped}")

    def _skip(self, count: int, reason: str) -> None:
        self._skipped += count
        self._first_skipped = self._first_skipped or reason

    def _read_lines(self) -> Iterator[str]:
        try:
            while line := self._text.readline(_ROW_CHARACTERS + 1):
                self._row_characters += len(line)
                if self._row_characters > _ROW_CHARACTERS:
                    raise LogError(f"a row is longer than {_ROW_CHARACTERS:,} characters")
                self._ends_unfinished = line[-1] not in "\r\n"
                yield line
        except UnicodeDecodeError:
            raise LogError('it is not UTF-8 or UTF-16 text. Save it as "CSV UTF-8"') from None
