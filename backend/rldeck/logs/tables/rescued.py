"""Reading the file in which a Writer kept what it could not deliver."""

import json
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import IO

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
    body = bytearray()
    for batch in sheet.batches():
        cells, tags, positions = (batch.columns[at[role]] for role in ("notes", "tag", "position"))
        is_media = pc.and_(pc.equal(tags, ""), pc.not_equal(positions, ""))
        for piece, left in zip(
            *(each.filter(is_media).to_pylist() for each in (cells, positions)), strict=True
        ):
            body += unshield(piece).encode()
            if len(body) > reading.limits.record_bytes:
                raise LogError(
                    f"a batch of its media is larger than {describe_size(reading.limits.record_bytes)}"
                )
            if left == "0":
                rescue.media.append(partial(_read, reading.spool, reading.spool.seek(0, 2), len(body)))
                reading.spool.write(body)
                body.clear()
        is_note = pc.and_not(pc.not_equal(cells, ""), is_media)
        notes += "".join(map(unshield, cells.filter(is_note).to_pylist()))
        if len(notes) > _MAX_NOTES:
            raise LogError(f"its {COLUMNS['notes']} hold more than {_MAX_NOTES:,} characters")
        _add_points(run, rescue, sheet, batch, at, reading)
    decoder, end = json.JSONDecoder(), 0
    with suppress(ValueError, TypeError, RecursionError):  # a kill may cut the last one short
        while end < len(notes):
            note, end = decoder.raw_decode(notes, end)
            rescue.notes |= note
    if not run.series and not rescue.media:
        raise LogError("it holds no points")
    return run


def _read(spool: IO[bytes], start: int, size: int) -> bytes:
    spool.seek(start)
    return spool.read(size)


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
