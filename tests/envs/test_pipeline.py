import json

import gymnasium as gym
import numpy as np
import pytest

from rldeck.spec import Catalogue, EnvInfo, fit_spaces, resolve
from rldeck_engine.envs import EnvError, ObsPipeline, describe_space, make_env, make_vec_env, obs_parts
from tests.envs.toys import random_actions, spec_for


def follow_sb3(ours, theirs, steps, tolerance):
    theirs.seed(3)
    np.testing.assert_allclose(ours.reset(3), theirs.reset(), atol=tolerance)
    ends = 0
    for actions in random_actions(ours, steps):
        ours.step(actions)
        obs, rewards, dones, infos = theirs.step(actions)
        np.testing.assert_allclose(ours.obs, obs, atol=tolerance)
        np.testing.assert_allclose(ours.rewards, rewards, atol=tolerance)
        np.testing.assert_array_equal(ours.terminated | ours.truncated, dones)
        for i in np.flatnonzero(dones):
            ends += 1
            np.testing.assert_allclose(ours.final_obs[i], infos[i]["terminal_observation"], atol=tolerance)
    assert ends > 5


def test_normalisation_matches_stable_baselines3():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    ours = make_vec_env(spec_for("CartPole-v1", {"n_envs": 3, "gamma": 0.9, "normalize": {"clip_obs": 2}}), 0)
    plain = vec_env.DummyVecEnv([lambda: gym.make("CartPole-v1")] * 3)
    theirs = vec_env.VecNormalize(plain, gamma=0.9, clip_obs=2)
    follow_sb3(ours, theirs, 200, 1e-4)
    np.testing.assert_allclose(ours.normalizer.obs_stats["obs"].var, theirs.obs_rms.var, rtol=1e-5)


def test_frame_stacking_matches_stable_baselines3():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    ours = make_vec_env(spec_for("CartPole-v1", {"n_envs": 3, "frame_stack": 3}), 0)
    theirs = vec_env.VecFrameStack(vec_env.DummyVecEnv([lambda: gym.make("CartPole-v1")] * 3), 3)
    follow_sb3(ours, theirs, 200, 0)


def test_raw_values_normalised_later_equal_those_normalised_in_the_step():
    env = make_vec_env(spec_for("Pendulum-v1", {"n_envs": 2, "normalize": True}), 0)
    env.reset()
    for actions in random_actions(env, 20):
        env.step(actions)
    assert not np.allclose(env.obs, env.raw_obs)
    np.testing.assert_array_equal(env.normalizer.normalize_obs(env.raw_obs), env.obs)
    np.testing.assert_array_equal(env.normalizer.normalize_reward(env.raw_rewards), env.rewards)


def test_evaluation_follows_the_statistics_without_changing_them_and_keeps_rewards_raw():
    spec = spec_for("Counter-v0", {"normalize": True})
    training = make_vec_env(spec, 0)
    evaluation = make_vec_env(spec, 0, evaluation=True, normalizer=training.normalizer)
    training.reset()
    for _ in range(9):
        training.step(np.array([0]))
    stats = training.normalizer.obs_stats["obs"]
    before = stats.packed.copy()
    evaluation.reset()
    evaluation.step(np.array([0]))
    np.testing.assert_array_equal(stats.packed, before)
    assert evaluation.rewards[0] == 1
    assert evaluation.obs[0, 0] == pytest.approx((1 - stats.mean[0]) / np.sqrt(stats.var[0]))


def test_statistics_of_another_shape_are_refused():
    other = make_vec_env(spec_for("CartPole-v1", {"normalize": True}), 0).normalizer
    with pytest.raises(EnvError, match=r"trained on observations of shape \(4,\)"):
        make_vec_env(spec_for("Counter-v0"), 0, evaluation=True, normalizer=other)


def test_a_restored_pipeline_alone_gives_what_the_batch_gave():
    spec = spec_for("EverySpace-v0", {"frame_stack": 3, "normalize": True})
    training = make_vec_env(spec, 0)
    training.reset()
    for actions in random_actions(training, 30):
        training.step(actions)
    pipeline = ObsPipeline.from_json(json.loads(json.dumps(training.pipeline.to_json(), allow_nan=False)))
    pipeline.load_state_dict(training.pipeline.state_dict())

    batch = make_vec_env(spec, 5, evaluation=True, normalizer=training.normalizer)
    batch.reset()
    assert batch.obs["picture"].shape == (1, 9, 6, 8)
    assert batch.obs["picture"].dtype == np.uint8
    plain = make_env(spec)
    obs, start = plain.reset(seed=5)[0], True
    for actions in random_actions(batch, 40):
        processed, single = pipeline(obs, episode_start=start)
        assert single
        for key, part in obs_parts(batch.obs).items():
            np.testing.assert_array_equal(processed[key], part, strict=True)
        batch.step(actions)
        obs, _, start, _, _ = plain.step(pipeline.actions(actions)[0])
        if start:
            obs, _ = plain.reset()
    assert len(batch.pop_episodes()) > 2


def test_a_pipeline_tells_batches_from_single_observations_and_refuses_other_shapes():
    described = make_vec_env(spec_for("CartPole-v1"), 0).pipeline.to_json()
    pipeline = ObsPipeline.from_json(json.loads(json.dumps(described, allow_nan=False)))
    assert pipeline.input_space == gym.make("CartPole-v1").observation_space
    batch, single = pipeline(np.zeros((5, 4)))
    assert (batch.shape, batch.dtype, single) == ((5, 4), np.float32, False)
    with pytest.raises(ValueError, match=r"shape \(3,\), but the policy takes \(4,\)"):
        pipeline([1, 2, 3])


@pytest.mark.parametrize(
    ("space", "policy"),
    [
        (gym.spaces.Dict(board=gym.spaces.Box(0, 1, (3, 8, 8), np.uint8)), "MultiInputPolicy"),
        (gym.spaces.Box(0, 1, (40, 40, 2), np.uint8), "MlpPolicy"),
        (gym.spaces.Box(0, 255, (40, 40, 2), np.uint8), "CnnPolicy"),
    ],
)
def test_a_submission_and_its_run_agree_on_what_is_an_image(space, policy):
    actions = gym.spaces.Discrete(2)
    given, acting = describe_space(space), describe_space(actions)
    info = EnvInfo(id="Mine-v0", observation_space=given, action_space=acting)
    spec = resolve({"algo": "ppo", "env_id": info.id}, Catalogue(environments={info.id: info})).spec
    seen = describe_space(ObsPipeline(space, actions).observation_space)
    assert fit_spaces(spec, seen, acting).hyperparams.policy == policy
