"""Work on many seeds or tags, and requests that meet, on both databases."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, text

from rldeck.errors import ConflictError, NotFoundError
from rldeck.features.checkpoints.evaluations import service as evaluations
from rldeck.features.checkpoints.models import conversions
from rldeck.features.checkpoints.videos import service as videos
from rldeck.features.compare.sequential import service as sequential
from rldeck.features.experiments import service as experiments
from rldeck.features.experiments import submissions, trash
from rldeck.features.operations.tokens import service as tokens
from rldeck.features.studies import service as studies
from rldeck.features.studies.scheduler import advance
from rldeck.schemas.requests.compare import SequentialRequest
from rldeck.spec.video import VideoOptions
from rldeck.store import checkpoints, events, jobs, runs
from rldeck.store.artifacts import StoredFile
from rldeck.store.tables import Event, Experiment, Job, Run, Study
from tests.compare.lab import RETURN
from tests.support.catalogues import offer_cartpole
from tests.support.importing import import_seeds
from tests.support.statements import statements
from tests.support.waiting import wait_until

SPEC = {"algo": "ppo", "env_id": "CartPole-v1"}


@pytest.fixture(scope="module")
def lab(lab_on_each_database):
    offer_cartpole(lab_on_each_database.database)
    return lab_on_each_database


def counted(lab, method, path, **options):
    """The answer, and how many statements it took."""
    with statements(lab.database) as sent:
        return lab.api.request(method, path, **options).raise_for_status(), len(sent)


def statuses(experiment):
    return {experiment["status"], *(run["status"] for run in experiment["runs"])}


def test_an_experiment_of_many_seeds_is_steered_in_as_many_statements_as_one_of_few(lab):
    def costs(seeds):
        answer, cost = counted(lab, "POST", "/experiments", json=SPEC | {"seeds": seeds})
        path, found = f"/experiments/{answer.json()['id']}", {"submit": cost}
        found["seeds"] = counted(lab, "POST", f"{path}/seeds", json={"count": seeds})[1]
        steps = {"pause": "paused", "resume": "queued", "cancel": "cancelled", "retry": "queued"}
        for action, status in steps.items():
            answer, found[action] = counted(lab, "POST", f"{path}/{action}")
            assert statuses(answer.json()) == statuses(lab.api.get(path).json()) == {status}
        found["delete"] = counted(lab, "DELETE", path)[1]
        answer, found["restore"] = counted(lab, "POST", f"{path}/restore")
        assert statuses(answer.json()) == {"queued"}
        lab.api.delete(path)
        found["empty"] = counted(lab, "DELETE", "/trash")[1]
        return found

    costs(1)  # fills the caches
    assert costs(20) == costs(2)


def test_a_study_of_many_trials_is_steered_in_as_many_statements_as_one_of_few(lab):
    def costs(trials):
        body = {"spec": SPEC | {"seeds": 2}, "n_trials": trials, "n_jobs": trials, "sampler": "random"}
        study = lab.api.post("/studies", json=body | {"space": {"gamma": [0.9, 0.99]}}).json()
        advance(lab.database, study["id"])
        found = {}
        for action in ("pause", "resume", "cancel"):
            answer, found[action] = counted(lab, "POST", f"/studies/{study['id']}/{action}")
        assert answer.json()["counts"]["cancelled"] == trials
        return found

    assert costs(6) == costs(2)


def test_many_runs_from_elsewhere_are_cancelled_and_moved_in_as_many_statements_as_few(lab):
    def costs(count):
        origin, target = (lab.imported(name, [{}] * count, status="running") for name in "ab")
        answer, cancelling = counted(lab, "POST", f"/experiments/{origin}/cancel")
        assert statuses(answer.json()) == {"cancelled"}
        body = {"runs": [run["id"] for run in answer.json()["runs"]], "experiment_id": target}
        answer, moving = counted(lab, "POST", "/runs/move", json=body)
        assert [run["seed"] for run in answer.json()["runs"]] == list(range(2 * count))
        return cancelling, moving

    assert costs(20) == costs(2)


def test_many_tags_are_exported_whole_in_as_many_statements_as_few(lab):
    def cost(tags):
        log = {f"tag/{index}": range(300 if index % 2 else 3) for index in range(tags)}
        answer, cost = counted(lab, "GET", f"/experiments/{lab.imported('wide', [log])}/export")
        rows = [(row["tag"], float(row["value"])) for row in csv.DictReader(io.StringIO(answer.text))]
        assert rows == [(tag, value) for tag, values in log.items() for value in values]
        return cost

    assert cost(40) == cost(2)


def test_an_update_to_many_seeds_refreshes_their_experiment_seldom_and_leaves_it_true(lab, tmp_path):
    import_seeds(lab.database, tmp_path, "updated", seeds=20, points=2)
    with lab.database.read() as session:
        before = events.newest_id(session)
    assert import_seeds(lab.database, tmp_path, "updated", seeds=20, points=5) == ["updated"] * 20
    with lab.database.read() as session:
        refreshes = session.scalar(select(func.count()).where(Event.id > before, Event.kind == "experiment"))
        experiment = session.scalars(select(Experiment).filter_by(project="updated")).one()
        assert (experiment.status, experiment.return_tag, experiment.score) == ("finished", RETURN, 5)
        assert {run.last_tenth["mean"] for run in experiment.runs} == {5}
    assert refreshes <= 6


@pytest.mark.parametrize(
    ("actions", "status"),
    [
        ("cancel retry", "queued"),
        ("pause cancel retry", "queued"),
        ("cancel retry pause", "paused"),
        ("pause resume", "queued"),
        ("pause retry", "paused"),
        ("cancel resume", "cancelled"),
        ("cancel pause", "cancelled"),
    ],
)
def test_requests_that_overtake_a_worker_end_as_if_it_had_stopped_at_once(lab, actions, status):
    experiment = lab.api.post("/experiments", json=SPEC | {"seeds": 2}).json()
    path, (running, _) = f"/experiments/{experiment['id']}", experiment["runs"]
    with lab.database.write() as session:
        job = jobs.claim(session, "worker", 60, Job.run_id == running["id"])
    for action in actions.split():
        lab.api.post(f"{path}/{action}").raise_for_status()
    with lab.database.write() as session:
        jobs.release(session, jobs.fence(session, job.id, job.attempt))
    assert statuses(lab.api.get(path).json()) == {status}


def overlapping(database, first, second):
    """Begins `second` while the transaction of `first` is open, and returns its outcome."""

    def transact():
        with database.write() as session:
            return second(session)

    def is_waiting():
        with database.read() as session:
            return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor(1) as pool, database.write() as session:
        first(session)
        session.flush()
        outcome = pool.submit(transact)
        if database.engine.name == "postgresql":  # on SQLite it cannot begin
            wait_until(lambda: outcome.done() or is_waiting(), "the second transaction", every=0.005)
    return outcome


def test_of_two_requests_for_one_name_or_one_sequential_test_the_second_is_refused(lab):
    pair = [lab.trained(name, [1] * 5) for name in "ab"]
    unnamed = lab.api.post("/studies", json={"spec": SPEC, "n_trials": 1}).json()

    def name_study(session):
        studies.reserve_name(session, "shared")
        session.get_one(Study, unnamed["id"]).name = "shared"

    for create in (
        name_study,
        lambda session: tokens.create(session, "shared", read_only=False),
        lambda session: sequential.start(session, SequentialRequest(experiments=pair)),
    ):
        assert isinstance(overlapping(lab.database, create, create).exception(), ConflictError)
    again = {"spec": SPEC, "n_trials": 1, "name": "shared"}
    assert lab.api.post("/studies", json=again, params={"only_if_new": True}).status_code == 409
    assert lab.api.post("/studies", json=again).status_code == 201


@pytest.mark.parametrize(
    "order",
    [
        lambda session, run, model: videos._order(session, run, model, VideoOptions()),
        lambda session, run, model: conversions.order(session, model, "sb3"),
        evaluations.order_deterministic_rescore,
    ],
    ids=["video", "conversion", "rescore"],
)
def test_two_requests_for_the_same_work_share_a_job(lab, order):
    key = lab.trained("a", [1])
    with lab.database.write() as session:
        (run,) = runs.get_experiment(session, key).runs
        model = checkpoints.add(session, run.id, "final", 1, StoredFile(run.id, 1, ""), None)

    def request(session):
        order(session, session.get_one(Run, run.id), model)

    overlapping(lab.database, request, request).result()
    with lab.database.read() as session:
        assert session.scalar(select(func.count()).where(Job.run_id == run.id)) == 1


@pytest.mark.parametrize(
    "queue",
    [
        lambda session, experiment: experiments.steer(session, experiment, experiment.runs, "retry"),
        lambda session, experiment: submissions.add_seeds(session, experiment, 1),
    ],
    ids=["retry", "seeds"],
)
@pytest.mark.parametrize("deletes_first", [True, False])
def test_nothing_is_queued_behind_the_back_of_a_deletion(lab, queue, deletes_first):
    key = lab.api.post("/experiments", json=SPEC).json()["id"]
    lab.api.post(f"/experiments/{key}/cancel")
    steps = [
        lambda session: trash.move_to_trash(session, runs.get_experiment(session, key)),
        lambda session: queue(session, runs.get_experiment(session, key)),
    ]
    refusal = overlapping(lab.database, *steps[:: 1 if deletes_first else -1]).exception()
    assert isinstance(refusal, NotFoundError) if deletes_first else refusal is None
    with lab.database.read() as session:
        assert set(session.scalars(select(Job.status).filter_by(experiment_id=key))) == {"cancelled"}
