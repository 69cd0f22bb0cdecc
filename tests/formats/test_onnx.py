"""onnxruntime and Gymnasium alone choose the engine's actions."""

from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from rldeck_engine import Policy
from rldeck_engine.formats.errors import InexpressibleError
from rldeck_engine.formats.onnx import write_onnx
from rldeck_engine.plugins import register_extractor
from tests.formats.cases import NOT_FOR_SB3, PORTABLE, Gated, case, make_bundle, play

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")
pytestmark = pytest.mark.usefixtures("one_table_of_operators")

CASES = PORTABLE | NOT_FOR_SB3
DTYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}


def pick(obs, name):
    for key in name.split(".")[1:]:
        obs = obs[int(key) if isinstance(obs, tuple) else key]
    return obs


@pytest.mark.parametrize("name", CASES)
def test_the_graph_acts_as_the_engine(name, tmp_path):
    bundle = make_bundle(CASES[name])
    _, expected = play(bundle)
    env = gym.make(bundle.spec.env_id, ends=False)
    if bundle.pipeline.n_stack > 1:
        env = gym.wrappers.FrameStackObservation(env, bundle.pipeline.n_stack, padding_type="zero")
    observations = [env.reset(seed=1)[0]] + [env.step(env.action_space.sample())[0] for _ in expected[1:]]

    write_onnx(bundle, path := tmp_path / "model.onnx")

    session = onnxruntime.InferenceSession(path)
    feed = {
        part.name: np.array([pick(obs, part.name) for obs in observations], DTYPES[part.type])
        for part in session.get_inputs()
    }
    assert ("obs" in feed) != bundle.pipeline.adapter.nested
    assert session.get_outputs()[0].name == "action"
    np.testing.assert_allclose(session.run(None, feed)[0], expected, atol=2e-4)
    [alone] = session.run(None, {key: batch[:1] for key, batch in feed.items()})[0]
    np.testing.assert_allclose(alone, expected[0], atol=2e-4)
    assert env.action_space.contains(alone.astype(env.action_space.dtype))

    content = path.read_bytes()
    assert str(Path(__file__).parents[2]).encode() not in content
    assert b".stacked." not in content
    assert b"value_net" not in content


@pytest.mark.parametrize(
    ("kind", "rounds"), [("Shelves", True), ("Shelves", False), ("Doubles", False)], ids=str
)
def test_box_actions_of_other_types_are_the_engines_and_lie_in_the_space(kind, rounds, tmp_path):
    bundle = make_bundle(case("ppo", kind, normalize=True))
    bundle.weights["action_net.weight"] *= 3 if kind == "Shelves" else 1
    bundle = replace(bundle, architecture=replace(bundle.architecture, rounds_actions=rounds))
    observations, expected = play(bundle)
    write_onnx(bundle, path := tmp_path / "model.onnx")

    [actions] = onnxruntime.InferenceSession(path).run(None, {"obs": np.float32(observations)})

    np.testing.assert_allclose(actions, expected, atol=1e-5, strict=True)
    assert all(map(bundle.pipeline.actions.source.contains, actions))


def test_the_episodes_step_tells_real_frames_from_padding_that_equals_them(tmp_path):
    bundle = make_bundle(PORTABLE["a2c-normalised-then-stacked"])
    corner, policy = np.array([0.0, 0, 5]), Policy(bundle)
    expected = [policy.predict(corner) for _ in range(4)]
    assert not np.allclose(expected[0], expected[2])
    write_onnx(bundle, path := tmp_path / "model.onnx")

    feed = {"obs": np.float32(np.tile(corner, (4, 3, 1))), "episode_step": np.arange(4)}

    np.testing.assert_allclose(onnxruntime.InferenceSession(path).run(None, feed)[0], expected, atol=2e-4)


def test_an_extractor_that_cannot_be_traced_is_refused(tmp_path):
    @register_extractor("moody")
    class Moody(Gated):
        def forward(self, observations):
            return super().forward(observations * float(observations.numpy(force=True).max()))

    bundle = make_bundle(case("a2c", "Choice", {"features_extractor_class": "moody"}))
    with pytest.raises(InexpressibleError, match=r"extractor 'moody'.*as a bundle instead"):
        write_onnx(bundle, tmp_path / "model.onnx")
