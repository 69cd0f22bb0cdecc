"""Models that go between RL Zoo and here, where the two order or count things differently."""

import importlib
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import yaml

from rldeck.logs.found import FoundModel
from rldeck.spec import Catalogue, SpecError, resolve
from rldeck.zoo import from_zoo, to_zoo
from rldeck_engine import Policy, Trainer, load_policy
from rldeck_engine.envs import make_vec_env
from rldeck_engine.formats.onnx import write_onnx
from rldeck_engine.formats.sb3 import write_sb3
from rldeck_worker.model_import import convert_model
from tests.envs.test_pipeline import follow_sb3
from tests.envs.toys import spec_for
from tests.formats.cases import SMALL_CNN, case, make_bundle

sb3 = pytest.importorskip("stable_baselines3")
vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
ATARI_WRAPPER = "stable_baselines3.common.atari_wrappers.AtariWrapper"


def wrap_as_rl_zoo(env_id, config, statistics=None):
    """In the order that RL Zoo's `train` and `enjoy` have. It cannot be imported without the Hub's client."""
    env = vec_env.DummyVecEnv([lambda: gym.make(env_id)])
    for wrapper in config.get("vec_env_wrapper", ()):
        [(path, kwargs)] = wrapper.items()
        module, _, name = path.rpartition(".")
        env = getattr(importlib.import_module(module), name)(env, **kwargs)
    if statistics:
        env = vec_env.VecNormalize.load(statistics, env)
        env.training = False
    elif config.get("normalize"):
        env = vec_env.VecNormalize(env)
    return vec_env.VecFrameStack(env, config["frame_stack"]) if "frame_stack" in config else env


def assert_same_actions(policy, model, env, steps=40):
    """Over several episodes, whose starts are padded."""
    plain = policy.make_env()
    env.seed(1)
    theirs, ours, starts = env.reset(), plain.reset(seed=1)[0], [True]
    for _ in range(steps):
        actions = model.predict(theirs, deterministic=True)[0]
        np.testing.assert_allclose(policy.predict(ours, episode_start=starts[-1]), actions[0], atol=1e-4)
        theirs = env.step(actions)[0]
        ours, _, ended, _, _ = plain.step(actions[0])
        starts.append(ended)
        ours = plain.reset()[0] if ended else ours
    assert sum(starts) > 2


def upload(model, folder, env_id, trained_on=None, **found):
    model.save(file := folder / "model.zip")
    target = folder / "bundle.zip"
    convert_model(FoundModel(file, file.name, env_id=trained_on, **found), env_id, target, Catalogue())
    return load_policy(target)


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("Unsorted", {"frame_stack": 3}),
        ("Vector", {"frame_stack": 3, "normalize": True}),
        ("Unsorted", {"frame_stack": 2, "normalize": True}),
    ],
    ids=["keys-sorted-by-stacking", "normalised-then-stacked", "both"],
)
def test_a_stacked_model_acts_as_in_rl_zoo_and_keeps_doing_so(kind, config, tmp_path):
    env_id, statistics = f"Noise{kind}-v0", tmp_path / "vecnormalize.pkl" if "normalize" in config else None
    policy_class = "MlpPolicy" if kind == "Vector" else "MultiInputPolicy"
    model = sb3.A2C(policy_class, wrap_as_rl_zoo(env_id, config), seed=0).learn(20)
    size = model.policy.parameters_to_vector().shape
    model.policy.load_from_vector(np.random.default_rng(0).normal(0, 0.1, size))
    if statistics:
        model.get_vec_normalize_env().save(statistics)
    enjoyed = wrap_as_rl_zoo(env_id, config, statistics)

    policy = upload(model, tmp_path, env_id, config=config, normalizer=statistics)

    assert_same_actions(policy, model, enjoyed)
    with Trainer(policy.spec) as trainer:
        trainer.start_from(tmp_path / "bundle.zip")
        assert_same_actions(trainer.policy(), model, enjoyed)
        assert trainer.evaluate(3, 1).returns == policy.evaluate(3, 1).returns
        trainer.learn(steps=10)
    write_sb3(policy.bundle, tmp_path / "again.zip")
    assert_same_actions(policy, sb3.A2C.load(tmp_path / "again.zip"), enjoyed)


@pytest.mark.slow
def test_onnx_joins_the_keys_in_the_imported_order(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    config, env_id = {"frame_stack": 2}, "NoiseUnsorted-v0"
    env = wrap_as_rl_zoo(env_id, config)
    model = sb3.A2C("MultiInputPolicy", env, seed=0, policy_kwargs={"ortho_init": False})
    write_onnx(upload(model, tmp_path, env_id, config=config).bundle, tmp_path / "model.onnx")
    env.reset()
    obs = env.step(np.zeros((1, 2)))[0]

    feed = {f"obs.{key}": np.float32(part).reshape(1, 2, 3) for key, part in obs.items()}
    [actions] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed)

    np.testing.assert_allclose(actions, model.predict(obs, deterministic=True)[0], atol=1e-4)


