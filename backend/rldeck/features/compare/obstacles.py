"""What keeps two experiments from being compared at all."""

from typing import NamedTuple

from rldeck.features.compare.common_code import shortfall
from rldeck.features.compare.environments import code_difference
from rldeck.features.compare.groups import Side
from rldeck.features.compare.metrics import gaps_in, reduced_unalike, was_measured
from rldeck.features.compare.sentences import how_scored
from rldeck.features.compare.wording import quoted
from rldeck.schemas.answers.compare import Reason
from rldeck.text import listed

# Logs seldom end exactly at their budget.
SAME_LENGTH = 0.9


class Obstacle(NamedTuple):
    reason: Reason
    cause: str


def obstacle_between(a: Side, b: Side, *, as_they_are: bool) -> Obstacle | None:
    first, second = quoted(a.group.name), quoted(b.group.name)
    here, there = a.group.environment, b.group.environment
    if cause := _shortfall(a) or _shortfall(b):
        return Obstacle("not_evaluated", cause)
    if metric := a.measure.metric:
        if not a.measure.under and (cause := reduced_unalike([a.experiment, b.experiment], metric)):
            return Obstacle("different_scores", cause)
        if not as_they_are and (cause := metric_gaps(a) or metric_gaps(b)):
            return Obstacle("incomplete_metric", cause)
    elif here and there and here != there:
        if cause := code_difference([a.environment, b.environment]):
            return Obstacle("different_code", f"{cause} between {first} and {second}")
        return Obstacle("different_environments", f"{first} plays {here}, and {second} plays {there}")
    if not (a.group.n and b.group.n):
        return None
    if a.kind != b.kind:
        ways = [how_scored(side.group.scores[0].source, side.group.tag) for side in (a, b)]
        cause = f"{first} and {second} are not scored alike, one by {ways[0]} and the other by {ways[1]}"
        return Obstacle("different_scores", cause)
    if not as_they_are and (mixed := mixture(a) or mixture(b)):
        return Obstacle("mixed_settings", f"the runs of {mixed}")
    for side, other in ((a, b), (b, a)):
        behind, ahead = min(side.lengths), other.group.budget or 0
        if side.unfinished and behind < ahead * SAME_LENGTH:
            cause = (
                f"{quoted(side.group.name)} is unfinished, with a run at step {behind:,} "
                f"against {ahead:,} for {quoted(other.group.name)}"
            )
            return Obstacle("unfinished", cause)
    return None


def _shortfall(side: Side) -> str | None:
    return shortfall(side.group.name, side.counted, side.scorer.evaluations) if side.measure.under else None


def metric_gaps(side: Side) -> str | None:
    metric, results = side.measure.metric, side.scorer.results(side.counted)
    return gaps_in(side.group.name, filter(was_measured, results), metric) if metric else None


def mixture(side: Side) -> str | None:
    """How its runs are more than seeds of one thing, if they are."""
    name, start = quoted(side.group.name), side.experiment.starting_model
    if side.settings:
        return f"{name} differ by more than their seeds ({listed(side.settings)})"
    return f"{name} may have begun from different checkpoints" if start and start.presumed else None
