"""SB3 itself opens our zips, acts as the engine does, and trains on."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from rldeck.spec import Catalogue
from rldeck_engine.formats.bundle import write_bundle
from rldeck_engine.formats.sb3 import Surroundings, read_sb3, write_sb3
from tests.formats.cases import NOT_FOR_SB3, PORTABLE, case, make_bundle, play
from tests.support.sb3 import sb3_class

sb3 = pytest.importorskip("stable_baselines3")
pytestmark = pytest.mark.filterwarnings("ignore:We recommend", "ignore:.*replay buffer")


def load(bundle, folder):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

    write_sb3(bundle, path := folder / "model.zip")
    env = DummyVecEnv([lambda: gym.make(bundle.spec.env_id)])
    pipeline = bundle.pipeline
    if pipeline.n_stack > 1 and not pipeline.normalizes_frames:
        env = VecFrameStack(env, pipeline.n_stack)
    if pipeline.normalizer:
        with zipfile.ZipFile(path) as archive:
            env = VecNormalize.load(archive.extract("vecnormalize.pkl", folder), env)
    if pipeline.normalizes_frames:
        env = VecFrameStack(env, pipeline.n_stack)
    algorithm = sb3_class(bundle.spec.algo)
    if not getattr(bundle.spec.hyperparams, "her", None):
        algorithm.load(path)  # with no environment, as RL Zoo's `enjoy` does
    return algorithm.load(path, env), env


@pytest.mark.parametrize("name", PORTABLE)
def test_sb3_acts_as_the_engine_and_trains_on(name, tmp_path):
    bundle = make_bundle(PORTABLE[name])
    _, expected = play(bundle)

    model, env = load(bundle, tmp_path)

    statistics = model.get_vec_normalize_env() or env
    statistics.training = False
    env.unwrapped.envs[0].unwrapped.ends = False
    env.seed(1)
    obs, actions = env.reset(), []
    for _ in expected:
        actions.append(model.predict(obs, deterministic=True)[0])
        obs = env.step(actions[-1])[0]
    np.testing.assert_allclose(np.concatenate(actions), expected, atol=2e-4)

    env.unwrapped.envs[0].unwrapped.ends = True
    statistics.training = True
    before = model.policy.parameters_to_vector()
    model.learn(32, reset_num_timesteps=False)
    assert model.num_timesteps >= bundle.step + 32
    assert np.isfinite(after := model.policy.parameters_to_vector()).all()
    assert (after != before).any()


@pytest.mark.parametrize(
    "schedule",
    [
        "lin_1e-3",
        {"schedule": "cosine", "start": 1e-3, "end": 2e-4, "end_fraction": 0.6},
        {"schedule": "piecewise", "points": [[0.1, 1e-3], [0.5, 2e-4]], "interpolate": False},
    ],
    ids=str,
)
def test_hyperparameters_go_along(schedule, tmp_path):
    bundle = make_bundle(case("ppo", "Choice", learning_rate=schedule, gamma=0.9, clip_range_vf=0.3))
    model, _ = load(bundle, tmp_path)
    assert (model.gamma, model.n_steps, model.clip_range_vf(1)) == (0.9, 16, 0.3)
    for progress in np.linspace(0, 1, 24):
        expected = bundle.spec.hyperparams.learning_rate.at(progress)
        assert model.lr_schedule(1 - progress) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "rmsprop", "sgd"])
def test_the_optimiser_is_the_one_that_torch_would_make(optimizer, tmp_path):
    model, _ = load(make_bundle(case("a2c", "Choice", {"optimizer_class": optimizer})), tmp_path)
    policy = model.policy
    fresh = policy.optimizer_class(policy.parameters(), **policy.optimizer_kwargs)
    assert policy.optimizer.state_dict() == fresh.state_dict()


def test_sampled_actions_explore_as_much_as_the_checkpoints(tmp_path):
    bundle = replace(make_bundle(case("dqn", "Choice")), exploration_rate=0.6)
    assert load(bundle, tmp_path)[0].exploration_rate == 0.6


def test_hindsight_replay_goes_along(tmp_path):
    pytest.importorskip("highway_env")
    spec = case(
        "sac", "", replay_buffer_class="her", replay_buffer_kwargs={"n_sampled_goal": 2}, learning_starts=99
    )
    model, _ = load(make_bundle(spec | {"env_id": "parking-v0", "n_timesteps": 2}), tmp_path)
    assert model.replay_buffer.n_sampled_goal == 2


@pytest.mark.parametrize("name", PORTABLE)
def test_our_zip_reads_back_as_the_same_model(name, tmp_path):
    bundle = make_bundle(PORTABLE[name])
    write_sb3(bundle, path := tmp_path / "model.zip")

    again = read_sb3(path, Surroundings(normalizer=b"another model's"), Catalogue(), warnings := [])

    assert warnings == []
    np.testing.assert_equal(again.weights, bundle.weights)
    np.testing.assert_allclose(play(again)[1], play(bundle)[1], atol=1e-5)
    same = {"learning_rate", "gamma", "train_freq", "noise_type", "frame_stack", "ent_coef", "n_steps"}
    same |= {"top_quantiles_to_drop_per_net", "target_entropy", "target_kl", "delta_std", "n_delta"}
    same |= {"policy_delay"}
    assert again.spec.hyperparams.model_dump(include=same) == bundle.spec.hyperparams.model_dump(include=same)


@pytest.mark.parametrize(
    ("reason", "spec"),
    [
        *NOT_FOR_SB3.items(),
        ("infinite bounds", case("a2c", "Vector", env_wrapper="gymnasium.wrappers.ClipAction")),
        ("double Q-learning", case("dqn", "Choice", double_q=True)),
        ("prioritised replay", case("dqn", "Choice", replay_buffer_class="prioritized")),
        ("n-step returns for Dict", case("td3", "Mixed", n_steps=2, learning_starts=99)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_sb3_cannot_express_is_refused(reason, spec, tmp_path):
    with pytest.raises(ValueError, match=f"{reason}.*bundle or as ONNX"):
        write_sb3(make_bundle(spec), tmp_path / "model.zip")
    assert not (tmp_path / "model.zip").exists()


def test_writing_needs_no_sb3(tmp_path):
    write_bundle(tmp_path / "bundle.zip", make_bundle(PORTABLE["ddpg"]))
    script = """
import sys
sys.modules["stable_baselines3"] = None
from rldeck_engine.formats.bundle import read_bundle
from rldeck_engine.formats.sb3 import write_sb3
write_sb3(read_bundle("bundle.zip"), "model.zip")
assert "torch._dynamo" not in sys.modules  # which takes seconds to import
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert sb3.DDPG.load(tmp_path / "model.zip").num_timesteps >= 32
