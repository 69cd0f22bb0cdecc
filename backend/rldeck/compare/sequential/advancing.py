"""Takes each sequential test's next look, once its batch has ended."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.compare.groups import scorer_for
from rldeck.compare.sequential import steering
from rldeck.compare.sequential.finding import get_test, running_tests
from rldeck.compare.sequential.views import Decision, SeedBatch, batches_of, open_pairs
from rldeck.compare.statistics.group_sequential import Batch, decide
from rldeck.compare.wording import quoted
from rldeck.errors import UserError
from rldeck.store.database import Database
from rldeck.store.tables import ACTIVE, Experiment, Run, SequentialTest, Status


class _Stop(NamedTuple):
    status: Status
    cause: str


def advance(database: Database) -> None:
    """Any process may call this at any time. With nothing to do, it only reads."""
    with database.read() as session:
        # The statistics are worked out here, where they keep no writer waiting.
        due = [(test, outcome) for test in running_tests(session) if (outcome := _look(session, test))]
    for seen, outcome in due:
        try:
            _record(database, seen, outcome)
        except UserError as refusal:
            _record(database, seen, _Stop("failed", f"More seeds could not be added. {refusal}"))


def _record(database: Database, seen: SequentialTest, outcome: list[SeedBatch] | _Stop) -> None:
    with database.write() as session:
        test = get_test(session, seen.id, lock=True)
        if test.status != "running" or len(test.batches) != len(seen.batches):
            return  # another process came first
        if isinstance(outcome, _Stop):
            steering.end(session, test, *outcome)
            return
        steering.store_batches(test, outcome)
        left = test.max_seeds - outcome[-1].seeds
        if left and open_pairs(test.experiments, outcome):
            steering.queue_batch(session, test, min(test.batch_size, left))
        else:
            steering.end(session, test, "finished")


def _look(session: Session, test: SequentialTest) -> list[SeedBatch] | _Stop | None:
    """The batches with the last one scored and judged, or why the test must stop, or None to wait."""
    batches = batches_of(test)
    batch, names = batches[-1], dict(zip(test.experiments, map(quoted, test.names), strict=True))
    members = []
    for key, run_ids in batch.runs.items():
        experiment = session.get(Experiment, key)
        if experiment is None or experiment.deleted_at:
            return _Stop("cancelled", f"{names[key]} was deleted.")
        runs = session.scalars(select(Run).where(Run.id.in_(run_ids)).order_by(Run.seed)).all()
        # Going on would undo the user's wish to stop, and a seed cancelled for looking bad biases the test.
        if len(runs) < len(run_ids) or any(run.status == "cancelled" for run in runs):
            return _Stop("cancelled", f"A run of {names[key]} that the test needs was cancelled.")
        members.append((experiment, runs))
    if any(run.status in ACTIVE for _, runs in members for run in runs):
        return None

    batch.scores = {}
    for experiment, runs in members:
        scores = scorer_for(session, experiment, test.tag).scores(r for r in runs if r.status == "finished")
        batch.scores[experiment.id] = [seed.score for seed in scores]
        if not scores and len(batches) == 1:
            cause = next((run.error for run in runs if run.error), "")
            return _Stop("failed", f"No run of {names[experiment.id]} gave a score. {cause}".strip())
    batch.decisions = list(_decisions(test, batches))
    return batches


def _decisions(test: SequentialTest, batches: list[SeedBatch]) -> Iterator[Decision]:
    level = steering.level_per_pair(test.level, len(test.experiments))
    for a, b in open_pairs(test.experiments, batches):
        looks = [
            Batch(np.array(batch.scores[a]), np.array(batch.scores[b]), batch.seeds / test.max_seeds)
            for batch in batches
            if batch.scores
        ]
        if higher := decide(looks, level):
            better, worse = (a, b) if (higher == "a") == test.higher_is_better else (b, a)
            yield Decision(better=better, worse=worse)
