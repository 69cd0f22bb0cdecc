import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rldeck.spec import BUILT_IN_ALGORITHMS, SpecError, Submission, check_env_kwargs, load_spec, resolve

PPO = {"algo": "ppo", "env_id": "CartPole-v1", "preset": "defaults"}
SAC = PPO | {"algo": "sac", "env_id": "Pendulum-v1"}
PONG = {"algo": "dqn", "env_id": "ALE/Pong-v5"}
LAKE = PPO | {"env_id": "FrozenLake-v1"}


def faults(data, catalogue):
    with pytest.raises(SpecError) as caught:
        resolve(data, catalogue)
    return dict(caught.value.errors)


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("data", "field", "words"),
    [
        ([], "", "must be a mapping"),
        ({"algo": "ppo"}, "env_id", "required"),
        (PPO | {"algo": "pp0"}, "algo", "Did you mean 'ppo'?"),
        (PPO | {"algo": "dqn", "preset": "duelling"}, "preset", "Did you mean 'dueling'?"),
        (PPO | {"env_id": "Cartpole-v1"}, "env_id", "Did you mean 'CartPole-v1'?"),
        (
            PPO | {"env_id": "LunarLander-v2"},
            "env_id",
            "retired or not available. Did you mean 'LunarLander-v3'?",
        ),
        (PPO | {"env_id": "Hopper-v5"}, "env_id", "./scripts/setup mujoco"),
        (PPO | {"env_id": "AntBulletEnv-v0"}, "env_id", "./scripts/setup pybullet"),
        (PPO | {"env_id": "Broken-v0"}, "env_id", "no licence key"),
        (PPO | {"env_id": "my_module:Env-v0"}, "env_id", "would import code"),
        (PPO | {"n_timestep": 5}, "n_timestep", "Did you mean 'n_timesteps'?"),
        (PPO | {"gamma": 0.9}, "gamma", "belongs under hyperparams"),
        (PPO | {"n_timesteps": "many"}, "n_timesteps", "Must be a whole number, not 'many'."),
        (PPO | {"n_timesteps": True}, "n_timesteps", "not true"),
        (PPO | {"n_timesteps": 10.5}, "n_timesteps", "whole number"),
        (PPO | {"n_timesteps": 2**63}, "n_timesteps", "at most 9,007,199,254,740,991"),
        (PPO | {"n_timesteps": 5, "n_episodes": 5}, "n_episodes", "not both"),
        (PPO | {"seeds": 10**9}, "seeds", "at most 1,000"),
        (PPO | {"seeds": []}, "seeds", "at least 1"),
        (PPO | {"seeds": [1, -1]}, "seeds.1", "at least 0"),
        (PPO | {"seeds": [3, 3]}, "seeds", "given twice"),
        (PPO | {"name": "x" * 201}, "name", "200 characters"),
        (PPO | {"name": "a\0b"}, "name", "control characters"),
        (PPO | {"name": "\ud800"}, "name", "Unicode"),
        (PPO | {"labels": [2024]}, "labels.0", "Put it in quotes"),
        (PPO | {"video": "maybe"}, "video", "true or false"),
        (PPO | {"device": "cuda"}, "device", "No worker has cuda"),
        (PPO | {"vec_env_type": "envpool"}, "vec_env_type", "./scripts/setup envpool"),
        (PPO | {"save_freq": 1}, "save_freq", "100,000 checkpoints"),
        (PPO | {"callbacks": ["stop_on_rewrd"]}, "callbacks.0", "Did you mean 'stop_on_reward'?"),
        (PPO | {"callbacks": ["stop_on_reward"]}, "callbacks.0.reward_threshold", "required"),
        (PPO | {"callbacks": "stop_on_no_improvement", "eval_freq": 0}, "callbacks.0", "eval_freq is 0"),
        (
            PPO | {"trained_agent": {"run": "a", "replay_buffer": True}},
            "trained_agent.replay_buffer",
            "ppo has no",
        ),
        (
            PPO | {"trained_agent": {"run": "a", "checkpoint": "last"}},
            "trained_agent.checkpoint",
            "final, best",
        ),
        (SAC | {"env_id": "CartPole-v1"}, "algo", "sac needs Box actions, and CartPole-v1 has Discrete(2)"),
        (
            SAC | {"algo": "dqn", "env_kwargs": {"g": 9.8}},
            "algo",
            "These fit: ppo, a2c, ddpg, td3, sac, tqc, es",
        ),
        (LAKE | {"algo": "td3", "env_kwargs": {"map_name": "8x8"}}, "algo", "td3 needs Box actions"),
        (PPO | {"vec_env_type": "subproc", "n_eval_envs": 1000}, "vec_env_type", "at most 256"),
        (PPO | {"callbacks": [{"evaluate": {"tag": "b"}}] * 2}, "callbacks.1.tag", "already"),
        (SAC | {"env_id": "Tiny-v0"}, "algo", "finite bounds"),
        (SAC | {"env_kwargs": {"gravity": 1}}, "env_kwargs.gravity", "Choose from: g."),
        (SAC | {"eval_env_kwargs": {"g": float("nan")}}, "eval_env_kwargs.g", "not NaN"),
        (SAC | {"env_kwargs": {"g": 2**64}}, "env_kwargs.g", "64-bit"),
        (SAC | {"env_kwargs": {"render_mode": "human"}}, "env_kwargs.render_mode", "Leave it out"),
        (SAC | {"env_kwargs": {"max_episode_steps": 0}}, "env_kwargs.max_episode_steps", "above 0"),
        (LAKE | {"env_kwargs": nested(11)}, "env_kwargs", "at most 10 deep"),
        (LAKE | {"env_kwargs": {"desc": [0] * 20_000}}, "env_kwargs", "10,000 values"),
        (
            LAKE | {"callbacks": {"evaluate": {"tag": "b", "env_kwargs": {"map": "/tmp/map"}}}},
            "callbacks.0.env_kwargs.map",
            "looks like a path",
        ),
    ],
)
def test_a_faulty_field(data, field, words, catalogue):
    found = faults(data, catalogue)
    assert list(found) == [field]
    assert words in found[field]


