"""What the spec assumes of Stable-Baselines3 and of the environments, checked against the real ones."""

import inspect

import gymnasium as gym
import pytest

from rldeck.spec import BUILT_IN_ALGORITHMS, fit_spaces, resolve
from rldeck.spec.observations import observed_space
from rldeck_engine.envs import describe_space, make_vec_env
from tests.spec.peers import SB3_ALGOS
from tests.support.sb3 import sb3_class

NO_HYPERPARAMETERS = {
    *("env", "policy", "policy_kwargs", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model"),
    *(
        "action_noise",
        "rollout_buffer_class",
        "rollout_buffer_kwargs",
        "replay_buffer_class",
        "replay_buffer_kwargs",
    ),
}


@pytest.mark.parametrize("algo", SB3_ALGOS)
def test_names_and_defaults_are_sb3s(algo):
    env = gym.make("Pendulum-v1" if "box" in BUILT_IN_ALGORITHMS[algo].action_spaces else "CartPole-v1")
    spec = resolve({"algo": algo, "env_id": env.spec.id, "preset": "defaults"}).spec
    spec = fit_spaces(spec, describe_space(env.observation_space), describe_space(env.action_space))
    ours = dict(spec.hyperparams) | spec.hyperparams.model_dump(mode="json")
    model = sb3_class(algo)
    parameters = inspect.signature(model).parameters
    theirs = {name: parameters[name].default for name in parameters.keys() - NO_HYPERPARAMETERS}
    assert {name: ours[name] for name in theirs} == theirs

    policy, kwargs = model(ours["policy"], env, device="cpu").policy, ours["policy_kwargs"]
    assert kwargs["net_arch"] == (policy.net_arch["pi"] if spec.hyperparams.rollout_size else policy.net_arch)
    assert kwargs["activation_fn"] == policy.activation_fn.__name__.lower()
    if "optimizer_class" not in kwargs:
        return
    optimizer = getattr(policy, "actor", policy).optimizer
    assert kwargs["optimizer_class"] == type(optimizer).__name__.lower()
    shared = kwargs["optimizer_kwargs"].keys() & optimizer.defaults.keys() - {"betas"}
    assert {key: kwargs["optimizer_kwargs"][key] for key in shared} == {
        key: optimizer.defaults[key] for key in shared
    }
    assert tuple(kwargs["optimizer_kwargs"]["betas"]) == optimizer.defaults.get("betas", (0.9, 0.999))
    for name in kwargs.keys() & {"n_critics", "n_quantiles"}:
        assert kwargs[name] == getattr(getattr(policy, "critic", policy), name)


@pytest.mark.parametrize(
    ("package", "env_id", "hyperparams"),
    [
        (
            "gymnasium",
            "Pendulum-v1",
            {"env_wrapper": ["time_feature", {"history": {"horizon": 3}}], "frame_stack": 2},
        ),
        ("gymnasium", "Blackjack-v1", {"env_wrapper": "flat_obs"}),
        ("Box2D", "CarRacing-v3", {}),
        ("ale_py", "ALE/Pong-v5", {}),
        ("highway_env", "parking-v0", {"env_wrapper": {"select_key": {"key": "desired_goal"}}}),
        ("minigrid", "MiniGrid-Unlock-v0", {}),
    ],
)
def test_the_predicted_observations_are_the_real_ones(package, env_id, hyperparams):
    pytest.importorskip(package)
    spec = resolve({"algo": "ppo", "env_id": env_id, "hyperparams": hyperparams}).spec
    with gym.make(env_id) as plain:
        spaces = describe_space(plain.observation_space), describe_space(plain.action_space)
    predicted = observed_space(spec.hyperparams, *spaces)
    envs = make_vec_env(spec, seed=0, n_envs=1)
    envs.close()
    assert (predicted.image_shape if predicted.is_image else predicted.shape) == envs.observation_space.shape
