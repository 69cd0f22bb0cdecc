"""Runs as CSV, Parquet or a zip of event files, produced piece by piece. Needs no numba."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from rldeck.logs.configs import dotted
from rldeck.logs.events.writer import media_records, opening_records, scalar_records
from rldeck.logs.paths import Format
from rldeck.logs.series import CHUNK_POINTS
from rldeck.logs.tables.layouts import LAYOUTS, Layout, shield
from rldeck.media.items import Item
from rldeck.points import Points, join_points

_TYPES = {
    "name": pa.string(),
    "tag": pa.string(),
    "value": pa.float64(),
    "elapsed": pa.float64(),
    "step": pa.int64(),
    "seed": pa.int64(),
}
_JOINED_POINTS = 16_384
_PIECE_BYTES = 2**18
_RESERVED_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass
class RunData:
    name: str
    seed: int
    hyperparams: dict[str, Any]
    start_time: float
    """The wall time that `dw_time_elapsed` counts from."""
    chunks: Iterable[tuple[str, Points]]
    """Each tag's points in order, in as many pieces as is convenient."""
    media: Iterable[Item] = ()
    """Only event files hold them."""


class _Sink(io.BytesIO):
    """A file that is handed on while it is written, and so cannot seek."""

    _handed_on = 0

    def seek(self, offset: int, whence: int = 0) -> int:
        raise io.UnsupportedOperation("seek")

    def tell(self) -> int:
        return self._handed_on + self.held

    @property
    def held(self) -> int:
        return super().tell()

    def take(self) -> bytes:
        data = self.getvalue()
        self._handed_on += len(data)
        super().seek(0)
        self.truncate(0)
        return data


def write_runs(runs: Iterable[RunData], format: Format, layout: Layout = "writer") -> Iterator[bytes]:
    if format == "tensorboard":
        return _event_files(runs)
    return _csv(runs, layout) if format == "csv" else _parquet(runs, layout)


def table_schema(layout: Layout) -> pa.Schema:
    return pa.schema({column: _TYPES[role] for role, column in LAYOUTS[layout].items()})


def record_batches(
    runs: Iterable[RunData], layout: Layout, text: Callable[[str], str] = str
) -> Iterator[pa.RecordBatch]:
    schema = table_schema(layout)
    for run in runs:
        for group in _joined(run.chunks):
            tags, pieces = zip(*group, strict=True)
            points = join_points(pieces)
            count = len(points)
            of_row = np.repeat(np.arange(len(tags)), list(map(len, pieces)))
            columns = {
                "name": pa.repeat(text(run.name), count),
                "tag": pa.array(map(text, tags), pa.string()).take(of_row),
                "value": pa.array(points["value"]),
                "elapsed": pa.array(np.round(points["wall_time"] - run.start_time, 6), from_pandas=True),
                "step": pa.array(points["step"]),
                "seed": pa.repeat(run.seed, count),
            }
            yield pa.record_batch([columns[role] for role in LAYOUTS[layout]], schema=schema)


def _joined(chunks: Iterable[tuple[str, Points]]) -> Iterator[list[tuple[str, Points]]]:
    """Short pieces together. Each call into numpy or Arrow, and each piece that is sent, has a fixed cost."""
    group, size = [], 0
    for tag, points in chunks:
        if len(points):
            group.append((tag, points))
            size += len(points)
        if size >= _JOINED_POINTS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _folder_name(name: str) -> str:
    """A name that is one harmless folder on any system."""
    safe = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]', "_", name).strip(" .").encode()[:200].decode(errors="ignore")
    return f"_{safe}" if not safe or _RESERVED_NAMES.fullmatch(safe) else safe


def _csv(runs: Iterable[RunData], layout: Layout) -> Iterator[bytes]:
    yield (",".join(LAYOUTS[layout].values()) + "\n").encode()
    sink, options = _Sink(), pyarrow.csv.WriteOptions(include_header=False)
    for batch in record_batches(runs, layout, shield):
        pyarrow.csv.write_csv(batch, sink, options)
        yield sink.take()


def _parquet(runs: Iterable[RunData], layout: Layout) -> Iterator[bytes]:
    sink, schema = _Sink(), table_schema(layout)
    with pq.ParquetWriter(
        sink, schema, compression="zstd", use_dictionary=["name", "tag", "n_simu"]
    ) as writer:
        group, rows = [], 0
        for batch in record_batches(runs, layout):
            group.append(batch)
            rows += batch.num_rows
            if rows >= 4 * CHUNK_POINTS:
                writer.write_table(pa.Table.from_batches(group))
                group, rows = [], 0
                yield sink.take()
        writer.write_table(pa.Table.from_batches(group, schema))
    yield sink.take()


def _event_files(runs: Iterable[RunData]) -> Iterator[bytes]:
    """`name/seed/events...`, which an import groups as it was."""
    sink, used = _Sink(), set()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for run in runs:
            folder = "/".join(_folder_name(part) for part in run.name.split("/"))
            while (folder.casefold(), run.seed) in used:
                folder += "_"
            used.add((folder.casefold(), run.seed))
            name = f"{folder}/{run.seed}/events.out.tfevents.{run.start_time:010.0f}.rldeck"
            settings = {key: value for key, value in dotted(run.hyperparams, "/") if value is not None}
            with archive.open(name, "w", force_zip64=True) as file:
                file.write(opening_records(run.start_time, settings))
                for group in _joined(run.chunks):
                    file.writelines(scalar_records(group))
                    yield sink.take()
                for record in media_records(run.media):
                    file.write(record)
                    if sink.held > _PIECE_BYTES:
                        yield sink.take()
    yield sink.take()
