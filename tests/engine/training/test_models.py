"""Bundles, and the policies that are loaded from them."""

import hashlib
import io
import json
import zipfile

import numpy as np
import pytest
from safetensors.numpy import load, save

from rldeck_engine import BundleError, CheckpointFolder, MismatchError, load_policy
from tests.engine.training.toys import small_trainer

CUE = {"env_id": "toys/Cue-v0"}
CASES = {
    "ppo": ("ppo", {"normalize": True, "frame_stack": 3}, {}),
    "ppo-sampling": ("ppo", {"use_sde": True}, {"env_id": "toys/Point-v0", "deterministic_eval": False}),
    "ppo-images": (
        "ppo",
        {"frame_stack": 2, "use_sde": True, "policy_kwargs": {"net_arch": []}},
        {**CUE, "env_kwargs": {"obs": "image", "action": "box"}},
    ),
    "a2c": ("a2c", {}, {**CUE, "env_kwargs": {"obs": "tuple", "action": "multi_binary"}}),
    "a2c-batched": ("a2c", {}, {"n_eval_envs": 2, "compute": "torch"}),
    "dqn": ("dqn", {"dueling": True}, {**CUE, "env_kwargs": {"obs": "discrete"}}),
    "dqn-exploring": ("dqn", {"exploration_final_eps": 0.5}, {"deterministic_eval": False}),
    "ddpg": ("ddpg", {"env_wrapper": "time_feature"}, {}),
    "td3": ("td3", {"normalize": True}, {"eval_env_kwargs": {"cost": 3.0}}),
    "sac": ("sac", {"use_sde": True}, {}),
    "es": ("es", {"normalize": True}, {**CUE, "env_kwargs": {"obs": "dict", "action": "multi_discrete"}}),
}


def play(policy, episodes, seed, deterministic):
    """As a user would: a plain Gymnasium loop."""
    env, returns = policy.make_env(), []
    policy.seed(seed)
    for episode in range(episodes):
        obs, _ = env.reset(seed=None if episode else seed)
        total, first, ended = 0.0, True, False
        while not ended:
            obs, reward, terminated, truncated, _ = env.step(policy.predict(obs, deterministic, first))
            total, first, ended = total + reward, False, terminated or truncated
        returns.append(total)
    return returns


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_gets_the_score_that_training_measured(tmp_path, case):
    algo, hyperparams, fields = CASES[case]
    evaluation = {"eval_freq": 60, "n_eval_episodes": 2, "n_final_episodes": 3}
    trainer = small_trainer(algo, 190, hyperparams=hyperparams, **evaluation, **fields)
    score = trainer.learn(CheckpointFolder(tmp_path)).score

    final, best = load_policy(tmp_path / "final.zip"), load_policy(tmp_path / "best.zip")
    assert final.evaluate() == score
    assert (final.score.mean, final.score.std, final.score.episodes) == (score.mean, score.std, 3)
    assert best.evaluate().mean == max(value for _, value in trainer.writer.series["eval/mean_reward"])
    assert best.score.seed != final.score.seed
    if trainer.spec.n_eval_envs == 1:
        assert play(final, 3, score.seed, score.deterministic) == pytest.approx(score.returns, rel=1e-4)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    small_trainer("sac", 60, hyperparams={"normalize": True}, n_final_episodes=2).learn(
        CheckpointFolder(folder)
    )
    return folder / "final.zip"


