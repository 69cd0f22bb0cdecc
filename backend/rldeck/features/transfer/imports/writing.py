"""The steps that carry out an update of a run, which an import and a split share."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.features.transfer.imports import event_files
from rldeck.features.transfer.imports.updates import Update
from rldeck.logs.found import FoundFile
from rldeck.logs.points import EARLIEST_DATE, Series
from rldeck.points import Points
from rldeck.store.tables import Checkpoint, ImportedRun, Run
from rldeck.store.tables import Series as StoredSeries

_POINTS_PER_TRANSACTION = 200_000
_LATEST_DATE = 1e10


def batches(update: Update) -> Iterator[dict[str, Points]]:
    """The points that are not stored yet, a transaction's worth at a time."""
    pieces: dict[str, list[Points]] = {}
    size = 0
    for tag, (points, stored) in update.added.items():
        for new in points.chunks(stored):
            pieces.setdefault(tag, []).append(new)
            size += len(new)
            if size >= _POINTS_PER_TRANSACTION:
                yield {tag: np.concatenate(chunks) for tag, chunks in pieces.items()}
                pieces, size = {}, 0
    if pieces:
        yield {tag: np.concatenate(chunks) for tag, chunks in pieces.items()}


def dates_of(points: Series) -> list[datetime]:
    """Of its first and its last point, where they have one."""
    ends = (float(next(points.chunks(index))["wall_time"][0]) for index in (0, len(points) - 1) if points)
    return [datetime.fromtimestamp(end, UTC) for end in ends if EARLIEST_DATE < end < _LATEST_DATE]


def record(session: Session, run: Run, update: Update) -> None:
    """Notes the files, once their points are stored."""
    known = session.get_one(ImportedRun, run.id)
    if update.training:
        event_files.record(session, run.id, update.training)
    files = {path: file for path, file in known.files.items() if path not in update.gone}
    files |= {file.path: _entry(file, {}) for file in update.files if file.kind == "events"}
    rows = event_files.of_run(session, run.id) if any(f.kind != "events" for f in update.files) else ()
    for file in update.files:
        if file.kind != "events":
            # `beside` tells a split which training the file is of.
            files[file.path] = _entry(
                file, files.get(file.path) or {"beside": rows[-1].paths[-1] if rows else None}
            )
    known.files = files
    if update.kept:  # its last points may be gone
        highest = [
            select(func.max(column)).where(table.run_id == run.id)
            for table, column in ((StoredSeries, StoredSeries.last_step), (Checkpoint, Checkpoint.step))
        ]
        run.step = max(session.scalar(query) or 0 for query in highest)
    run.step = max([run.step, *(points.highest_step for points, _ in update.added.values())])


def _entry(file: FoundFile, before: dict[str, Any]) -> dict[str, Any]:
    entry = before | {"kind": file.kind, "size": file.size, "digest": file.digest}
    if file.began is not None and math.isfinite(file.began):
        entry["began"] = file.began
    if file.kind == "model" and "digest" in before:
        entry["former"] = [*before.get("former", ()), before["digest"]]
    return entry
