import json
import subprocess
import sys
import time
from contextlib import contextmanager
from signal import SIGCONT, SIGSTOP, SIGTERM

import pytest
from redis import Redis as RedisClient

from rldeck.settings import Settings
from rldeck.store import broker
from tests.faults.anywhere import FaultsAnywhere
from tests.support import faults
from tests.support.api import plain_environment
from tests.support.lab import Lab
from tests.support.postgres import Postgres, find_postgres
from tests.support.services import Redis
from tests.support.skipping import require_program
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def own_postgres():
    with Postgres(find_postgres() or pytest.skip("needs PostgreSQL's initdb and pg_ctl")) as running:
        yield running


@pytest.fixture(scope="module")
def redis():
    with Redis(require_program("redis-server")) as running:
        yield running


@pytest.fixture(scope="module")
def setup(tmp_path_factory, cues, own_postgres, redis, s3):
    stores = {"RLDECK_DATABASE_URL": own_postgres.new_database(), "RLDECK_BROKER_URL": redis.url}
    with Lab(tmp_path_factory.mktemp("lab"), stores | s3.new_bucket() | faults.fault_settings(cues)) as lab:
        lab.add_worker()
        lab.add_worker()
        lab.wait_for_workers(2)
        yield lab


@pytest.fixture
def broker_settings(redis):
    return Settings(broker_url=redis.url)


@pytest.fixture
def broker_outage(setup, redis):
    @contextmanager
    def down_and_then_empty():
        redis.kill()
        try:
            assert setup.get("/ready")["broker"] is False
            yield
        finally:
            redis.start()
        assert setup.get("/ready")["broker"] is True

    setup.wait_for_workers(2)
    return down_and_then_empty


def celery(redis, *arguments):
    """The command as the manual gives it."""
    command = [sys.executable, "-m", "celery", "-A", "rldeck", *arguments, "--json"]
    env = plain_environment() | {"RLDECK_BROKER_URL": redis.url}
    return json.loads(subprocess.run(command, env=env, check=True, capture_output=True).stdout)


class TestManyMachines(FaultsAnywhere):
    def test_a_worker_freezes_past_its_lease_and_wakes(self, trial):
        trial.setup.wait_for_workers(2)
        (job,) = faults.job_processes(trial.setup)
        frozen = [job.parent().parent(), job]
        faults.signal_all(frozen, SIGSTOP)
        try:
            trial.wait_for_attempt(2)
            step = trial.run["step"]
            wait_until(lambda: trial.run["step"] > step + 200, "the other worker to overtake")
        finally:
            faults.signal_all(frozen, SIGCONT)
        faults.wait_until_gone([job])
        trial.ends_as_if_undisturbed()

    def test_celery_sees_the_running_jobs_and_the_queue_holds_the_waiting_ones(self, trial, redis):
        lab, queues = trial.setup, RedisClient.from_url(redis.url)
        lab.wait_for_workers(2)
        more = f"/experiments/{lab.submit(**faults.SPEC, seeds=4)['id']}"

        def waiting():
            return [
                run for run in lab.get(more)["runs"] if run["waiting"] == "Every slot for trainings is busy."
            ]

        wait_until(lambda: len(waiting()) == 3 == queues.llen("rldeck.train"), "three jobs to wait")
        nodes = [
            f"{kind}@{each['id']}" for each in lab.get("/workers")["items"] for kind in ("train", "render")
        ]
        active = celery(redis, "inspect", "active", "--timeout=60", f"--destination={','.join(nodes)}")
        assert [[task["args"] for task in active[node]] for node in nodes] == [[["train"]], []] * 2
        lab.post(f"{more}/cancel")
        wait_until(lambda: not queues.llen("rldeck.train"), "the tickets to be taken back")
        lab.wait(more, "cancelled")

    def test_no_job_starts_unless_its_message_is_consumed(self, trial, broker_settings):
        lab = trial.setup
        lab.wait_for_workers(2)
        nodes = [f"train@{worker['id']}" for worker in lab.get("/workers")["items"]]
        with broker.create_app(broker_settings) as app:
            assert len(app.control.cancel_consumer("rldeck.train", nodes, reply=True, timeout=60)) == 2
            try:
                path = f"/runs/{lab.submit()['runs'][0]['id']}"
                trial.wait_for_reason(path, "has not taken this job from the broker")
                assert faults.queue_length(broker_settings, "rldeck.train") == 1
            finally:
                app.control.add_consumer("rldeck.train", destination=nodes)
        lab.wait(path)

    def test_sigterm_to_all_of_a_workers_processes_hands_its_run_over(self, trial):
        trial.setup.wait_for_workers(2)
        (job,) = faults.job_processes(trial.setup)
        (worker,) = (each for each in trial.setup.workers if job in each.processes())
        trial.checkpoint_step, processes = trial.run["step"], worker.processes()
        faults.signal_all(reversed(processes), SIGTERM)  # as Slurm and systemd do
        assert worker.process.wait(120) == 0
        faults.wait_until_gone(processes)
        trial.ends_as_if_undisturbed()
        assert "Stopped at step" in trial.log()

    def test_a_batch_worker_runs_all_that_it_fits_and_exits(self, setup):
        setup.wait_for_workers(2)
        others = [f"/workers/{worker['id']}" for worker in setup.get("/workers")["items"]]
        for path in others:
            setup.post(f"{path}/drain")
        try:
            unfit = f"/experiments/{setup.submit(env_id='FaultyCartPole-v0', priority=10)['id']}"
            fit = f"/experiments/{setup.submit(seeds=2)['id']}"
            setup.run_batch_worker()
            assert [setup.get(path)["status"] for path in (fit, unfit)] == ["finished", "queued"]
        finally:
            for path in others:
                setup.post(f"{path}/resume")
        setup.wait(unfit)

    def test_postgres_is_down_for_longer_than_any_limit(self, trial, own_postgres):
        own_postgres.stop()
        try:
            answer = trial.setup.api.get(trial.path)
            assert (answer.status_code, "Retry-After" in answer.headers) == (503, True)
            time.sleep(faults.PAST_ALL_LIMITS)
        finally:
            own_postgres.start()
        trial.ends_as_if_undisturbed(resumed=False)
        assert trial.run["attempt"] == 1

    def test_a_drained_worker_hands_its_run_over(self, trial):
        lab = trial.setup
        (job,) = (job for job in lab.get("/jobs")["items"] if job["kind"] == "train")
        lab.post(f"/workers/{job['worker_id']}/drain", {"running": "hand_over"})
        trial.wait_for_attempt(2)
        (moved,) = (each for each in lab.get("/jobs")["items"] if each["id"] == job["id"])
        assert moved["worker_id"] != job["worker_id"]
        assert lab.get("/health")["workers"] == 1
        trial.ends_as_if_undisturbed()
        assert lab.post(f"/workers/{job['worker_id']}/resume")["drain"] is None
