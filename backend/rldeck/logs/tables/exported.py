"""Reading tables in an export layout, from CSV or Parquet: a row for each point."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from rldeck.logs.found import Reading
from rldeck.logs.limits import MIB, LogError, describe_size
from rldeck.logs.series import CHUNK_POINTS, Series
from rldeck.logs.tables.layouts import LAYOUTS, unshield
from rldeck.logs.tables.setting_columns import SettingColumns, TableRun, further_columns
from rldeck.logs.tables.table import Table, column_key
from rldeck.points import POINT, Points, make_points

TableRuns = list[TableRun]

_REQUIRED = {"tag", "step", "value"}
_LONG_FORM = {"seed": "seed", "tag": "tag", "step": "step", "value": "value"}
"""What people get from TensorBoard's tools. As a progress file, all its tags would run into one series."""
_NAME_KEYS = ("name", "run", "dirname")
_Rows = tuple[pa.Array, pa.Array, NDArray[np.int64] | None, Points, dict[str, pa.Array]]
"""Names, tags, seeds, points and the further columns."""


def find_columns(keys: list[str]) -> dict[str, int]:
    """The place of each column by its meaning; empty unless the keys are those of a layout."""
    for layout in (*LAYOUTS.values(), _LONG_FORM):
        found = {role: keys.index(key) for role, name in layout.items() if (key := column_key(name)) in keys}
        if found.keys() >= _REQUIRED:
            names = [keys.index(key) for key in _NAME_KEYS if key in keys]
            return found | {"name": names[0]} if names else found
    return {}


def read_csv_table(sheet: Table, path: str, reading: Reading) -> TableRuns:
    runs = _gather(_csv_rows(sheet, path, reading), reading, shielded=True)
    return [run._replace(is_a_fit=_holds_fits(find_columns(sheet.keys))) for run in runs]


def read_parquet_table(file: Path, path: str, reading: Reading) -> TableRuns:
    try:
        # As dictionaries, so that one long text on many rows is seen before it is spelled out for each.
        texts = [each.name for each in pq.read_schema(file) if _is_plain(each.type)]
        with pq.ParquetFile(file, read_dictionary=texts, buffer_size=MIB, pre_buffer=False) as parquet:
            return _gather(_parquet_rows(parquet, path, reading), reading, shielded=False)
    except (pa.ArrowException, OSError, KeyError, UnicodeDecodeError) as error:
        raise LogError(f"it is not a Parquet table of numbers in an export layout: {error}") from None


def _holds_fits(at: dict[str, int]) -> bool:
    """rlberry's `data.csv` holds one training after another, and no column says where the next begins."""
    return "elapsed" in at and "seed" not in at


@dataclass
class _Fits:
    """Counts the trainings of one name. The next begins where a tag's clock goes back, and its step too."""

    number: int = 0
    latest: dict[str, tuple[int, float]] = field(default_factory=dict)

    def number_of(self, tag: str, step: int, elapsed: float) -> int:
        if (last := self.latest.get(tag)) and step <= last[0] and elapsed < last[1]:
            self.number, self.latest = self.number + 1, {}
        self.latest[tag] = step, elapsed
        return self.number


def _csv_rows(sheet: Table, path: str, reading: Reading) -> Iterator[_Rows]:
    at = find_columns(sheet.keys)
    further = further_columns(sheet.header, at, path, reading.report)
    fits: defaultdict[str, _Fits] = defaultdict(_Fits)
    for batch in sheet.batches():
        cells = {role: batch.columns[index] for role, index in at.items()}
        absent = pa.repeat("", len(batch.lines))
        value = sheet.numbers.floats(cells["value"])
        elapsed = sheet.numbers.floats(cells["elapsed"]).values if "elapsed" in cells else np.nan
        step, seed = (sheet.numbers.integers(cells.get(role, absent)) for role in ("step", "seed"))
        names, tags = cells.get("name", absent), cells["tag"]
        faults = {
            at["tag"]: pc.equal(tags, "").to_numpy(zero_copy_only=False),
            at["value"]: value.unreadable,  # a blank is how pandas writes NaN
            at["step"]: step.blank | step.unreadable,
        }
        if "seed" in at:
            faults[at["seed"]] = seed.unreadable
        kept = sheet.usable(batch, faults)
        points = make_points(step.values, value.values, elapsed)
        others = {name: batch.columns[index].filter(kept) for name, index in further.items()}
        seeds = seed.values[kept] if "seed" in at else None
        names, tags, points = names.filter(kept), tags.filter(kept), points[kept]
        if _holds_fits(at):
            rows = zip(names.to_pylist(), tags.to_pylist(), points.tolist(), strict=True)
            numbers = [fits[name].number_of(tag, at_step, time) for name, tag, (at_step, _, time) in rows]
            seeds = np.array(numbers, np.int64)
        yield names, tags, seeds, points, others


