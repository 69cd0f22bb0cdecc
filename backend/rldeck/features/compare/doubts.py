"""Leads that may come from where runs were stopped or how they were logged, and not from the agents.

Each doubt makes the two sides alike in that respect. A verdict stands only if the lead shows there too.
"""

from collections.abc import Iterator, Sequence
from math import isfinite
from statistics import median_high
from typing import NamedTuple

import numpy as np

from rldeck.features.compare.differences import differ_only_in_budget
from rldeck.features.compare.environments import environments_of, labels_of
from rldeck.features.compare.groups import Side
from rldeck.features.compare.measures import Measure, lagging_alike, window_of
from rldeck.features.compare.obstacles import SAME_LENGTH
from rldeck.features.compare.scores import Scorer
from rldeck.features.compare.statistics.estimates import mean_difference
from rldeck.features.compare.statistics.permutation import permutation_test
from rldeck.features.compare.statistics.verdicts import Sample, with_failures
from rldeck.features.compare.wording import number, quoted
from rldeck.features.curves.statistics import Floats
from rldeck.schemas.answers.compare import Reason
from rldeck.text import counted, listed

_EPISODE_LENGTH = Measure("rollout/ep_len_mean")


class Doubt(NamedTuple):
    reason: Reason
    leader: Floats
    other: Floats
    """Higher is better in both."""
    cause: str

    @property
    def p_value(self) -> float:
        if min(len(self.leader), len(self.other)) < 2 or not mean_difference(self.leader, self.other) > 0:
            return 1.0
        return permutation_test(self.leader, self.other).p_value


def doubts_about(leader: Side, other: Side, sign: int, *, as_they_are: bool) -> Iterator[Doubt]:
    if not as_they_are and _trained_longer(leader, other):
        yield _at_a_common_step(leader, other, sign)
    if leader.stopped or other.stopped:
        yield from _with_stopped_runs(leader, other, sign)
    if not as_they_are:
        yield from _with_equal_lag(leader, other, sign)


def lasting_doubt(leader: Side, other: Side, sign: int, level: float, *, as_they_are: bool) -> Doubt | None:
    doubts = doubts_about(leader, other, sign, as_they_are=as_they_are)
    return next((doubt for doubt in doubts if doubt.p_value > level), None)


def no_verdict(leader: Side, other: Side, doubt: Doubt) -> str:
    gap = number(abs(mean_difference(leader.scores, other.scores)))
    lead = f"{quoted(leader.group.name)} leads {quoted(other.group.name)} by {gap}"
    return f"No verdict: {lead}, but {doubt.cause}."


def _trained_longer(leader: Side, other: Side) -> bool:
    """Not where the budget is all that differs: whether more training helps is then the question."""
    experiments = leader.experiment, other.experiment
    if all(each.source == "trained" and not each.script for each in experiments):  # it may ignore its budget
        first, second = (
            [(each.spec or {}).get(key) for key in ("n_timesteps", "n_episodes")] for each in experiments
        )
        if first == second:
            return False
    shortest = median_high(other.lengths) if other.experiment.source == "trained" else min(other.lengths)
    return shortest < SAME_LENGTH * median_high(leader.lengths) and not differ_only_in_budget(experiments)


def _at_a_common_step(leader: Side, other: Side, sign: int) -> Doubt:
    sides = leader, other
    step = min(median_high(side.lengths) for side in sides)
    ahead, behind = _scores_at(sides, step)
    cause = f"it trained for longer, and the lead does not show at step {step:,}, which both reached"
    if len(ahead) and len(behind):
        cause += f" ({number(float(np.mean(ahead)))} against {number(float(np.mean(behind)))})"
    samples = (
        Sample(sign * scores, side.group.failed) for scores, side in zip((ahead, behind), sides, strict=True)
    )
    return Doubt("unequal_budgets", *with_failures(*samples), cause)


