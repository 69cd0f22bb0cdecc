"""Pausing, resuming, cancelling and retrying runs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError
from rldeck.store import jobs, runs
from rldeck.store.tables import ACTIVE, Experiment, Job, Run

Action = Literal["pause", "resume", "cancel", "retry"]

_ON_JOB: dict[Action, Callable[[Session, Job], None]] = {
    "pause": partial(jobs.request_stop, request="paused"),
    "cancel": partial(jobs.request_stop, request="cancelled"),
    "resume": jobs.resume,
    "retry": jobs.retry,
}


def steer(session: Session, experiment: Experiment, chosen: Sequence[Run], action: Action) -> None:
    """Runs that the action does not apply to stay as they are, since any of them may have just ended."""
    if experiment.source == "trained":
        for job in jobs.lock(session, Job.kind == jobs.TRAIN, Job.run_id.in_([run.id for run in chosen])):
            _ON_JOB[action](session, job)
    elif action == "cancel":
        for run in chosen:
            if run.status in ACTIVE:
                runs.set_status(session, run, "cancelled")
    else:
        raise ConflictError(f"Only runs that are trained here can {action}; these are {experiment.source}.")
