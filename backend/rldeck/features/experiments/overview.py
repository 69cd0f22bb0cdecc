"""An experiment as it is shown, with what follows from its runs."""

from statistics import fmean
from typing import Literal

import numpy as np

from rldeck.features.curves.statistics import summarise
from rldeck.features.experiments.training_on import trained_from
from rldeck.schemas.answers.experiments import (
    ExperimentScore,
    ExperimentView,
)
from rldeck.store.runs import finite_means, is_scored_by_evaluation, means_per_seed
from rldeck.store.tables import ACTIVE, Experiment, Run


def experiment_view(experiment: Experiment) -> ExperimentView:
    return ExperimentView.of(
        experiment,
        runs=experiment.kept_runs,
        removed_runs=[run for run in experiment.runs if run.removed],
        progress=progress_of(experiment),
        seconds_left=_seconds_left(experiment.runs),
        score=score_of(experiment),
        grid_id=None if experiment.grid_position is None else experiment.grid_id,
        trained_from=trained_from(experiment),
        code=experiment.code if experiment.code and experiment.code["plugins"] else None,
    )


def progress_of(experiment: Experiment) -> float:
    runs = experiment.kept_runs
    counted = [run for run in runs if run.status == "finished" or run.status in ACTIVE] or runs
    return fmean(run.progress for run in counted) if counted else 1.0


def score_of(experiment: Experiment) -> ExperimentScore | None:
    runs = experiment.runs
    evaluated = is_scored_by_evaluation(experiment, (run.score for run in runs))
    means = finite_means(run.score for run in runs) if evaluated else means_per_seed(runs)
    if not means:
        return None
    summary = summarise(np.array(means)[:, np.newaxis], "mean", "ci95")
    low, high = (summary.low[0], summary.high[0]) if len(means) > 1 else (None, None)
    basis: Literal["closing_evaluation", "last_tenth"] = "closing_evaluation" if evaluated else "last_tenth"
    return ExperimentScore(mean=summary.center[0], low=low, high=high, n=len(means), basis=basis)


def _seconds_left(runs: list[Run]) -> float | None:
    """Supposes that the waiting seeds take as long as the running ones, and get their slots."""
    running = [run for run in runs if run.status == "running"]
    timed = [(run.seconds_left, run.progress) for run in running if run.seconds_left is not None]
    whole_runs = [left / (1 - progress) for left, progress in timed if progress < 1]
    if not whole_runs:
        return None
    whole = fmean(whole_runs)
    slots = [whole * (1 - run.progress) if run.seconds_left is None else run.seconds_left for run in running]
    for run in runs:
        if run.status == "queued":
            slots[slots.index(min(slots))] += whole * (1 - run.progress)
    return max(slots)
