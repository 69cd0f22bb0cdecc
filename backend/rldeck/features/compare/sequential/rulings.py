"""The pairs of a comparison whose verdict is that of a sequential test."""

from collections.abc import Sequence
from typing import NamedTuple

from rldeck.features.compare.groups import Side
from rldeck.features.compare.measures import Measure, planned_measure
from rldeck.features.compare.sequential.records import pair_sentence
from rldeck.features.compare.wording import quoted
from rldeck.schemas.answers.compare import Pair, Reason, SequentialPair, SequentialView, Verdict
from rldeck.schemas.requests.compare import Question
from rldeck.store.tables import Experiment


class Ruling(NamedTuple):
    test: SequentialView
    pair: SequentialPair

    @property
    def is_final(self) -> bool:
        return self.pair.verdict != "undecided" or self.test.status == "finished"


def ruling_on(a: Side, b: Side, tests: Sequence[SequentialView]) -> Ruling | None:
    """Of the tests of this pair by this score, the newest that has its answer, or else the newest."""
    rulings = [
        Ruling(test, pair)
        for test in tests
        for pair in test.pairs
        if {pair.a, pair.b} == {a.experiment.id, b.experiment.id}
        and (pair.seeds or test.status == "running")  # one that was stopped before a look has no say
        and all(side.measure._replace(window=None) == _measure_in(test, side.experiment) for side in (a, b))
    ]
    return max(rulings, key=lambda ruling: ruling.is_final, default=None)


def _measure_in(test: SequentialView, experiment: Experiment) -> Measure:
    tag = test.batches[0].tags.get(experiment.id, test.tag)
    return planned_measure(experiment, tag, test.metric, test.under)


def overrule(pair: Pair, a: Side, b: Side, ruling: Ruling, question: Question) -> Pair:
    """The seeds depend on the test's looks at their scores, so no other test of them keeps its level."""
    test, tested = ruling
    verdict: Verdict = "undecided"
    if tested.verdict != "undecided":
        same_order, same_direction = tested.a == pair.a, test.higher_is_better == question.higher_is_better
        verdict = "a" if (tested.verdict == "a") == (same_order == same_direction) else "b"
    names = quoted(a.group.name), quoted(b.group.name)
    sentence = pair_sentence(names, verdict, tested.seeds, test.status)
    reason: Reason = "decided" if verdict != "undecided" else "inconclusive"
    if verdict != "undecided" and test.level > question.level:
        verdict, reason = "undecided", "inconclusive"
        sentence = (
            f"No verdict on {names[0]} and {names[1]} at level {question.level:g}: "
            f"they were run until decided at level {test.level:g}."
        )
    elif test.status == "running" and verdict == "undecided":
        reason = "unfinished"
    elif verdict == "undecided" and _has_later_seeds(test, a, b):
        sentence += " Run until decided again to count the seeds that have come since."
    ruled = {"verdict": verdict, "reason": reason, "sentence": sentence, "seeds_needed": None}
    # All that the test found is whether it could decide at its level, which makes that level a p-value.
    is_decided = tested.verdict != "undecided"
    evidence = {
        "test": "sequential",
        "sequential_test": test.id,
        "p_value": test.level if is_decided else 1.0,
        "p_uncorrected": test.level / len(test.pairs) if is_decided else 1.0,
    }
    return pair.model_copy(update=ruled | evidence)


def _has_later_seeds(test: SequentialView, *sides: Side) -> bool:
    ended = test.finished_at or test.created_at
    return any(run.created_at > ended for side in sides for run in side.counted)