@pytest.mark.parametrize(
    ("base", "hyperparams", "field", "words"),
    [
        (PPO, {"learning_rte": 1}, "learning_rte", "Did you mean 'learning_rate'?"),
        (PPO, {"lr": 1}, "lr", "Did you mean 'learning_rate'?"),
        (PPO, {"learning_rate": float("nan")}, "learning_rate", "not NaN"),
        (PPO, {"learning_rate": "NaN"}, "learning_rate", "a number or a schedule"),
        (PPO, {"learning_rate": "lin_inf"}, "learning_rate", "Must be a number"),
        (PPO, {"learning_rate": -1}, "learning_rate", "at least 0"),
        (
            PPO,
            {"clip_range": {"schedule": "piecewise", "points": [[1, 1], [0, 1]]}},
            "clip_range.points",
            "rise",
        ),
        (PPO, {"gamma": 1.5}, "gamma", "Must be at most 1, not 1.5."),
        (PPO, {"batch_size": 1}, "batch_size", "one transition"),
        (PPO, {"use_sde": True}, "use_sde", "needs Box actions"),
        (PPO, {"policy": "CnnPolicy"}, "policy", "cannot read Box(4). Use MlpPolicy"),
        (PPO | {"env_id": "parking-v0"}, {"policy": "MlpPolicy"}, "policy", "Use MultiInputPolicy"),
        (PPO | {"env_id": "Tiny-v0"}, {"policy": "CnnPolicy"}, "policy", "at least 36 by 36"),
        (PPO, {"policy_kwargs": {"net_arch": [64, 0]}}, "policy_kwargs.net_arch.1", "at least 1"),
        (
            PPO,
            {"policy_kwargs": {"net_arch": {"pi": [4], "qf": [4]}}},
            "policy_kwargs.net_arch",
            "pi with vf",
        ),
        (PPO, {"policy_kwargs": {"activation_fn": "rellu"}}, "policy_kwargs.activation_fn", "'relu'?"),
        (PPO, {"policy_kwargs": "dict(net_arch=print(1))"}, "policy_kwargs", "Only dict(...)"),
        (PPO, {"policy_kwargs": "dict(net_arch=[64] * 2)"}, "policy_kwargs", "Only dict(...)"),
        (PPO, {"policy_kwargs": "dict(net_arch=[64"}, "policy_kwargs", "Cannot read"),
        (PPO, {"env_wrapper": "my.module.Wrapper"}, "env_wrapper.0", "never imported"),
        (PPO, {"env_wrapper": "nosy"}, "env_wrapper.0", "Did you mean 'noisy'?"),
        (PPO, {"env_wrapper": {"noisy": {"scal": 1}}}, "env_wrapper.0.scal", "Did you mean 'scale'?"),
        (PPO, {"env_wrapper": {"noisy": {"source": "a.npy"}}}, "env_wrapper.0.source", "looks like a path"),
        (PPO, {"env_wrapper": "grayscale"}, "env_wrapper.0", "needs RGB images"),
        (LAKE, {"frame_stack": 2}, "frame_stack", "Only Box"),
        (SAC, {"replay_buffer_class": "HerReplayBuffer"}, "replay_buffer_class", "goal environment"),
        (SAC, {"replay_buffer_class": "prioritized"}, "replay_buffer_class", "dqn only"),
        (
            SAC,
            {"replay_buffer_kwargs": {"n_sampled_goal": 4}},
            "replay_buffer_kwargs.n_sampled_goal",
            "Unknown",
        ),
        (SAC, {"buffer_size": 1e12}, "buffer_size", "32.0 TB of memory, and the largest worker has 8.0 GB"),
        (PONG, {"buffer_size": 1e6}, "buffer_size", "28.2 GB"),
        (
            SAC | {"algo": "tqc"},
            {"top_quantiles_to_drop_per_net": 25},
            "top_quantiles_to_drop_per_net",
            "less than n_quantiles, which is 25",
        ),
        (PPO | {"algo": "trpo"}, {"ent_coef": 0.01}, "ent_coef", "Unknown key"),
        (PPO | {"algo": "trpo"}, {"sub_sampling_factor": 9999}, "sub_sampling_factor", "the rollout"),
        (SAC | {"algo": "crossq"}, {"tau": 0.01}, "tau", "no target networks"),
        (SAC | {"algo": "crossq"}, {"batch_size": 1}, "batch_size", "at least 2"),
        (SAC, {"batch_size": 1e10}, "batch_size", "TB"),
        (PPO, {"n_steps": 1e12}, "n_steps", "TB"),
        (PPO, {"policy_kwargs": {"net_arch": [1e6, 1e6]}}, "policy_kwargs.net_arch", "32.0 TB"),
        (
            PPO,
            {"env_wrapper": "noisy", "policy_kwargs": {"net_arch": [1e6, 1e6]}},
            "policy_kwargs.net_arch",
            "TB",
        ),
    ],
)
def test_a_faulty_hyperparameter(base, hyperparams, field, words, catalogue):
    found = faults(base | {"hyperparams": hyperparams}, catalogue)
    assert list(found) == [f"hyperparams.{field}"]
    assert words in found[f"hyperparams.{field}"]


