"""Each experiment's side of a comparison."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, median_high
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from rldeck.compare.requests import ComparisonRequest, Question
from rldeck.compare.scores import Scorer
from rldeck.compare.statistics.estimates import center_and_interval, deviation
from rldeck.compare.views import Group, SeedScore, StepsToThreshold
from rldeck.curves.statistics import Floats
from rldeck.store.tables import ACTIVE, Experiment, Run


@dataclass(frozen=True)
class Side:
    experiment: Experiment
    group: Group
    counted: list[Run]  # those that a score was sought for
    lengths: list[int]  # of the scored runs, in steps

    @property
    def scores(self) -> Floats:
        return np.array([seed.score for seed in self.group.scores])


def scored_alike(*groups: Group) -> bool:
    return len({seed.source for group in groups for seed in group.scores}) <= 1


def scorer_for(session: Session, experiment: Experiment, tag: str | None) -> Scorer:
    return Scorer(session, experiment.id, tag or experiment.return_tag, evaluations=tag is None)


def sign_of(question: Question) -> int:
    return 1 if question.higher_is_better else -1


def distinct_names(experiments: Sequence[Experiment]) -> list[str]:
    """Experiments that share a name get the start of their ids after it."""
    uses = Counter(experiment.name for experiment in experiments)
    return [each.name if uses[each.name] == 1 else f"{each.name} ({each.id[:6]})" for each in experiments]


def read_sides(session: Session, experiments: Sequence[Experiment], request: ComparisonRequest) -> list[Side]:
    thresholds = {e.env_id: e.reward_threshold for e in experiments if e.reward_threshold is not None}
    sides = []
    for experiment, name, environment in zip(
        experiments, distinct_names(experiments), _environments(experiments), strict=True
    ):
        scorer = scorer_for(session, experiment, request.tag)
        counted = _counted_runs(experiment)
        scores = scorer.scores(counted)
        scored = {seed.run_id for seed in scores}
        lengths = [_length(run, scorer) for run in counted if run.id in scored]
        threshold = request.threshold
        if threshold is None and request.tag in (None, experiment.return_tag, "eval/mean_reward"):
            threshold = thresholds.get(experiment.env_id) if request.higher_is_better else None
        group = Group(
            experiment_id=experiment.id,
            name=name,
            environment=environment,
            source=experiment.source,
            tag=request.tag or experiment.return_tag,
            budget=(experiment.spec or {}).get("n_timesteps") or median_high(lengths or [0]) or None,
            seeds=sum(run.id in scored or run.status in ACTIVE for run in experiment.runs),
            n=len(scores),
            scores=scores,
            steps_to_threshold=_steps_to_threshold(scorer, scores, threshold, sign_of(request)),
            **_estimates(np.array([seed.score for seed in scores])),
        )
        sides.append(Side(experiment, group, counted, lengths))
    return sides


def _counted_runs(experiment: Experiment) -> list[Run]:
    finished = [run for run in experiment.runs if run.status == "finished"]
    # Logs from elsewhere may never be marked as finished, and are then all that there is.
    return finished if finished or experiment.source == "trained" else list(experiment.runs)


def _length(run: Run, scorer: Scorer) -> int:
    return scorer.extents[run.id].last_step if run.id in scorer.extents else run.step


def _environments(experiments: Sequence[Experiment]) -> list[str | None]:
    """The ids, with their arguments where the same id was scored with different ones."""
    arguments = [_evaluation_arguments(experiment.spec or {}) for experiment in experiments]
    kinds = Counter(env_id for env_id, _ in set(zip((e.env_id for e in experiments), arguments, strict=True)))
    return [
        f"{experiment.env_id} ({text})" if text and kinds[experiment.env_id] > 1 else experiment.env_id
        for experiment, text in zip(experiments, arguments, strict=True)
    ]


def _evaluation_arguments(spec: dict[str, Any]) -> str:
    own = spec.get("eval_env_kwargs")
    arguments = (spec.get("env_kwargs") if own is None else own) or {}
    return ", ".join(f"{key}={json.dumps(arguments[key], ensure_ascii=False)}" for key in sorted(arguments))


def _estimates(scores: Floats) -> dict[str, Any]:
    if not len(scores):
        return {}
    mean, ci = center_and_interval(scores, "mean")
    iqm, iqm_ci = center_and_interval(scores, "iqm")
    return {"mean": mean, "ci": ci, "iqm": iqm, "iqm_ci": iqm_ci, "std": deviation(scores) if ci else None}


def _steps_to_threshold(
    scorer: Scorer, scores: list[SeedScore], threshold: float | None, sign: int
) -> StepsToThreshold | None:
    if threshold is None or not scores or not scorer.extents:
        return None
    steps = [scorer.steps_to(seed.run_id, threshold, sign) for seed in scores]
    # A run that never got there counts as slowest. Leaving it out would flatter an unreliable agent.
    middle = median(math.inf if step is None else step for step in steps)
    return StepsToThreshold(
        threshold=threshold,
        reached=sum(step is not None for step in steps),
        median=middle if math.isfinite(middle) else None,
        steps=steps,
    )
