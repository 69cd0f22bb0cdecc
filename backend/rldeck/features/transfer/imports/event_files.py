"""Which of a run's points each of its event files gave, and the points that later files took the place of.

A series holds the shown points of each file in turn. With those kept aside, each can be made whole.
"""

from collections import Counter
from collections.abc import Container, Sequence
from typing import IO

import numpy as np
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from rldeck.logs.found import FoundFile, Part, metric_tag
from rldeck.logs.joins import Training, cut_step
from rldeck.logs.series import CHUNK_POINTS, Series
from rldeck.points import POINT
from rldeck.store import series
from rldeck.store.tables import EventFile, ImportedRun, ReplacedPoints


def of_run(session: Session, run_id: str) -> Sequence[EventFile]:
    return session.scalars(select(EventFile).filter_by(run_id=run_id).order_by(EventFile.position)).all()


def record(session: Session, run_id: str, training: Training) -> None:
    """Call with the run's series made equal to the training's."""
    for table in (ReplacedPoints, EventFile):
        session.execute(delete(table).where(table.run_id == run_id))
    tags = {tag for part in training.parts for tag in part.series}
    cuts: dict[str, int] = {}
    for position, part in reversed(list(enumerate(training.parts))):
        counts = {}
        for tag, whole in part.series.items():
            shown = len(whole.before(cuts[tag])) if tag in cuts else len(whole)
            unbroken = whole.index_of(cuts[tag]) if tag in cuts else shown
            counts[tag] = [shown, unbroken]
            for number, points in enumerate(whole.chunks(unbroken) if unbroken < len(whole) else ()):
                place = {"run_id": run_id, "position": position, "tag": tag, "number": number}
                session.execute(insert(ReplacedPoints).values(**place, points=points.tobytes()))
        row = EventFile(run_id=run_id, position=position, paths=[file.path for file in part.files])
        row.counts, row.replaced, row.hyperparams = counts, training.replaced[position], part.hyperparams
        row.first_wall_time, row.restart_step = part.first_wall_time, part.restart_step
        row.first_step = min((each.first_step for each in part.series.values()), default=None)
        session.add(row)
        for tag in tags if position else ():
            if (step := cut_step(part, tag)) is not None:
                cuts[tag] = min(step, cuts.get(tag, step))


def load(session: Session, spool: IO[bytes], known: ImportedRun, at_hand: Container[str] = ()) -> list[Part]:
    """The run's event files, whole, but for those that are at hand."""
    parts, starts = [], Counter[str]()
    for row in of_run(session, known.run_id):
        if not all(path in at_hand for path in row.paths):
            whole = {
                tag: read_stored(session, spool, row.run_id, tag, starts[tag], starts[tag] + unbroken)
                for tag, (_, unbroken) in row.counts.items()
            }
            aside = select(ReplacedPoints.tag, ReplacedPoints.points).filter_by(
                run_id=row.run_id, position=row.position
            )
            for tag, points in session.execute(
                aside.order_by(ReplacedPoints.number).execution_options(yield_per=16)
            ):
                whole[tag].append(np.frombuffer(points, POINT))
            files = known_files(known, row.paths)
            parts.append(Part(files, whole, row.hyperparams, row.first_wall_time, row.restart_step))
        starts.update({tag: shown for tag, (shown, _) in row.counts.items()})
    return parts


def load_calls(session: Session, spool: IO[bytes], known: ImportedRun) -> list[Part]:
    """The run's calls of `add_hparams`. Each gave the next point of each of its metrics."""
    noted = {path: file["call"] for path, file in known.files.items() if file.get("call")}
    counts = series.counts(session, known.run_id)
    curves = {tag for row in of_run(session, known.run_id) for tag in row.counts}
    totals = Counter(tag for call in noted.values() for tag in call["tags"])
    calls, taken = [], Counter[str]()
    for path in sorted(noted, key=lambda path: (noted[path]["time"], path)):
        call, points = noted[path], {}
        for tag in call["tags"]:
            stored = metric_tag(tag) if tag in curves else tag
            if counts.get(stored) == totals[tag]:  # or else another log has taken the tag
                points[tag] = read_stored(session, spool, known.run_id, stored, taken[tag], taken[tag] + 1)
        taken.update(call["tags"])
        calls.append(Part(known_files(known, [path]), points, call["hyperparams"], call["time"]))
    return calls


def known_files(known: ImportedRun, paths: list[str]) -> list[FoundFile]:
    return [FoundFile(p, "events", known.files[p]["size"], known.files[p]["digest"], {}) for p in paths]


def read_stored(session: Session, spool: IO[bytes], run_id: str, tag: str, start: int, stop: int) -> Series:
    copy = Series(spool)
    for first in range(start, stop, CHUNK_POINTS):
        copy.append(series.read(session, run_id, tag, first, min(first + CHUNK_POINTS, stop)))
    return copy
