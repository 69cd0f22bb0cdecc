"""Finding experiments and runs, and keeping an experiment in step with its runs."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session, selectinload
from sqlalchemy.orm.attributes import set_committed_value

from rldeck.errors import NotFoundError
from rldeck.store import events, notices, series
from rldeck.store.locks import take_turn
from rldeck.store.seeds import one_per_seed
from rldeck.store.tables import ACTIVE, Experiment, Run, Series, Status, utc_now

REMOVABLE = ("failed", "cancelled")

_HELD = "held_refreshes"


def get_experiment(session: Session, experiment_id: str, *, trashed: bool = False) -> Experiment:
    experiment = session.get(Experiment, experiment_id)
    if experiment is None:
        raise NotFoundError(f"There is no experiment {experiment_id!r}.")
    if experiment.deleted_at and not trashed:
        raise NotFoundError(f"The experiment {experiment_id!r} is in the trash.")
    return experiment


def take_experiment(session: Session, experiment: Experiment, *, trashed: bool = False) -> None:
    """Comes before locking or adding its jobs, so that none is queued behind the back of a deletion."""
    take_turn(session, "experiment", experiment.id)
    now = session.execute(select(Experiment.deleted_at).filter_by(id=experiment.id)).first()
    if now is None:
        raise NotFoundError(f"There is no experiment {experiment.id!r}.")
    set_committed_value(experiment, "deleted_at", now.deleted_at)
    get_experiment(session, experiment.id, trashed=trashed)


def get_run(session: Session, run_id: str) -> Run:
    run = session.get(Run, run_id)
    if run is None:
        raise NotFoundError(f"There is no run {run_id!r}.")
    if run.experiment.deleted_at:
        raise NotFoundError(f"The experiment of the run {run_id!r} is in the trash.")
    return run


def get_runs(session: Session, run_ids: Sequence[str]) -> list[Run]:
    query = select(Run).where(Run.id.in_(run_ids)).options(selectinload(Run.experiment))
    _held = session.scalars(query).all()  # so that the session finds each without a query
    return [get_run(session, run_id) for run_id in run_ids]


def set_status(
    session: Session, run: Run, status: Status, error: str | None = None, traceback: str | None = None
) -> None:
    run.status, run.error, run.traceback = status, error, traceback
    run.finished_at = None if status in ACTIVE else utc_now()
    run.seconds_left = run.waiting = None
    if status not in REMOVABLE:
        run.removed = False
    if status == "running" and run.started_at is None:
        run.started_at = utc_now()
    if status == "finished":
        run.progress = 1.0
    if status == "failed":
        notices.note(session, "failure", "experiment", run.experiment_id)
    events.announce_run(session, run)
    refresh_experiment(session, run.experiment_id)


def refresh_experiment(session: Session, experiment_id: str) -> None:
    """Call after an experiment's runs, or their states or scores, have changed."""
    refresh_experiments(session, [experiment_id])


def refresh_experiments(session: Session, experiment_ids: Collection[str]) -> None:
    """It reads all their runs. Those that are gone are passed over."""
    if _HELD in session.info:
        session.info[_HELD].update(experiment_ids)
    elif experiment_ids:
        _refresh(session, _lock(session, experiment_ids))


@contextmanager
def refreshes_held(session: Session) -> Iterator[set[str]]:
    """Gathers the ids of the experiments that the block would have refreshed, for the caller to refresh."""
    outer, session.info[_HELD] = session.info.get(_HELD), set()
    try:
        yield session.info[_HELD]
    finally:
        del session.info[_HELD]
        if outer is not None:
            session.info[_HELD] = outer


@contextmanager
def refreshing_once(session: Session) -> Iterator[None]:
    """For changing many runs. Their experiments are out of date until the block ends."""
    with refreshes_held(session) as changed:
        yield
    refresh_experiments(session, changed)


def finite_means(scores: Iterable[dict[str, Any] | None]) -> list[float]:
    means = (float(score["mean"]) for score in scores if score and score["mean"] is not None)
    return [mean for mean in means if math.isfinite(mean)]


def is_scored_by_evaluation(experiment: Experiment, scores: Iterable[dict[str, Any] | None]) -> bool:
    """Whether a script returns a `predict` shows only in its runs' `scores`."""
    return any(scores) if experiment.script else experiment.source == "trained"


def means_per_seed(from_elsewhere: Iterable[Run]) -> list[float]:
    """A repeated seed is not a second sample."""
    scored = (run for run in from_elsewhere if finite_means([run.last_tenth]))
    return finite_means(run.last_tenth for run in one_per_seed(scored))


def most_pressing(statuses: Iterable[Status]) -> Status:
    """The status of a whole, by those of its parts."""
    found = set(statuses)
    in_order: tuple[Status, ...] = (*ACTIVE, "failed", "cancelled")
    return next((status for status in in_order if status in found), "finished")


def _lock(session: Session, experiment_ids: Collection[str]) -> list[Experiment]:
    """Before the runs are read, so that two runs ending at once each see the other."""
    query = select(Experiment, Experiment.status, Experiment.score).where(Experiment.id.in_(experiment_ids))
    rows = session.execute(query.order_by(Experiment.id).with_for_update(key_share=True)).all()
    for experiment, status, score in rows:  # the session may hold older values, and writes only changes
        set_committed_value(experiment, "status", status)
        set_committed_value(experiment, "score", score)
    return [experiment for experiment, _, _ in rows]


def _refresh(session: Session, experiments: list[Experiment]) -> None:
    query = select(Run.experiment_id, Run.status, Run.score, Run.removed).order_by(Run.finished_at)
    ids = [experiment.id for experiment in experiments]
    statuses, of_removed = defaultdict[str, list[Status]](list), defaultdict[str, list[Status]](list)
    scores = defaultdict(list)
    for key, status, score, removed in session.execute(query.where(Run.experiment_id.in_(ids))):
        (of_removed if removed else statuses)[key].append(status)
        scores[key].append(score)
    for key in of_removed.keys() - statuses.keys():  # a regrouping has left it no other runs
        session.execute(update(Run).filter_by(experiment_id=key).values(removed=False))
        statuses[key] = of_removed[key]
    for experiment in experiments:
        if is_scored_by_evaluation(experiment, scores[experiment.id]):
            means = finite_means(scores[experiment.id])
        else:
            _score_by_last_tenth(session, experiment)
            scored = select(Run).where(Run.experiment_id == experiment.id, Run.last_tenth.is_not(None))
            means = means_per_seed(session.scalars(scored))
        before, experiment.status = experiment.status, _overall_status(statuses[experiment.id])
        if before in ACTIVE and experiment.status not in ACTIVE and experiment.source != "imported":
            notices.note(session, "end", "experiment", experiment.id)
        experiment.score = fmean(means) if means else None
        events.announce_experiment(session, experiment.id)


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
    status = most_pressing(in_order_of_ending)
    # An experiment that went on to finish after one seed was cancelled is finished.
    return in_order_of_ending[-1] if status == "cancelled" else status
