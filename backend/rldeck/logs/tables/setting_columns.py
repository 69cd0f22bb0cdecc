"""A table's further columns, such as `lr`, which may hold the settings of its runs."""

import json
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rldeck.logs.configs import settings_of
from rldeck.logs.found import Reading, Report
from rldeck.logs.series import Series
from rldeck.points import make_points
from rldeck.text import listed, storable

_MAX_COLUMNS = 32
_MAX_VALUES = 256
"""A column with more is a measurement or a counter."""
_MAX_TEXT = 200


class TableRun(NamedTuple):
    name: str
    seed: int | None
    settings: dict[str, Any]
    series: dict[str, Series]
    variant: str = ""
    """Tells it from the table's other runs of that name and seed."""
    is_a_fit: bool = False
    """Whether its seed only counts the trainings that rlberry saved one after the other."""


def further_columns(header: list[str], used: Mapping[str, int], path: str, report: Report) -> dict[str, int]:
    further = [
        (storable(name[:_MAX_TEXT]), index)
        for index, name in enumerate(header)
        if name and index not in used.values()
    ]
    if unread := [name for name, _ in further[_MAX_COLUMNS:]]:
        cause = f"only {_MAX_COLUMNS} further columns are read as settings, and not {listed(unread)}"
        report.warn(path, f"{cause}. If one of these tells runs apart, move it to the left")
    return dict(further[:_MAX_COLUMNS])


class SettingColumns:
    """Keeps a code for each further cell beside the row's point, until the whole table is known."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._values: dict[str, dict[str, int]] = {}
        self._dropped: set[str] = set()
        self._codes: dict[tuple[object, str, str], Series] = {}

    def encode(self, cells: Mapping[str, pa.Array]) -> dict[str, NDArray[np.int64]]:
        codes = {}
        for column in [column for column in cells if column not in self._dropped]:
            values = self._values.setdefault(column, {})
            encoded = pc.dictionary_encode(cells[column])
            distinct = encoded.dictionary
            texts = [*distinct[: _MAX_VALUES + 1].to_pylist(), None]
            known = [values.setdefault(str("" if t is None else t)[:_MAX_TEXT], len(values)) for t in texts]
            if max(len(values), len(distinct)) > _MAX_VALUES:
                self._dropped.add(column)
                del self._values[column]
            else:
                indices = encoded.indices.cast(pa.int64()).fill_null(len(distinct))
                codes[column] = np.array(known, np.int64)[indices.to_numpy()]
        return codes

    def add(
        self, run: object, tag: str, codes: Mapping[str, NDArray[np.int64]], rows: NDArray[np.int64]
    ) -> None:
        for column, all_codes in codes.items():
            if (run, tag, column) not in self._codes:
                self._codes[run, tag, column] = self._reading.series()
            self._codes[run, tag, column].append(make_points(all_codes[rows], np.zeros(len(rows))))

    def divide(self, runs: list[TableRun]) -> list[TableRun]:
        """In a run of one point a measurement is constant too, so the longer runs say what a column is."""
        divided = {
            index: self._divide(run, self._values.keys())
            for index, run in enumerate(runs)
            if any(len(series) > 1 for series in run.series.values())
        }
        held = {key for parts in divided.values() for part in parts for key in part.settings}
        believed = {
            column
            for column, values in self._values.items()
            if len(values.keys() - {""}) < len(runs) or held & _read({column: "1"}).keys()
        }
        return [
            part
            for index, run in enumerate(runs)
            for part in divided.get(index) or self._divide(run, believed)
        ]

    def _divide(self, run: TableRun, believed: Container[str]) -> list[TableRun]:
        """A column is a setting where it has one value for the run, or where its values run side by side."""
        constant, dividing = {}, []
        for column, values in self._values.items():
            codes = {int(code) for tag in run.series for code in np.unique(self._load(run, tag, column))}
            if len(codes) == 1:
                constant[column] = list(values)[codes.pop()]
            elif any(self._side_by_side(run, tag, column) for tag in run.series):
                dividing.append(column)
        settings = _read({column: text for column, text in constant.items() if column in believed})
        if not dividing:
            return [run._replace(settings=settings)]
        divided: dict[tuple[int, ...], dict[str, Series]] = {}
        for tag, series in run.series.items():
            points = series.load()
            table = np.stack([self._load(run, tag, column) for column in dividing], axis=1)
            kinds, kind_of_row, sizes = np.unique(table, axis=0, return_inverse=True, return_counts=True)
            rows = np.split(np.argsort(kind_of_row.ravel(), kind="stable"), np.cumsum(sizes)[:-1])
            for kind, indices in zip(kinds.tolist(), rows, strict=True):
                divided.setdefault(tuple(kind), {})[tag] = self._reading.series(points[indices])
        runs = []
        for codes_of_run, each in divided.items():
            cells = {c: list(self._values[c])[n] for c, n in zip(dividing, codes_of_run, strict=True)}
            runs.append(
                run._replace(settings=settings | _read(cells), series=each, variant=json.dumps(cells))
            )
        return runs

    def _load(self, run: TableRun, tag: str, column: str) -> NDArray[np.int64]:
        return self._codes[(run.name, run.seed), tag, column].load()["step"]

    def _side_by_side(self, run: TableRun, tag: str, column: str) -> bool:
        """Whether the tag's steps repeat, and values that hold most of its rows all span one step."""
        steps, codes = run.series[tag].load()["step"], self._load(run, tag, column)
        if (np.diff(steps) > 0).all():
            return False
        of_values = (steps[codes == code] for code in np.unique(codes))
        firsts, lasts, sizes = np.array([(each.min(), each.max(), len(each)) for each in of_values]).T
        spanning = (firsts <= firsts[:, None]) & (firsts[:, None] <= lasts)  # a row for each first step
        return bool(((spanning.sum(axis=1) > 1) & (2 * (spanning @ sizes) > len(steps))).any())


def _read(cells: dict[str, str]) -> dict[str, Any]:
    return settings_of({column: storable(text.strip()) for column, text in cells.items() if text.strip()})
