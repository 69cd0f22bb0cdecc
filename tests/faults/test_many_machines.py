import time
from signal import SIGCONT, SIGSTOP

import pytest

from tests.faults.anywhere import FaultsAnywhere
from tests.support import faults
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
    return {"broker_url": redis.url}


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

    def test_redis_is_down_and_comes_back_empty(self, trial, redis):
        redis.kill()
        try:
            assert trial.setup.get("/ready")["broker"] is False
            trial.setup.train()
        finally:
            redis.start()
        assert trial.setup.get("/ready")["broker"] is True
        trial.ends_as_if_undisturbed(resumed=False)
        assert trial.run["attempt"] == 1

    def test_postgres_is_down_for_thirty_seconds(self, trial, own_postgres):
        own_postgres.stop()
        try:
            answer = trial.setup.api.get(trial.path)
            assert (answer.status_code, "Retry-After" in answer.headers) == (503, True)
            time.sleep(30)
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
