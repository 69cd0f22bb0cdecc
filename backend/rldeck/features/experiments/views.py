"""An experiment on the wire, with what follows from its runs."""

from statistics import fmean
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rldeck.features.curves.statistics import summarise
from rldeck.schemas.runs import RunView, Time, View
from rldeck.store.runs import finite_means, means_per_seed
from rldeck.store.tables import ACTIVE, Experiment, Run, Source, Status
from rldeck.store.tables.experiments import StartingModel, StartKind

# Sent as it was stored, so that no later change to the models can keep an old experiment from opening.
StoredSpec = Annotated[dict[str, Any], Field(description="Resolved. It is itself a valid submission.")]


class ExperimentScore(View):
    """The runs' scores: their mean, and its 95% interval (Student's t) where n is 2 or more."""

    mean: float
    low: float | None
    high: float | None
    n: int
    basis: Literal["closing_evaluation", "last_tenth"] = Field(
        description="A run that was trained elsewhere scores the mean of the last tenth of the return tag."
    )


class StartingPoint(View):
    """A run's model at one step, which a training can start from."""

    kind: StartKind = Field(description="`latest` is the recovery checkpoint of a run that has not finished.")
    step: int
    optimizer: bool = Field(description="Whether the optimiser's state comes with the model.")
    replay_buffer: bool = Field(description="Whether a replay buffer can come, or has come, with it.")


class TrainedFrom(StartingPoint):
    run_id: str
    experiment_name: str
    seed: int
    deleted: bool = Field(description="Whether that run is in the trash, or gone. Its model is kept anyway.")


class ExperimentView(View):
    id: str
    name: str
    project: str
    labels: list[str]
    notes: str
    source: Source
    status: Status
    algo: str | None
    env_id: str | None
    spec: StoredSpec | None
    config: dict[str, Any] | None = Field(description="Hyperparameters of runs that were trained elsewhere.")
    trained_from: TrainedFrom | None = Field(description="What its `trained_agent` was pinned to.")
    warnings: list[str]
    return_tag: str | None = Field(description="The tag that holds the episodes' return.")
    reward_threshold: float | None = Field(
        description="The return at which the environment counts as solved."
    )
    progress: float
    seconds_left: float | None
    score: ExperimentScore | None
    priority: int = Field(description="Queued runs start in order of priority, highest first, then of age.")
    created_by: str | None = Field(description="The name of the token that made it.")
    created_at: Time
    deleted_at: Time | None
    runs: list[RunView]


def experiment_view(experiment: Experiment) -> ExperimentView:
    runs = experiment.runs
    counted = [run for run in runs if run.status == "finished" or run.status in ACTIVE] or runs
    return ExperimentView.of(
        experiment,
        progress=fmean(run.progress for run in counted) if counted else 1.0,
        seconds_left=_seconds_left(runs),
        score=_score(experiment),
        trained_from=_trained_from(experiment),
    )


def starting_point(start: StartingModel) -> StartingPoint:
    return StartingPoint.of(
        start, optimizer=bool(start.state_key), replay_buffer=bool(start.replay_buffer_key)
    )


def _trained_from(experiment: Experiment) -> TrainedFrom | None:
    start = experiment.starting_model if (experiment.spec or {}).get("trained_agent") else None
    if start is None:
        return None
    source = start.source.experiment if start.source else None
    return TrainedFrom.of(
        start,
        **starting_point(start).model_dump(),
        experiment_name=source.name if source else start.experiment_name,
        deleted=source is None or source.deleted_at is not None,
    )


def _score(experiment: Experiment) -> ExperimentScore | None:
    trained = experiment.source == "trained"
    runs = experiment.runs
    means = finite_means(run.score for run in runs) if trained else means_per_seed(runs)
    if not means:
        return None
    summary = summarise(np.array(means)[:, np.newaxis], "mean", "ci95")
    low, high = (summary.low[0], summary.high[0]) if len(means) > 1 else (None, None)
    basis: Literal["closing_evaluation", "last_tenth"] = "closing_evaluation" if trained else "last_tenth"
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
