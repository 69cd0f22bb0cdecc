"""What the list of formats offers, and which stored files are served."""

import io

import pytest

from rldeck.errors import ConflictError
from rldeck.features.checkpoints.models import conversions
from rldeck.features.checkpoints.models.router import list_formats
from rldeck.spec import Catalogue, EnvInfo, resolve
from rldeck.store import checkpoints, jobs
from rldeck.store.artifacts import StoredFile
from rldeck.store.tables import Experiment, Run
from rldeck_engine import load_policy
from rldeck_worker.claimer import Claimer
from rldeck_worker.presence import Presence

CATALOGUE = Catalogue(environments={"CartPole-v1": EnvInfo(id="CartPole-v1")})


@pytest.fixture
def kept(database):
    spec = resolve({"algo": "ppo", "env_id": "CartPole-v1"}).spec.model_dump(mode="json")
    with database.write() as session:
        session.add(Experiment(name="test", env_id="CartPole-v1", spec=spec, runs=[run := Run(seed=0)]))
        session.flush()
        return database, checkpoints.add(session, run.id, "final", 1, StoredFile("bundle", 1, "0"), 9.0)


def listed(database, checkpoint):
    return {item.format: item for item in list_formats(checkpoint.run_id, database).items}


@pytest.mark.parametrize("format_", ["onnx", "sb3"])
def test_a_file_that_an_earlier_writer_made_is_made_anew(kept, format_):
    store, checkpoint = kept
    with store.write() as session:
        payload = {"key": checkpoint.key, "format": format_}
        old = jobs.enqueue(session, jobs.CONVERT, payload, run=session.get_one(Run, checkpoint.run_id))
        old.status, old.result = "finished", conversions.Outcome(file=StoredFile("old", 1, "0")).model_dump()

    assert listed(store, checkpoint)[format_].sha256 is None
    with store.write() as session:
        new = conversions.order(session, checkpoint, format_)
        assert (new.status, conversions.order(session, checkpoint, format_).id) == ("queued", new.id)


def test_onnx_is_offered_by_and_left_to_workers_with_the_extra(kept):
    store, checkpoint = kept
    lean = CATALOGUE.model_copy(update={"writes_onnx": False})
    (first := Presence(store, "lean", 1)).arrive()
    first.publish(lean)
    offered = listed(store, checkpoint)
    assert [item.available for item in offered.values()] == [True, False, True]
    assert "needs an extra that no worker has" in offered["onnx"].reason
    with pytest.raises(ConflictError, match="needs an extra"), store.write() as session:
        conversions.order(session, checkpoint, "onnx")

    (second := Presence(store, "full", 1)).arrive()
    second.publish(CATALOGUE)
    assert listed(store, checkpoint)["onnx"].available
    with store.write() as session:
        onnx, sb3 = (conversions.order(session, checkpoint, format_) for format_ in ("onnx", "sb3"))
    assert Claimer(store, "lean", 60).claim(jobs.CONVERT).id == sb3.id
    assert Claimer(store, "full", 60).claim(jobs.CONVERT).id == onnx.id
    first.leave()
    second.leave()


def test_onnx_has_the_deterministic_score_where_the_checkpoints_was_sampled(server):
    pytest.importorskip("onnxscript")
    fields = {"n_timesteps": 64, "hyperparams": {"n_steps": 64}, "n_final_episodes": 4}
    [run] = server.train(project="models", deterministic_eval=False, **fields)["runs"]
    route = f"/runs/{run['id']}/model"
    evaluation = server.get(f"{route}/formats")["items"][1]["evaluation"]
    server.wait(f"/evaluations/{evaluation['id']}", "finished")

    scores = {
        item["format"]: (item["deterministic"], item["score"])
        for item in server.get(f"{route}/formats")["items"]
    }

    sampled = (False, run["score"]["mean"])
    deterministic = load_policy(io.BytesIO(server.api.get(route).content)).evaluate(deterministic=True).mean
    assert scores == {"bundle": sampled, "onnx": (True, deterministic), "sb3": sampled}
    assert deterministic != sampled[1]
