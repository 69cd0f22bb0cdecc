"""What the evaluations of a check say so far."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rldeck.features.compare.ablations.layout import axis_of_values
from rldeck.features.compare.robustness.orders import CheckOrder
from rldeck.features.compare.statistics.estimates import center_and_interval
from rldeck.features.compare.wording import as_label, quoted
from rldeck.features.experiments.code.changes import short
from rldeck.schemas.answers.robustness import OverSeeds, Robustness, RobustnessPoint, SeedEvaluation
from rldeck.schemas.vocabulary import ENDED, Status
from rldeck.store.seeds import one_per_seed
from rldeck.store.tables import Experiment, Job
from rldeck.text import counted, listed

_CAUSES_SHOWN = 5
_MODELS = {"final": "final model", "best": "best model", "best_training": "best model of training"}

ByValue = Mapping[str, Sequence[Job]]
"""By the value's label."""


@np.errstate(all="ignore")
def robustness_view(experiment: Experiment, evaluations: Sequence[Job]) -> Robustness:
    order = CheckOrder.model_validate(evaluations[0].payload)
    check, seeds = order.check, {run.id: run.seed for run in experiment.runs}
    values, by_value = {}, defaultdict(list)
    for job in sorted(
        evaluations, key=lambda job: (job.payload["check"]["position"], seeds[job.run_id or ""])
    ):
        value = job.payload["check"]["value"]
        values[as_label(value)] = value
        by_value[as_label(value)].append(job)
    x = axis_of_values(check.argument, values)
    by_place = {label: by_value[label] for label in x.labels}
    points = [_point(values[label], jobs, seeds) for label, jobs in by_place.items()]
    statuses, all_seeds = Counter(job.status for job in evaluations), len(one_per_seed(experiment.runs))
    reasons = (job.waiting for job in evaluations if job.waiting and not statuses["running"])
    return Robustness(
        id=check.id,
        experiment_id=experiment.id,
        status=_status(statuses),
        waiting=next(reasons, None),
        error=_error(check.argument, by_place),
        progress=sum(statuses[each] for each in ENDED) / len(evaluations),
        argument=check.argument,
        trained_with=_trained_with(experiment, check.argument),
        checkpoint=check.checkpoint,
        episodes=order.episodes,
        deterministic=order.deterministic,
        env_kwargs=check.env_kwargs,
        code=order.code.model_dump() if order.code and order.code.plugins else None,
        conditions=_conditions(order),
        seeds=all_seeds,
        x=x,
        points=points,
        metrics=sorted({key for point in points for key in point.metrics}),
        warnings=list(_warnings(check.argument, by_place, points, all_seeds)),
        created_at=min(job.created_at for job in evaluations),
    )


def _result(job: Job) -> dict[str, Any]:
    return (job.result if job.status == "finished" else None) or {}


def _point(value: object, jobs: Sequence[Job], seeds: Mapping[str, int]) -> RobustnessPoint:
    results = list(filter(None, map(_result, jobs)))
    keys = sorted({key for each in results for key in (*each["metrics"], *each["metric_gaps"])})
    return RobustnessPoint(
        value=value,
        score=_over_seeds([each["mean"] for each in results]),
        metrics={key: _of_metric(results, key) for key in keys},
        evaluations=[
            SeedEvaluation.of(
                job,
                seed=seeds[job.run_id or ""],
                mean=_result(job).get("mean"),
                metrics=_result(job).get("metrics", {}),
            )
            for job in jobs
        ],
    )


def _of_metric(results: Sequence[Mapping[str, Any]], key: str) -> OverSeeds:
    gaps = sum(
        each["metric_gaps"].get(key, 0) if key in each["metrics"] else len(each["returns"])
        for each in results
    )
    return _over_seeds([each["metrics"][key] for each in results if key in each["metrics"]], gaps)


def _over_seeds(scores: Sequence[float], gaps: int = 0) -> OverSeeds:
    mean, ci = center_and_interval(np.array(scores, float), "mean") if scores else (None, None)
    return OverSeeds(mean=mean, ci=ci, n=len(scores), gaps=gaps)


def _status(statuses: Counter[Status]) -> Status:
    if statuses.keys() - set(ENDED):
        return "queued" if statuses.keys() == {"queued"} else "running"
    return "failed" if statuses["failed"] else "cancelled" if statuses["cancelled"] else "finished"


def _error(argument: str, by_value: ByValue) -> str | None:
    labels = defaultdict(list)
    for label, jobs in by_value.items():
        for cause in dict.fromkeys(job.error for job in jobs if job.status == "failed"):
            labels[cause].append(label)
    causes = [f"With {argument} = {listed(where)}: {cause}" for cause, where in labels.items()]
    if more := len(causes[_CAUSES_SHOWN:]):
        causes[_CAUSES_SHOWN:] = [f"The evaluations give {counted(more, 'more cause')}."]
    return "\n".join(causes) or None


def _trained_with(experiment: Experiment, argument: str) -> str | None:
    value = (experiment.spec or {}).get("env_kwargs")
    for key in argument.split("."):
        if not isinstance(value, dict) or key not in value:
            return None
        value = value[key]
    return as_label(value)


def _conditions(order: CheckOrder) -> str:
    check = order.check
    changes = [f"{name}={as_label(value)}" for name, value in check.env_kwargs.items()]
    manner = listed([f"{'deterministic' if order.deterministic else 'sampled'} actions", *changes], 10)
    model = _MODELS.get(check.checkpoint, f"model of step {order.checkpoint_step:,}")
    code = f", under the code {short(order.code.digest)}" if order.code and order.code.plugins else ""
    return (
        f"Each seed's {model} plays {counted(order.episodes, 'episode')} at each value, with {manner}{code}."
    )


def _warnings(
    argument: str, by_value: ByValue, points: Sequence[RobustnessPoint], seeds: int
) -> Iterator[str]:
    if (absent := seeds - len(points[0].evaluations)) > 0:
        yield (
            f"{absent} of {counted(seeds, 'seed')} had no such model when this was asked for, and "
            f"{'are' if absent > 1 else 'is'} left out. Leaving out a failed seed may flatter the agent."
        )
    thinned = [
        label
        for (label, jobs), point in zip(by_value.items(), points, strict=True)
        if point.score.n and any(job.status in ("failed", "cancelled") for job in jobs)
    ]
    if thinned:
        yield (
            f"With {argument} = {listed(thinned)}, the means leave out seeds whose evaluation failed or was "
            "cancelled, so they are not of the same seeds as the others."
        )
    outcomes = [
        [(_result(job).get("returns"), _result(job).get("metrics")) for job in jobs]
        for jobs in by_value.values()
    ]
    is_whole = all(point.score.n == len(point.evaluations) for point in points)
    if is_whole and outcomes[1:] and all(each == outcomes[0] for each in outcomes):
        yield (
            f"Every episode scored the same at all values. Either {quoted(argument)} makes no difference to "
            "these models, or the environment ignores it."
        )
