"""A study as it is shown: its trials, its progress, its winner, and what mattered."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rldeck.features.compare.statistics.estimates import center_and_interval
from rldeck.features.compare.statistics.verdicts import Sample, weigh
from rldeck.features.studies import confirmation, trials
from rldeck.features.studies.confirmation import Standing
from rldeck.results import as_csv
from rldeck.schemas.answers.experiments import ExperimentScore
from rldeck.schemas.answers.studies import (
    ConfirmationView,
    Importances,
    SearchSpace,
    StudySummary,
    StudyView,
    TrialState,
    TrialView,
    Winner,
)
from rldeck.schemas.requests.compare import Question
from rldeck.schemas.requests.dimensions import load_space
from rldeck.store.tables import ACTIVE, Job, Study, Trial

MIN_TRIALS_FOR_IMPORTANCES = 8


def trial_view(trial: Trial) -> TrialView:
    state: TrialState = trial.outcome or "running"
    if trial.outcome is None and trial.experiment and trial.experiment.status in ("queued", "paused"):
        state = trial.experiment.status
    return TrialView.of(trial, state=state, curve=trials.curve_of(trial))


def study_summary(session: Session, study: Study) -> StudySummary:
    tally = trials.tally_of(session, study.id)
    top = func.max if study.higher_is_better else func.min
    complete = select(top(Trial.value)).filter_by(study_id=study.id, outcome="complete")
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
    under_way = trials.open_experiments(session, study.id)  # held, or each trial would ask for its own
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
        space=space_of(study),
        warnings=trials.warnings_of(study, sum(row.outcome == "cancelled" for row in rows)),
        waiting=_waiting(session, [*(each.id for each in under_way), *added]),
        evaluation_interval=trials.evaluation_interval(study),
        progress=_progress(study, summary.n_trials, rows, confirmation_views),
        counts=Counter(view.state for view in views),
        trials=views,
        leader=next((views[trial.number] for trial in trials.ranked(study, rows)), None),
        confirmations=confirmation_views,
        best=None if study.winner is None else _winner(rows[study.winner], standings, trials.sign_of(study)),
    )


def space_of(study: Study) -> SearchSpace:
    return {name: each.model_dump(mode="json") for name, each in load_space(study.space).items()}


def importances(study: Study, complete: Sequence[Trial]) -> Importances:
    """Of the complete trials, ranked."""
    if len(complete) < MIN_TRIALS_FOR_IMPORTANCES:
        return Importances(values={}, reason=f"They need {MIN_TRIALS_FOR_IMPORTANCES} complete trials.")
    if complete[0].value == complete[-1].value:
        return Importances(values={}, reason="All complete trials have the same value.")
    from rldeck.features.studies import optimizer

    return Importances(values=optimizer.importances(study, complete))


def trials_csv(names: Sequence[str], trials: Sequence[TrialView]) -> str:
    def row_of(trial: TrialView) -> list[Any]:
        params = (_cell(trial.params[name]) for name in names)
        rest = len(trial.curve), trial.seconds, trial.experiment_id, trial.error
        return [trial.number, trial.state, trial.value, *params, *rest]

    header = ["number", "state", "value", *names, "evaluations", "seconds", "experiment_id", "error"]
    return as_csv(header, map(row_of, trials))


def _cell(value: Any) -> Any:
    """A number stays one, or its minus sign would be shielded as a formula's."""
    return value if type(value) in (str, int, float) else json.dumps(value, ensure_ascii=False)


def _waiting(session: Session, experiment_ids: Sequence[str]) -> str | None:
    active = Job.experiment_id.in_(experiment_ids), Job.status.in_(ACTIVE)
    states = session.execute(select(Job.status, Job.waiting).where(*active).distinct()).all()
    if any(status == "running" for status, _ in states):
        return None
    return min((reason for _, reason in states if reason), default=None)


def _confirmation_view(standing: Standing, added_seeds: int) -> ConfirmationView:
    score = None
    if standing.scores:
        mean, interval = center_and_interval(np.array(standing.scores), "mean")
        low, high = interval or (None, None)
        score = ExperimentScore(mean=mean, low=low, high=high, n=len(standing.scores), basis=standing.basis)
    return ConfirmationView.of(standing, score=score, added_seeds=added_seeds)


def _winner(trial: Trial, standings: Sequence[Standing], sign: int) -> Winner:
    by_number = {each.number: each for each in standings if each.scores}
    own, untuned = by_number.get(trial.number), by_number.get(None)
    beats_untuned = sign * fmean(own.scores) > sign * fmean(untuned.scores) if own and untuned else None
    return Winner.of(
        trial,
        value=own.mean if own else trial.value,
        seeds=len(own.scores) if own else 0,
        untuned_value=untuned.mean if untuned else None,
        beats_untuned=beats_untuned,
        shown_better=bool(beats_untuned) and _differs_from_untuned(trial.number, standings, sign),
        experiment_id=own.experiment_id if own else trial.experiment_id,
    )


def _differs_from_untuned(number: int, standings: Sequence[Standing], sign: int) -> bool:
    """By the test of the comparison that the page links to, so that the two agree."""
    samples = {each.number: Sample(sign * np.array(each.scores), each.failed_seeds) for each in standings}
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
