"""Snapshots of plugins, and the questions by which a submission gets one, with no real worker."""

from datetime import timedelta

import pytest
from sqlalchemy import select, update

from rldeck.features.catalogue.pinning import Pinner
from rldeck.features.experiments import submissions
from rldeck.features.operations.workers.fit import Fits, waiting_needs
from rldeck.spec import Catalogue, EnvInfo, resolve
from rldeck.spec.code import Code, PinnedPlugin
from rldeck.spec.inspection import Look
from rldeck.store import jobs, questions, snapshots, workers
from rldeck.store.database import clock
from rldeck.store.tables import Experiment, Question, Snapshot, Worker, utc_now

SHOP = {"algo": "ppo", "env_id": "Shop-v0"}
LISTING = Catalogue(environments={"Shop-v0": EnvInfo(id="Shop-v0")})


def plugin(digest, name="shop.py"):
    return PinnedPlugin(name=name, folder="/plugins", entry=name, digest=digest, registers=["env:Shop-v0"])


def stored_code(session, digest, name="shop.py"):
    snapshots.store(session, digest, {name: digest}, LISTING)
    return Code.of([plugin(digest, name)]).model_dump(mode="json")


def add_worker(database, seconds_to_live):
    document = LISTING.model_copy(update={"plugins": (plugin("today"),)}).model_dump_json()
    with database.write() as session:
        digest = workers.publish_catalogue(session, document)
        state = {"state": "ready", "alive_until": clock(session) + seconds_to_live}
        session.add(Worker(id="w", host="", slots=1, version="", catalogue_digest=digest, **state))
    return digest


def add_experiment(session, code):
    session.add(experiment := Experiment(name="shop", env_id="Shop-v0", code=code))
    experiment.spec = resolve(SHOP).spec.model_dump(mode="json")
    session.flush()
    return experiment


def test_only_old_snapshots_that_nothing_names_are_swept(database):
    with database.write() as session:
        experiment = add_experiment(session, stored_code(session, "of an experiment"))
        add_experiment(session, Code().model_dump(mode="json"))
        for payload in ({}, {"code": None}, {"code": stored_code(session, "of a job")}):
            jobs.enqueue(session, "evaluate", payload, experiment_id=experiment.id)
        for digest in ("unused", "stored again"):
            stored_code(session, digest)
        session.execute(update(Snapshot).values(stored_at=utc_now() - timedelta(days=1)))
        stored_code(session, "stored again")
    snapshots.sweep(database)
    with database.read() as session:
        assert set(session.scalars(select(Snapshot.digest))) == {
            "of an experiment",
            "of a job",
            "stored again",
        }


def test_a_job_under_other_code_goes_by_that_code_s_plugins(database):
    digest = add_worker(database, 60)
    with database.write() as session:
        experiment = add_experiment(session, stored_code(session, "old"))
        other = {"code": stored_code(session, "theirs", "rival.py")}
        queued = [
            jobs.enqueue(session, "evaluate", each, experiment_id=experiment.id) for each in (other, {})
        ]
    with database.write() as session:
        fits = Fits().of(session, waiting_needs(session), frozenset([digest]))
        (_, unfit), (need, fit) = fits.items()
        assert "Start one with the plugin rival.py" in unfit.obstacle
        assert fit.takers == {digest}
        assert jobs.claim(session, "w", 10, *need.conditions()).id == queued[1].id


@pytest.mark.parametrize("seconds_to_live", [-1, 0.3], ids=["gone", "dies unasked"])
def test_with_no_worker_a_submission_is_taken_unpinned_and_says_so(database, seconds_to_live):
    add_worker(database, -1)
    pinner = Pinner(database)
    with database.write() as session:
        session.get_one(Worker, "w").alive_until = clock(session) + seconds_to_live
    resolution = submissions.pin(pinner, SHOP)
    assert resolution.code is None
    assert "when its first job starts" in resolution.warnings[-1]


def test_a_question_that_is_not_answered_in_time_is_taken_back(database):
    add_worker(database, 60)
    with pytest.raises(TimeoutError):
        questions.ask(database, {"w": Look(locations=())}, 0.05)
    with database.read() as session:
        assert session.scalar(select(Question)) is None
