"""Takes each sequential test's next look, once its batch has ended."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.errors import NotFoundError, UserError
from rldeck.features.compare.common_code import order_missing, shortfall, state_of
from rldeck.features.compare.measures import choose_measures, lagging_alike
from rldeck.features.compare.metrics import gaps_in
from rldeck.features.compare.scores import Scorer
from rldeck.features.compare.sequential import service
from rldeck.features.compare.sequential.fairness import chooses_tags, measures_in, unfairness
from rldeck.features.compare.sequential.records import (
    batches_of,
    get_test,
    open_pairs,
    running_tests,
    tests_to_revive,
)
from rldeck.features.compare.statistics.group_sequential import Batch, decide
from rldeck.features.compare.statistics.verdicts import Sample, with_failures
from rldeck.features.compare.wording import quoted
from rldeck.schemas.answers.compare import Decision, SeedBatch
from rldeck.store.database import Database
from rldeck.store.runs import get_experiment
from rldeck.store.tables import ACTIVE, Experiment, Run, SequentialTest, Status


class _Stop(NamedTuple):
    status: Status
    cause: str
    deleted_experiment_id: str | None = None


class _Evaluate(NamedTuple):
    """The batch has trained, and its models are yet to be evaluated under this experiment's environment."""

    under: str


_Outcome = list[SeedBatch] | _Stop | _Evaluate


def advance(database: Database) -> None:
    """Any process may call this at any time. With nothing to do, it only reads."""
    _revive_restored(database)
    with database.read() as session:
        # The statistics are worked out here, where they keep no writer waiting.
        due = [(test, outcome) for test in running_tests(session) if (outcome := _look(session, test))]
    for seen, outcome in due:
        try:
            _record(database, seen, outcome)
        except NotFoundError:
            pass  # an experiment was deleted since the look, as the next one will find
        except UserError as refusal:
            _record(database, seen, _Stop("failed", f"More seeds could not be added. {refusal}"))


def _revive_restored(database: Database) -> None:
    with database.read() as session:
        restored = tests_to_revive(session)
    for seen in restored:
        with database.write() as session:
            test = get_test(session, seen.id, lock=True)
            if test.deleted_experiment_id:
                service.revive(session, test)


def _record(database: Database, seen: SequentialTest, outcome: _Outcome) -> None:
    with database.write() as session:
        test = get_test(session, seen.id, lock=True)
        if test.status != "running" or len(test.batches) != len(seen.batches):
            return  # another process came first
        if isinstance(outcome, _Stop):
            service.end(session, test, outcome.status, outcome.cause)
            test.deleted_experiment_id = outcome.deleted_experiment_id
            return
        if isinstance(outcome, _Evaluate):
            experiments = [get_experiment(session, key) for key in batches_of(test)[-1].runs]
            order_missing(session, get_experiment(session, outcome.under), experiments, retry=False)
            return
        service.store_batches(test, outcome)
        left = test.max_seeds - outcome[-1].seeds
        if left and open_pairs(test.experiments, outcome):
            service.queue_batch(session, test, min(test.batch_size, left))
        else:
            service.end(session, test, "finished")


def _look(session: Session, test: SequentialTest) -> _Outcome | None:
    """The batches with the last one scored and judged, or why the test must stop, or None to wait."""
    batches = batches_of(test)
    batch, names = batches[-1], dict(zip(test.experiments, map(quoted, test.names), strict=True))
    members = []
    for key, run_ids in batch.runs.items():
        experiment = session.get(Experiment, key)
        if experiment is None or experiment.deleted_at:
            return _Stop("cancelled", f"{names[key]} was deleted.", key)
        runs = session.scalars(select(Run).where(Run.id.in_(run_ids)).order_by(Run.seed)).all()
        # Going on would undo the user's wish to stop, and a seed cancelled for looking bad biases the test.
        if len(runs) < len(run_ids) or any(run.status == "cancelled" for run in runs):
            return _Stop("cancelled", f"A run of {names[key]} that the test needs was cancelled.")
        members.append((experiment, runs))
    if test.under and ((host := session.get(Experiment, test.under)) is None or host.deleted_at):
        return _Stop("cancelled", f"{names[test.under]} was deleted.", test.under)
    experiments = [experiment for experiment, _ in members]
    if unfair := unfairness(experiments, test):
        return _Stop("failed", unfair)
    if any(run.status in ACTIVE for _, runs in members for run in runs):
        return None

    if chooses_tags(experiments, test):
        counted = {each.id: [run for run in runs if run.status == "finished"] for each, runs in members}
        chosen = choose_measures(session, experiments, counted)
        batch.tags = {key: each.tag for key, each in chosen.items() if each.tag and not each.closing}
    batch.scores = {}
    measures = lagging_alike(experiments, measures_in(test, experiments, batches[0].tags))
    for (experiment, runs), measure in zip(members, measures, strict=True):
        scorer = Scorer(session, experiment.id, measure)
        finished = [run for run in runs if run.status == "finished"]
        if test.under and (cause := shortfall(experiment.name, finished, scorer.evaluations)):
            states = {state_of(scorer.evaluations.get(run.id)) for run in finished}
            if "failed" in states:
                return _Stop("failed", f"It stopped because {cause}.")
            return _Evaluate(test.under) if "missing" in states else None
        if test.metric and (gaps := gaps_in(experiment.name, scorer.results(runs), test.metric)):
            return _Stop("failed", f"{gaps}.")
        scores = scorer.scores(finished)
        batch.scores[experiment.id] = [seed.score for seed in scores]
        if not scores and len(batches) == 1:
            cause = next((run.error for run in runs if run.error), "")
            return _Stop("failed", f"No run of {names[experiment.id]} gave a score. {cause}".strip())
    if unfair := unfairness(experiments, test, batches[0].tags):
        return _Stop("failed", unfair)
    batch.decisions = list(_decisions(test, batches))
    return batches


def _decisions(test: SequentialTest, batches: list[SeedBatch]) -> Iterator[Decision]:
    level = service.level_per_pair(test.level, len(test.experiments))
    sign = 1 if test.higher_is_better else -1
    for a, b in open_pairs(test.experiments, batches):
        looks = [
            (_sample(batch, a, sign), _sample(batch, b, sign), batch.seeds / test.max_seeds)
            for batch in batches
        ]
        higher = decide([Batch(first.scores, second.scores, spent) for first, second, spent in looks], level)
        # A lead must outlast counting the failures.
        if higher and higher == decide([Batch(*with_failures(x, y), spent) for x, y, spent in looks], level):
            yield Decision(better=a, worse=b) if higher == "a" else Decision(better=b, worse=a)


def _sample(batch: SeedBatch, key: str, sign: int) -> Sample:
    scores = (batch.scores or {})[key]
    return Sample(sign * np.array(scores), len(batch.runs[key]) - len(scores))
