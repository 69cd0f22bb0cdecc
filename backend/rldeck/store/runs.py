"""Finding experiments and runs, and keeping an experiment in step with its runs."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.store import events, series
from rldeck.store.seeds import one_per_seed
from rldeck.store.tables import ACTIVE, Experiment, Run, Series, Status, utc_now


def get_experiment(session: Session, experiment_id: str, *, trashed: bool = False) -> Experiment:
    experiment = session.get(Experiment, experiment_id)
    if experiment is None:
        raise NotFoundError(f"There is no experiment {experiment_id!r}.")
    if experiment.deleted_at and not trashed:
        raise NotFoundError(f"The experiment {experiment_id!r} is in the trash.")
    return experiment


def get_run(session: Session, run_id: str) -> Run:
    run = session.get(Run, run_id)
    if run is None:
        raise NotFoundError(f"There is no run {run_id!r}.")
    if run.experiment.deleted_at:
        raise NotFoundError(f"The experiment of the run {run_id!r} is in the trash.")
    return run


def set_status(
    session: Session, run: Run, status: Status, error: str | None = None, traceback: str | None = None
) -> None:
    set_own_status(session, run, status, error, traceback)
    refresh_experiment(session, run.experiment_id)


def set_own_status(
    session: Session, run: Run, status: Status, error: str | None = None, traceback: str | None = None
) -> None:
    """Leaves `refresh_experiment` to the caller."""
    run.status, run.error, run.traceback = status, error, traceback
    run.finished_at = None if status in ACTIVE else utc_now()
    run.seconds_left = run.waiting = None
    if status == "running" and run.started_at is None:
        run.started_at = utc_now()
    if status == "finished":
        run.progress = 1.0
    events.announce_run(session, run)


def refresh_experiment(session: Session, experiment_id: str) -> None:
    """Call after an experiment's runs, or their states or scores, have changed."""
    # Locked before the runs are read, so that two runs ending at once each see the other.
    session.flush()
    experiment = session.get_one(Experiment, experiment_id)
    session.refresh(experiment, ["status", "score"], with_for_update={"key_share": True})
    if experiment.source != "trained":
        _score_by_last_tenth(session, experiment)
    own = Run.experiment_id == experiment_id
    rows = session.execute(select(Run.status, Run.score).where(own).order_by(Run.finished_at)).all()
    experiment.status = _overall_status([status for status, _ in rows])
    if experiment.source == "trained":
        means = finite_means(score for _, score in rows)
    else:
        means = means_per_seed(session.scalars(select(Run).where(own, Run.last_tenth.is_not(None))))
    experiment.score = fmean(means) if means else None
    events.announce_experiment(session, experiment_id)


def finite_means(scores: Iterable[dict[str, Any] | None]) -> list[float]:
    means = (float(score["mean"]) for score in scores if score and score["mean"] is not None)
    return [mean for mean in means if math.isfinite(mean)]


def means_per_seed(from_elsewhere: Iterable[Run]) -> list[float]:
    """A repeated seed is not a second sample."""
    scored = (run for run in from_elsewhere if finite_means([run.last_tenth]))
    return finite_means(run.last_tenth for run in one_per_seed(scored))


def _score_by_last_tenth(session: Session, experiment: Experiment) -> None:
    tag = experiment.return_tag or ""
    counted = select(Run, Series.count).outerjoin(Series, (Series.run_id == Run.id) & (Series.tag == tag))
    for run, count in session.execute(
        counted.where(Run.experiment_id == experiment.id, Run.status == "finished")
    ):
        taken_at = {"tag": tag, "count": count or 0}
        if not taken_at.items() <= (run.last_tenth or {}).items():
            run.last_tenth = taken_at | {"mean": series.last_tenth_mean(session, run.id, tag, count or 0)}


def _overall_status(in_order_of_ending: list[Status]) -> Status:
    pressing: tuple[Status, ...] = (*ACTIVE, "failed")
    for status in pressing:
        if status in in_order_of_ending:
            return status
    # An experiment that went on to finish after one seed was cancelled is finished.
    return in_order_of_ending[-1] if in_order_of_ending else "finished"