def test_all_faults_come_at_once(catalogue):
    data = SAC | {"algo": "dqn", "seeds": 0, "device": "mps", "hyperparams": {"gama": 1, "tau": 2}}
    assert set(faults(data, catalogue)) == {"algo", "seeds", "device", "hyperparams.gama", "hyperparams.tau"}
    assert set(faults({"algo": "x", "env_id": "y", "z": 1}, catalogue)) == {"algo", "env_id", "z"}


@pytest.mark.parametrize(
    "kwargs",
    [
        {"xml_file": "robot"},
        {"model": "robot.xml"},
        {"model": "../robot"},
        {"models": ["C:\\robot"]},
        {"config": {"other_vehicles_type": "my_module.Vehicle"}},
    ],
)
def test_paths_and_modules_need_the_operators_consent(kwargs, catalogue):
    for worker in (catalogue, None):
        [message] = faults(LAKE | {"env_kwargs": kwargs}, worker).values()
        assert "looks like a path" in message
    trusting = catalogue.model_copy(update={"allow_paths": True})
    assert resolve(LAKE | {"env_kwargs": kwargs}, trusting).spec.env_kwargs == kwargs


def test_ordinary_text_is_no_path(catalogue):
    vehicles = {"other_vehicles_type": "highway_env.vehicle.behavior.IDMVehicle"}
    kwargs = {
        "map_name": "8x8",
        "desc": ["SF", "HG"],
        "version": "1.5",
        "profile": "easy",
        "config": vehicles,
    }
    assert check_env_kwargs("env_kwargs", "FrozenLake-v1", kwargs, catalogue) == []


KEYS = sorted(
    {*Submission.model_fields, *(key for model in BUILT_IN_ALGORITHMS.values() for key in model.model_fields)}
)
INNER_KEYS = [
    "net_arch",
    "pi",
    "vf",
    "schedule",
    "points",
    "name",
    "kwargs",
    "resize",
    "run",
    "callback",
    "\ud800",
]
WORDS = ["auto", "auto_", "lin_", "1e999", "linear", "atari", "her", "dict(", "dict(a=1)", "\0", "\ud800", ""]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from([*WORDS, 10**400])
    | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(INNER_KEYS) | st.integers(0, 1), inner, max_size=3)
    ),
    max_leaves=6,
)
CHANGES = st.dictionaries(st.sampled_from(KEYS + INNER_KEYS), VALUES, max_size=2)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(list(BUILT_IN_ALGORITHMS)), CHANGES, CHANGES)
@pytest.mark.slow
def test_any_data_gives_a_storable_spec_or_a_sendable_error(catalogue, algo, fields, hyperparams):
    try:
        spec = resolve(SAC | {"algo": algo, "hyperparams": hyperparams} | fields, catalogue).spec
    except SpecError as error:
        outcome = str(error).encode()
        assert 0 < len(outcome) < 20_000
    else:
        assert load_spec(json.loads(spec.model_dump_json())) == spec
