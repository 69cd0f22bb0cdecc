"""Questions from a request to a worker. They go through SQL, so that they need no broker and no free slot."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pydantic import BaseModel
from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from rldeck.store import workers
from rldeck.store.database import Database
from rldeck.store.tables import Question, new_id, utc_now

_LIFE = timedelta(minutes=10)
_FIRST_WAIT_SECONDS, _LAST_WAIT_SECONDS = 0.01, 0.2
# Built once, since a worker with plugins asks ten times a second.
_WAITING = select(Question).where(Question.worker_id == bindparam("worker"), Question.answer.is_(None))


def ask(database: Database, questions: Mapping[str, BaseModel], seconds: float) -> dict[str, dict[str, Any]]:
    """Both are by worker. One that dies or leaves gives no answer; one that is too slow, a `TimeoutError`."""
    rows = [
        Question(id=new_id(), worker_id=worker_id, question=question.model_dump(mode="json"))
        for worker_id, question in questions.items()
    ]
    ours = Question.id.in_(row.id for row in rows)
    with database.write() as session:
        session.add_all(rows)
    began = time.monotonic()
    try:
        while (waited := time.monotonic() - began) < seconds:
            time.sleep(min(max(waited / 20, _FIRST_WAIT_SECONDS), _LAST_WAIT_SECONDS))
            with database.read() as session:
                found = session.execute(select(Question.worker_id, Question.answer).where(ours))
                answers = {worker_id: answer for worker_id, answer in found if answer is not None}
                if not any(each.id in questions.keys() - answers.keys() for each in workers.alive(session)):
                    return answers
        raise TimeoutError
    finally:
        with suppress(OperationalError), database.write() as session:
            session.execute(delete(Question).where(ours))


def waiting_for(session: Session, worker_id: str, taken: Collection[str]) -> Sequence[Question]:
    return [each for each in session.scalars(_WAITING, {"worker": worker_id}) if each.id not in taken]


def answer(session: Session, question_id: str, found: dict[str, Any]) -> None:
    session.execute(update(Question).filter_by(id=question_id).values(answer=found))


def prune(session: Session) -> None:
    """Those of a process that died while it waited."""
    session.execute(delete(Question).where(Question.asked_at < utc_now() - _LIFE))
