"""A recurrent model acts the same in every format, over episodes."""

import gymnasium as gym
import numpy as np
import pytest

from rldeck.features.checkpoints.models.snippets import snippet
from rldeck.spec import Catalogue
from rldeck_engine import Policy
from rldeck_engine.formats.onnx import write_onnx
from rldeck_engine.formats.sb3 import Surroundings, read_sb3, write_sb3
from tests.formats.cases import SHARED_CNN, SMALL_CNN, case, make_bundle
from tests.formats.test_snippets import SEED, WRITERS, Recorder
from tests.support.sb3 import sb3_class

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.usefixtures("one_table_of_operators")

STARTS = np.array([[1, 1], [0, 0], [0, 0], [1, 0], [0, 0], [0, 1], [0, 0]], bool)
NO_CRITIC_LSTM = {"enable_critic_lstm": False}


def batches(env_id):
    """Two environments' observations, and which of them start an episode."""
    space = gym.vector.utils.batch_space(gym.make(env_id).observation_space, 2)
    space.seed(0)
    return [(space.sample(), starts) for starts in STARTS]


def played_in_sb3(model, steps):
    state, actions = None, []
    for obs, starts in steps:
        action, state = model.predict(obs, state, starts, deterministic=True)
        actions.append(action)
    return actions


def played(policy, steps):
    return [policy.predict(obs, episode_start=starts) for obs, starts in steps]


@pytest.mark.parametrize(
    ("policy", "kind", "networks"),
    [
        ("Mlp", "Vector", {"n_lstm_layers": 2, "lstm_kwargs": {"bias": False, "dropout": 0.5}}),
        ("Mlp", "Choice", NO_CRITIC_LSTM | {"shared_lstm": True}),
        ("Cnn", "Picture", NO_CRITIC_LSTM | SMALL_CNN),
        ("MultiInput", "Sights", SHARED_CNN | {"share_features_extractor": False}),
    ],
)
def test_sb3_contribs_model_comes_in_and_goes_out_again(policy, kind, networks, tmp_path):
    env_id, algorithm = f"Noise{kind}-v0", sb3_class("ppo_lstm")
    networks = networks | {"lstm_hidden_size": 5, "net_arch": [7]}
    model = algorithm(
        f"{policy}LstmPolicy", gym.make(env_id), n_steps=8, n_epochs=1, policy_kwargs=networks, seed=0
    )
    size = model.policy.parameters_to_vector().size
    model.policy.load_from_vector(np.random.default_rng(0).normal(0, 0.1 if policy == "Cnn" else 0.4, size))
    model.save(tmp_path / "theirs.zip")
    expected = played_in_sb3(model, steps := batches(env_id))

    bundle = read_sb3(tmp_path / "theirs.zip", Surroundings(env_id), Catalogue(), warnings := [])
    write_sb3(bundle, tmp_path / "ours.zip")
    again = algorithm.load(tmp_path / "ours.zip", gym.make(env_id))

    assert (bundle.spec.algo, bundle.spec.hyperparams.n_steps, warnings) == ("ppo_lstm", 8, [])
    np.testing.assert_allclose(played(Policy(bundle), steps), expected, atol=1e-4)
    np.testing.assert_array_equal(played_in_sb3(again, steps), expected)
    np.testing.assert_array_equal(again.policy.parameters_to_vector(), model.policy.parameters_to_vector())
    assert again.policy.lstm_actor.dropout == model.policy.lstm_actor.dropout
    assert again.learn(8).num_timesteps == 8


def test_the_graph_takes_the_state_and_gives_the_next(tmp_path):
    networks = SHARED_CNN | {"lstm_hidden_size": 5, "n_lstm_layers": 2}
    bundle = make_bundle(case("ppo_lstm", "Mixed", networks, normalize=True))
    expected = played(Policy(bundle), steps := batches(bundle.spec.env_id))
    write_onnx(bundle, path := tmp_path / "model.onnx")

    session, state = onnxruntime.InferenceSession(path), np.zeros((2, 20), np.float32)
    for (obs, starts), action in zip(steps, expected, strict=True):
        feed = {f"obs.{key}": part if key == "camera" else np.float32(part) for key, part in obs.items()}
        state[starts] = 0
        chosen, state = session.run(["action", "next_state"], feed | {"state": state})
        np.testing.assert_allclose(chosen, action, atol=1e-5)
    assert b"lstm_critic" not in path.read_bytes()


def test_a_masked_graph_takes_both_and_has_no_sb3_form(tmp_path):
    bundle = make_bundle(case("ppo_lstm", "", {"lstm_hidden_size": 8}) | {"env_id": "Taxi-v4"})
    write_onnx(bundle, path := tmp_path / "model.onnx")
    session, state, policy = (
        onnxruntime.InferenceSession(path),
        np.zeros((20, 16), np.float32),
        Policy(bundle),
    )
    rng = np.random.default_rng(0)
    for _ in range(3):
        obs, masks = rng.integers(500, size=20), rng.permuted(np.tile(np.arange(6) < 3, (20, 1)), axis=1)
        actions, state = session.run(None, {"obs": np.float32(obs), "action_masks": masks, "state": state})
        np.testing.assert_array_equal(actions, policy.predict(obs, action_masks=masks))
        assert masks[np.arange(20), actions].all()
    with pytest.raises(ValueError, match="has no ppo_lstm with action masks"):
        write_sb3(bundle, tmp_path / "model.zip")


@pytest.mark.parametrize(
    "wrappers", [[], [{"gymnasium.wrappers.ClipReward": {"min_reward": -1.0}}]], ids=["episode", "whole-game"]
)
def test_every_snippet_remembers_and_hides_the_velocities(wrappers, tmp_path, monkeypatch, capsys):
    spec = case("ppo_lstm", "", {"lstm_hidden_size": 8}, normalize=True, frame_stack=2, env_wrapper=wrappers)
    bundle = make_bundle(spec | {"env_id": "PendulumNoVel-v1", "env_kwargs": {"max_episode_steps": 6}})
    monkeypatch.chdir(tmp_path)
    make = gym.make
    monkeypatch.setattr(gym, "make", lambda *args, **kwargs: Recorder(make(*args, **kwargs)))
    score, actions = Policy(bundle).evaluate(1, SEED).mean, Recorder.actions

    for format_, write in WRITERS.items():
        write(bundle, file := f"model-{format_}.zip")
        exec(code := snippet(bundle.spec, format_, file), {})

        assert "NoVel-v1" not in code
        assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(score, rel=1e-4), format_
        np.testing.assert_allclose(Recorder.actions, actions, atol=1e-5, err_msg=format_)
