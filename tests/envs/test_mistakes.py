"""Environments as people write them: each mistake is named, and what can mean one thing is accepted."""

from decimal import Decimal

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rldeck.spec import SpecError
from rldeck_engine import Trainer
from rldeck_engine.catalogue.probe import _probe
from rldeck_engine.envs import EnvError, make_env, make_vec_env
from rldeck_engine.envs.checked import read_batch
from rldeck_engine.plugins import register_wrapper
from tests.envs.toys import spec_for

VECTOR = spaces.Box(-9, 9, (2,))
IMAGE = spaces.Box(0, 255, (4, 6, 3), np.uint8)
PARTS = spaces.Dict(arm=spaces.Tuple([spaces.Discrete(3), VECTOR]))
OBS = np.ones(2, np.float32)
SOUND = (OBS, 1.0, False, False, {})
ACTION = np.zeros(1, int)
EITHER_WAY = pytest.mark.parametrize("wrappers", [[], [{"frame_skip": {"skip": 1}}]], ids=["bare", "wrapped"])


@pytest.fixture
def written(monkeypatch):
    """Registers an environment whose third step gives `third`, and returns a spec of it."""

    def register(third=SOUND, space=VECTOR, wrappers=(), **attributes):
        sound = space.sample()

        class Written(gym.Env):
            observation_space, action_space = space, spaces.Discrete(2)

            def reset(self, *, seed=None, options=None):
                self.steps = 0
                return sound, {}

            def step(self, action):
                self.steps += 1
                return third if self.steps == 3 else (sound, 0.0, False, False, {})

        registration = gym.envs.registration.EnvSpec(
            "Written-v0", type("Written", (Written,), attributes), max_episode_steps=5
        )
        monkeypatch.setitem(gym.registry, "Written-v0", registration)
        return spec_for("Written-v0", {"env_wrapper": list(wrappers)})

    return register


def three_steps(spec):
    env = make_vec_env(spec, 0)
    env.reset()
    for _ in range(3):
        env.step(ACTION)
    return env


@EITHER_WAY
@pytest.mark.parametrize(
    ("third", "words"),
    [
        ((OBS, 1.0, False, {}), "four values, as in the old Gym. It must return five"),
        (None, "None. It must return (observation, reward"),
        ((OBS, np.array([1.0, 2.0]), False, False, {}), "the reward [1.0, 2.0] (float64 of shape (2,))"),
        ((OBS, None, False, False, {}), "the reward None. It must be one number"),
        ((OBS, "1", False, False, {}), "the reward '1'"),
        ((OBS, 1.0, OBS > 0, False, {}), "[True, True] (bool of shape (2,)) for terminated"),
        ((OBS, False, 0.25, False, {}), "0.25 for terminated"),
        ((OBS, 1.0, False, {}, False), "{} for truncated"),
        ((OBS, 1.0, False, False, "fell"), "the info 'fell'. It must be a dict"),
        ((0.5, 1.0, False, False, {}), "the observation 0.5, which does not fit"),
    ],
)
def test_a_mistake_in_step_is_named_with_its_step_and_value(written, wrappers, third, words):
    with pytest.raises(EnvError) as caught:
        three_steps(written(third, wrappers=wrappers))
    assert f"At step 3 of an episode, the step() of Written-v0 returned {words}" in str(caught.value)


@pytest.mark.parametrize(
    ("space", "obs", "words"),
    [
        (VECTOR, np.ones(3), "have the shape (2,)"),
        (VECTOR, None, "be an array of numbers"),
        (VECTOR, [1.0, np.ones(1)], "be an array of numbers"),
        (spaces.Box(0, 1, (2, 3)), np.ones((3, 2)), "have the shape (2, 3)"),
        (spaces.Discrete(3), -1, "from 0 to 2"),
        (spaces.Discrete(3, start=1), 4, "from 1 to 3"),
        (spaces.Discrete(3), 1.5, "be a whole number"),
        (spaces.MultiDiscrete([2, 3]), np.array([2, 0]), "from [0, 0] to [1, 2]"),
        (IMAGE, np.full(IMAGE.shape, 0.5), "hold bytes from 0 to 255, not values from 0.5 to 0.5"),
        (IMAGE, np.full(IMAGE.shape, 300), "hold bytes"),
        (PARTS, {"leg": 1}, "be a dict with the key 'arm'"),
        (PARTS, {"arm": (0,)}, "be a tuple of 2"),
        (PARTS, {"arm": (0, 7.0)}, "7.0 for observation['arm'][1]"),
    ],
)
def test_an_observation_is_held_to_its_space(written, space, obs, words):
    with pytest.raises(EnvError, match="At step 3") as caught:
        three_steps(written((obs, *SOUND[1:]), space))
    assert words in str(caught.value)


@EITHER_WAY
@pytest.mark.parametrize("reward", [np.array([2.5]), [2.5], np.array(2.5), Decimal("2.5")], ids=repr)
def test_one_number_is_a_reward_in_any_form(written, wrappers, reward):
    env = three_steps(written([[[3, 4]], reward, np.array([True]), None, None], wrappers=wrappers))
    assert (env.final_obs.tolist(), env.terminated.tolist()) == ([[3, 4]], [True])
    assert [(episode.reward, episode.length) for episode in env.pop_episodes()] == [(2.5, 3)]


