"""Training, evaluations, videos and a loaded policy must all meet one game."""

import multiprocessing
from types import SimpleNamespace
from typing import get_args

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.envs.registration import EnvSpec

from rldeck.spec import SpecError, resolve
from rldeck.spec.catalogue import VecEnvType
from rldeck.spec.components import WRAPPERS
from rldeck.spec.time_limits import EVALUATION_STEP_LIMIT
from rldeck_engine import Trainer, load_policy
from rldeck_engine.envs import InProcessVecEnv, make_env, make_vec_env, obs_parts, subproc
from rldeck_engine.envs.recipe import default_cut
from rldeck_engine.plugins import register_env
from rldeck_engine.rendering import render_video
from rldeck_engine.rendering.stage import Stage
from tests.envs.toys import Gallery, random_actions, spec_for

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


# Neither has a time limit, so evaluations and videos add theirs.
register_env("Gallery-v0", Gallery)
register_env("EndlessPendulum-v0", PendulumEnv)

PICTURE = {"select_key": {"key": "picture"}}
# EnvPool draws other random numbers, so its games are given none to draw.
ATARI = {"atari": {"noop_max": 1}}
NOT_STICKY = {"repeat_action_probability": 0.0}
GAMES = {
    "atari": ("ale_py", "ALE/Breakout-v5", NOT_STICKY, [ATARI]),
    "frame_skip": ("gymnasium", "EndlessPendulum-v0", {}, ["frame_skip"]),
    "resize": ("cv2", "Gallery-v0", {}, [PICTURE, {"resize": {"shape": [4, 5]}}]),
    "grayscale": ("gymnasium", "Gallery-v0", {}, [PICTURE, "grayscale"]),
    "history": ("gymnasium", "EndlessPendulum-v0", {}, ["history"]),
    "time_limit": ("gymnasium", "EndlessPendulum-v0", {}, [{"time_limit": {"max_episode_steps": 9}}]),
    "time_feature": ("gymnasium", "EndlessPendulum-v0", {}, ["time_feature"]),
    "flat_obs": ("gymnasium", "Gallery-v0", {}, ["flat_obs"]),
    "select_key": ("gymnasium", "Gallery-v0", {}, [PICTURE]),
    "minigrid_flat": ("minigrid", "MiniGrid-Empty-5x5-v0", {}, ["minigrid_flat"]),
}
"""A game for each built-in wrapper: the module that it needs, its id, its arguments and its wrappers."""


