"""Models that SB3 itself saved, and what can be wrong with an upload."""

import base64
import io
import json
import pickle
import zipfile
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rldeck.logs.found import FoundModel
from rldeck.spec import BUILT_IN_ALGORITHMS, Catalogue, EnvInfo
from rldeck_engine import load_policy
from rldeck_engine.formats.bundle import write_bundle
from rldeck_engine.formats.sb3 import pickles
from rldeck_engine.formats.sb3.normalizer import read_normalizer
from rldeck_engine.formats.sb3.tensors import read_tensors
from rldeck_worker.model_import import convert_model
from tests.formats.cases import PORTABLE, SHARED_CNN, SMALL_CNN, Gated, make_bundle
from tests.support.sb3 import sb3_class

sb3 = pytest.importorskip("stable_baselines3")


def convert(file, env_id, catalogue=None, **found):
    target = file.with_name("bundle.zip")
    converted = convert_model(FoundModel(file, file.name, **found), env_id, target, catalogue or Catalogue())
    return converted, load_policy(target)


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {entry: archive.read(entry) for entry in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for entry, content in members.items():
            archive.writestr(entry, content)


def change_data(path, **entries):
    rewrite(path, "data", lambda data: json.dumps(json.loads(data) | entries))


def change_weights(path, change):
    def save(content):
        torch.save(change(torch.load(io.BytesIO(content))), file := io.BytesIO())
        return file.getvalue()

    rewrite(path, "policy.pth", save)


@pytest.fixture
def cartpole(tmp_path):
    sb3.PPO("MlpPolicy", "CartPole-v1", seed=0).save(tmp_path / "model.zip")
    return tmp_path / "model.zip"


@pytest.mark.parametrize(
    ("algo", "policy", "kind", "options"),
    [
        ("ppo", "Mlp", "Vector", {"use_sde": True, "policy_kwargs": {"activation_fn": torch.nn.ELU}}),
        ("ppo", "Cnn", "Picture", {"policy_kwargs": SMALL_CNN | {"share_features_extractor": False}}),
        ("ppo", "Mlp", "Choice", {"policy_kwargs": {"features_extractor_class": Gated}}),
        ("a2c", "MultiInput", "Parts", {"policy_kwargs": {"net_arch": {"pi": [7], "vf": [5, 5]}}}),
        ("trpo", "Mlp", "Choice", {"cg_max_steps": 7}),
        ("ars", "Mlp", "Vector", {"delta_std": 0.1, "n_top": 3, "policy_kwargs": {"net_arch": [9]}}),
        ("ars", "Linear", "Vector", {}),
        ("ars", "Linear", "Choice", {"policy_kwargs": {"with_bias": True}}),
        ("dqn", "Mlp", "Choice", {"train_freq": (2, "episode"), "learning_rate": 0.002}),
        ("qrdqn", "Mlp", "Choice", {"policy_kwargs": {"n_quantiles": 5}, "max_grad_norm": 3}),
        ("ddpg", "Mlp", "Vector", {"policy_kwargs": {"net_arch": [9]}}),
        ("td3", "MultiInput", "Mixed", {"policy_kwargs": SHARED_CNN | {"net_arch": [9]}}),
        (
            "sac",
            "Mlp",
            "Vector",
            {"ent_coef": "auto_0.2", "policy_kwargs": {"net_arch": [9], "n_critics": 3}},
        ),
        ("crossq", "Mlp", "Vector", {"policy_kwargs": {"net_arch": [9, 5], "batch_norm_eps": 0.5}}),
        ("crossq", "Mlp", "Vector", {"policy_kwargs": {"net_arch": []}, "policy_delay": 2, "use_sde": True}),
        ("tqc", "Mlp", "Vector", {"policy_kwargs": {"net_arch": [9], "n_quantiles": 7}}),
    ],
)
def test_a_saved_model_acts_as_in_sb3(algo, policy, kind, options, tmp_path):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env_id = f"Noise{kind}-v0"
    keys = {"norm_obs_keys": ["speed"]} if policy == "MultiInput" else {"norm_obs": policy != "Cnn"}
    env = VecNormalize(DummyVecEnv([lambda: gym.make(env_id)]), clip_obs=1.2, **keys)
    small = {"buffer_size": 10} if BUILT_IN_ALGORITHMS[algo].replay else {}
    options = options | ({"gamma": 0.9} if "gamma" in BUILT_IN_ALGORITHMS[algo].model_fields else {})
    model = sb3_class(algo)(f"{policy}Policy", env, seed=7, **small, **options)
    model.policy.load_from_vector(
        np.random.default_rng(0).normal(0, 0.2, model.policy.parameters_to_vector().shape)
    )
    env.reset()
    raw = [(env.step(np.array([env.action_space.sample()])), env.get_original_obs())[1] for _ in range(30)]
    model.save(tmp_path / "model.zip")
    env.save(tmp_path / "vecnormalize.pkl")

    converted, ours = convert(tmp_path / "model.zip", env_id, normalizer=tmp_path / "vecnormalize.pkl")

    hyperparams = converted.spec.hyperparams
    assert (converted.spec.algo, converted.seed, converted.warnings) == (algo, 7, [])
    assert hyperparams.learning_rate.at(0) == model.learning_rate
    plain = {key: value for key, value in options.items() if isinstance(value, int | float)}
    assert hyperparams.model_dump(mode="json", include=plain.keys()) == plain
    if small:
        assert (hyperparams.train_freq.n, hyperparams.train_freq.unit) == (
            model.train_freq[0],
            model.train_freq[1].value,
        )
    for obs in raw:
        expected = model.predict(env.normalize_obs(obs), deterministic=True)[0]
        np.testing.assert_allclose(ours.predict(obs), expected, atol=2e-4)


def test_layers_that_old_versions_shared_are_copied(cartpole):
    def share_first_layer(weights):
        renamed = {
            "policy_net.0": "shared_net.0",
            "policy_net.2": "policy_net.0",
            "value_net.2": "value_net.0",
        }
        old = {name: values for name, values in weights.items() if not name.startswith("mlp_extractor")}
        for part in ("weight", "bias"):
            old |= {
                f"mlp_extractor.{b}.{part}": weights[f"mlp_extractor.{a}.{part}"] for a, b in renamed.items()
            }
        return old

    model = sb3.PPO.load(cartpole)
    change_weights(cartpole, share_first_layer)
    observations = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
    _, ours = convert(cartpole, "CartPole-v1")
    np.testing.assert_array_equal(
        ours.predict(observations), model.predict(observations, deterministic=True)[0]
    )


def test_a_bare_atari_model_gets_the_usual_preprocessing(tmp_path):
    pytest.importorskip("ale_py")
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    env = VecFrameStack(make_atari_env("PongNoFrameskip-v4"), 4)
    sb3.A2C("CnnPolicy", env, policy_kwargs=dict(SMALL_CNN)).save(tmp_path / "model.zip")
    converted, policy = convert(tmp_path / "model.zip", "PongNoFrameskip-v4")
    assert "Atari preprocessing with 4 frames" in converted.warnings[0]
    assert policy.bundle.architecture.observation_space.shape == (4, 84, 84)


def test_a_retired_id_maps_to_the_current_one(tmp_path):
    sb3.A2C("MlpPolicy", "Pendulum-v1").save(tmp_path / "model.zip")
    catalogue = Catalogue(environments={"Pendulum-v1": EnvInfo(id="Pendulum-v1")})
    converted, _ = convert(tmp_path / "model.zip", "Pendulum-v0", catalogue)
    assert converted.spec.env_id == "Pendulum-v1"
    assert converted.warnings == [
        "Pendulum-v0 is retired, so the model plays Pendulum-v1, where it may score differently."
    ]


@pytest.mark.parametrize(
    ("algo", "env_id"), [("A2C", "CartPole-v1"), ("DQN", "MountainCar-v0"), ("SAC", "InvertedPendulum-v5")]
)
def test_a_model_without_the_statistics_that_it_needs_is_refused(tmp_path, algo, env_id):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    if env_id == "InvertedPendulum-v5":
        pytest.importorskip("mujoco")
    plain, file = DummyVecEnv([lambda: gym.make(env_id)]), tmp_path / "model.zip"
    options = {} if algo == "A2C" else {"buffer_size": 100}
    getattr(sb3, algo)("MlpPolicy", plain, seed=0, **options).learn(40).save(file)
    assert convert(file, env_id)[0].warnings == []
    getattr(sb3, algo)("MlpPolicy", VecNormalize(plain), seed=0, **options).learn(40).save(file)
    for config in ({}, {"gamma": 0.9}):
        with pytest.raises(ValueError, match=r"Upload it with its vecnormalize\.pkl"):
            convert(file, env_id, config=config)


@pytest.mark.parametrize(
    "config", [{"normalize": True}, {"vec_env_wrapper": "stable_baselines3.common.vec_env.VecNormalize"}]
)
def test_a_config_says_whether_statistics_are_needed(cartpole, config):
    with pytest.raises(ValueError, match=r"Upload it with its vecnormalize\.pkl"):
        convert(cartpole, "CartPole-v1", config=config)
    (warning,) = convert(cartpole, "CartPole-v1", config={"normalize": "dict(norm_obs=False)"})[0].warnings
    assert "scaled rewards" in warning


def test_a_setting_that_cannot_be_had_costs_only_itself(cartpole):
    change_data(cartpole, gae_lambda=7)
    converted, _ = convert(cartpole, "CartPole-v1")
    assert converted.spec.hyperparams.gae_lambda == 0.95
    assert "hyperparams.gae_lambda was left out" in converted.warnings[0]


def test_a_setting_that_holds_itself_costs_only_itself(cartpole):
    endless = []
    endless.extend([endless] * 9)
    pickled = pickle.dumps({"log_std_init": np.float32(-1), "optimizer_kwargs": {"betas": endless}})
    change_data(cartpole, policy_kwargs={":serialized:": base64.b64encode(pickled).decode()})
    converted, _ = convert(cartpole, "CartPole-v1")
    assert converted.spec.hyperparams.policy_kwargs.log_std_init == -1
    assert "optimizer_kwargs" in converted.warnings[0]


def test_pickles_in_an_upload_are_not_run(cartpole, tmp_path):
    marker = tmp_path / "ran"
    payload = pickles.write(pickles.Call(pickles.Name("os", "mkdir"), (str(marker),)))
    entry = {":serialized:": base64.b64encode(payload).decode()}
    change_data(cartpole, clip_range=entry, action_noise=entry, observation_space=entry)
    (tmp_path / "vecnormalize.pkl").write_bytes(payload)

    convert(cartpole, "CartPole-v1")
    with pytest.raises(ValueError, match="holds no VecNormalize"):
        convert(cartpole, "CartPole-v1", normalizer=tmp_path / "vecnormalize.pkl")
    rewrite(cartpole, "policy.pth", lambda _: payload * 5)
    with pytest.raises(ValueError, match="damaged"):
        convert(cartpole, "CartPole-v1")

    assert not marker.exists()
    pickle.loads(payload)
    assert marker.exists()


@pytest.mark.parametrize(
    ("env_id", "found", "message"),
    [
        (None, {}, "does not name its environment. Upload it with an env_id"),
        (
            "Acrobot-v1",
            {},
            r"observations are Box of shape \(4,\), and the environment's are Box of shape \(6,\)",
        ),
        ("json:CartPole-v1", {}, "would import code"),
        ("CartPole-v1", {"args": {"env_kwargs": {"xml_file": "robot.xml"}}}, "env_kwargs.xml_file"),
        ("CartPole-v1", {"config": {"env_wrapper": "mine.Wrapper"}}, "mine.Wrapper"),
        ("CartPole-v1", {"config": {"vec_env_wrapper": "mine.Shuffle"}}, "mine.Shuffle.* has no counterpart"),
    ],
)
def test_unusable_surroundings_are_named(cartpole, env_id, found, message):
    with pytest.raises(ValueError, match=message):
        convert(cartpole, env_id, **found)


def test_what_cannot_be_rebuilt_is_named(tmp_path):
    class Own(Gated):
        pass

    path = tmp_path / "model.zip"
    for policy_kwargs, message in (
        ({"activation_fn": torch.nn.Softplus}, "activation is Softplus"),
        ({"features_extractor_class": Own}, "extractor of its own, Own.*--plugin"),
    ):
        sb3.A2C("MlpPolicy", "CartPole-v1", policy_kwargs=policy_kwargs).save(path)
        with pytest.raises(ValueError, match=message):
            convert(path, "CartPole-v1")
    change_data(path, policy_class={"__module__": "my_lab.policies"})
    with pytest.raises(ValueError, match=r"my_lab\.policies"):
        convert(path, "CartPole-v1")


def test_damaged_and_diverged_models_are_refused(cartpole):
    change_weights(cartpole, lambda weights: weights | {"action_net.bias": torch.full((2,), torch.nan)})
    with pytest.raises(ValueError, match=r"action_net\.bias hold NaN"):
        convert(cartpole, "CartPole-v1")
    change_weights(cartpole, lambda weights: {"wide": torch.zeros(1).expand(10**6, 10**6)})
    with pytest.raises(ValueError, match="larger than the file"):
        convert(cartpole, "CartPole-v1")
    cartpole.write_bytes(cartpole.read_bytes()[:-100])
    with pytest.raises(ValueError, match="cut short"):
        convert(cartpole, "CartPole-v1")


def test_a_bundle_must_fit_the_environment_that_it_is_given(tmp_path):
    write_bundle(path := tmp_path / "upload.zip", bundle := make_bundle(PORTABLE["ppo-normalised"]))
    converted, policy = convert(path, None)
    assert (converted.spec, converted.step, converted.warnings) == (bundle.spec, bundle.step, [])
    np.testing.assert_equal(policy.bundle.pipeline.state_dict(), bundle.pipeline.state_dict())
    with pytest.raises(ValueError, match="does not fit Pendulum-v1: its actions are"):
        convert(path, "Pendulum-v1")


@pytest.mark.parametrize("zipped", [True, False])
def test_both_of_torchs_file_forms_are_read(zipped):
    base = torch.arange(24.0).reshape(4, 6)
    tensors = {"view": base[1:, ::2].T, "double": base.double(), "count": torch.tensor(3)}
    tensors["parameter"] = torch.nn.Parameter(base)
    torch.save(tensors, file := io.BytesIO(), _use_new_zipfile_serialization=zipped)
    np.testing.assert_equal(
        read_tensors(file.getvalue()), {k: v.detach().numpy() for k, v in tensors.items()}
    )


def real_files():
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    normalizer = VecNormalize(DummyVecEnv([lambda: gym.make("CartPole-v1")]))
    torch.save({"a": torch.ones(2, 3)}, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    return [(read_normalizer, pickle.dumps(normalizer, 5)), (read_tensors, file.getvalue())]


@pytest.mark.parametrize(("read", "content"), real_files(), ids=["normalizer", "tensors"])
@settings(max_examples=300)
@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255), cut=st.booleans())
def test_damage_is_a_value_error_or_harmless(read, content, place, byte, cut):
    index = int(place * len(content))
    if cut:
        with pytest.raises(ValueError):  # noqa: PT011
            read(content[:index])
    else:
        try:
            assert read(content[:index] + bytes([byte]) + content[index + 1 :]) is not None
        except ValueError as error:
            assert str(error)  # noqa: PT017


def test_a_bundles_spec_gets_the_checks_of_a_submitted_one(tmp_path):
    bundle, path, kwargs = (
        make_bundle(PORTABLE["a2c-binary"]),
        tmp_path / "upload.zip",
        {"xml_file": "arm.xml"},
    )

    write_bundle(path, replace(bundle, spec=bundle.spec.model_copy(update={"env_kwargs": kwargs})))
    with pytest.raises(ValueError, match=r"env_kwargs\.xml_file"):
        convert(path, None)

    write_bundle(path, replace(bundle, spec=bundle.spec.model_copy(update={"eval_env_kwargs": kwargs})))
    converted, policy = convert(path, None)
    assert "eval_env_kwargs.xml_file was left out" in converted.warnings[0]
    assert policy.spec.eval_env_kwargs is None
