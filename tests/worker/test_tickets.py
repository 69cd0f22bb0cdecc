"""The queues' lengths and the reasons for waiting, on real stores, with workers that are only rows."""

import re
from pathlib import Path

import pytest

from rldeck.features.operations.workers.service import list_alive
from rldeck.features.operations.workers.tickets import Tickets
from rldeck.features.operations.workers.waiting import WaitingReasons
from rldeck.settings import Settings
from rldeck.spec import Catalogue, EnvInfo, resolve
from rldeck.store import broker, jobs, workers
from rldeck.store.database import Database, clock
from rldeck.store.migrate import migrate
from rldeck.store.tables import Experiment, Job, Run, Worker
from rldeck_worker.claimer import Claimer, NoCoresError
from tests.support import faults
from tests.support.services import Redis
from tests.support.skipping import require_program

CARTPOLE, ACROBOT, PENDULUM = "CartPole-v1", "Acrobot-v1", "Pendulum-v1"


class Line:
    def __init__(self, settings):
        self.settings, self.database = settings, Database(settings.database)
        migrate(self.database)
        self.tickets = Tickets(settings, self.database)
        self.reasons = WaitingReasons(self.database, self.tickets)

    def add_worker(self, name, *env_ids, slots=1, cores=()):
        """Returns its own queue."""
        catalogue = Catalogue(environments={each: EnvInfo(id=each) for each in env_ids}, cores=cores)
        with self.database.write() as session:
            digest = workers.publish_catalogue(session, catalogue.model_dump_json())
            row = {
                "host": "here",
                "slots": slots,
                "version": "",
                "state": "ready",
                "catalogue_digest": digest,
            }
            session.add(Worker(id=name, alive_until=clock(session) + 3600, **row))
        return broker.catalogue_queue(jobs.TRAIN, digest)

    def submit(self, env_id, seeds=1, priority=0, **fields):
        spec = resolve({"algo": "ppo", "env_id": env_id, **fields}).spec.model_dump(mode="json")
        runs = [Run(seed=seed) for seed in range(seeds)]
        with self.database.write() as session:
            session.add(Experiment(name="test", env_id=env_id, spec=spec, priority=priority, runs=runs))
            session.flush()
            return [jobs.enqueue(session, jobs.TRAIN, run=run).id for run in runs]

    def claim(self, worker):
        job = Claimer(self.database, worker, 60).claim(jobs.TRAIN)
        return job and job.id

    def change(self, job_ids, action, *arguments):
        with self.database.write() as session:
            for job in jobs.lock(session, Job.id.in_(job_ids)):
                action(session, job, *arguments)

    def lengths(self, *queues):
        while self.tickets.level():
            pass
        assert not self.tickets.broker_is_down
        return [faults.queue_length(self.settings, queue) for queue in queues]

    def reason(self, job_id):
        self.reasons()
        with self.database.read() as session:
            job = session.get_one(Job, job_id)
            assert session.get_one(Run, job.run_id).waiting == job.waiting
            return job.waiting


def is_calm(reason):
    """Whether the dashboard shows it as no cause for alarm, which it tells by the words."""
    source = (Path(__file__).parents[2] / "frontend" / "src" / "lib" / "waiting.ts").read_text()
    return bool(re.search(re.search(r"const IN_LINE = /(.+)/;", source)[1], reason))


@pytest.fixture(params=["one machine", "many machines"])
def line(request, tmp_path):
    if request.param == "one machine":
        yield (line := Line(Settings(data_dir=tmp_path, database_url=None, broker_url=None)))
    else:
        database_url = request.getfixturevalue("postgres").new_database()
        with Redis(require_program("redis-server")) as redis:
            yield (line := Line(Settings(data_dir=tmp_path, database_url=database_url, broker_url=redis.url)))
    line.database.close()


def test_a_queue_is_as_long_as_the_line_whatever_happens_to_jobs_or_messages(line, monkeypatch):
    queued = line.submit(CARTPOLE, seeds=230)
    assert line.lengths("rldeck.train") == [230]
    line.change(queued[5:], jobs.fail, "so as to leave the line")
    assert line.lengths("rldeck.train") == [5]
    faults.deliver_ten_times(line.settings)
    assert line.lengths("rldeck.train") == [5]
    with broker.create_app(line.settings) as app, broker.connect(app) as connection:
        assert connection.default_channel.queue_purge("rldeck.train") == 5
    assert line.lengths("rldeck.train") == [5]

    line.change(queued[:5], jobs.fail, "while the process that published is gone")
    line.tickets = Tickets(line.settings, line.database)
    assert line.lengths("rldeck.train") == [0]
    faults.deliver_ten_times(line.settings)  # into a queue that no job waits for
    monkeypatch.setattr("rldeck.features.operations.workers.tickets._SWEEP_SECONDS", 0)
    assert line.lengths("rldeck.train") == [0]


