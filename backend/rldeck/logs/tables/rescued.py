"""Reading the file in which a Writer kept what it could not deliver."""

import json
from collections import defaultdict
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow.compute as pc

from rldeck.logs.found import FoundRun, Reading
from rldeck.logs.limits import MIB, LogError, describe_size
from rldeck.logs.rescue import COLUMNS, Rescue
from rldeck.logs.tables.layouts import unshield
from rldeck.logs.tables.table import Batch, Table, column_key
from rldeck.points import make_points

_KEYS = {role: column_key(name) for role, name in COLUMNS.items()}
_MAX_NOTES = 8 * MIB


def is_rescue_header(keys: list[str]) -> bool:
    return set(keys) >= set(_KEYS.values())


def read_rescue(sheet: Table, folder: str, reading: Reading) -> FoundRun:
    at = {role: sheet.keys.index(key) for role, key in _KEYS.items()}
    rescue, notes = Rescue(), ""
    run = FoundRun(folder, rescue=rescue)
    bodies = _MediaBodies(rescue, reading)
    for batch in sheet.batches():
        _add_points(run, rescue, sheet, batch, at, reading)
        cells, tags, positions = (batch.columns[at[role]] for role in ("notes", "tag", "position"))
        is_media = pc.and_(pc.equal(tags, ""), pc.not_equal(positions, ""))
        if pieces := cells.filter(is_media).to_pylist():
            following = sheet.numbers.integers(positions.filter(is_media)).values.tolist()
            for piece, count in zip(pieces, following, strict=True):
                bodies.add(unshield(piece), count)
        is_note = pc.and_not(pc.not_equal(cells, ""), is_media)
        notes += "".join(map(unshield, cells.filter(is_note).to_pylist()))
        if len(notes) > _MAX_NOTES:
            raise LogError(f"its {COLUMNS['notes']} hold more than {_MAX_NOTES:,} characters")
    bodies.end()
    decoder, end = json.JSONDecoder(), 0
    with suppress(ValueError, TypeError, RecursionError):  # a kill may cut the last one short
        while end < len(notes):
            note, end = decoder.raw_decode(notes, end)
            rescue.notes |= note
    if not run.series and not rescue.media:
        raise LogError("it holds no points")
    return run


class _MediaBodies:
    """Joins their pieces. One that lacks a piece is handed on as it is, which is no JSON, to be reported."""

    def __init__(self, rescue: Rescue, reading: Reading) -> None:
        self._rescue, self._spool, self._limit = rescue, reading.spool, reading.limits.record_bytes
        self._body, self._following = bytearray(), 0

    def add(self, piece: str, following: int) -> None:
        if following != self._following - 1:
            self.end()
        self._body += piece.encode()
        self._following = following
        if len(self._body) > self._limit:
            raise LogError(f"a batch of its media is larger than {describe_size(self._limit)}")

    def end(self) -> None:
        if self._body:
            self._rescue.media.append(partial(self._read, self._spool.seek(0, 2), len(self._body)))
            self._spool.write(self._body)
            self._body.clear()

    def _read(self, start: int, size: int) -> bytes:
        self._spool.seek(start)
        return self._spool.read(size)


def _add_points(
    run: FoundRun, rescue: Rescue, sheet: Table, batch: Batch, at: dict[str, int], reading: Reading
) -> None:
    cells = {role: batch.columns[index] for role, index in at.items()}
    value, wall_time = (sheet.numbers.floats(cells[role]) for role in ("value", "wall_time"))
    step, position, seed = (sheet.numbers.integers(cells[role]) for role in ("step", "position", "seed"))
    has_tag = pc.not_equal(cells["tag"], "").to_numpy(zero_copy_only=False)  # else the row holds only a note
    faults = {
        at["tag"]: ~has_tag & ~step.blank,
        at["value"]: value.unreadable,
        at["step"]: has_tag & (step.blank | step.unreadable),
    }
    points, tags = make_points(step.values, value.values, wall_time.values), cells["tag"].to_pylist()
    rows_by_tag = defaultdict(list)
    for row in np.flatnonzero(sheet.usable(batch, faults) & has_tag).tolist():
        rows_by_tag[tags[row]].append(row)
    for written, rows in rows_by_tag.items():
        if not run.series:
            run.experiment = reading.limits.clean_tag(unshield(cells["name"][rows[0]].as_py())) or "rescued"
            run.seed = int(seed.values[rows[0]])
        if (tag := reading.limits.clean_tag(unshield(written))) not in run.series:
            run.series[tag], rescue.positions[tag] = reading.series(), max(0, int(position.values[rows[0]]))
            reading.limits.check_tags(len(run.series))
        run.series[tag].append(points[rows])
