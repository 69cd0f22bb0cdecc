"""Starting a script's run, adding its points, and ending it."""

import hashlib
from collections.abc import Mapping

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, InvalidFieldError
from rldeck.features.transfer.tracking.liveness import keep_alive
from rldeck.features.transfer.tracking.placement import place
from rldeck.logs.limits import Limits
from rldeck.logs.return_tags import guess_return_tag
from rldeck.points import Points
from rldeck.schemas.requests.transfer import Ending, NewRun
from rldeck.store import events, runs, series
from rldeck.store.locks import take_turn
from rldeck.store.tables import LiveRun, Run, new_id


def start(session: Session, new: NewRun, *, is_retry: bool = True) -> Run:
    """The run with this key, if there is one already."""
    take_turn(session, "logged runs")  # seeds that start together must agree on one experiment
    run_id = id_of(new.key) if new.key else new_id()
    if session.get(Run, run_id):
        return runs.get_run(session, run_id)
    run = Run(id=run_id, config=new.config)
    place(session, new, run, is_retry=is_retry)
    session.flush()
    keep_alive(session, run, new.timeout_seconds)
    return run


def id_of(key: str) -> str:
    """A script may never hear the answer that names its run, so the id follows from what the script knows."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def record(session: Session, run_id: str, step: int, new: Mapping[str, Points]) -> None:
    run = hear_from(session, run_id)
    take_new_tags(session, run, set(new))
    run.step = max(run.step, step)
    events.announce_run(session, run)
    series.append(session, run, new)


def hear_from(session: Session, run_id: str) -> Run:
    """Locks the run. One that was given up for silent is running again."""
    run, live = open_run(session, run_id)
    if live is None or run.status == "cancelled":
        raise ConflictError(f"This run is {run.status}, and takes nothing more.")
    keep_alive(session, run, live.timeout_seconds)
    return run


def finish(session: Session, run_id: str, ending: Ending) -> Run:
    """A run that has ended stays as it is, so the request can be repeated."""
    run, live = open_run(session, run_id)
    if live is not None:
        session.delete(live)
        if run.status != "cancelled":
            runs.set_status(session, run, ending.status, ending.error)
    return run


def open_run(session: Session, run_id: str) -> tuple[Run, LiveRun | None]:
    live = session.get(LiveRun, run_id, with_for_update=True)
    run = runs.get_run(session, run_id)
    if run.source is not None or run.experiment.source == "trained":
        raise ConflictError("Only a run that was made by POST /runs takes anything from a script.")
    return run, live


def take_new_tags(session: Session, run: Run, tags: set[str]) -> None:
    known = series.counts(session, run.id).keys()
    if tags <= known:
        return
    if len(tags | known) > Limits.tags_per_run:
        raise InvalidFieldError("series", f"A run has at most {Limits.tags_per_run:,} tags.")
    # A guess gives way to a better one; the user's choice does not.
    if run.experiment.return_tag in (None, guess_return_tag(known)):
        run.experiment.return_tag = guess_return_tag(tags | known)
        events.announce_experiment(session, run.experiment_id)
