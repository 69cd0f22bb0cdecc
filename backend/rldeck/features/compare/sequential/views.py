"""Sequential tests as they are asked for, stored and shown."""

from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.features.compare.requests import ExperimentIds, Question
from rldeck.features.compare.sequential.fairness import unfairness
from rldeck.features.compare.statistics.estimates import mean_difference
from rldeck.features.compare.wording import quoted
from rldeck.schemas.compare import Verdict
from rldeck.schemas.runs import Number, Time, View
from rldeck.store.tables import Experiment, SequentialTest, Status
from rldeck.text import counted

MAX_EXPERIMENTS = 8
MAX_SEEDS = 200
MAX_LOOKS = 40


class SequentialRequest(Question):
    experiments: ExperimentIds = Field(min_length=2, max_length=MAX_EXPERIMENTS)
    batch_size: int = Field(default=5, ge=1, le=MAX_SEEDS, description="Seeds per experiment between looks.")
    max_seeds: int = Field(
        default=30, ge=2, le=MAX_SEEDS, description="The budget per experiment, with the seeds that it has."
    )
    fresh: bool = Field(
        default=False,
        description="Counts new seeds only. Choose it if the present scores are why these were picked.",
    )


class Decision(View):
    better: str
    worse: str


class SeedBatch(View):
    format: Literal[1] = 1
    seeds: int = Field(description="Per experiment, this batch and those before it.")
    runs: dict[str, list[str]] = Field(description="By experiment id; one with no open pair is absent.")
    added: list[str] = Field(description="The runs that were queued for this batch.")
    scores: dict[str, list[Number]] | None = Field(
        default=None, description="Of the runs that gave one. Null until all have ended."
    )
    decisions: list[Decision] = Field(default_factory=list, description="Made at the look after it.")


class SequentialPair(View):
    a: str
    b: str
    verdict: Verdict
    seeds: int = Field(description="Per experiment, up to the verdict or the latest look.")
    difference: Number | None = Field(
        description="The mean of `a` minus that of `b`, then. After an early stop it tends to be too large."
    )
    sentence: str


class SequentialView(View):
    id: str
    status: Status
    experiments: list[str]
    tag: str | None
    higher_is_better: bool
    level: float
    batch_size: int
    max_seeds: int
    batches: list[SeedBatch]
    pairs: list[SequentialPair]
    left_out: int = Field(description="Runs that failed or gave no finite score. They count as spent.")
    error: str | None = Field(description="Why it stopped early.")
    created_at: Time
    finished_at: Time | None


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
    if unfairness(experiments, test.tag):  # such a test is refused, but may be in an old database
        for pair in pairs:
            if cause := unfairness([each for each in experiments if each.id in (pair.a, pair.b)], test.tag):
                pair.verdict, pair.difference, pair.sentence = "undecided", None, f"No verdict. {cause}"
    return SequentialView.of(test, batches=batches, pairs=pairs, left_out=left_out)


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
