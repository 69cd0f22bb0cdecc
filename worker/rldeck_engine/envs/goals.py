"""A goal environment's `compute_reward`, wherever it lies among wrappers and copies."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper

from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.infos import unpack_infos
from rldeck_engine.envs.spaces import Array

_ComputeReward = Callable[[Array, Array, list[dict[str, Any]]], Any]


def goal_rewards(env: Any, achieved: Array, desired: Array, infos: Sequence[bytes] | None) -> Array:
    unpacked = [{} for _ in achieved] if infos is None else unpack_infos(infos)
    rewards = np.asarray(find_compute_reward(env)(achieved, desired, unpacked), np.float32)
    if rewards.size != len(achieved):
        raise EnvError(
            "The environment's compute_reward must take a batch of goals, and give one reward each"
        )
    return rewards.reshape(-1)


def find_compute_reward(env: Any) -> _ComputeReward:
    """The outermost, since a wrapper that changes rewards brings its own."""
    compute: _ComputeReward | None = getattr(env, "compute_reward", None)
    if getattr(compute, "__module__", None) == "highway_env.envs.parking_env" and hasattr(env, "config"):
        # Its compute_reward leaves out the penalty that its step adds for a crash.
        return lambda achieved, desired, infos: (
            env.compute_reward(achieved, desired, infos)
            + env.config["collision_reward"] * np.array([info.get("crashed", False) for info in infos])
        )
    if compute is not None:
        return compute
    if isinstance(env, gym.Wrapper | VectorWrapper):
        return find_compute_reward(env.env)
    if isinstance(env, SyncVectorEnv):
        return find_compute_reward(env.envs[0])
    if isinstance(env, AsyncVectorEnv):
        raise EnvError(
            "Hindsight replay cannot reach the compute_reward inside an AsyncVectorEnv. Register the plain "
            "environment, and set vec_env_type to subproc."
        )
    raise EnvError("Hindsight replay needs an environment with a compute_reward method")
