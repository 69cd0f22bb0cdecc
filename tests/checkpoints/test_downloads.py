"""Models from a real server and worker, in each format."""

import base64
import hashlib
import io
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

from rldeck.features.checkpoints.models.snippets import snippet
from rldeck.spec import resolve
from rldeck_engine import Trainer, load_policy
from rldeck_engine.formats.onnx import write_onnx
from rldeck_engine.formats.sb3 import write_sb3
from tests.checkpoints.test_uploads import upload
from tests.support.sb3 import sb3_class

pytest.importorskip("onnxruntime")
pytest.importorskip("stable_baselines3")


def download(server, run, **params):
    return server.api.get(f"/runs/{run['id']}/model", params=params)


def formats(server, run, **params):
    return {
        item["format"]: item for item in server.get(f"/runs/{run['id']}/model/formats", **params)["items"]
    }


@pytest.fixture
def run_snippet(tmp_path, monkeypatch, capsys):
    """Runs a snippet as a user would, but on a known episode, and gives the return that it prints."""

    class Seeded(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            return self.env.reset(seed=3)

    make = gym.make
    monkeypatch.setattr(gym, "make", lambda *args, **kwargs: Seeded(make(*args, **kwargs)))
    monkeypatch.chdir(tmp_path)

    def run(code):
        exec(code, {})
        return float(capsys.readouterr().out.split()[-1])

    return run


def test_a_bundle_repeats_the_score_that_the_server_measured(server, pendulum):
    assert (
        load_policy(io.BytesIO(download(server, pendulum).content)).evaluate().mean
        == pendulum["score"]["mean"]
    )


def test_every_formats_snippet_plays_the_same_episode(server, pendulum, run_snippet, tmp_path):
    returns = {}
    for name, item in formats(server, pendulum, checkpoint="best").items():
        response = server.api.get(server.url + item["url"])
        assert f'filename="{item["filename"]}"' in response.headers["Content-Disposition"]
        (tmp_path / item["filename"]).write_bytes(response.content)
        returns[name] = run_snippet(item["snippet"])

    assert returns == pytest.approx(dict.fromkeys(("bundle", "onnx", "sb3"), returns["bundle"]), rel=1e-3)


@pytest.mark.parametrize(
    ("env_id", "hyperparams", "writers"),
    [
        ("Blackjack-v1", {}, {"onnx": write_onnx}),
        ("FrozenLake-v1", {}, {"onnx": write_onnx}),
        (
            "PongNoFrameskip-v4",
            {"env_wrapper": [{"time_limit": {"max_episode_steps": 400}}, "atari"], "frame_stack": 4},
            {"onnx": write_onnx, "sb3": write_sb3},
        ),
    ],
)
@pytest.mark.slow
@pytest.mark.usefixtures("one_table_of_operators")
def test_snippets_for_other_observations_run(env_id, hyperparams, writers, run_snippet):
    if "Pong" in env_id:
        pytest.importorskip("ale_py")
    with Trainer(
        {"algo": "a2c", "env_id": env_id, "preset": "defaults", "hyperparams": hyperparams}
    ) as trainer:
        bundle = trainer.bundle()
    for name, write in writers.items():
        write(bundle, file := f"model-{name}.zip")
        assert -21 <= run_snippet(snippet(bundle.spec, name, file)) <= 1


def test_the_snippet_of_an_algorithm_from_sb3_contrib_runs(run_snippet):
    sb3_class("tqc")
    spec = {"algo": "tqc", "env_id": "Pendulum-v1", "hyperparams": {"buffer_size": 100}}
    with Trainer(spec) as trainer:
        write_sb3(bundle := trainer.bundle(), "model.zip")
    assert -2000 < run_snippet(snippet(bundle.spec, "sb3", "model.zip")) < 0


def test_a_snippet_imports_the_package_of_an_id_whose_name_does_not_tell_it(server, tmp_path):
    pytest.importorskip("ale_py")
    spec = {"algo": "a2c", "env_id": "Pong-v4", "preset": "defaults", "env_kwargs": {"obs_type": "ram"}}
    with Trainer(spec | {"hyperparams": {"policy": "MlpPolicy"}}) as trainer:
        trainer.save_model(tmp_path / "model.zip")
    [run] = upload(server, {"model.zip": (tmp_path / "model.zip").read_bytes()}, "old-ids")["runs"]
    assert "import ale_py" in formats(server, run)["sb3"]["snippet"]


def test_users_text_stays_text_in_a_snippet():
    kwargs = {"note": "\"'\nimport os"}
    spec = resolve({"algo": "ppo", "env_id": "Mine-v0", "env_kwargs": kwargs}).spec
    assert f"env = gym.make('Mine-v0', **{kwargs!r})" in snippet(spec, "onnx", "model.onnx").splitlines()


@pytest.mark.parametrize("format_", ["bundle", "onnx", "sb3"])
def test_downloads_carry_a_digest_and_serve_ranges(server, pendulum, format_):
    whole = download(server, pendulum, format=format_, checkpoint="best")

    digest = hashlib.sha256(whole.content)
    assert whole.headers["Repr-Digest"] == f"sha-256=:{base64.b64encode(digest.digest()).decode()}:"
    listed = formats(server, pendulum, checkpoint="best")[format_]
    assert (listed["sha256"], listed["size"]) == (digest.hexdigest(), len(whole.content))
    headers = {"Range": "bytes=100-199", "If-Range": whole.headers["ETag"]}
    part = server.api.get(server.url + listed["url"], headers=headers)
    assert (part.status_code, part.content) == (206, whole.content[100:200])


def test_a_file_is_made_once_however_often_it_is_asked_for(server):
    [run] = server.train(project="models", n_timesteps=64, hyperparams={"n_steps": 64})["runs"]

    impatient = download(server, run, format="sb3", wait=0)
    with ThreadPoolExecutor(4) as pool:
        patient = list(pool.map(lambda _: download(server, run, format="sb3"), range(4)))

    assert impatient.status_code == 503
    assert int(impatient.headers["Retry-After"]) > 0
    assert {(each.status_code, each.content) for each in patient} == {(200, patient[0].content)}
    assert len(list(server.data_dir.rglob(f"{run['id']}/**/model-sb3.zip"))) == 1


def test_each_checkpoint_has_its_own_normaliser(server, pendulum):
    counts = [
        load_policy(io.BytesIO(download(server, pendulum, checkpoint=row["step"]).content))
        .bundle.pipeline.normalizer.obs_stats["obs"]
        .count
        - row["step"]
        for row in server.get(f"/runs/{pendulum['id']}/checkpoints")["items"]
    ]
    assert len(counts) > 5
    np.testing.assert_allclose(counts, 0, atol=2)


@pytest.mark.parametrize(
    ("fields", "reason", "known_beforehand"),
    [
        ({"algo": "dqn", "hyperparams": {"dueling": True}}, "no dueling heads", True),
        ({"algo": "a2c", "env_id": "Blackjack-v1"}, "no Tuple or nested observations", False),
    ],
)
def test_what_sb3_cannot_express_is_refused_with_the_reason(server, fields, reason, known_beforehand):
    [run] = server.train(project="models", n_timesteps=100, **fields)["runs"]
    assert formats(server, run)["sb3"]["available"] != known_beforehand

    response = download(server, run, format="sb3")

    [error] = response.json()["errors"]
    assert (response.status_code, error["field"]) == (422, "format")
    assert reason in error["message"]
    assert formats(server, run)["sb3"]["reason"] == error["message"]


def test_unknown_checkpoints_and_formats_are_named(server, pendulum):
    assert "no checkpoint '7'. It has:" in download(server, pendulum, checkpoint="7", format="onnx").text
    assert download(server, pendulum, format="pickle").json()["errors"][0]["field"] == "format"
