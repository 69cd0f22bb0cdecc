import asyncio

import pytest
from sqlalchemy import func, select

from rldeck.errors import ConflictError, InvalidFieldError, NotFoundError
from rldeck.features.transfer.tracking import service as tracking
from rldeck.features.transfer.tracking.batches import Batch, store_alone, store_together
from rldeck.features.transfer.tracking.intake import Intake
from rldeck.schemas.requests.transfer import Ending, Metrics, NewRun
from rldeck.store import events, series
from rldeck.store.idempotency import Idempotency
from rldeck.store.tables import Experiment, LiveRun, Run, utc_now


def batch(run, steps, key=None, tag="r"):
    body = Metrics(series=[{"tag": tag, "step": list(steps), "value": list(steps)}])
    return Batch(run.id, body, Idempotency(key, run.id))


def steps_of(database, run, tag="r"):
    with database.read() as session:
        return series.read(session, run.id, tag)["step"].tolist()


@pytest.fixture
def runs(database):
    """Seven scripts' runs, each of which has logged step 0 under the key `first`."""
    with database.write() as session:
        started = [tracking.start(session, NewRun(experiment=str(number))) for number in range(7)]
    for run in started:
        store_alone(database, batch(run, [0], "first"))
    return started


def test_routine_batches_share_a_transaction_and_keep_their_runs_alive(database, runs):
    with database.write() as session:
        for live in session.scalars(select(LiveRun)):
            live.alive_until -= 100
        before = session.scalar(select(func.max(LiveRun.alive_until)))
        position = events.newest_id(session)
    batches = [batch(run, range(1, 100 * number + 2), "second") for number, run in enumerate(runs)]

    assert store_together(database, batches) == set(batches)

    assert [steps_of(database, run) for run in runs] == [list(range(100 * n + 2)) for n in range(7)]
    last_steps = {run.id: 100 * number + 1 for number, run in enumerate(runs)}
    with database.read() as session:
        assert dict(session.execute(select(Run.id, Run.step)).all()) == last_steps
        assert session.scalar(select(func.min(LiveRun.alive_until))) > before + 99
        announced = [event.data for event in events.after(session, position, 100) if event.kind == "run"]
    assert {run["id"]: run["step"] for run in announced} == last_steps
    assert store_together(database, batches) == set()


def test_each_batch_of_a_crowd_gets_the_answer_that_it_would_get_alone(database, runs):
    plain, twice, repeated, misused, new_tag, finished, trashed = runs
    with database.write() as session:
        tracking.finish(session, finished.id, Ending())
        session.get_one(Experiment, trashed.experiment_id).deleted_at = utc_now()
    expected = {
        batch(plain, [1, 2]): 2,
        batch(twice, [1], "second"): 1,
        batch(twice, [1], "second"): 1,
        batch(twice, [2], "third"): 1,
        batch(repeated, [0], "first"): 1,
        batch(misused, [1], "first"): InvalidFieldError,
        batch(new_tag, [1], tag="new"): 1,
        batch(finished, [1]): ConflictError,
        batch(trashed, [1]): NotFoundError,
        batch(Run(id="unknown"), [1]): NotFoundError,
    }

    async def send_all():
        return await asyncio.gather(*map(Intake(database).store, expected), return_exceptions=True)

    answers = asyncio.run(send_all())

    assert [getattr(answer, "points", type(answer)) for answer in answers] == list(expected.values())
    assert [steps_of(database, run) for run in runs] == [[0, 1, 2]] * 2 + [[0]] * 5
    assert steps_of(database, new_tag, "new") == [1]
