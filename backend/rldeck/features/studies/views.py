"""Studies on the wire."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, Literal

import numpy as np
from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.features.compare.requests import Question
from rldeck.features.compare.statistics.estimates import center_and_interval
from rldeck.features.compare.statistics.verdicts import Sample, weigh
from rldeck.features.experiments.views import ExperimentScore, StoredSpec
from rldeck.features.studies import confirmation, trials
from rldeck.features.studies.confirmation import Standing
from rldeck.features.studies.dimensions import Dimension
from rldeck.schemas.runs import Time, View
from rldeck.store.tables import ACTIVE, Status, Study, Trial
from rldeck.store.tables.studies import Outcome, Phase, Pruner, Sampler

TrialState = Literal["queued", "running", "paused"] | Outcome


class TrialView(View):
    number: int
    state: TrialState
    params: dict[str, Any]
    value: float | None = Field(description="The last evaluation, of a complete or a pruned trial.")
    curve: list[float] = Field(description="The evaluations so far, each a mean over the seeds.")
    seconds: float | None = Field(description="Time on a worker, without pauses, summed over the seeds.")
    error: str | None
    experiment_id: str | None


class TrialDetails(TrialView):
    hyperparams: dict[str, Any] = Field(description="All that differ from `preset: defaults`.")
    submission: dict[str, Any] = Field(description="The study's spec with the trial's values, to submit.")


class ConfirmationView(View):
    """On the study's own new seeds; once it has a winner, as they stood then."""

    number: int | None = Field(description="The trial's; null for the untuned spec.")
    experiment_id: str
    status: Status
    progress: float
    score: ExperimentScore | None
    scores: list[float] = Field(description="The closing evaluation of each seed that has one.")
    failed_seeds: int
    added_seeds: int = Field(description="Seeds that a user has added to it, which the study does not count.")


class Winner(View):
    number: int
    params: dict[str, Any]
    value: float = Field(description="The mean on the new seeds; with no confirmation, the trial's value.")
    seeds: int = Field(description="How many new seeds that is the mean of.")
    untuned_value: float | None = Field(description="The untuned spec's mean on the same seeds.")
    beats_untuned: bool | None = Field(description="By those means alone.")
    shown_better: bool = Field(
        description="Whether a comparison of all candidates on those seeds finds it better than the untuned."
    )
    experiment_id: str | None


class StudySummary(View):
    id: str
    name: str
    project: str
    status: Status
    phase: Phase
    algo: str
    env_id: str
    sampler: Sampler
    pruner: Pruner
    n_trials: int = Field(description="The trials so far, and those that are planned.")
    n_ended: int
    top_value: float | None = Field(description="The highest value of a complete trial.")
    winner: int | None = Field(description="The number of the winning trial, once it is confirmed.")
    error: str | None
    created_by: str | None
    created_at: Time
    searched_at: Time | None = Field(description="When the search ended, and the confirmation began.")
    finished_at: Time | None


class StudyView(StudySummary):
    spec: StoredSpec
    space: dict[str, Dimension]
    seeds: list[int]
    seed: int
    priority: int
    max_total_trials: int | None
    n_jobs: int | None
    n_startup_trials: int
    n_evaluations: int
    evaluation_interval: int = Field(description="Steps between the points of a trial's curve.")
    n_finalists: int
    n_confirmation_seeds: int
    warnings: list[str]
    progress: float = Field(description="The share of the runs that is done, with those that confirm.")
    counts: dict[TrialState, int]
    trials: list[TrialView] = Field(description="Those of the search, without the confirming runs.")
    leader: TrialView | None = Field(description="The best trial of the search so far. It may be luck.")
    confirmations: list[ConfirmationView] = Field(description="Best first.")
    best: Winner | None = Field(description="Null until the study has finished.")


def trial_view(trial: Trial) -> TrialView:
    state: TrialState = trial.outcome or "running"
    if trial.outcome is None and trial.experiment and trial.experiment.status in ("queued", "paused"):
        state = trial.experiment.status
    return TrialView.of(trial, state=state, curve=trials.curve_of(trial))


