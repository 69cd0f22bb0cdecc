"""CSV as people save it, in batches of rows."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from rldeck.logs.found import Report
from rldeck.logs.limits import MIB, LogError
from rldeck.logs.tables.numbers import NumberReader
from rldeck.text import counted

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_ROW_CHARACTERS = MIB
_BLOCK_CHARACTERS = MIB // 2
_BATCH_CELLS = 200_000
_MONITOR_COMMENT = re.compile(r'#\{"+\w')


class Batch(NamedTuple):
    lines: Sequence[int]
    columns: Sequence[pa.StringArray]

    def excerpt(self, row: int, column: int) -> str:
        return str(self.columns[column][row].as_py()[:40])


@lru_cache(maxsize=256)  # each layout is tried on each line that may be the header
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
        self._first_row = self._lines_done = 0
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
        self._lines_done = self._first_row
        block = "".join(self._top[self._first_row :]) + self._read_block()
        while block:
            if batch := self._parse_regular(block):
                yield batch
            else:
                yield from self._parse_by_row(block)
            block = self._read_block()
        self.numbers.finish()

    def usable(self, batch: Batch, faults: dict[int, NDArray[np.bool_]]) -> NDArray[np.bool_]:
        """The rows with no fault in any of these columns. The others are noted for the warning."""
        faulty: NDArray[np.bool_] = np.logical_or.reduce(list(faults.values()))
        if faulty.any():
            row = int(faulty.argmax())
            column = next(column for column, fault in faults.items() if fault[row])
            cell, name = batch.excerpt(row, column), self.header[column]
            self._skip(int(faulty.sum()), f"line {batch.lines[row]} has {cell!r} under {name!r}")
        return ~faulty

    def warn(self, path: str, report: Report) -> None:
        if self._skipped:
            report.warn(path, f"skipped {counted(self._skipped, 'unreadable row')}; {self._first_skipped}")

    def _skip(self, count: int, reason: str) -> None:
        self._skipped += count
        self._first_skipped = self._first_skipped or reason

    def _parse_regular(self, block: str) -> Batch | None:
        """In compiled code, if each line is one whole row of data, as in a file that a program wrote."""
        no_data = rf'\n(?: |"?#|[\s"{self._delimiter}]*\n)'
        if re.search(no_data, f"\n{block}") or f"{self._delimiter} " in block or block[-1] != "\n":
            return None
        names = [str(index) for index in range(len(self.header))]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content := block.encode()),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        repeats_header = columns[-1].index(self.header[-1]).as_py() >= 0
        count, ends_inside_quotes = block.count("\n"), "\n" in columns[-1][-1].as_py()
        if table.num_rows != count or repeats_header or ends_inside_quotes:
            return None
        self._lines_done += count
        return Batch(range(self._lines_done - count + 1, self._lines_done + 1), columns)

    def _parse_by_row(self, block: str) -> Iterator[Batch]:
        rows: list[tuple[str, ...]] = []
        numbers: list[int] = []
        width, lines = len(self.header), io.StringIO(block, newline="").readlines()
        # A quoted cell may go on past the block.
        reader = csv.reader(chain(lines, self._lines), delimiter=self._delimiter, skipinitialspace=True)
        while reader.line_num < len(lines):
            try:
                row, number = next(reader), self._lines_done + reader.line_num
            except csv.Error as error:
                raise LogError(
                    f"line {self._lines_done + reader.line_num} is not valid CSV: {error}"
                ) from None
            if not "".join(row).strip() or row == self.header or _MONITOR_COMMENT.match(row[0]):
                continue
            is_cut = len(row) < width and reader.line_num == len(lines) and block[-1] not in "\r\n"
            if is_cut or "".join(row[width:]).strip():
                self._skip(1, f"line {number} has {counted(len(row), 'cell')}, and the header {width}")
                continue
            rows.append((*row[:width], *[""] * (width - len(row))))
            numbers.append(number)
            if len(rows) * width >= _BATCH_CELLS:
                yield _batch(numbers, rows)
                rows, numbers = [], []
        self._lines_done += reader.line_num
        if rows:
            yield _batch(numbers, rows)

    def _read_block(self) -> str:
        """Whole lines."""
        with _decoding():
            block = self._text.read(_BLOCK_CHARACTERS)
        self._row_characters = len(block) - 1 - max(block.rfind("\n"), block.rfind("\r"))
        return block + next(self._lines, "")

    def _read_lines(self) -> Iterator[str]:
        with _decoding():
            while line := self._text.readline(_ROW_CHARACTERS + 1):
                self._row_characters += len(line)
                if self._row_characters > _ROW_CHARACTERS:
                    raise LogError(f"a row is longer than {_ROW_CHARACTERS:,} characters")
                yield line


def _batch(lines: list[int], rows: list[tuple[str, ...]]) -> Batch:
    return Batch(lines, [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)])


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise LogError('it is not UTF-8 or UTF-16 text. Save it as "CSV UTF-8"') from None
