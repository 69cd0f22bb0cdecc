"""CSV as people save it, in batches of rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.csv

from rldeck.logs.limits import MIB, LogError
from rldeck.logs.tables.numbers import NumberReader
from rldeck.logs.tables.table import Batch, Table, column_key
from rldeck.text import counted

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_ROW_CHARACTERS = MIB
_BLOCK_CHARACTERS = MIB // 2
_BATCH_CELLS = 200_000
_MONITOR_COMMENT = re.compile(r'#\{"+\w')
_RUNS_ON = re.compile(
    r"""(?:^|(?<=\r))(?:
        \#\ ?\{"t_start[^{}\r\n]*\}(?=[r\d-])
        | r,l,t(?:,[A-Za-z_][\w/]{0,99}?)*?(?=-?\d[\d.e+-]{0,30},\d+,\d)
    )""",
    re.VERBOSE | re.MULTILINE,
)
"""A monitor's comment or header with no line break after it, as when two processes write to one file."""


class Sheet(Table):
    def __init__(self, text: IO[str], pulse: Callable[[], None]) -> None:
        super().__init__()
        self._text, self._pulse = text, pulse
        self._row_characters = 0
        self._lines = self._read_lines()
        self._top: list[str] = []
        for line in islice(self._lines, _LINES_ABOVE_HEADER):
            self._top += _lines_of(line)
            self._row_characters = 0
        self._first_row = self._lines_done = 0
        self._delimiter = ","
        self.first_line = next((line.strip()[:200] for line in self._top if line.strip()), "")

    def find_header(self, fits: Callable[[list[str]], bool], assume: list[str] | None = None) -> bool:
        for number, delimiter, cells, keys in self._top_rows:
            if fits(keys):
                self.header = assume or [cell.strip() for cell in cells]
                self._first_row = number if assume else number + 1
                self.preamble = "".join(self._top[: self._first_row])
                self._delimiter, self.numbers = delimiter, NumberReader(delimiter)
                return True
        return False

    @cached_property
    def _top_rows(self) -> list[tuple[int, str, list[str], list[str]]]:
        """Each way to split each of the first lines. It is made once, for all the layouts that are tried."""
        rows = []
        for number, line in enumerate(self._top):
            for delimiter in (each for each in _DELIMITERS if each in line):
                with suppress(csv.Error):
                    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                    rows.append((number, delimiter, cells, [column_key(cell) for cell in cells]))
        return rows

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
        width, lines = len(self.header), _lines_of(block)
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
        self._pulse()
        block = self._text.read(_BLOCK_CHARACTERS)
        self._row_characters = len(block) - 1 - max(block.rfind("\n"), block.rfind("\r"))
        return block + next(self._lines, "")

    def _read_lines(self) -> Iterator[str]:
        while line := self._text.readline(_ROW_CHARACTERS + 1):
            self._row_characters += len(line)
            if self._row_characters > _ROW_CHARACTERS:
                raise LogError(f"a row is longer than {_ROW_CHARACTERS:,} characters")
            yield line


def _lines_of(block: str) -> list[str]:
    if "r,l,t" in block or "t_start" in block:
        for _ in ("comment", "header"):
            block = _RUNS_ON.sub("\\g<0>\n", block)
    return io.StringIO(block, newline="").readlines()


def _batch(lines: list[int], rows: list[tuple[str, ...]]) -> Batch:
    return Batch(lines, [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)])