def study_summary(session: Session, study: Study) -> StudySummary:
    tally = trials.tally_of(session, study.id)
    complete = select(func.max(Trial.value)).filter_by(study_id=study.id, outcome="complete")
    return StudySummary.of(
        study,
        algo=study.spec["algo"],
        env_id=study.spec["env_id"],
        n_trials=tally.total() + trials.trials_to_come(study, tally),
        n_ended=tally.total() - tally[None],
        top_value=session.scalar(complete),
    )


def study_view(session: Session, study: Study) -> StudyView:
    summary = study_summary(session, study)
    rows = trials.trials_of(session, study.id)
    views = [trial_view(trial) for trial in rows]
    standings, own_seeds = confirmation.standings_of(session, study), set(confirmation.new_seeds(study))
    added = {
        each.experiment_id: sum(run.seed not in own_seeds for run in each.experiment.runs)
        for each in confirmation.confirmations_of(session, study.id)
    }
    confirmation_views = [_confirmation_view(each, added.get(each.experiment_id, 0)) for each in standings]
    return StudyView.of(
        study,
        **dict(summary),
        warnings=trials.warnings_of(study),
        evaluation_interval=trials.evaluation_interval(study),
        progress=_progress(study, summary.n_trials, rows, confirmation_views),
        counts=Counter(view.state for view in views),
        trials=views,
        leader=next((views[trial.number] for trial in trials.ranked(rows)), None),
        confirmations=confirmation_views,
        best=None if study.winner is None else _winner(rows[study.winner], standings),
    )


def _confirmation_view(standing: Standing, added_seeds: int) -> ConfirmationView:
    score = None
    if standing.scores:
        mean, interval = center_and_interval(np.array(standing.scores), "mean")
        low, high = interval or (None, None)
        score = ExperimentScore(
            mean=mean, low=low, high=high, n=len(standing.scores), basis="closing_evaluation"
        )
    return ConfirmationView.of(standing, score=score, added_seeds=added_seeds)


def _winner(trial: Trial, standings: Sequence[Standing]) -> Winner:
    by_number = {each.number: each for each in standings if each.scores}
    own, untuned = by_number.get(trial.number), by_number.get(None)
    beats_untuned = fmean(own.scores) > fmean(untuned.scores) if own and untuned else None
    return Winner.of(
        trial,
        value=own.mean if own else trial.value,
        seeds=len(own.scores) if own else 0,
        untuned_value=untuned.mean if untuned else None,
        beats_untuned=beats_untuned,
        shown_better=bool(beats_untuned) and _differs_from_untuned(trial.number, standings),
        experiment_id=own.experiment_id if own else trial.experiment_id,
    )


def _differs_from_untuned(number: int, standings: Sequence[Standing]) -> bool:
    """By the test of the comparison that the page links to, so that the two agree."""
    samples = {each.number: Sample(np.array(each.scores), each.failed_seeds) for each in standings}
    pairs, level = list(combinations(samples, 2)), Question().level
    evidence = weigh({index: (samples[a], samples[b]) for index, (a, b) in enumerate(pairs)}, level)
    return any(each.p_value <= level for index, each in evidence.items() if {*pairs[index]} == {number, None})


def _progress(
    study: Study, n_trials: int, rows: Sequence[Trial], confirmations: Sequence[ConfirmationView]
) -> float:
    if study.status == "finished":
        return 1.0
    searched = sum(1 if row.outcome else len(trials.curve_of(row)) / study.n_evaluations for row in rows)
    confirming_runs = (study.n_finalists + 1) * study.n_confirmation_seeds if study.n_finalists else 0
    shares = [each.progress if each.status in ACTIVE else 1 for each in confirmations]
    confirmed = fmean(shares) if shares and study.phase != "search" else 0
    seeds = len(study.seeds)
    return (searched * seeds + confirmed * confirming_runs) / max(n_trials * seeds + confirming_runs, 1)
