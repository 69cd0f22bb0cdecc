"""The verdict on each pair of experiments."""

from collections.abc import Sequence

import numpy as np

from rldeck.compare import sentences
from rldeck.compare.groups import Side, sign_of
from rldeck.compare.requests import Question
from rldeck.compare.statistics.estimates import mean_difference, probability_of_improvement, welch_interval
from rldeck.compare.statistics.permutation import Outcome, holm, permutation_test, smallest_p_value
from rldeck.compare.statistics.power import seeds_needed, seeds_to_start
from rldeck.compare.views import Pair, Reason, Verdict


def judge_pairs(chosen: Sequence[tuple[Side, Side]], question: Question) -> list[Pair]:
    # In a row, pairs of the same sizes share their random splits, which cost far more than a test.
    by_size = sorted((sorted((a.group.n, b.group.n)), index) for index, (a, b) in enumerate(chosen))
    tested = {
        index: permutation_test(*(side.scores for side in chosen[index]))
        for (fewest, _), index in by_size
        if fewest >= 2
    }
    adjusted = dict(zip(tested, holm([outcome.p_value for outcome in tested.values()]), strict=True))
    # Seeds are planned for Holm's strictest step, which all pairs will share once they can be tested.
    strictest = question.level / len(chosen) if chosen else question.level
    return [
        _judge(a, b, tested.get(index), adjusted.get(index, 1.0), question, strictest)
        for index, (a, b) in enumerate(chosen)
    ]


def _judge(
    first: Side, second: Side, outcome: Outcome | None, p_value: float, question: Question, strictest: float
) -> Pair:
    a, b, sign = first.scores, second.scores, sign_of(question)
    scored = bool(len(a) and len(b))
    difference = mean_difference(a, b) if scored else None
    verdict: Verdict = "undecided"
    reason: Reason = "inconclusive"
    if difference is None:
        reason = "no_scores"
    elif p_value <= question.level:
        verdict, reason = "a" if sign * difference > 0 else "b", "decided"
    elif outcome and np.ptp(np.concatenate([a, b])) == 0:
        reason = "tie"
    elif outcome is None or smallest_p_value(len(a), len(b)) > strictest:
        reason = "too_few_seeds"
    estimate = seeds_needed(a, b, strictest) if outcome and verdict == "undecided" else None
    pair = Pair(
        a=first.experiment.id,
        b=second.experiment.id,
        difference=difference,
        ci=welch_interval(a, b),
        p_value=p_value,
        p_uncorrected=outcome.p_value if outcome else 1.0,
        test=None if outcome is None else "exact" if outcome.exact else "monte_carlo",
        probability_of_improvement=probability_of_improvement(sign * a, sign * b) if scored else None,
        verdict=verdict,
        reason=reason,
        seeds_needed=estimate or (seeds_to_start(strictest) if reason == "too_few_seeds" else None),
        sentence="",
    )
    pair.sentence = sentences.on_pair(pair, first.group, second.group, sign, estimated=estimate is not None)
    return pair
