"""The verdict on each pair of experiments."""

from collections.abc import Sequence

import numpy as np

from rldeck.features.compare import sentences
from rldeck.features.compare.doubts import lasting_doubt, no_verdict
from rldeck.features.compare.groups import Side, sign_of
from rldeck.features.compare.obstacles import Obstacle, obstacle_between
from rldeck.features.compare.sequential.rulings import overrule, ruling_on
from rldeck.features.compare.statistics.estimates import mean_difference, probability_of_improvement
from rldeck.features.compare.statistics.permutation import smallest_p_value
from rldeck.features.compare.statistics.power import fewest_seeds, seeds_needed, seeds_to_start
from rldeck.features.compare.statistics.verdicts import LEADS, Evidence, Sample, difference_interval, weigh
from rldeck.schemas.answers.compare import Pair, Reason, SequentialView, Verdict
from rldeck.schemas.base import Interval
from rldeck.schemas.requests.compare import ComparisonRequest, Question


def judge_pairs(
    chosen: Sequence[tuple[Side, Side]], question: ComparisonRequest, tests: Sequence[SequentialView]
) -> list[Pair]:
    obstacles = [obstacle_between(a, b, as_they_are=question.as_they_are) for a, b in chosen]
    sign = sign_of(question)
    comparable = {
        index: (Sample(sign * a.scores, a.group.failed), Sample(sign * b.scores, b.group.failed))
        for index, (a, b) in enumerate(chosen)
        if not obstacles[index]
    }
    evidence = weigh(comparable, question.level)
    # Seeds are planned for Holm's strictest step, which all pairs will share once they can be tested.
    strictest = question.level / max(len(comparable), 1)
    pairs = []
    for index, (a, b) in enumerate(chosen):
        if obstacle := obstacles[index]:
            pairs.append(_withheld(a, b, obstacle))
            continue
        pair, ruling = _judge(a, b, evidence.get(index), question, strictest), ruling_on(a, b, tests)
        final = _doubted(overrule(pair, a, b, ruling, question) if ruling else pair, a, b, question)
        if final.verdict != pair.verdict:
            final.ci = _interval(a, b, final.verdict, question)
        pairs.append(final)
    return pairs


def _interval(a: Side, b: Side, verdict: Verdict, question: Question) -> Interval | None:
    lead = LEADS[verdict] * sign_of(question)
    return difference_interval(a.scores, b.scores, question.level, lead)


def _doubted(pair: Pair, a: Side, b: Side, question: ComparisonRequest) -> Pair:
    if pair.verdict == "undecided":
        return pair
    leader, other = (a, b) if pair.verdict == "a" else (b, a)
    doubt = lasting_doubt(leader, other, sign_of(question), question.level, as_they_are=question.as_they_are)
    if doubt is None:
        return pair
    withheld = {"verdict": "undecided", "reason": doubt.reason, "sentence": no_verdict(leader, other, doubt)}
    return pair.model_copy(update=withheld | dict.fromkeys(("p_value", "p_uncorrected"), doubt.p_value))


def _withheld(a: Side, b: Side, obstacle: Obstacle) -> Pair:
    return Pair(
        a=a.experiment.id,
        b=b.experiment.id,
        reason=obstacle.reason,
        sentence=f"No verdict: {obstacle.cause}.",
    )


def _judge(
    first: Side, second: Side, evidence: Evidence | None, question: Question, strictest: float
) -> Pair:
    a, b, sign = first.scores, second.scores, sign_of(question)
    scored = bool(len(a) and len(b))
    difference = mean_difference(a, b) if scored else None
    verdict: Verdict = "undecided"
    reason: Reason = "inconclusive"
    needed = None
    if difference is None:
        reason = "no_scores"
    elif evidence is None:
        reason, needed = "too_few_seeds", seeds_to_start(strictest)
    elif evidence.p_value <= question.level:
        verdict, reason = "a" if sign * difference > 0 else "b", "decided"
    elif evidence.p_without_failures <= question.level and (first.group.failed or second.group.failed):
        reason = "failed_runs"
    elif np.ptp(np.concatenate([a, b])) == 0:
        reason = "tie"
    else:
        needed = seeds_needed(a, b, strictest)
        if smallest_p_value(len(a), len(b)) > strictest:
            reason = "too_few_seeds"
    pair = Pair(
        a=first.experiment.id,
        b=second.experiment.id,
        difference=difference,
        ci=_interval(first, second, verdict, question),
        p_value=evidence.p_value if evidence else 1.0,
        p_uncorrected=evidence.p_uncorrected if evidence else 1.0,
        test=None if evidence is None else "exact" if evidence.exact else "monte_carlo",
        probability_of_improvement=probability_of_improvement(sign * a, sign * b) if scored else None,
        verdict=verdict,
        reason=reason,
        seeds_needed=needed,
        sentence="",
    )
    pair.sentence = sentences.on_pair(pair, first.group, second.group, question, fewest_seeds(strictest))
    return pair