@pytest.mark.parametrize(
    ("algo", "normalize"),
    [("ppo", True), ("ppo", {"before_stacking": True}), ("ppo", {"norm_obs": False}), ("sac", True)],
    ids=str,
)
def test_rl_zoo_plays_our_config_and_zip_with_our_actions(algo, normalize, tmp_path):
    bundle = make_bundle(case(algo, "Vector", frame_stack=3, normalize=normalize))
    written = to_zoo(bundle.spec).yaml
    write_sb3(bundle, tmp_path / "model.zip")
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        statistics = archive.extract("vecnormalize.pkl", tmp_path)

    env = wrap_as_rl_zoo(bundle.spec.env_id, yaml.safe_load(written)[bundle.spec.env_id], statistics)

    assert_same_actions(Policy(bundle), getattr(sb3, algo.upper()).load(tmp_path / "model.zip"), env)
    # RL Zoo's files have no word for masks, so the environment settles that again.
    with Trainer(from_zoo(written.encode(), algo).spec) as trainer:
        assert trainer.spec.hyperparams == bundle.spec.hyperparams


def test_a_config_of_rl_zoo_trains_in_its_order():
    config = {"frame_stack": 3, "normalize": True, "gamma": 0.99}
    spec = from_zoo(yaml.safe_dump(config).encode(), "ppo", "CartPole-v1").spec
    follow_sb3(make_vec_env(spec, 0), wrap_as_rl_zoo("CartPole-v1", config), 200, 1e-4)


def test_normalising_before_stacking_resumes_exactly(tmp_path):
    spec = case("a2c", "Vector", frame_stack=3, normalize={"before_stacking": True})
    with Trainer(spec) as first, Trainer(spec) as resumed:
        first.learn(steps=13)
        first.save_state(tmp_path / "state")
        resumed.load_state(tmp_path / "state")
        assert first.learn().finished
        assert resumed.learn().finished
        np.testing.assert_equal(resumed.get_parameters(), first.get_parameters())


def test_a_spec_that_names_no_order_stacks_first_and_is_stored_as_it_always_was():
    spec = spec_for("CartPole-v1", {"frame_stack": 3, "normalize": True})
    assert "before_stacking" not in spec.model_dump(mode="json")["hyperparams"]["normalize"]
    assert make_vec_env(spec, 0).normalizer.obs_stats["obs"].mean.shape == (12,)


def test_a_replay_buffer_refuses_to_normalise_before_stacking():
    with pytest.raises(SpecError, match="leave before_stacking out"):
        resolve(case("sac", "Vector", frame_stack=2, normalize={"before_stacking": True}))


@pytest.mark.parametrize(
    ("trained_on", "env_kwargs", "in_a_folder", "frames"),
    [
        ("ALE/Pong-v5", {}, True, 16),
        ("ALE/Pong-v5", {}, False, 16),
        ("ALE/Pong-v5", {"frameskip": 1}, True, 4),
        ("PongNoFrameskip-v4", {}, True, 4),
    ],
)
def test_an_atari_model_keeps_its_frames_an_action(trained_on, env_kwargs, in_a_folder, frames, tmp_path):
    pytest.importorskip("ale_py")
    from stable_baselines3.common.env_util import make_atari_env

    def frames_of(env):
        env.reset(seed=0)
        before = env.unwrapped.ale.getEpisodeFrameNumber()
        env.step(0)
        return env.unwrapped.ale.getEpisodeFrameNumber() - before

    env = make_atari_env(trained_on, env_kwargs=env_kwargs)
    model = sb3.A2C("CnnPolicy", vec_env.VecFrameStack(env, 4), policy_kwargs=dict(SMALL_CNN))
    config, args = {"env_wrapper": [ATARI_WRAPPER], "frame_stack": 4}, {"env_kwargs": env_kwargs or None}
    folder = {"trained_on": trained_on, "config": config, "args": args} if in_a_folder else {}

    policy = upload(model, tmp_path, "ALE/Pong-v5", **folder)

    assert frames_of(policy.make_env()) == frames_of(env.envs[0]) == frames
    write_sb3(policy.bundle, ours := tmp_path / "ours.zip")
    again = convert_model(FoundModel(ours, ours.name), None, tmp_path / "again.zip", Catalogue())
    assert again.spec.env_kwargs == policy.spec.env_kwargs
    args = yaml.safe_dump(args | {"algo": "a2c", "env": trained_on}).encode()
    rerun = from_zoo(yaml.safe_dump(config).encode(), args=args).spec
    assert rerun.env_kwargs.get("frameskip", 1) * 4 == frames


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: gym.wrappers.RescaleAction(env, np.float32(-1), np.float32(1)), "its actions go from"),
        (
            lambda env: gym.wrappers.TransformObservation(
                env, dict, gym.spaces.Dict(speed=gym.spaces.Box(0, 1, (2,)), angle=gym.spaces.Box(0, 1, (4,)))
            ),
            "its observations have the parts",
        ),
    ],
    ids=["bounds", "parts"],
)
def test_spaces_that_differ_where_the_weights_cannot_show_it_are_refused(wrap, message, tmp_path):
    model = sb3.A2C("MultiInputPolicy", wrap(gym.make("NoiseUnsorted-v0")))
    with pytest.raises(ValueError, match=message):
        upload(model, tmp_path, "NoiseUnsorted-v0")
