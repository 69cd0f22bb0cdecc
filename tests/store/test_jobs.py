import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rldeck.features.operations.workers.reconciler import Reconciler
from rldeck.settings import Settings
from rldeck.store import jobs
from rldeck.store.tables import Experiment, Job, Run


@pytest.fixture
def queue(database, make_runs):
    def enqueue(count=1):
        runs = make_runs(count)
        with database.write() as session:
            return [jobs.enqueue(session, jobs.TRAIN, run=run) for run in runs]

    return enqueue


def claim(database, worker="worker", lease=60):
    with database.write() as session:
        return jobs.claim(session, worker, lease)


def change(database, job, action, *arguments):
    """The statuses of the job, its run and its experiment afterwards."""
    with database.write() as session:
        row = session.get_one(Job, job.id)
        action(session, row, *arguments)
        run = session.get_one(Run, row.run_id)
        return row.status, run.status, run.experiment.status


def test_racing_workers_claim_each_job_once_and_end_the_experiment(database, queue):
    queued = queue(40)

    def work(worker):
        taken = []
        while job := claim(database, f"worker-{worker}"):
            change(database, job, jobs.finish)
            taken.append(job.id)
        return taken

    with ThreadPoolExecutor(6) as pool:
        taken = [job_id for ids in pool.map(work, range(6)) for job_id in ids]
    assert sorted(taken) == sorted(job.id for job in queued)
    with database.read() as session:
        assert session.get_one(Experiment, queued[0].experiment_id).status == "finished"


def test_the_order_is_priority_then_age(database, queue):
    (old,), (young,), (urgent,) = (queue() for _ in range(3))
    with database.write() as session:
        jobs.set_priority(session, session.get_one(Experiment, urgent.experiment_id), 5)
    assert [claim(database).id for _ in range(3)] == [urgent.id, old.id, young.id]


def test_an_attempt_whose_lease_ran_out_is_fenced_off(database, queue):
    queue(2)
    lost, held = claim(database, "frozen", lease=-1), claim(database, "alive", lease=-1)
    with database.write() as session:
        jobs.renew_leases(session, "alive", 60)
        jobs.recover_expired(session)
    assert claim(database).id == lost.id
    with database.write() as session:
        jobs.fence(session, held.id, 1)
        jobs.fence(session, lost.id, 2)
        with pytest.raises(jobs.FencedError):
            jobs.fence(session, lost.id, 1)


def test_the_reconciler_grants_a_lease_of_grace_after_it_was_away(database, queue, tmp_path):
    queue()
    job = claim(database, lease=-1)
    reconciler = Reconciler(Settings(data_dir=tmp_path, lease_seconds=2), database, [])
    began = time.monotonic()
    while change(database, job, lambda *_: None)[0] == "running":
        assert time.monotonic() - began < 60
        reconciler.tick()
        time.sleep(0.05)
    assert time.monotonic() - began > 1.9


def test_a_job_that_keeps_crashing_fails_with_the_cause_and_can_be_retried(database, queue):
    queue()
    seen = [change(database, job := claim(database), jobs.crash, "it broke") for _ in range(jobs.MAX_CRASHES)]
    assert seen == [("queued",) * 3] * (jobs.MAX_CRASHES - 1) + [("failed",) * 3]
    with database.read() as session:
        assert "it broke" in session.get_one(Run, job.run_id).error
    assert change(database, job, jobs.retry) == ("queued",) * 3
    assert change(database, claim(database), jobs.crash, "once") == ("queued",) * 3


def test_a_stop_reaches_a_waiting_job_at_once_and_a_running_one_when_it_lets_go(database, queue):
    (job,) = queue()
    assert change(database, job, jobs.request_stop, "paused") == ("paused",) * 3
    assert claim(database) is None
    assert change(database, job, jobs.resume) == ("queued",) * 3

    claim(database)
    assert change(database, job, jobs.request_stop, "paused") == ("running",) * 3
    change(database, job, jobs.resume)
    assert change(database, job, jobs.release) == ("queued",) * 3

    claim(database)
    change(database, job, jobs.request_stop, "cancelled")
    change(database, job, jobs.request_stop, "paused")
    assert change(database, job, jobs.crash, "it broke") == ("cancelled",) * 3
    assert change(database, job, jobs.resume) == ("cancelled",) * 3


def test_a_change_of_the_queue_is_told_only_after_the_commit(database):
    with database.acting_as("laptop").write() as session:
        jobs.enqueue(session, "import")
        assert not database.queue_changed.is_set()
    assert database.queue_changed.is_set()
    assert claim(database).created_by == "laptop"