def _scores_at(sides: Sequence[Side], step: int) -> list[Floats]:
    """Closing evaluations are made only at the end, so the evaluations on the way stand in, or the return."""
    experiments = [side.experiment for side in sides]
    own, first = lagging_alike(experiments, [Measure(side.measure.tag) for side in sides]), sides[0].measure
    plans = [[first.on_the_way] * len(sides), own] if first.closing else [own]
    for measures in plans:
        labels = labels_of(environments_of(experiments, measures, ignore_code=sides[0].ignores_code))
        # Under one environment, even a metric is trusted only as that one gives it.
        if len(set(labels) - {None}) > 1 and (first.under or not first.metric):
            continue
        scores = [
            _own_scores_at(side, side.scorer.by(measure), step)
            for side, measure in zip(sides, measures, strict=True)
        ]
        if all(map(len, scores)):
            return scores
    return [np.empty(0) for _ in sides]


def _own_scores_at(side: Side, scorer: Scorer, step: int) -> Floats:
    """A log that ends before the step is left out. A run of ours ends early only where its spec says so."""
    reached = (
        seed.run_id
        for seed, length in zip(side.group.scores, side.lengths, strict=True)
        if side.experiment.source == "trained" or length >= SAME_LENGTH * step
    )
    scores = np.array([scorer.up_to(run_id, step) for run_id in reached])
    finite: Floats = scores[np.isfinite(scores)]
    return finite


def _with_equal_lag(leader: Side, other: Side, sign: int) -> Iterator[Doubt]:
    """While a return rises, the score that looks less far back wins, even with the same agent.

    A running mean looks back by its window. One that is logged at each episode looks back further as episodes
    grow longer, since a tenth of its points is then more than a tenth of its steps.
    """
    sides = leader, other
    windows = [window_of(side.experiment, side.measure) for side in sides]
    ours = all(side.experiment.source == "trained" and not side.experiment.script for side in sides)
    if (
        max(windows) == 1
        or any(side.measure.evaluates for side in sides)
        or (ours and len(set(windows)) == 1)
    ):
        return
    lengths = sides[windows.index(max(windows))].scorer.by(_EPISODE_LENGTH).extents.values()
    episode = median_high([each.last for each in lengths if each.last and isfinite(each.last)] or [0])
    lags = [round((max(windows) - window) * episode) for window in windows]
    scores = [
        np.array([side.scorer.ending_early(seed.run_id, lag) for seed in side.group.scores])
        for side, lag in zip(sides, lags, strict=True)
    ]
    if all(np.array_equal(own, side.scores) for own, side in zip(scores, sides, strict=True)):
        return
    ahead, behind = (number(float(np.mean(own))) for own in scores)
    cause = (
        "their curves lag unequally behind the agents, and the lead does not show when both look equally "
        f"far back ({ahead} against {behind}). Score by evaluations, or train until the curves are flat"
    )
    samples = (Sample(sign * own, side.group.failed) for own, side in zip(scores, sides, strict=True))
    yield Doubt("unequal_lag", *with_failures(*samples), cause)


def _with_stopped_runs(leader: Side, other: Side, sign: int) -> Iterator[Doubt]:
    """Runs are often stopped for how they look, which leaves the others no fair sample."""
    sides = leader, other
    stand_ins = [_stand_ins(side) for side in sides]
    if not any(map(len, stand_ins)):
        return
    pooled = np.concatenate([side.scores for side in sides])
    samples = (
        Sample(sign * np.append(side.scores, np.clip(own, pooled.min(), pooled.max())), side.group.failed)
        for side, own in zip(sides, stand_ins, strict=True)
    )
    runs = [
        f"{counted(len(own), 'run')} of {quoted(side.group.name)}"
        for side, own in zip(sides, stand_ins, strict=True)
        if len(own)
    ]
    cause = f"only while cancelled and paused runs are left out ({listed(runs)}). Let them finish"
    yield Doubt("stopped_runs", *with_failures(*samples), cause)


def _stand_ins(side: Side) -> Floats:
    """For each stopped run, the final score of the place that it last held among the finished ones.

    It is infinite for a run that was above or below them all.
    """
    scorer, finals, found = side.scorer, np.sort(side.scores), []
    for run in side.stopped:
        step = scorer.extents[run.id].last_step
        own = scorer.up_to(run.id, step)
        others = np.array([scorer.up_to(seed.run_id, step) for seed in side.group.scores])
        if np.isfinite(own) and len(others := others[np.isfinite(others)]):
            share = np.mean((own > others) + (own == others) / 2)
            places = (np.arange(len(finals)) + 0.5) / len(finals)
            found.append(np.interp(share, places, finals) if 0 < share < 1 else (share - 0.5) * np.inf)
    return np.array(found)
