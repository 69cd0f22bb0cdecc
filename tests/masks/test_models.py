"""A masked model chooses valid actions wherever it is played, and the same ones in every format."""

import gymnasium as gym
import numpy as np
import pytest

from rldeck.features.checkpoints.models.snippets import snippet
from rldeck.spec import Catalogue, load_spec
from rldeck_engine import Policy, Trainer, load_policy
from rldeck_engine.formats.errors import InexpressibleError
from rldeck_engine.formats.onnx import write_onnx
from rldeck_engine.formats.sb3 import Surroundings, read_sb3, write_sb3
from rldeck_engine.rendering import render_video
from tests.masks.subjects import MASKING, spec_for, trained_bundle

PAIR = {"sizes": [3, 4]}


def play(policy, steps=40, **options):
    """The observations, masks and actions of a few episodes."""
    env, played, starting = policy.make_env(), [], True
    obs, _ = env.reset(seed=1)
    for _ in range(steps):
        masks = env.action_masks()
        action = policy.predict(obs, episode_start=starting, action_masks=masks, **options)
        played.append((obs, masks, action))
        obs, _, terminated, truncated, _ = env.step(action)
        if starting := terminated or truncated:
            obs, _ = env.reset()
    return [np.array(column) for column in zip(*played, strict=True)]


@pytest.mark.parametrize("algo", MASKING)
def test_predict_evaluations_and_videos_take_valid_actions(algo, tmp_path):
    Policy(trained_bundle(algo, source="info", start=3)).save(tmp_path / "model.zip")
    policy = load_policy(tmp_path / "model.zip")
    for deterministic in (True, False):
        assert len(set(play(policy, deterministic=deterministic)[2])) > 1
        assert len(policy.evaluate(3, deterministic=deterministic).returns) == 3
    for player in (policy, policy.spec):
        assert len(render_video(player, tmp_path / "video.gif", episodes=3).returns) == 3


def test_predict_takes_a_batch_and_masks_from_the_observation():
    policy = Policy(trained_bundle("ppo", source="observation", **PAIR))
    observations, masks, actions = play(policy)
    batch = {key: np.array([obs[key] for obs in observations]) for key in observations[0]}
    np.testing.assert_array_equal(policy.predict(batch), actions)
    np.testing.assert_array_equal(policy.predict(batch, action_masks=masks.astype(float).tolist()), actions)
    np.testing.assert_array_equal(policy.predict(observations[0]), actions[0])


@pytest.mark.parametrize(
    ("masks", "said"),
    [
        (None, "was trained with action masks"),
        ([0, 0, 0, 0, 0], "allows no action"),
        ([1, 3], r"is \[1, 3\]. It must have 5 truth values, one for each action of Discrete\(5\)"),
        (True, "It must have 5 truth values"),
        (np.array([0, 1, 2, 3, 4], np.int8), "It must hold 1 or True for a valid action"),
        ([0, -np.inf, 0, 0, 0], "It must hold 1 or True for a valid action"),
    ],
)
def test_predict_never_guesses_a_mask(masks, said):
    with pytest.raises(ValueError, match=said):
        Policy(trained_bundle("ppo")).predict(np.zeros(5), action_masks=masks)


