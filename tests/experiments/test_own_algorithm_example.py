"""REINFORCE of examples/own_algorithm.py on a real server: an algorithm that brings its own networks."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.holding import stop_after
from tests.support.server import Server

PLUGIN = Path(__file__).parents[2] / "examples" / "own_algorithm.py"
SPEC = {"algo": "reinforce", "env_id": "FaultyCartPole-v0", "n_timesteps": 1000, "eval_freq": 500}
SPEC |= {"hyperparams": {"n_steps": 100}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    plugins = [PLUGIN, Path(__file__).parents[1] / "support" / "plugins" / "faulty_envs.py"]
    with Server(tmp_path_factory.mktemp("site") / "data", slots=1, plugins=plugins) as running:
        yield running


@pytest.fixture(scope="module")
def run(site):
    return f"/runs/{site.train(**SPEC)['runs'][0]['id']}"


def model(site, run, kind="bundle"):
    return (
        site.api.get(f"{run}/model", params={"format": kind, "checkpoint": "final"})
        .raise_for_status()
        .content
    )


def test_a_paused_run_ends_with_the_same_weights(site, run):
    # The delay leaves ten seconds to pause it.
    slow = site.submit(**SPEC, env_kwargs={"delay": 0.012}, eval_env_kwargs={"delay": 0})
    paused = stop_after(site, slow["runs"][0]["id"], 100)
    assert paused["step"] < SPEC["n_timesteps"]
    site.post(f"/runs/{paused['id']}/resume")
    site.wait(resumed := f"/runs/{paused['id']}")
    first, second = (zipfile.ZipFile(io.BytesIO(model(site, each))) for each in (run, resumed))
    assert first.read("weights.safetensors") == second.read("weights.safetensors")
    assert "train/baseline" in site.api.get(f"{resumed}/tags").text


def test_it_is_scored_and_filmed(site, run):
    evaluation = site.post(f"{run}/evaluations", {"episodes": 2})
    assert site.wait(f"/evaluations/{evaluation['id']}")["mean"] >= 8  # no episode of CartPole is shorter
    video = site.post(f"{run}/rollouts", {"format": "gif", "steps": 3})
    url = site.wait(f"/rollouts/{video['id']}")["url"]
    assert site.api.get(site.url + url).content.startswith(b"GIF8")


def test_without_the_plugin_its_onnx_file_plays_and_its_bundle_names_it(site, run, tmp_path):
    session = pytest.importorskip("onnxruntime").InferenceSession(model(site, run, "onnx"))
    [actions] = session.run(None, {"obs": np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)})
    assert set(actions) == {0, 1}

    (tmp_path / "model.zip").write_bytes(model(site, run))
    command = [sys.executable, "-c", "import rldeck_engine; rldeck_engine.load_policy('model.zip')"]
    loading = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"reinforce comes from the plugin {PLUGIN.name}" in loading.stderr
