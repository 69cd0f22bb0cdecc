"""Stable-Baselines3, or SBX, which has its interface, with the hyperparameters of a resolved spec.

A request's `library` is `sbx`, or a class such as `sb3_contrib.TQC`.
"""

import inspect
import json
import sys
import time
from importlib import import_module
from importlib.metadata import version
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack, VecNormalize, sync_envs_normalization

Json = dict[str, Any]

_UNSEEN_SEEDS = 1_000_000
_POLICY_KEYS: tuple[str, ...] = (
    "ortho_init",
    "log_std_init",
    "full_std",
    "use_expln",
    "squash_output",
    "n_critics",
    "n_quantiles",
)
_POLICY_KEYS += ("lstm_hidden_size", "n_lstm_layers", "shared_lstm", "enable_critic_lstm")


class _MasksFromInfo(gym.Wrapper[Any, Any, Any, Any]):
    """sb3-contrib asks a method. This hands on what the step has worked out already."""

    def reset(self, **options: Any) -> Any:
        result = self.env.reset(**options)
        self._info = result[1]
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._info = result[4]
        return result

    def action_masks(self) -> Any:
        return self._info["action_mask"]


def _is_masked(spec: Json) -> bool:
    return spec["hyperparams"].get("action_masking") is True


def make_env(spec: Json, seed: int, *, training: bool) -> VecEnv:
    hyperparams, env_id = spec["hyperparams"], spec["env_id"]
    n_envs = hyperparams["n_envs"] if training else 1
    if env_id == "parking-v0":
        import_module("highway_env")
    if "NoVel" in env_id:
        import_module("rldeck_engine.envs")  # the same wrapper around Gymnasium's environment
    if any("atari" in wrapper for wrapper in hyperparams["env_wrapper"]):
        import_module("ale_py")
        return VecFrameStack(make_atari_env(env_id, n_envs, seed), hyperparams["frame_stack"])
    env = make_vec_env(env_id, n_envs, seed, wrapper_class=_MasksFromInfo if _is_masked(spec) else None)
    if hyperparams["normalize"]:
        return VecNormalize(
            env, training=training, **hyperparams["normalize"] | {"gamma": hyperparams.get("gamma", 0.99)}
        )
    return env


def _value(setting: Any) -> Any:
    if isinstance(setting, str) and setting.startswith("lin_"):
        return lambda remaining: remaining * float(setting.removeprefix("lin_"))
    return setting


def make_model(library: str, spec: Json, env: VecEnv, seed: int) -> Any:
    hyperparams = spec["hyperparams"]
    package, _, name = library.partition(".")
    algorithm = getattr(import_module(package), name or spec["algo"].upper())
    accepted = inspect.signature(algorithm).parameters
    arguments = {name: _value(value) for name, value in hyperparams.items() if name in accepted}

    policy = hyperparams["policy_kwargs"]
    arguments["policy_kwargs"] = {"net_arch": policy["net_arch"]}
    if library != "sbx":  # SBX's default activation is already ReLU
        arguments["policy_kwargs"] |= {name: policy[name] for name in _POLICY_KEYS if name in policy}
        if _is_masked(spec):  # its policy has no options for Box actions
            arguments["policy_kwargs"] = {name: policy[name] for name in ("net_arch", "ortho_init")}
        activations = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}
        arguments["policy_kwargs"]["activation_fn"] = activations[policy["activation_fn"]]
    if arguments["policy"] == "LinearPolicy":  # it takes no layers and no activation
        arguments["policy_kwargs"] = {name: policy[name] for name in ("with_bias", "squash_output")}
    if arguments.pop("replay_buffer_class", None) == "HerReplayBuffer":
        arguments["replay_buffer_class"] = HerReplayBuffer
    if hyperparams.get("noise_type"):
        noise = NormalActionNoise if hyperparams["noise_type"] == "normal" else OrnsteinUhlenbeckActionNoise
        zeros = np.zeros(env.action_space.shape or ())
        arguments["action_noise"] = noise(zeros, zeros + hyperparams["noise_std"])
    if arguments["policy"] == "auto":
        arguments["policy"] = "MlpPolicy"
    device = "cpu" if spec["device"] == "auto" else spec["device"]
    return algorithm(env=env, seed=seed, device=device, **arguments)


def measure_speed(library: str, spec: Json) -> Json:
    """Times making the environments, and training. Imports, the model's set-up and compilation are free."""
    make_env(spec, 0, training=False).close()
    started = time.perf_counter()
    env = make_env(spec, 0, training=True)
    seconds = time.perf_counter() - started
    model = make_model(library, spec, env, 0)
    if "learning_starts" in spec["hyperparams"]:
        model.learn(spec["hyperparams"]["learning_starts"] + 8)
    before, started = model.num_timesteps, time.perf_counter()
    model.learn(spec["n_timesteps"], reset_num_timesteps=False)
    return {"steps": model.num_timesteps - before, "seconds": seconds + time.perf_counter() - started}


def measure_score(library: str, spec: Json, seed: int) -> Json:
    """The closing evaluation of one seed."""
    env = make_env(spec, seed, training=True)
    model = make_model(library, spec, env, seed).learn(spec["n_timesteps"])
    unseen = make_env(spec, _UNSEEN_SEEDS + seed, training=False)
    if isinstance(env, VecNormalize):
        sync_envs_normalization(env, unseen)
    successes = []

    def note_success(variables: Json, _: Json) -> None:
        if variables["done"] and "is_success" in variables["info"]:
            successes.append(variables["info"]["is_success"])

    mean, std = evaluate_policy(model, unseen, spec["n_final_episodes"], callback=note_success)
    return {
        "mean": float(np.mean(mean)),
        "std": float(np.mean(std)),
        "success_rate": float(np.mean(successes)) if successes else None,
    }


def main() -> None:
    request = json.load(sys.stdin)
    library, spec = request["library"], request["spec"]
    result = (
        measure_score(library, spec, request["seed"]) if "seed" in request else measure_speed(library, spec)
    )
    packages = ("sbx-rl", "jax") if library == "sbx" else ("stable-baselines3",)
    print(json.dumps(result | {"versions": {name: version(name) for name in packages}}))


if __name__ == "__main__":
    main()
