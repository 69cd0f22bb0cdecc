"""The final model of a run on a real worker, whatever becomes of its closing evaluation."""

import io

from rldeck_engine import load_policy
from tests.support.api import TINY


def ended_run(server, status, **fields):
    experiment = server.submit(**TINY, env_id="FaultyCartPole-v0", **fields)
    [run] = server.wait(f"/experiments/{experiment['id']}", status)["runs"]
    [final] = server.get(f"/runs/{run['id']}/checkpoints")["items"]
    assert (final["kind"], final["step"]) == ("final", 64)
    return run, load_policy(io.BytesIO(server.api.get(f"/runs/{run['id']}/model").content))


def test_it_can_be_downloaded_after_the_evaluation_has_failed(server):
    run, model = ended_run(server, "failed", eval_env_kwargs={"raise_at": 3})
    assert "snapped" in run["error"]
    assert model.score is None


def test_the_scored_one_takes_the_place_of_its_file(server):
    run, model = ended_run(server, "finished")
    assert model.score.mean == run["score"]["mean"]
    assert len([file for file in server.data_dir.rglob("final-*.zip") if run["id"] in file.parts]) == 1