@pytest.mark.usefixtures("one_table_of_operators")
@pytest.mark.parametrize(("algo", "env_kwargs"), [("ppo", PAIR), ("qrdqn", {"start": 3})], ids=str)
def test_onnx_takes_the_masks_as_a_second_input(algo, env_kwargs, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    write_onnx(bundle := trained_bundle(algo, **env_kwargs), tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    observations, masks, actions = play(Policy(bundle))

    assert [entry.name for entry in session.get_inputs()] == ["obs", "action_masks"]
    np.testing.assert_array_equal(session.run(None, {"obs": observations, "action_masks": masks})[0], actions)
    (stuck,) = session.run(None, {"obs": observations[:1], "action_masks": np.zeros_like(masks[:1])})[0]
    assert not bundle.pipeline.actions.source.contains(stuck)


@pytest.mark.slow
@pytest.mark.usefixtures("one_table_of_operators")
@pytest.mark.parametrize(
    ("env_kwargs", "hyperparams"),
    [
        ({"source": "info", **PAIR}, {"frame_stack": 2, "env_wrapper": "frame_skip"}),
        ({"source": "observation"}, {"env_wrapper": ["flat_obs", "frame_skip"]}),
    ],
    ids=str,
)
def test_each_formats_snippet_plays_the_same_episode(env_kwargs, hyperparams, tmp_path, monkeypatch, capsys):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("sb3_contrib")

    class Seeded(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            return self.env.reset(seed=4)

    bundle, make = trained_bundle("ppo", hyperparams, **env_kwargs), gym.make
    monkeypatch.setattr(gym, "make", lambda *args, **kwargs: Seeded(make(*args, **kwargs)))
    writers = {"bundle": lambda _, path: Policy(bundle).save(path), "onnx": write_onnx, "sb3": write_sb3}
    for name, write in writers.items():
        write(bundle, tmp_path / f"{name}.zip")
        exec(snippet(bundle.spec, name, str(tmp_path / f"{name}.zip")), {})
    first, *others = (float(line) for line in capsys.readouterr().out.split()[-3:])
    assert others == [first, first]
    assert first < 0


@pytest.mark.parametrize("env_kwargs", [{}, {"source": "observation", **PAIR}], ids=str)
def test_a_maskable_ppo_zip_goes_in_and_out(env_kwargs, tmp_path, monkeypatch):
    contrib = pytest.importorskip("sb3_contrib")
    env = gym.make("Strict-v0", **env_kwargs)
    env.action_masks = env.unwrapped.allowed
    kind = "MultiInputPolicy" if env_kwargs else "MlpPolicy"
    theirs = contrib.MaskablePPO(kind, env, n_steps=16, batch_size=8, n_epochs=1, learning_rate=0.1, seed=0)
    theirs.learn(16).save(tmp_path / "theirs.zip")

    with monkeypatch.context() as patch:
        for name in ("pickle.loads", "pickle.load", "cloudpickle.loads", "torch.load"):
            patch.setattr(name, None)
        around = Surroundings("Strict-v0", env_kwargs)
        bundle = read_sb3(tmp_path / "theirs.zip", around, Catalogue(), warnings := [])
    assert (bundle.spec.hyperparams.action_masking, bundle.spec.hyperparams.n_steps, warnings) == (
        True,
        16,
        [],
    )
    write_sb3(bundle, tmp_path / "ours.zip")
    again = contrib.MaskablePPO.load(tmp_path / "ours.zip", env)

    observations, masks, actions = play(Policy(bundle))
    for model in (theirs, again):
        chosen = [
            model.predict(obs, deterministic=True, action_masks=mask)[0]
            for obs, mask in zip(observations, masks, strict=True)
        ]
        np.testing.assert_array_equal(chosen, actions)
    again.learn(16)


def test_a_plain_ppo_zip_stays_unmasked(tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    sb3.PPO("MlpPolicy", "Taxi-v4", policy_kwargs={"net_arch": []}).save(tmp_path / "model.zip")
    bundle = read_sb3(tmp_path / "model.zip", Surroundings("Taxi-v4"), Catalogue(), [])
    assert bundle.spec.hyperparams.action_masking is False


def test_sb3_has_no_masked_dqn(tmp_path):
    with pytest.raises(InexpressibleError, match="has no dqn with action masks"):
        write_sb3(trained_bundle("dqn"), tmp_path / "model.zip")


def test_a_spec_that_the_first_release_stored_is_unmasked():
    with Trainer(spec_for("a2c", "Taxi-v4", vec_env_type="dummy")) as trainer:
        stored = trainer.spec.model_dump(mode="json")
    assert stored["hyperparams"].pop("action_masking") is True
    assert load_spec(stored).hyperparams.action_masking is False
