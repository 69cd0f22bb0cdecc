"""JSON as a table: a list of rows, or an object a line as in `progress.json` and `result.json`."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rldeck.logs.hyperparams import plain_data
from rldeck.logs.limits import Limits, LogError, describe_size
from rldeck.logs.tables.downloads import TENSORBOARD_HEADER
from rldeck.logs.tables.progress import is_progress_header
from rldeck.logs.tables.table import Batch, Table
from rldeck.text import storable

_BATCH_CELLS = 500_000
_LINES_PER_PULSE = 1000
_MAX_TEXT = 1000
_TENSORBOARD_START = re.compile(r'(?i)\[\s*\[\s*"?(\d{10}|\d\.\d+e\+?0?9)(?!\d)')
"""Seconds since 1970 tell its rows from any other three numbers."""
_MAY_BE_ROWS = re.compile(r'\[\s*\{|\{ ?"')
# Numbers stay as they were written, so that they are read as the cells of a CSV file are.
_parse = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


class Records(Table):
    """It is read twice, since a key may first appear on any line. Nested keys are joined with `/`."""

    def __init__(
        self, text: IO[str], limits: Limits, pulse: Callable[[], None], *, is_surely_a_log: bool
    ) -> None:
        super().__init__()
        self._text, self._limits, self._pulse = text, limits, pulse
        self._list: list[Any] | None = None
        self._config_line = ""
        start = text.read(_MAX_TEXT).strip()
        self.first_line = start.partition("\n")[0].strip()[:200]
        is_one_document = self.first_line == "{"  # as when a script calls its summary result.json
        self.is_a_log = (is_surely_a_log and not is_one_document) or bool(_TENSORBOARD_START.match(start))
        if self.is_a_log:
            self._find_keys()
        elif _MAY_BE_ROWS.match(start):
            with suppress(LogError):
                self.is_a_log = self._find_keys() > 1 and is_progress_header(self.keys)

    def find_header(self, fits: Callable[[list[str]], bool], assume: list[str] | None = None) -> bool:
        return not assume and fits(self.keys)

    def batches(self) -> Iterator[Batch]:
        rows = self._rows(notes_faults=False)
        while True:
            lines: list[int] = []
            places, texts = defaultdict(list), defaultdict(list)
            for line, cells in islice(rows, _BATCH_CELLS // len(self.header)):
                for name, text in cells.items():
                    places[name].append(len(lines))
                    texts[name].append(text)
                lines.append(line)
            if not lines:
                break
            yield Batch(lines, [_column(len(lines), places[name], texts[name]) for name in self.header])
        self.numbers.finish()

    def _find_keys(self) -> int:
        """Returns the number of rows."""
        if self.first_line.startswith("["):
            self._list = self._read_list()
        names: dict[str, str] = {}
        rows = 0
        for rows, (_, cells) in enumerate(self._rows(notes_faults=True), 1):
            names |= cells
            self._limits.check_tags(len(names))
            if rows * len(names) > self._limits.json_cells:
                raise LogError(
                    f"its rows times its keys are more than {self._limits.json_cells:,}, the limit"
                )
        self.header = list(names)
        if self._config_line:
            self.config = plain_data(json.loads(self._config_line)["config"])
        return rows

    def _read_list(self) -> list[Any]:
        self._text.seek(0)
        try:
            return list(_parse(self._limited(self._text.read(self._limits.json_characters + 1), "its list")))
        except (json.JSONDecodeError, RecursionError) as error:
            raise LogError(f"it is not valid JSON: {error}") from None

    def _rows(self, *, notes_faults: bool) -> Iterator[tuple[int, dict[str, str]]]:
        for number, row in self._lines() if self._list is None else enumerate(self._list, 1):
            if number % _LINES_PER_PULSE == 0:
                self._pulse()
            if self._list and isinstance(row, list) and len(row) == len(TENSORBOARD_HEADER):
                yield number, dict(_cells(dict(zip(TENSORBOARD_HEADER, row, strict=True)), ""))
            elif isinstance(row, dict):
                yield number, dict(_cells(row, ""))
            elif notes_faults:
                self._skip(1, f"line {number} is not a whole JSON object")

    def _lines(self) -> Iterator[tuple[int, Any]]:
        self._text.seek(0)
        lines = iter(partial(self._text.readline, self._limits.json_characters + 1), "")
        for number, line in enumerate(lines, 1):
            if not self._limited(line, "a line").strip():
                continue
            try:
                row = _parse(line)
            except (ValueError, RecursionError):
                row = None
            if isinstance(row, dict) and isinstance(row.get("config"), dict):
                self._config_line = line
                del row["config"]
            yield number, row

    def _limited(self, text: str, what: str) -> str:
        if len(text) > self._limits.json_characters:
            raise LogError(f"{what} is longer than {describe_size(self._limits.json_characters)}, the limit")
        return text


def _cells(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        name = prefix + (key if key.isascii() else storable(key))
        if isinstance(value, str):
            yield name, value[:_MAX_TEXT] if value.isascii() else storable(value[:_MAX_TEXT])
        elif isinstance(value, dict):
            yield from _cells(value, f"{name}/")
        elif value is not None:
            yield name, "[…]" if isinstance(value, list) else str(value)


def _column(size: int, places: list[int], texts: list[str]) -> pa.StringArray:
    indices = np.full(size, len(texts))
    indices[places] = np.arange(len(texts))
    return pa.array([*texts, ""], pa.string()).take(indices)
