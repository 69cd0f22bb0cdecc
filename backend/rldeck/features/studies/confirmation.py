"""Training the top trials again on new seeds, so that a lucky seed does not win."""

import itertools
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from rldeck.features.compare.metrics import whole_value
from rldeck.features.studies import trials
from rldeck.store.runs import finite_means, most_pressing
from rldeck.store.tables import ACTIVE, Confirmation, Experiment, Status, Study

_FIRST_SEED = 1000
_EPISODES = 30


class Standing(BaseModel):
    """How a candidate did on the study's own new seeds. Seeds that a user adds to it are no part of that."""

    number: int | None
    experiment_id: str
    status: Status
    progress: float
    scores: list[float]
    failed_seeds: int
    basis: Literal["closing_evaluation", "last_tenth"] = "closing_evaluation"

    @property
    def mean(self) -> float | None:
        return fmean(self.scores) if self.scores else None


def confirmations_of(session: Session, study_id: str) -> Sequence[Confirmation]:
    """In the order of the search, in which they were queued."""
    query = select(Confirmation).filter_by(study_id=study_id).join(Experiment).order_by(Experiment.created_at)
    return session.scalars(
        query.options(selectinload(Confirmation.experiment).selectinload(Experiment.runs))
    ).all()


def new_seeds(study: Study) -> list[int]:
    unseen = (seed for seed in itertools.count(_FIRST_SEED) if seed not in study.seeds)
    return list(itertools.islice(unseen, study.n_confirmation_seeds))


def standings_of(session: Session, study: Study) -> list[Standing]:
    """Best first. One that lacks a seed's score, as when it diverged, comes after those that have all."""
    if study.standings is not None:
        return [Standing.model_validate(stored) for stored in study.standings]
    seeds = set(new_seeds(study))
    standings = (_standing(each, seeds, study.metric) for each in confirmations_of(session, study.id))
    return sorted(standings, key=lambda each: (-len(each.scores), -trials.sign_of(study) * (each.mean or 0)))


def _standing(confirmation: Confirmation, seeds: set[int], metric: str | None) -> Standing:
    runs = [run for run in confirmation.experiment.runs if run.seed in seeds]
    results = [run.score or run.last_tenth for run in runs]  # a script may have no closing evaluation
    statuses, scores = [run.status for run in runs], finite_means(results)
    if metric:
        scores = [value for run in runs if (value := whole_value(run.score or {}, metric)) is not None]
    return Standing(
        number=confirmation.number,
        experiment_id=confirmation.experiment_id,
        status=most_pressing(statuses),
        progress=fmean([run.progress if run.status in ACTIVE else 1.0 for run in runs] or [1.0]),
        scores=scores,
        basis="last_tenth" if any(run.last_tenth for run in runs) else "closing_evaluation",
        failed_seeds=statuses.count("failed") + sum(each is not None for each in results) - len(scores),
    )


def under_way(session: Session, study: Study) -> bool:
    return any(each.status in ACTIVE for each in standings_of(session, study))


def queue_missing(session: Session, study: Study) -> None:
    """Those of an earlier round stand: the search never saw their seeds."""
    if study.n_finalists == 0:
        return
    finalists = trials.ranked(study, trials.trials_of(session, study.id))[: study.n_finalists]
    done = {each.number for each in confirmations_of(session, study.id)}
    is_by_tag = study.tag or study.script == "command"
    for number, params in [*((trial.number, trial.params) for trial in finalists), (None, {})]:
        if number in done:
            continue
        resolution = trials.resolve_for_search(
            study,
            params,
            name=trials.name_for(study, "untuned" if number is None else f"trial {number}, new seeds"),
            seeds=new_seeds(study),
            n_final_episodes=0 if is_by_tag else study.spec["n_final_episodes"] or _EPISODES,
        )
        experiment = trials.queue(session, study, resolution)
        session.add(Confirmation(study_id=study.id, number=number, experiment_id=experiment.id))


def name_winner(session: Session, study: Study) -> None:
    """Keeps the standings with it, so that nothing done to those experiments later can contradict it."""
    standings = standings_of(session, study)
    if study.n_finalists == 0:
        study.winner = trials.ranked(study, trials.trials_of(session, study.id))[0].number
    else:
        study.winner = next(
            (each.number for each in standings if each.scores and each.number is not None), None
        )
    study.standings = [each.model_dump() for each in standings]