def test_parts_are_mended_without_a_change_to_the_environment_s_own_dict(written):
    obs = {"arm": [np.array([2.0]), [[3], [4]]]}
    env = three_steps(written((obs, *SOUND[1:]), PARTS))
    assert (env.obs["arm.0"].tolist(), env.obs["arm.1"].tolist()) == ([2], [[3, 4]])
    assert obs["arm"][1] == [[3], [4]]


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"reset": lambda self, seed=None: OBS}, r"reset\(\) of Written-v0 returned \[1.0, 1.0\].*old Gym"),
        ({"reset": lambda self, seed=None: [1.0, 2.0]}, r"must return \(observation, info\)"),
        ({"reset": lambda self: (OBS, {})}, r"reset\(\) of Written-v0 takes no seed"),
        ({"reset": lambda self, **_: (1.0, {})}, r"reset\(\) of Written-v0 returned the observation 1.0"),
        ({"action_space": 2}, "The action_space of Written-v0 is 2. Set it to a space"),
    ],
)
def test_a_mistake_in_reset_or_a_space_is_named(written, attributes, words):
    with pytest.raises(EnvError, match=words):
        three_steps(written(**attributes))


@register_wrapper("first_two")
def first_two(env, keep=2):
    return gym.wrappers.TransformObservation(env, lambda obs: obs[:keep], VECTOR)


def test_a_plugin_s_wrapper_may_mend_an_observation_and_answers_for_it(written):
    third = (np.arange(3.0), *SOUND[1:])
    assert three_steps(written(third, wrappers=["first_two"])).obs.tolist() == [[0, 1]]
    with pytest.raises(EnvError, match="Written-v0 under its wrappers returned the observation"):
        three_steps(written(wrappers=[{"first_two": {"keep": 1}}]))


def test_the_catalogue_accepts_and_refuses_what_a_training_would(written):
    def probed(result):
        written(step=lambda self, action: result)
        return _probe([gym.spec("Written-v0")], step=True)

    assert "Written-v0" in probed((OBS, np.ones(1), False, False, None)).environments
    assert probed((OBS, 1.0, False, {})).unavailable["Written-v0"].startswith("At step 1 of an episode")


def test_the_check_leaves_no_trace_in_the_registration(written):
    assert make_env(written()).spec.additional_wrappers == ()


def test_a_vector_environment_owes_a_value_for_each_copy():
    _, rewards, _, truncated, _ = read_batch((None, np.ones((2, 1)), [0, 1], False, {}), 2, 7)
    assert (rewards.tolist(), truncated.tolist()) == ([1, 1], [False, False])
    with pytest.raises(EnvError, match=r"At step 7, the step.. .* 1.0 for rewards.* each of the 2 copies"):
        read_batch((None, 1.0, [0, 1], [0, 0], {}), 2, 7)


SQUASHING = {"use_sde": True, "policy_kwargs": {"squash_output": True}}


@pytest.mark.parametrize(
    ("algo", "hyperparams", "bound", "words"),
    [
        ("sac", {}, np.finfo(np.float32).max, "from -3.4e+38 to 3.4e+38"),
        ("td3", {}, np.finfo(np.float64).max, "from -1.8e+308 to 1.8e+308"),
        ("ppo", SQUASHING, 1e10, "from -1e+10 to 1e+10"),
        ("ppo", SQUASHING, np.inf, "are infinite"),
    ],
)
def test_bounds_too_large_to_squash_into_are_refused(written, algo, hyperparams, bound, words):
    written(action_space=spaces.Box(-bound, bound, (2,), np.float64))
    with pytest.raises(SpecError) as caught:
        Trainer({"algo": algo, "env_id": "Written-v0", "hyperparams": hyperparams})
    assert words in str(caught.value)


@pytest.mark.parametrize(("algo", "bound"), [("ppo", 1e30), ("sac", 1e6)])
def test_large_bounds_are_fine_where_actions_are_clipped_or_the_range_is_real(written, algo, bound):
    written(action_space=spaces.Box(-bound, bound, (2,), np.float64))
    with Trainer({"algo": algo, "env_id": "Written-v0"}) as trainer:
        assert trainer.env.action_space.high[0] == bound


@pytest.mark.parametrize(
    ("space", "policy_kwargs", "words"),
    [
        (spaces.Box(0, 1, (1, 36, 36)), {}, "policy_kwargs.normalize_images to false"),
        (spaces.Box(0, 255, (40, 40), np.uint8), {}, "channel axis, as in (40, 40, 1)"),
        (spaces.Box(0, 1, (36, 36, 1)), {"normalize_images": False}, "channels first"),
    ],
)
def test_a_refused_picture_points_to_what_helps(written, space, policy_kwargs, words):
    written(space=space)
    hyperparams = {"policy": "CnnPolicy", "policy_kwargs": policy_kwargs}
    with pytest.raises(SpecError) as caught:
        Trainer({"algo": "ppo", "env_id": "Written-v0", "hyperparams": hyperparams})
    assert words in str(caught.value)
