"""Training the top trials again on new seeds, so that a lucky seed does not win."""

import itertools
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from rldeck.store.runs import finite_means
from rldeck.store.tables import ACTIVE, Confirmation, Experiment, Study
from rldeck.studies import trials

_FIRST_SEED = 1000
_EPISODES = 30


def confirmations_of(session: Session, study_id: str) -> list[Confirmation]:
    """Best first. One that lacks a seed's score, as when it diverged, comes after those that have all."""
    query = select(Confirmation).filter_by(study_id=study_id)
    found = session.scalars(
        query.options(selectinload(Confirmation.experiment).selectinload(Experiment.runs))
    )
    # Equal scores keep the order of the search, in which they were queued.
    return sorted(found, key=lambda each: (*_standing(each), each.experiment.created_at))


def scores_of(confirmation: Confirmation) -> list[float]:
    return finite_means(run.score for run in confirmation.experiment.runs)


def _standing(confirmation: Confirmation) -> tuple[int, float]:
    """Lower is better."""
    experiment = confirmation.experiment
    return len(experiment.runs) - len(scores_of(confirmation)), -(experiment.score or 0)


def under_way(confirmations: Sequence[Confirmation]) -> bool:
    return any(each.experiment.status in ACTIVE for each in confirmations)


def queue_missing(session: Session, study: Study) -> None:
    """Those of an earlier round stand: the search never saw their seeds."""
    if study.n_finalists == 0:
        return
    finalists = trials.ranked(trials.trials_of(session, study.id))[: study.n_finalists]
    done = {each.number for each in confirmations_of(session, study.id)}
    unseen = (seed for seed in itertools.count(_FIRST_SEED) if seed not in study.seeds)
    seeds = list(itertools.islice(unseen, study.n_confirmation_seeds))
    for number, params in [*((trial.number, trial.params) for trial in finalists), (None, {})]:
        if number in done:
            continue
        resolution = trials.resolve_for_search(
            study,
            params,
            name=trials.name_for(study, "untuned" if number is None else f"trial {number}, new seeds"),
            seeds=seeds,
            n_final_episodes=study.spec["n_final_episodes"] or _EPISODES,
        )
        experiment = trials.queue(session, study, resolution)
        session.add(Confirmation(study_id=study.id, number=number, experiment_id=experiment.id))


def winner_of(session: Session, study: Study) -> int | None:
    if study.n_finalists == 0:
        return trials.ranked(trials.trials_of(session, study.id))[0].number
    scored = (each for each in confirmations_of(session, study.id) if each.experiment.score is not None)
    return next((each.number for each in scored if each.number is not None), None)