def test_tickets_and_jobs_go_only_to_workers_that_fit(line):
    plain, rich = line.add_worker("plain", CARTPOLE), line.add_worker("rich", CARTPOLE, ACROBOT)
    queues = ("rldeck.train", plain, rich, "rldeck.train.unfit")
    common, special = line.submit(CARTPOLE, seeds=3), line.submit(ACROBOT, seeds=2, priority=1)
    (unfit,) = line.submit(PENDULUM, priority=2)
    assert line.lengths(*queues) == [3, 0, 2, 1]

    assert line.claim("plain") in common
    assert line.claim("rich") in special
    assert line.lengths(*queues) == [2, 0, 1, 1]

    with line.database.write() as session:
        session.get_one(Worker, "rich").drain = "finish"
    assert line.claim("rich") is None
    assert line.lengths(*queues) == [2, 0, 0, 2]

    late = line.add_worker("late", CARTPOLE, ACROBOT, PENDULUM)
    assert line.lengths(*queues, late) == [2, 0, 0, 0, 2]
    assert line.claim("late") == unfit


def test_a_job_that_cannot_be_judged_says_so_and_holds_up_no_other(line):
    line.add_worker("plain", CARTPOLE)
    (damaged,), (sound,) = line.submit(CARTPOLE, priority=1), line.submit(CARTPOLE)
    with line.database.write() as session:
        session.get_one(Experiment, session.get_one(Job, damaged).experiment_id).code = {"plugins": 7}
    assert line.lengths("rldeck.train", "rldeck.train.unfit") == [1, 1]
    assert "could not be fitted" in line.reason(damaged)
    assert line.claim("plain") == sound


def test_a_reason_for_waiting_follows_the_workers_and_holds_between_two_jobs(line):
    (first,), (second,), (third,) = (line.submit(CARTPOLE) for _ in range(3))
    assert line.reason(first) == "No worker is ready to take a job."
    line.add_worker("other", ACROBOT)
    assert line.reason(first) == "No worker has the environment CartPole-v1."
    assert not is_calm(line.reason(first))
    line.add_worker("fitting", CARTPOLE)
    assert line.reason(first) is None

    assert line.claim("fitting") == first
    assert line.reason(third) == "Every slot for trainings is busy."
    assert is_calm(line.reason(third))
    line.change([first], jobs.finish)
    assert line.reason(third) == "Every slot for trainings is busy."
    assert line.claim("fitting") == second
    assert line.reason(second) is None


def test_a_worker_keeps_no_more_threads_busy_than_it_has_cores(line):
    line.add_worker("worker", CARTPOLE, slots=4, cores=(3,))
    (too_wide,) = line.submit(CARTPOLE, threads=4)
    narrow, (wide,), later = (
        line.submit(CARTPOLE, 2),
        line.submit(CARTPOLE, threads=2),
        line.submit(CARTPOLE, 5),
    )
    with line.database.write() as session:  # as 0.1.0 stored it
        old = session.get_one(Experiment, session.get_one(Job, narrow[0]).experiment_id)
        old.spec = {key: value for key, value in old.spec.items() if key != "threads"}
    assert [line.claim("worker") for _ in narrow] == narrow
    assert "No worker has 4 cores" in line.reason(too_wide)

    with pytest.raises(NoCoresError):  # and the free core does not go to a later one
        line.claim("worker")
    assert "needs more cores" in line.reason(wide)
    assert "needs more cores" in line.reason(later[0])
    assert is_calm(line.reason(wide))
    line.change(narrow[:1], jobs.finish)
    assert line.claim("worker") == wide
    with line.database.read() as session:
        assert [(each.busy, each.threads, each.cores) for each in list_alive(session)] == [(2, 3, 3)]
    with pytest.raises(NoCoresError):
        line.claim("worker")

    line.change([wide], jobs.finish)
    assert [line.claim("worker") for _ in range(3)] == later[:3]  # the operator asked for a fourth slot
