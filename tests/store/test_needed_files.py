"""Files that a run gives up while something needs them, on both databases."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rldeck.features.experiments import training_on, trash
from rldeck.features.operations.disk.retention import prune_checkpoints
from rldeck.features.operations.disk.service import measure
from rldeck.settings import Settings
from rldeck.spec import TrainedAgent
from rldeck.store import checkpoints, jobs, needed_files, runs
from rldeck.store.artifacts import Artifacts, attempts_folder, run_folder
from rldeck.store.tables import Experiment, Job, Run


@pytest.fixture
def artifacts(tmp_path):
    return Artifacts(str(tmp_path / "artifacts"))


@pytest.fixture
def keep(database, artifacts, tmp_path):
    def add(run, kind, step):
        (tmp_path / "model").write_bytes(bytes(step))
        stored = artifacts.put(tmp_path / "model", f"{run_folder(run.id)}/{kind}-{step}")
        with database.write() as session:
            checkpoints.add(session, run.id, kind, step, stored, None)
        return stored.key

    return add


def pin(database, heir, source, checkpoint=None):
    with database.write() as session:
        start = training_on.find(session, TrainedAgent(run=source.id, checkpoint=checkpoint))
        session.get_one(Experiment, heir.experiment_id).starting_model = start
    return start


def drop_replaced(database, artifacts, run):
    with database.write() as session:
        free = needed_files.release(session, run.id, checkpoints.drop_replaced(session, run.id))
    for key in free:
        artifacts.delete(key)


@pytest.mark.parametrize("payload", [lambda key: {"key": key}, lambda key: {"model": {"key": key}}])
def test_a_replaced_model_goes_once_its_job_has_ended(database, artifacts, make_runs, keep, payload):
    (run,) = make_runs()
    awaited, _, newest = (keep(run, "best", step) for step in (10, 20, 30))
    with database.write() as session:
        job = jobs.enqueue(session, "evaluate", payload(awaited), run=run)
    drop_replaced(database, artifacts, run)
    needed_files.sweep(database, artifacts)
    assert artifacts.sizes().keys() == {awaited, newest}
    with database.write() as session:
        jobs.finish(session, session.get_one(Job, job.id))
    needed_files.sweep(database, artifacts)
    assert artifacts.sizes().keys() == {newest}


def test_a_model_that_is_replaced_while_it_is_being_pinned_stays(database, artifacts, make_runs, keep):
    (source,), (heir,) = make_runs(), make_runs()
    keep(source, "best", 10)

    def replace():
        keep(source, "best", 20)
        drop_replaced(database, artifacts, source)

    with ThreadPoolExecutor(1) as pool:
        with database.write() as session:
            start = training_on.find(session, TrainedAgent(run=source.id, checkpoint="best"))
            replacing = pool.submit(replace)
            session.get_one(Experiment, heir.experiment_id).starting_model = start
        replacing.result()
    assert (start.step, artifacts.exists(start.model_key)) == (10, True)


def test_a_pinned_model_survives_pruning_and_the_trash_and_counts_as_its_heirs(
    database, artifacts, make_runs, keep
):
    (source,), (heir,) = make_runs(), make_runs()
    pinned, _, _ = keep(source, "periodic", 10), keep(source, "periodic", 200), keep(source, "final", 3000)
    pin(database, heir, source, 10)
    with database.write() as session:
        runs.set_status(session, session.get_one(Run, source.id), "finished")
    assert prune_checkpoints(database, artifacts, 0).bytes == 200
    with database.write() as session:
        trash.move_to_trash(session, session.get_one(Experiment, source.experiment_id))
    assert measure(database, artifacts, Settings()).trash_bytes == 3000
    trash.empty(database, artifacts)
    assert artifacts.sizes() == {pinned: 10}
    (largest,) = measure(database, artifacts, Settings()).largest
    assert (largest.id, largest.bytes) == (heir.experiment_id, 10)
    trash.remove(database, artifacts, heir.experiment_id)
    assert artifacts.sizes() == {}


def test_what_an_attempt_stores_after_its_job_or_run_has_gone_is_cleared(
    database, artifacts, make_runs, keep
):
    (source,), (heir,) = make_runs(), make_runs()
    pinned = keep(source, "final", 10)
    pin(database, heir, source)
    with database.write() as session:
        job = jobs.enqueue(session, "render", run=source)

    def store_late():
        folder = artifacts.local_path(attempts_folder(job.id, source.id))
        folder.mkdir(exist_ok=True)
        (folder / "late").touch()
        needed_files.clear_if_gone(database, artifacts, job.id, source.id)
        return len(artifacts.sizes().keys() - {pinned}), artifacts.exists(pinned)

    assert store_late() == (1, True)
    with database.write() as session:
        session.delete(session.get_one(Job, job.id))
    assert store_late() == (0, True)
    trash.remove(database, artifacts, source.experiment_id)
    assert store_late() == (0, True)