def test_predict_takes_one_observation_or_a_batch(model):
    policy = load_policy(model)
    batch = np.random.default_rng(0).normal(size=(5, 2))
    actions = policy.predict(batch)
    singles = [policy.predict(row.tolist()) for row in batch]
    np.testing.assert_allclose(singles, actions, atol=1e-5)
    np.testing.assert_allclose(load_policy(model, compute="torch").predict(batch), actions, atol=1e-4)
    assert all(map(policy.make_env().action_space.contains, singles))
    assert not np.allclose(policy.predict(batch, deterministic=False), actions)
    with pytest.raises(ValueError, match="shape"):
        policy.predict([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match="NaN"):
        policy.predict([np.nan, 0.0])


def test_evaluate_takes_other_settings(model):
    policy = load_policy(model)
    usual = policy.evaluate(4, seed=3)
    assert policy.evaluate(4, seed=3, env_kwargs={"cost": 2.0}).returns == pytest.approx(
        2 * np.array(usual.returns)
    )
    assert policy.evaluate(4, seed=4).returns != usual.returns
    assert policy.evaluate(4, seed=3, deterministic=False).returns != usual.returns


def test_a_model_is_refused_by_spaces_that_it_does_not_fit():
    policy = small_trainer("a2c", **CUE).policy()
    with pytest.raises(MismatchError, match=r"does not fit toys/Cue-v0: its observations.*trained with"):
        policy.evaluate(env_kwargs={"obs": "matrix"})


def test_parameters_by_name_and_as_a_vector(model, tmp_path):
    policy = load_policy(model)
    vector = policy.get_parameter_vector()
    policy.set_parameters({"actor.mu.weight": np.zeros((2, 16)), "actor.mu.bias": [0, 100]})
    np.testing.assert_allclose(policy.predict([0.5, 0.5]), [0, 10], atol=1e-4)
    policy.save(tmp_path / "edited.zip")
    edited = load_policy(tmp_path / "edited.zip")
    np.testing.assert_allclose(edited.predict([0.5, 0.5]), [0, 10], atol=1e-4)
    assert edited.score is None

    policy.set_parameter_vector(vector)
    policy.save(tmp_path / "same.zip")
    assert (tmp_path / "same.zip").read_bytes() == model.read_bytes()
    with pytest.raises(MismatchError, match=r"no weights called 'actor\.bias'"):
        policy.set_parameters({"actor.bias": [0]})
    with pytest.raises(MismatchError, match=r"must have the shape \(2,\), not \(3,\)"):
        policy.set_parameters({"actor.mu.bias": [0, 0, 0]})
    with pytest.raises(MismatchError, match="parameter vector"):
        policy.set_parameter_vector(vector[1:])


def test_seeds_and_scores_may_be_numpys(tmp_path):
    trainer, plain = (small_trainer("a2c", 10, seed=seed, n_final_episodes=1) for seed in (np.int64(3), 3))
    assert trainer.learn() == plain.learn()
    evaluation = trainer.evaluate(1, np.int64(5))
    trainer.save_model(tmp_path / "model.zip", evaluation)
    assert load_policy(tmp_path / "model.zip").evaluate(seed=np.int64(5)) == evaluation
    trainer.save_model(tmp_path / "model.zip", np.float32(2.5))
    assert load_policy(tmp_path / "model.zip").score.mean == 2.5


def test_a_trainers_samples_differ_from_step_to_step():
    trainer, actions = small_trainer("ppo", env_id="toys/Point-v0"), set()
    for _ in range(3):
        trainer.learn(steps=1)
        actions.add(trainer.predict([0.5, 0.5], deterministic=False).tobytes())
    assert (len(actions), trainer.algorithm.n_updates) == (3, 0)


def test_a_policy_taken_from_a_trainer_does_not_follow_it():
    trainer = small_trainer("td3", hyperparams={"normalize": True})
    trainer.learn(steps=100)
    policy, action = trainer.policy(), trainer.predict([0.5, 0.5])
    trainer.learn()
    np.testing.assert_array_equal(policy.predict([0.5, 0.5]), action)
    np.testing.assert_array_equal(trainer.policy().predict([0.5, 0.5]), trainer.predict([0.5, 0.5]))
    assert not np.array_equal(trainer.predict([0.5, 0.5]), action)


def members(model):
    with zipfile.ZipFile(model) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, reseal=False):
    if reseal:
        manifest = json.loads(files["manifest.json"])
        manifest["sha256"] = {name: hashlib.sha256(files[name]).hexdigest() for name in manifest["sha256"]}
        files = files | {"manifest.json": json.dumps(manifest)}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream


def test_a_bundle_is_json_safetensors_and_a_card(model):
    files = members(model)
    assert set(files) == {
        "manifest.json",
        "model.json",
        "weights.safetensors",
        "normalizer.safetensors",
        "README.md",
    }
    described = json.loads(files["model.json"], parse_constant=pytest.fail)
    assert (described["spec"]["algo"], described["step"], described["score"]["episodes"]) == ("sac", 60, 2)
    assert {"rldeck", "gymnasium"} <= set(described["versions"])
    assert load(files["normalizer.safetensors"])["observations.obs.mean"].shape == (2,)
    assert f"Score: {described['score']['mean']:.2f} ±" in files["README.md"].decode()


def test_a_bundle_that_was_unpacked_and_zipped_again_loads(model):
    files = {f"my model/{name}": data for name, data in members(model).items()}
    policy = load_policy(
        zipped(files | {"__MACOSX/my model/._manifest.json": b"\0", "my model/.DS_Store": b""})
    )
    np.testing.assert_array_equal(policy.get_parameter_vector(), load_policy(model).get_parameter_vector())


def test_any_cut_or_flipped_byte_is_caught_or_harmless(model):
    data, weights = model.read_bytes(), load_policy(model).get_parameter_vector()
    for length in (0, 10, len(data) // 2, len(data) - 1):
        with pytest.raises(BundleError, match=r"cut short.*Download the model again"):
            load_policy(io.BytesIO(data[:length]))
    caught = 0
    for position in [*range(0, len(data), 97), *range(len(data) - 330, len(data))]:
        flipped = bytearray(data)
        flipped[position] ^= 0x55
        try:
            np.testing.assert_array_equal(load_policy(io.BytesIO(flipped)).get_parameter_vector(), weights)
        except BundleError:
            caught += 1
    assert caught > len(data) // 97


def edited(files, name, **changes):
    return files | {name: json.dumps(json.loads(files[name]) | changes).encode()}


def test_altered_newer_and_foreign_files_are_named(model):
    files = members(model)
    weights, described = load(files["weights.safetensors"]), json.loads(files["model.json"])
    space = described["pipeline"]["observation_space"] | {"shape": [10**6, 10**6]}
    without = {name: values for name, values in weights.items() if name != "actor.mu.bias"}
    cases = {
        "altered: model.json does not match": zipped(edited(files, "model.json", step=1)),
        "weights.safetensors is missing": zipped(
            {k: v for k, v in files.items() if k != "weights.safetensors"}
        ),
        "format version 2.*Upgrade rldeck": zipped(edited(files, "manifest.json", format_version=2)),
        "Stable-Baselines3 model.*rldeck import": zipped({"data": b"{}", "policy.pth": b""}),
        "not an rldeck model": zipped({"notes.txt": b""}),
        "unpacks to .* the limit": zipped(files | {"README.md": b" " * (2 << 20)}, reseal=True),
        "lacks 'actor.mu.bias'": zipped(files | {"weights.safetensors": save(without)}, reseal=True),
        "must have the shape": zipped(
            edited(
                files, "model.json", architecture=described["architecture"] | {"actor_layers": [10**9, 16]}
            ),
            True,
        ),
        "more layers than": zipped(
            edited(files, "model.json", architecture=described["architecture"] | {"n_critics": 10**9}), True
        ),
        "its spaces have .* the limit": zipped(
            edited(files, "model.json", pipeline=described["pipeline"] | {"observation_space": space}), True
        ),
        "not a valid model": zipped(files | {"weights.safetensors": b"garbage"}, reseal=True),
    }
    for message, stream in cases.items():
        with pytest.raises(BundleError, match=message):
            load_policy(stream)
