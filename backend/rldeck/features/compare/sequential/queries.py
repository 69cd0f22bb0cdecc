"""Looking up sequential tests."""

from collections.abc import Collection

from sqlalchemy import Text, cast, or_, select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.store.tables import SequentialTest


def get_test(session: Session, test_id: str, *, lock: bool = False) -> SequentialTest:
    test = session.get(SequentialTest, test_id, with_for_update=lock or None)
    if test is None:
        raise NotFoundError(f"There is no sequential test {test_id!r}.")
    return test


def running_tests(session: Session) -> list[SequentialTest]:
    return list(session.scalars(select(SequentialTest).filter_by(status="running")))


def tests_among(session: Session, experiment_ids: Collection[str]) -> list[SequentialTest]:
    """Newest first: those on two or more of the experiments, or on the only one, or all if none is given."""
    wanted = set(experiment_ids)
    query = select(SequentialTest).order_by(SequentialTest.created_at.desc())
    if wanted:
        stored = cast(SequentialTest.experiments, Text)
        query = query.where(or_(*(stored.contains(key, autoescape=True) for key in wanted)))
    least = min(len(wanted), 2)
    return [test for test in session.scalars(query) if len(wanted.intersection(test.experiments)) >= least]
