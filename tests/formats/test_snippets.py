"""Each format's snippet runs as shown, and prints what an evaluation of that episode scores."""

import gymnasium as gym
import numpy as np
import pytest

from rldeck.features.checkpoints.models.snippets import snippet
from rldeck.spec import EnvInfo
from rldeck.spec.components import WRAPPERS
from rldeck_engine import Policy, Trainer
from rldeck_engine.formats.bundle import write_bundle
from rldeck_engine.formats.onnx import write_onnx
from rldeck_engine.formats.sb3 import write_sb3
from rldeck_engine.plugins import register_vector_env, register_wrapper
from tests.formats.cases import SMALL_CNN

for module in ("onnxruntime", "onnxscript", "stable_baselines3", "ale_py", "minigrid"):
    pytest.importorskip(module)
pytestmark = pytest.mark.usefixtures("one_table_of_operators")

SEED = 3
WRITERS = {"bundle": lambda bundle, path: write_bundle(path, bundle), "onnx": write_onnx, "sb3": write_sb3}


class Steering(gym.Env):
    """Its rewards follow from the actions, so they show whatever the policy saw. It never ends by itself."""

    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, keys=None, shape=(2,), dtype="float64", low=1):
        self.keys, box = keys, gym.spaces.Box(low, 255 if dtype == "uint8" else 2, tuple(shape), dtype)
        self.observation_space = gym.spaces.Dict([(key, box) for key in keys]) if keys else box
        self.box = box

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        return self._observe(), 1 + float(action[0]), False, False, {}

    def _observe(self):
        def draw():
            return self.np_random.uniform(self.box.low, self.box.high).astype(self.box.dtype)

        return {key: draw() for key in self.keys} if self.keys else draw()


gym.register("Steering-v0", Steering, max_episode_steps=6)
gym.register("EndlessSteering-v0", Steering)


@register_wrapper("scaled_rewards")
def scaled_rewards(env, by):
    return gym.wrappers.TransformReward(env, lambda reward: by * reward)


def steering(*wrappers, env_id="Steering-v0", env_kwargs=(), eval_env_kwargs=None, **hyperparams):
    fields = {"env_id": env_id, "env_kwargs": dict(env_kwargs), "eval_env_kwargs": eval_env_kwargs}
    return fields | {"hyperparams": {"env_wrapper": list(wrappers), **hyperparams}}


GOAL = {"keys": ["observation", "goal"]}
PICTURES = {"shape": [12, 16, 3], "dtype": "uint8", "low": 0}
CASES = {
    "vectors": steering(
        {"frame_skip": {"skip": 2}},
        {"time_limit": {"max_episode_steps": 3}},
        "time_feature",
        "history",
        frame_stack=3,
        normalize={"before_stacking": True},
    ),
    "dicts": steering("history", "time_feature", "flat_obs", env_kwargs=GOAL, frame_stack=2, normalize=True),
    "one-key": steering(
        {"select_key": {"key": "goal"}}, {"time_feature": {"test_mode": True}}, env_kwargs=GOAL
    ),
    "pictures": steering(
        {"resize": {"shape": [6, 8]}}, "grayscale", env_kwargs=PICTURES, frame_stack=2, policy="MlpPolicy"
    ),
    "no-time-limit": steering({"frame_skip": {"skip": 700}}, "time_feature", env_id="EndlessSteering-v0"),
    "limit-in-evaluation-only": steering(
        {"time_feature": {"max_steps": 20}},
        env_id="EndlessSteering-v0",
        eval_env_kwargs={"max_episode_steps": 5},
    ),
    "other-bounds-in-evaluation": steering(
        "time_feature",
        eval_env_kwargs={"low": 0, "max_episode_steps": 4},
        env_kwargs={"max_episode_steps": 9},
    ),
    "plugin": steering({"scaled_rewards": {"by": 10}}),
    "minigrid": steering("minigrid_flat", env_id="MiniGrid-Empty-5x5-v0", env_kwargs={"max_steps": 9}),
    "atari": steering(
        {"atari": {"action_repeat_probability": 0.25}},
        env_id="ALE/SpaceInvaders-v5",
        env_kwargs={"frameskip": 4},
        frame_stack=2,
        policy_kwargs=SMALL_CNN,
    ),
}


class Recorder(gym.Wrapper):
    """Starts from a known seed, and notes the actions of that first episode."""

    actions: list

    def __init__(self, env):
        super().__init__(env)
        self.resets, Recorder.actions = 0, []

    def reset(self, *, seed=None, options=None):
        self.resets += 1
        return self.env.reset(seed=SEED if self.resets == 1 else None)

    def step(self, action):
        if self.resets == 1:
            Recorder.actions.append(np.array(action))
        return self.env.step(action)


def varied_bundle(fields):
    with Trainer({"algo": "a2c", "preset": "defaults", "deterministic_eval": True} | fields) as trainer:
        bundle = trainer.bundle()
    bundle.weights["action_net.weight"] *= 30
    if normalizer := bundle.pipeline.normalizer:
        normalizer.obs_stats["obs"].mean[:] = 0.7
    return bundle


def test_the_cases_cover_every_built_in_wrapper():
    used = [each for fields in CASES.values() for each in fields["hyperparams"]["env_wrapper"]]
    assert {each if isinstance(each, str) else next(iter(each)) for each in used} >= WRAPPERS.keys()


@pytest.mark.parametrize("name", CASES)
def test_every_snippet_plays_the_episode_of_an_evaluation(name, tmp_path, monkeypatch, capsys):
    bundle, make = varied_bundle(CASES[name]), gym.make
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gym, "make", lambda *args, **kwargs: Recorder(make(*args, **kwargs)))
    score, actions = Policy(bundle).evaluate(1, SEED).mean, Recorder.actions

    for format_, write in WRITERS.items():
        write(bundle, file := f"model-{format_}.zip")
        code = snippet(bundle.spec, format_, file)
        exec(code, {})

        assert ("rldeck" in code) == (format_ == "bundle" or name == "plugin")
        assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(score, rel=1e-4), format_
        np.testing.assert_allclose(Recorder.actions, actions, atol=1e-4, err_msg=format_)


@pytest.mark.parametrize(("mode", "formats"), [("NextStep", WRITERS), ("SameStep", ["bundle", "sb3"])])
@pytest.mark.slow
def test_every_snippet_plays_an_environment_that_has_only_a_vector_form(
    mode, formats, tmp_path, monkeypatch, capsys
):
    def copy():
        return Recorder(gym.wrappers.TimeLimit(Steering(**GOAL), 6))

    register_vector_env(
        env_id := f"Steerings{mode}-v0",
        lambda num_envs: gym.vector.SyncVectorEnv([copy] * num_envs, autoreset_mode=mode),
    )
    bundle = varied_bundle(steering(env_id=env_id, frame_stack=2) | {"vec_env_type": "native"})
    monkeypatch.chdir(tmp_path)
    score = Policy(bundle).evaluate(1, SEED).mean

    for format_ in formats:
        WRITERS[format_](bundle, file := f"model-{format_}.zip")
        exec(snippet(bundle.spec, format_, file, EnvInfo(id=env_id, vec_env_types=("native",))), {})
        assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(score, rel=1e-4), format_
