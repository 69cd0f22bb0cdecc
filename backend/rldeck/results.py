"""Experiments as one tidy table with a row per run, for the client's frame and the list's CSV."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from rldeck.logs.configs import dotted
from rldeck.logs.tables.layouts import shield
from rldeck.schemas.answers.experiments import ExperimentView, RunView

_FIRST = ("experiment", "seed", "algo", "env_id", "status", "score")
_LAST = ("score_basis", "steps", "training_seconds", "code", "project", "grid_id", "experiment_id", "run_id")


class Named(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...


class Results(NamedTuple):
    columns: list[str]
    rows: list[dict[str, Any]]
    """Each lacks the columns that its run has no value for."""


def distinct_names(experiments: Sequence[Named]) -> list[str]:
    """Experiments that share a name get the start of their ids after it."""
    uses = Counter(experiment.name for experiment in experiments)
    return [each.name if uses[each.name] == 1 else f"{each.name} ({each.id[:6]})" for each in experiments]


def results_of(experiments: Sequence[ExperimentView]) -> Results:
    parts = []
    for experiment, name in zip(experiments, distinct_names(experiments), strict=True):
        shared = _settings(experiment, experiment.spec or experiment.config or {})
        for run in (*experiment.runs, *experiment.removed_runs):
            own = _settings(experiment, run.config) if run.config and not experiment.spec else shared
            parts.append((_facts(experiment, name, run), run.score.metrics if run.score else {}, own))
    settings = list(dict.fromkeys(key for _, _, own in parts for key in own))
    taken = {*_FIRST, *_LAST, *settings}
    metrics = {key: f"metrics.{key}" if key in taken else key for _, own, _ in parts for key in own}
    rows = [
        facts | {metrics[key]: value for key, value in measured.items()} | own
        for facts, measured, own in parts
    ]
    return Results([*_FIRST, *metrics.values(), *settings, *_LAST], rows)


def as_csv(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [shield(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows)
    )
    return text.getvalue()


def _facts(experiment: ExperimentView, name: str, run: RunView) -> dict[str, Any]:
    score, basis = run.last_tenth, "last_tenth"
    if run.score and (score is None or (experiment.score and experiment.score.basis != basis)):
        score, basis = run.score.mean, "closing_evaluation"
    return {
        "experiment": name,
        "seed": run.seed,
        "algo": experiment.algo,
        "env_id": experiment.env_id,
        "status": run.status,
        "score": score,
        "score_basis": None if score is None else basis,
        "steps": run.step,
        "training_seconds": run.training_seconds,
        "code": experiment.code and experiment.code.digest[:12],
        "project": experiment.project,
        "grid_id": experiment.grid_id,
        "experiment_id": experiment.id,
        "run_id": run.id,
    }


def _settings(experiment: ExperimentView, stored: Mapping[str, Any]) -> dict[str, Any]:
    """A list becomes its JSON, so that a frame can be grouped by it."""
    flat = {
        key: json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
        for key, value in dotted(stored)
        if (key, value) not in (("algo", experiment.algo), ("env_id", experiment.env_id))
    }
    return {f"config.{key}" if key in _FIRST + _LAST else key: value for key, value in flat.items()}
