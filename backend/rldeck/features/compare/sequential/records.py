"""Stored sequential tests: finding them, and what their batches say."""

from collections.abc import Collection
from itertools import combinations

import numpy as np
from sqlalchemy import Text, cast, or_, select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError
from rldeck.features.compare.sequential.fairness import code_caution, unfairness
from rldeck.features.compare.statistics.estimates import mean_difference
from rldeck.features.compare.wording import quoted
from rldeck.schemas.answers.compare import SeedBatch, SequentialPair, SequentialView, Verdict
from rldeck.store.tables import Experiment, SequentialTest, Status
from rldeck.text import counted


def get_test(session: Session, test_id: str, *, lock: bool = False) -> SequentialTest:
    test = session.get(SequentialTest, test_id, with_for_update=lock or None)
    if test is None:
        raise NotFoundError(f"There is no sequential test {test_id!r}.")
    return test


def running_tests(session: Session) -> list[SequentialTest]:
    return list(session.scalars(select(SequentialTest).filter_by(status="running")))


def tests_to_revive(session: Session) -> list[SequentialTest]:
    """Those that were cancelled by a deletion which has since been undone."""
    query = select(SequentialTest).join(Experiment, Experiment.id == SequentialTest.deleted_experiment_id)
    return list(session.scalars(query.where(Experiment.deleted_at.is_(None))))


def tests_among(session: Session, experiment_ids: Collection[str]) -> list[SequentialTest]:
    """Newest first: those on two or more of the experiments, or on the only one, or all if none is given."""
    wanted = set(experiment_ids)
    query = select(SequentialTest).order_by(SequentialTest.created_at.desc())
    if wanted:
        stored = cast(SequentialTest.experiments, Text)
        query = query.where(or_(*(stored.contains(key, autoescape=True) for key in wanted)))
    least = min(len(wanted), 2)
    return [test for test in session.scalars(query) if len(wanted.intersection(test.experiments)) >= least]


def batches_of(test: SequentialTest) -> list[SeedBatch]:
    return [SeedBatch.model_validate(stored) for stored in test.batches]


def open_pairs(experiments: list[str], batches: list[SeedBatch]) -> list[tuple[str, str]]:
    decided = [{each.better, each.worse} for batch in batches for each in batch.decisions]
    return [(a, b) for a, b in combinations(experiments, 2) if {a, b} not in decided]


def sequential_view(session: Session, test: SequentialTest) -> SequentialView:
    batches = batches_of(test)
    left_out = sum(
        len(batch.runs[key]) - len(scores)
        for batch in batches
        for key, scores in (batch.scores or {}).items()
    )
    pairs = [_pair(test, batches, a, b) for a, b in combinations(test.experiments, 2)]
    experiments = session.scalars(select(Experiment).where(Experiment.id.in_(test.experiments))).all()
    # Such a test is refused, but may be in an old database.
    if unfairness(experiments, test):
        for pair in pairs:
            both = [each for each in experiments if each.id in (pair.a, pair.b)]
            if cause := unfairness(both, test):
                pair.verdict, pair.difference, pair.sentence = "undecided", None, f"No verdict. {cause}"
    warnings = code_caution(experiments, test)
    return SequentialView.of(test, batches=batches, pairs=pairs, left_out=left_out, warnings=warnings)


def views_among(session: Session, experiment_ids: Collection[str]) -> list[SequentialView]:
    return [sequential_view(session, test) for test in tests_among(session, experiment_ids)]


def _pair(test: SequentialTest, batches: list[SeedBatch], a: str, b: str) -> SequentialPair:
    scores: dict[str, list[float]] = {a: [], b: []}
    seeds, decision = 0, None
    for batch in batches:
        if batch.scores is None or decision:
            break
        seeds = batch.seeds
        for key, own in scores.items():
            own += batch.scores[key]
        decision = next((each for each in batch.decisions if {each.better, each.worse} == {a, b}), None)

    names = dict(zip(test.experiments, map(quoted, test.names), strict=True))
    verdict: Verdict = "undecided" if decision is None else "a" if decision.better == a else "b"
    return SequentialPair(
        a=a,
        b=b,
        verdict=verdict,
        seeds=seeds,
        difference=mean_difference(*map(np.array, scores.values())) if all(scores.values()) else None,
        sentence=pair_sentence((names[a], names[b]), verdict, seeds, test.status),
    )


def pair_sentence(names: tuple[str, str], verdict: Verdict, seeds: int, status: Status) -> str:
    (a, b), spent = names[::-1] if verdict == "b" else names, f"{counted(seeds, 'seed')} each"
    if verdict != "undecided":
        return f"{a} is better than {b}, decided after {spent}."
    if status == "finished":
        return f"{a} and {b} could not be told apart within the budget of {spent}."
    return f"{a} and {b} are undecided{f' after {spent}' if seeds else ''}."
