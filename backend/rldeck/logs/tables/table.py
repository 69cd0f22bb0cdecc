"""Rows of text under a header, in batches: what each layout's reader is given, from CSV or from JSON."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rldeck.logs.found import Report
from rldeck.logs.tables.numbers import NumberReader
from rldeck.text import counted


class Batch(NamedTuple):
    lines: Sequence[int]
    columns: Sequence[pa.StringArray]

    def excerpt(self, row: int, column: int) -> str:
        return str(self.columns[column][row].as_py()[:40])


@lru_cache(maxsize=256)  # each layout is tried on each line that may be the header
def column_key(name: str) -> str:
    """The same for `Global Step`, `global_step` and `globalStep`."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", name).casefold()


class Table(ABC):
    def __init__(self) -> None:
        self.header: list[str] = []
        self.numbers = NumberReader(",")
        self.first_line = ""
        self.preamble = ""
        """What stands above the header."""
        self.config: dict[str, Any] = {}
        """The settings that its rows repeat."""
        self._skipped, self._first_skipped = 0, ""

    @property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.header]

    @abstractmethod
    def find_header(self, fits: Callable[[list[str]], bool], assume: list[str] | None = None) -> bool:
        """Take the first row whose keys fit as the header or, given `assume`, as the first row under it."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...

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
