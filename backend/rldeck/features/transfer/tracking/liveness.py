"""Runs that go on elsewhere are running only while they are heard from."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.store import runs
from rldeck.store.database import Database, clock
from rldeck.store.tables import LiveRun, Run


def keep_alive(session: Session, run: Run, timeout_seconds: float) -> None:
    until = clock(session) + timeout_seconds
    session.merge(LiveRun(run_id=run.id, timeout_seconds=timeout_seconds, alive_until=until))
    if run.status != "running":
        runs.set_status(session, run, "running")


def end_silent(database: Database) -> None:
    """A script that vanished has failed; logs that stopped growing are finished."""
    with database.write() as session, runs.refreshing_once(session):
        silent = select(LiveRun, Run).join(Run).where(LiveRun.alive_until < clock(session))
        for live, run in session.execute(silent.with_for_update(skip_locked=True)).all():
            live.alive_until = None
            if run.status != "running":
                session.delete(live)
            elif run.source is None:
                cause = f"Its script was silent for {live.timeout_seconds:g} s. It was killed, or is cut off."
                runs.set_status(session, run, "failed", cause)
            else:
                runs.set_status(session, run, "finished")
