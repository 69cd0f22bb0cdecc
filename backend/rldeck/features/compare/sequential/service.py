"""Starting and ending a sequential test, and queueing its batches."""

import math
from collections.abc import Collection, Sequence

from sqlalchemy.orm import Session

from rldeck.errors import ConflictError, InvalidFieldError
from rldeck.features.compare.common_code import find_host, order_missing
from rldeck.features.compare.doubts import lasting_doubt, no_verdict
from rldeck.features.compare.groups import read_sides, sign_of
from rldeck.features.compare.metrics import check_metric, closing_results, gaps_in, was_measured
from rldeck.features.compare.obstacles import obstacle_between
from rldeck.features.compare.sequential.fairness import fair_tag, unfairness
from rldeck.features.compare.sequential.records import (
    batches_of,
    get_test,
    open_pairs,
    running_tests,
    sequential_view,
    tests_among,
)
from rldeck.features.compare.service import check_tag
from rldeck.features.compare.statistics.group_sequential import can_decide
from rldeck.features.compare.wording import quoted
from rldeck.features.experiments.submissions import add_seeds
from rldeck.results import distinct_names
from rldeck.schemas.answers.compare import SeedBatch, SequentialView
from rldeck.schemas.base import CountedPage
from rldeck.schemas.requests.compare import ComparisonRequest, SequentialRequest
from rldeck.store import bulk, events, jobs, notices, runs
from rldeck.store.locks import take_turn
from rldeck.store.tables import Experiment, Job, Run, SequentialTest, Status, utc_now

MAX_LOOKS = 40
_PAGE_SIZE = 50


def create(session: Session, request: SequentialRequest) -> SequentialView:
    test = start(session, request)
    session.flush()
    return _view(session, test)


def page(session: Session, experiment_ids: Sequence[str], offset: int) -> CountedPage[SequentialView]:
    tests = tests_among(session, experiment_ids)
    shown = [_view(session, test) for test in tests[offset : offset + _PAGE_SIZE]]
    return CountedPage[SequentialView].at(offset, shown, len(tests))


def get(session: Session, test_id: str) -> SequentialView:
    return _view(session, get_test(session, test_id))


def stop(session: Session, test_id: str) -> SequentialView:
    test = get_test(session, test_id, lock=True)
    cancel(session, test)
    return _view(session, test)


def level_per_pair(level: float, experiments: int) -> float:
    """Bonferroni's share, which holds however the pairs depend on one another."""
    return level / math.comb(experiments, 2)


def start(session: Session, request: SequentialRequest) -> SequentialTest:
    experiments = [runs.get_experiment(session, key) for key in request.experiments]
    for experiment in experiments:
        if experiment.source != "trained":
            raise ConflictError(
                f"{quoted(experiment.name)} was not trained here, so it cannot get more seeds."
            )
    check_tag(session, experiments, request.tag)
    host = find_host(experiments, request.under) if request.under else None
    check_metric([host] if host else experiments, request.metric)
    present = [run.id for experiment in experiments for run in experiment.runs]
    test = SequentialTest(
        **request.model_dump(exclude={"fresh", "tag"}),
        tag=None if host else fair_tag(experiments, request.tag),
        names=distinct_names(experiments),
        excluded_runs=present if request.fresh else [],
        batches=[],
    )
    if cause := unfairness(experiments, test):
        raise ConflictError(cause)
    if request.metric and not host:
        _check_present_runs(experiments, request.metric, request.fresh)
    if other := _rival(session, request.experiments):
        raise ConflictError(f"These experiments are already running until decided, in test {other.id}.")

    shared = min(len(_unused_runs(test, experiment)) for experiment in experiments)
    first_size = min(max(request.batch_size, shared), request.max_seeds)
    _check_plan(request, shared, first_size)
    session.add(test)
    if host:
        order_missing(session, host, experiments, retry=True)
    queue_batch(session, test, first_size)
    return test


def queue_batch(session: Session, test: SequentialTest, size: int) -> None:
    """Takes the next runs of each experiment that has an open pair, and adds seeds where it lacks them."""
    batches = batches_of(test)
    batch = SeedBatch(seeds=size + (batches[-1].seeds if batches else 0), runs={}, added=[])
    # In order, so that two tests lock the experiments that they share alike.
    for key in sorted({key for pair in open_pairs(test.experiments, batches) for key in pair}):
        experiment = runs.get_experiment(session, key)
        taken = _unused_runs(test, experiment)[:size]
        added = add_seeds(session, experiment, size - len(taken)) if len(taken) < size else []
        batch.runs[key] = [run.id for run in (*taken, *added)]
        batch.added += [run.id for run in added]
    store_batches(test, [*batches, batch])


