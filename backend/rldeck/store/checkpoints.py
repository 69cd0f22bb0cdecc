"""A run's kept checkpoints.

A best checkpoint that a better one has replaced stays until the next recovery checkpoint, because a
crash before then makes it the best again.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.schemas.vocabulary import CheckpointKind
from rldeck.store.artifacts import StoredFile
from rldeck.store.needed_files import may_lock
from rldeck.store.tables import Checkpoint, Run

NO_MODEL_OF_SCRIPT = (
    "A script's run has no checkpoint that rldeck could play or train on from. "
    "What the script has saved is among the run's files."
)
_NAMED: tuple[CheckpointKind, ...] = ("final", "best", "best_training")


class KeptModel(NamedTuple):
    kind: CheckpointKind
    step: int
    bundle: StoredFile
    score: float | None


def add(
    session: Session, run_id: str, kind: CheckpointKind, step: int, bundle: StoredFile, score: float | None
) -> Checkpoint:
    return add_all(session, run_id, [KeptModel(kind, step, bundle, score)])[0]


def add_all(session: Session, run_id: str, models: Sequence[KeptModel]) -> list[Checkpoint]:
    """With one query and one insert. Each replaces an earlier one of its kind and step."""
    if not models:
        return []
    first = min(model.step for model in models)
    earlier = session.scalars(select(Checkpoint).where(Checkpoint.run_id == run_id, Checkpoint.step >= first))
    rows = {(row.kind, row.step): row for row in earlier}
    for kind, step, bundle, score in models:
        row = rows[kind, step] = rows.get((kind, step)) or Checkpoint(run_id=run_id, kind=kind, step=step)
        row.key, row.size, row.sha256 = bundle.key, bundle.size, bundle.sha256
        row.score = score if score is not None and math.isfinite(score) else None
        session.add(row)
    return [rows[model.kind, model.step] for model in models]


def of_run(session: Session, run_id: str) -> list[Checkpoint]:
    """By step, without the replaced ones."""
    rows = _all(session, run_id)
    newest = {row.kind: row for row in rows}
    return [row for row in rows if row.kind == "periodic" or row is newest[row.kind]]


def find(session: Session, run_id: str, name: str | int | None = None) -> Checkpoint:
    """By kind or step; with no name the final one, else the best, else the latest."""
    rows = of_run(session, run_id)
    if not rows:
        if session.get_one(Run, run_id).experiment.script:
            raise NotFoundError(NO_MODEL_OF_SCRIPT)
        raise NotFoundError("This run has no checkpoint.")
    by_name = {str(row.step): row for row in rows}
    by_name |= {key: row for row in rows if row.kind in _NAMED for key in (row.kind, str(row.step))}
    if session.get_one(Run, run_id).source is not None:
        # An uploaded callback's model lacks its step's update, which the final one of that step has.
        by_name |= {str(row.step): row for row in rows if row.kind == "periodic"}
    if name is None:
        return by_name.get("final") or by_name.get("best") or rows[-1]
    if str(name) not in by_name:
        known = sorted(by_name, key=str.isdigit)
        listed = ", ".join(known[:20]) + (", …" if len(known) > 20 else "")
        raise NotFoundError(f"This run has no checkpoint {name!r}. It has: {listed}.")
    return by_name[str(name)]


def drop_replaced(session: Session, run_id: str) -> list[str]:
    """Returns their files, for `needed_files.release`."""
    current = of_run(session, run_id)
    return _drop(session, [row for row in _all(session, run_id) if row not in current])


def drop_after(session: Session, run_id: str, step: int) -> None:
    _drop(session, [row for row in _all(session, run_id) if row.step > step or row.kind == "final"])


def _all(session: Session, run_id: str) -> list[Checkpoint]:
    query = select(Checkpoint).filter_by(run_id=run_id).order_by(Checkpoint.step, Checkpoint.kind.desc())
    if may_lock(session):  # a job that is queued for one of them is then seen by whoever drops it
        query = query.with_for_update(read=True, key_share=True)
    return list(session.scalars(query))


def _drop(session: Session, rows: list[Checkpoint]) -> list[str]:
    for row in rows:
        session.delete(row)
    return [row.key for row in rows]