@pytest.fixture(autouse=True)
def processes_that_have_loaded(monkeypatch):
    """A new interpreter takes a second to load. That kind of start is tested in test_subprocesses.py."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([subproc.__name__, "rldeck_engine.envs.factory", Gallery.__module__])
    monkeypatch.setattr(subproc, "multiprocessing", SimpleNamespace(get_context=lambda _: context))


def first_episode(env, steps=300):
    """What the learner sees up to the first reported episode, which on Atari takes several lives."""
    with env:
        actions = random_actions(env, steps)
        seen = {"obs": [np.concatenate([part.ravel() for part in obs_parts(env.reset(3)).values()])]}
        seen |= {"rewards": [], "ends": [], "episodes": []}
        for action in actions:
            env.step(action)
            seen["rewards"].append(env.rewards[0])
            seen["ends"].append((env.terminated[0], env.truncated[0]))
            seen["episodes"] = env.pop_episodes()
            if seen["episodes"]:
                break
            seen["obs"].append(np.concatenate([part.ravel() for part in obs_parts(env.obs).values()]))
        return seen


def assert_same_game(trained, played, frames_apart=0):
    assert trained["ends"] == played["ends"]
    np.testing.assert_allclose(trained["rewards"], played["rewards"], rtol=1e-4, atol=1e-4)
    if frames_apart:
        # EnvPool rounds some greys the other way, and joins two frames after it has turned them grey.
        assert np.mean(np.abs(np.float64(trained["obs"]) - played["obs"]) > 1) < 0.0005
    else:
        np.testing.assert_allclose(trained["obs"], played["obs"], rtol=1e-4, atol=1e-4)
    for ours, theirs in zip(trained["episodes"], played["episodes"], strict=True):
        assert ours.reward == pytest.approx(theirs.reward, rel=1e-4, abs=1e-4)
        assert 0 <= ours.length - theirs.length <= frames_apart


def check_every_pipeline(spec, frames_apart=0):
    trained = first_episode(make_vec_env(spec, 0))
    others = (
        make_vec_env(spec, 0, evaluation=True),
        InProcessVecEnv([Stage(spec, {}).env]),
        InProcessVecEnv([make_env(spec, spec.evaluation_env_kwargs)]),
    )
    for other in others:
        assert_same_game(trained, first_episode(other), frames_apart)
    return trained


@pytest.mark.parametrize("vec_env_type", get_args(VecEnvType))
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_every_wrapper_gives_one_game_or_is_refused(wrapper, vec_env_type):
    assert wrapper in GAMES, "Add a game for the new wrapper to GAMES."
    needs, env_id, env_kwargs, wrappers = GAMES[wrapper]
    pytest.importorskip(needs)
    fields = {"env_kwargs": env_kwargs, "vec_env_type": vec_env_type}
    if vec_env_type == "native" or (vec_env_type == "envpool" and wrapper != "atari"):
        with pytest.raises(SpecError, match="takes no wrapper"):
            spec_for(env_id, {"env_wrapper": wrappers}, **fields)
        return
    pooled = vec_env_type == "envpool" and pytest.importorskip("envpool")
    check_every_pipeline(spec_for(env_id, {"env_wrapper": wrappers}, **fields), 3 if pooled else 0)


@pytest.mark.parametrize("limit", [None, -1, 4])
@pytest.mark.parametrize("vec_env_type", get_args(VecEnvType))
def test_every_vec_env_type_gives_one_game_under_any_time_limit(vec_env_type, limit):
    env_id, env_kwargs = "CartPole-v1", {"sutton_barto_reward": True}
    if vec_env_type == "envpool":
        pytest.importorskip("envpool")
        pytest.importorskip("mujoco")
        env_id, env_kwargs = "Hopper-v5", {"reset_noise_scale": 0.0}
    spec = spec_for(env_id, vec_env_type=vec_env_type, env_kwargs=env_kwargs | {"max_episode_steps": limit})
    trained = first_episode(make_vec_env(spec, 0))
    assert_same_game(trained, first_episode(make_vec_env(spec, 0, evaluation=True)))
    assert trained["ends"][-1] == ((False, True) if limit == 4 else (True, False))


@pytest.mark.parametrize(("eval_env_kwargs", "length"), [(None, 10_000), ({"max_episode_steps": 60}, 60)])
def test_the_time_feature_does_not_read_the_cut_of_an_evaluation(eval_env_kwargs, length, tmp_path):
    wrappers = ["flat_obs", {"time_feature": {"max_steps": 100}}]
    spec = spec_for("Gallery-v0", {"env_wrapper": wrappers}, eval_env_kwargs=eval_env_kwargs)
    with Trainer(spec) as trainer:
        trainer.save_model(tmp_path / "model.zip")
        trainer.evaluate(1)
        assert any("were cut at 10,000 steps" in note for note in trainer.notes) == (eval_env_kwargs is None)
    policy = load_policy(tmp_path / "model.zip")
    for env in (make_vec_env(spec, 0, evaluation=True), InProcessVecEnv([policy.make_env()])):
        assert first_episode(env, 50)["obs"][-1][-1] == pytest.approx(0.5)
    assert policy.evaluate(1).lengths == [length]


def test_a_video_shows_the_episode_that_an_evaluation_scores(tmp_path):
    hyperparams = {"env_wrapper": ["time_feature", "history"], "frame_stack": 2, "normalize": True}
    spec = spec_for("EndlessPendulum-v0", hyperparams, eval_env_kwargs={"max_episode_steps": 6})
    with Trainer(spec) as trainer:
        score, policy = trainer.evaluate(1, seed=5), trainer.policy()
    video = render_video(policy, tmp_path / "video.gif", seed=5, width=16)
    assert (video.returns, video.lengths) == (pytest.approx(score.returns), [6])


def test_an_argument_named_game_does_not_pass_for_a_time_limit(monkeypatch):
    own = EnvSpec("OwnGame-v0", entry_point=lambda game: PendulumEnv(), kwargs={"game": "swing"})
    monkeypatch.setitem(gymnasium.registry, own.id, own)
    assert default_cut(spec_for(own.id), {}) == EVALUATION_STEP_LIMIT


@pytest.mark.parametrize(
    ("env_id", "env_kwargs", "atari"),
    [
        ("ALE/SpaceInvaders-v5", NOT_STICKY | {"full_action_space": True, "mode": 1, "difficulty": 1}, {}),
        ("Breakout-v4", {"mode": None}, {"terminal_on_life_loss": False, "frame_skip": 3, "screen_size": 42}),
        ("QbertNoFrameskip-v4", {"max_episode_steps": 601}, {"clip_reward": False}),
        ("PongNoFrameskip-v4", {"max_num_frames_per_episode": 401}, {}),
        ("BreakoutNoFrameskip-v4", {"max_episode_steps": 201}, {"action_repeat_probability": 1.0}),
    ],
)
def test_envpool_plays_an_atari_game_s_arguments_and_counts_its_frames(env_id, env_kwargs, atari):
    pytest.importorskip("envpool")
    pytest.importorskip("ale_py")
    hyperparams = {"env_wrapper": {"atari": ATARI["atari"] | atari}}
    spec = spec_for(env_id, hyperparams, vec_env_type="envpool", env_kwargs=env_kwargs)
    trained, played = (first_episode(make_vec_env(spec, 0, evaluation=e), 900) for e in (False, True))
    assert trained["episodes"]
    assert_same_game(trained, played, frames_apart=3)


@pytest.mark.parametrize(
    ("env_id", "env_kwargs"),
    [
        ("Humanoid-v4", {}),
        ("Ant-v4", {"use_contact_forces": True, "contact_force_range": [-0.5, 0.5]}),
        ("Walker2d-v5", {"healthy_z_range": [1.249, 2], "ctrl_cost_weight": 2, "frame_skip": 2, "width": 64}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*out of date")
def test_envpool_plays_a_mujoco_body_s_arguments(env_id, env_kwargs):
    pytest.importorskip("envpool")
    pytest.importorskip("mujoco")
    spec = spec_for(env_id, vec_env_type="envpool", env_kwargs=env_kwargs | {"reset_noise_scale": 0.0})
    trained, played = (first_episode(make_vec_env(spec, 0, evaluation=e), 12) for e in (False, True))
    assert trained["ends"] == played["ends"]
    # The two builds of MuJoCo round differently, and contacts amplify that.
    np.testing.assert_allclose(trained["obs"], played["obs"], atol=0.05)
    np.testing.assert_allclose(trained["rewards"], played["rewards"], atol=0.05)
    if env_id != "Walker2d-v5":
        assert np.any(np.array(played["obs"])[:, -84:]), "no contact force was compared"


def test_asking_for_a_game_s_memory_beside_the_atari_wrapper_gets_a_warning():
    fields = {"env_kwargs": {"obs_type": "ram"}, "hyperparams": {"env_wrapper": "atari"}}
    [warning] = resolve({"algo": "ppo", "env_id": "ALE/Pong-v5", **fields}).warnings
    assert "obs_type has no effect" in warning