def store_batches(test: SequentialTest, batches: Sequence[SeedBatch]) -> None:
    test.batches = [batch.model_dump() for batch in batches]


def end(session: Session, test: SequentialTest, status: Status, error: str | None = None) -> None:
    test.status, test.error, test.finished_at = status, error, utc_now()
    notices.note(session, "end", "test", test.id)
    _announce(session, test)


def revive(session: Session, test: SequentialTest) -> None:
    """Undoes the cancelling by a deletion, unless another test has taken its place."""
    test.deleted_experiment_id = None
    if not _rival(session, test.experiments):
        test.status, test.error, test.finished_at = "running", None, None
        _announce(session, test)


def cancel(session: Session, test: SequentialTest) -> None:
    """Also cancels the unfinished runs that the test added, unless another test waits for them."""
    if test.status != "running" and not test.deleted_experiment_id:
        return
    test.deleted_experiment_id = None
    end(session, test, "cancelled")
    others = (batches_of(other)[-1] for other in running_tests(session))
    awaited = {run_id for batch in others for run_ids in batch.runs.values() for run_id in run_ids}
    own = set(batches_of(test)[-1].added) - awaited
    bulk.change_jobs(session, _cancel_for_good, Job.kind == jobs.TRAIN, Job.run_id.in_(own))


def _cancel_for_good(session: Session, job: Job) -> None:
    job.status_before_trash = None  # or restoring its experiment would queue it again
    jobs.request_stop(session, job, "cancelled")


def _rival(session: Session, experiment_ids: Collection[str]) -> SequentialTest | None:
    """The running test of just these experiments. No other begins until this transaction ends."""
    take_turn(session, "sequential test", *sorted(experiment_ids))
    return next(
        (test for test in running_tests(session) if set(test.experiments) == set(experiment_ids)), None
    )


def _announce(session: Session, test: SequentialTest) -> None:
    for key in test.experiments:
        events.announce_experiment(session, key)


def _view(session: Session, test: SequentialTest) -> SequentialView:
    """With no verdict that a comparison would withhold."""
    view = sequential_view(session, test)
    decided = [pair for pair in view.pairs if pair.verdict != "undecided"]
    experiments = [each for key in test.experiments if decided and (each := session.get(Experiment, key))]
    asked = ("experiments", "tag", "metric", "under", "ignore_code", "higher_is_better")
    request = ComparisonRequest(**{name: getattr(test, name) for name in asked})
    sides = {side.experiment.id: side for side in read_sides(session, experiments, request) if side.group.n}
    for pair in (pair for pair in decided if pair.a in sides and pair.b in sides):
        a, b = sides[pair.a], sides[pair.b]
        leader, other = (a, b) if pair.verdict == "a" else (b, a)
        obstacle = obstacle_between(a, b, as_they_are=False)
        if obstacle and obstacle.reason != "not_evaluated":  # the runs that the test counted were
            pair.verdict, pair.sentence = "undecided", f"No verdict: {obstacle.cause}."
        elif doubt := lasting_doubt(leader, other, sign_of(request), test.level, as_they_are=False):
            pair.verdict, pair.sentence = "undecided", no_verdict(leader, other, doubt)
    return view


def _unused_runs(test: SequentialTest, experiment: Experiment) -> list[Run]:
    used = {run_id for batch in batches_of(test) for run_id in batch.runs.get(experiment.id, [])}
    used.update(test.excluded_runs)
    return [run for run in experiment.runs if run.id not in used and run.status != "cancelled"]


def _check_present_runs(experiments: Sequence[Experiment], metric: str, fresh: bool) -> None:
    for experiment in experiments:
        results = closing_results(experiment.runs)
        if gaps := gaps_in(experiment.name, filter(was_measured, results), metric):
            raise ConflictError(f"{gaps}. The test needs a number from every episode.")
        if not fresh and (gaps := gaps_in(experiment.name, results, metric)):
            raise ConflictError(f"{gaps}, from before metrics were kept. Count new seeds only, with fresh.")


def _check_plan(request: SequentialRequest, shared: int, first_size: int) -> None:
    if shared >= request.max_seeds:
        message = f"Each experiment has {shared} or more seeds already, and they count towards the budget."
        raise InvalidFieldError("max_seeds", message)
    starts = range(first_size, request.max_seeds, request.batch_size)
    sizes = [first_size, *(min(request.batch_size, request.max_seeds - spent) for spent in starts)]
    if len(sizes) > MAX_LOOKS:
        message = f"This makes {len(sizes)} batches; the limit is {MAX_LOOKS}. Make them larger."
        raise InvalidFieldError("batch_size", message)
    if not can_decide(sizes, level_per_pair(request.level, len(request.experiments))):
        message = "So few seeds could not give a verdict at this level, whatever they scored."
        raise InvalidFieldError("max_seeds", message)