def _parquet_rows(parquet: pq.ParquetFile, path: str, reading: Reading) -> Iterator[_Rows]:
    header, metadata = parquet.schema_arrow.names, parquet.metadata
    at = find_columns([column_key(name) for name in header])
    if not at:
        raise LogError(f"its columns ({', '.join(header[:12])}) are those of neither export layout")
    unpacked = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    if max(unpacked, metadata.num_rows * POINT.itemsize) > reading.limits.unpacked_bytes:
        raise LogError(f"it unpacks to more than {describe_size(reading.limits.unpacked_bytes)}, the limit")
    further = {
        name: index
        for name, index in further_columns(header, at, path, reading.report).items()
        if _is_plain(parquet.schema_arrow.types[index])
    }
    wanted = [header[index] for index in (*at.values(), *further.values())]
    for batch in parquet.iter_batches(CHUNK_POINTS, columns=wanted):
        absent = pa.nulls(batch.num_rows)
        columns = {role: batch[header[at[role]]] if role in at else absent for role in LAYOUTS["writer"]}
        if columns["step"].null_count or columns["tag"].null_count:
            raise LogError("some of its rows have no tag or no step")
        names, tags = (_texts(columns[role], reading) for role in ("name", "tag"))
        step, seed = (columns[role].cast(pa.int64()).fill_null(0).to_numpy() for role in ("step", "seed"))
        value, elapsed = (
            columns[role].cast(pa.float64(), safe=False).fill_null(np.nan).to_numpy()
            for role in ("value", "elapsed")
        )
        others = {name: batch[header[index]] for name, index in further.items()}
        yield names, tags, seed if "seed" in at else None, make_points(step, value, elapsed), others


def _is_plain(kind: pa.DataType) -> bool:
    return not pa.types.is_nested(kind) and not isinstance(kind, pa.BaseExtensionType)


def _texts(column: pa.Array, reading: Reading) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        for text in column.dictionary.cast(pa.string()).drop_null().to_pylist():
            reading.limits.clean_tag(text)
    return column.cast(pa.string()).fill_null("")


def _gather(batches: Iterator[_Rows], reading: Reading, *, shielded: bool) -> TableRuns:
    runs: dict[tuple[str, int | None], dict[str, Series]] = {}
    columns = SettingColumns(reading)
    for names, tags, seeds, points, further in batches:
        codes, size = columns.encode(further), len(points)
        given = pa.nulls(size, pa.int64()) if seeds is None else seeds
        rows = pa.table({"name": names, "tag": tags, "seed": given, "row": np.arange(size)})
        groups = rows.group_by(["name", "seed", "tag"], use_threads=False).aggregate([("row", "list")])
        keys = zip(*(groups[column].to_pylist() for column in ("name", "seed", "tag")), strict=True)
        for (name, seed, tag), indices in zip(keys, groups["row_list"], strict=True):
            if shielded:
                name, tag = unshield(name.strip()), unshield(tag.strip())
            run, tag = (reading.limits.clean_tag(name), seed), reading.limits.clean_tag(tag)
            series = runs.setdefault(run, {})
            if tag not in series:
                series[tag] = reading.series()
            series[tag].append(points[indices.values.to_numpy()])
            columns.add(run, tag, codes, indices.values.to_numpy())
            reading.limits.check_tags(len(series))
            if len(runs) > reading.limits.runs:
                raise LogError(f"it has more than {reading.limits.runs:,} runs, the limit for an upload")
    return columns.divide([TableRun(*run, {}, series) for run, series in runs.items()])
