"""The outbox behind notifications: a notice is committed with the end or the failure that it is of."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from rldeck.store.locks import take_turn
from rldeck.store.tables import Notice, utc_now
from rldeck.store.tables.notices import Happening, Kind

_LIFE = timedelta(days=1)
_LIFE_OF_TOLD = timedelta(days=90)
_NOTED = "noted"
_LISTENING = Notice.happening == "listening"


def note(session: Session, happening: Happening, kind: Kind, subject_id: str) -> None:
    row = {"happening": happening, "kind": kind, "subject_id": subject_id}
    session.info.setdefault(_NOTED, {})[happening, kind, subject_id] = row


def store_noted(session: Session) -> None:
    """Only while someone listens, so that turning notifications on brings no old news."""
    if (noted := session.info.pop(_NOTED, None)) and session.scalar(select(exists().where(_LISTENING))):
        session.connection().execute(insert(Notice), list(noted.values()))


def listen(session: Session) -> None:
    """It lasts for a day."""
    take_turn(session, "notices")
    session.execute(delete(Notice).where(_LISTENING))
    session.add(Notice(happening="listening", kind="server", subject_id=""))


def pending(session: Session) -> Sequence[Notice]:
    return session.scalars(
        select(Notice).where(Notice.happening.in_(("end", "failure"))).order_by(Notice.id)
    ).all()


def claim(session: Session, notice_ids: Collection[int]) -> bool:
    """False if other processes have taken them all."""
    take_turn(session, "notices")
    return bool(session.scalars(delete(Notice).where(Notice.id.in_(notice_ids)).returning(Notice.id)).all())


def set_failure_told(session: Session, kind: Kind, subject_id: str, told: bool) -> bool:
    """Returns whether it was before. Claim first."""
    record = {"happening": "failure_told", "kind": kind, "subject_id": subject_id}
    before = session.scalars(delete(Notice).filter_by(**record).returning(Notice.id)).all()
    if told:
        session.add(Notice(**record))
    return bool(before)


def prune(session: Session) -> None:
    now = utc_now()
    is_old = (Notice.happening != "failure_told") & (Notice.created_at < now - _LIFE)
    session.execute(delete(Notice).where(is_old | (Notice.created_at < now - _LIFE_OF_TOLD)))
