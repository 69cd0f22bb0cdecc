"""Which values of `info` experiments can be judged by, and where their runs lack one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rldeck.errors import InvalidFieldError
from rldeck.features.compare.wording import quoted
from rldeck.spec.errors import suggest
from rldeck.spec.info_metrics import reduction_in
from rldeck.store.tables import ACTIVE, Experiment, Run
from rldeck.text import counted, listed

Result = Mapping[str, Any]
"""An evaluation's, as it is stored."""


def keys_of(experiment: Experiment) -> set[str]:
    """Those that any of its closing evaluations has met, also if only as NaN."""
    scores = closing_results(experiment.runs)
    return {key for score in scores for part in ("metrics", "metric_gaps") for key in score.get(part, ())}


def common_metrics(experiments: Sequence[Experiment]) -> list[str]:
    return sorted(set.intersection(*map(keys_of, experiments)))


def closing_results(runs: Iterable[Run]) -> list[Result]:
    return [run.score for run in runs if run.score]


def was_measured(result: Result) -> bool:
    """Not so for one of 0.1.0, which says nothing of how the run did."""
    return "metrics" in result


def whole_value(result: Result, metric: str) -> float | None:
    """The mean, if every episode gave a number."""
    return None if metric in result.get("metric_gaps", ()) else result.get("metrics", {}).get(metric)


def gaps_in(name: str, results: Iterable[Result], metric: str) -> str | None:
    """A clause, where scored runs lack it. Which episodes give a value may well depend on the agent."""
    lacking = [result for result in results if whole_value(result, metric) is None]
    if not lacking:
        return None
    partly = any(metric in result.get("metrics", ()) for result in lacking)
    where = "some of the closing episodes" if partly else "the closing evaluation"
    return (
        f"{quoted(metric)} has no finite value in {where} of {counted(len(lacking), 'run')} of {quoted(name)}"
    )


def reduced_unalike(experiments: Sequence[Experiment], metric: str) -> str | None:
    """A clause, where they make different numbers of it: one its sum, say, and another its last value."""
    ways = {reduction_in(each.spec, metric): quoted(each.name) for each in experiments}
    said = listed([f"{reduction} in {name}" for reduction, name in ways.items()])
    return (
        f"{quoted(metric)} is not taken from an episode's steps alike: it is {said}"
        if len(ways) > 1
        else None
    )


def check_metric(experiments: Sequence[Experiment], metric: str | None) -> None:
    """Refuses a metric that an experiment cannot have, or that none has unless one may yet."""
    if metric is None:
        return
    for experiment in experiments:
        name = quoted(experiment.name)
        if experiment.source != "trained" or not (experiment.spec or {}).get("n_final_episodes"):
            message = f"{name} has no closing evaluations to take it from. Score by a tag instead."
            raise InvalidFieldError("metric", message)
        if reduction_in(experiment.spec, metric) is None:
            raise InvalidFieldError("metric", f"The info_metrics of {name} leave {quoted(metric)} out.")
    known = set().union(*map(keys_of, experiments))
    awaited = any(
        each.status in ACTIVE and not any(map(was_measured, closing_results(each.runs)))
        for each in experiments
    )
    if metric not in known and not awaited:
        advice = suggest(metric, sorted(known)) if known else ""
        message = f"No closing evaluation of these experiments has {quoted(metric)} in its info.{advice}"
        raise InvalidFieldError("metric", message)
