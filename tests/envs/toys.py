"""Small environments with known behaviour, and helpers that drive batches of them."""

import os
import signal

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck.spec import resolve
from rldeck_engine.envs import map_obs, obs_parts
from rldeck_engine.plugins import register_env


class Counter(gym.Env):
    """Observes its step count, pays that count, and terminates at `length`."""

    observation_space = spaces.Box(0, np.inf, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def __init__(self, length=3, fault=None):
        self.length, self.fault = length, fault
        if fault == "init":
            raise RuntimeError("no licence")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return np.zeros(2 if self.fault == "shape" else 1), {}

    def step(self, action):
        self.count += 1
        if self.count == 2 and self.fault == "raise":
            raise RuntimeError("the gearbox broke")
        if self.count == 2 and self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        info = {"is_success": action == 1, "pid": str(os.getpid())}
        return np.array([self.count], float), self.count, self.count == self.length, False, info


class Unruly(Counter):
    """Draws from the operating system, which nothing can repeat."""

    def step(self, action):
        obs, *rest = super().step(action)
        return obs + np.random.default_rng().random(), *rest


class Noisy(Counter):
    """Draws from numpy's global generator."""

    def step(self, action):
        obs, *rest = super().step(action)
        return obs + np.random.random(), *rest


class Curriculum(Counter):
    """Each episode is longer than the last."""

    def reset(self, *, seed=None, options=None):
        self.length += 1
        return super().reset(seed=seed)

    def step(self, action):
        obs, *rest = super().step(action)
        return obs / self.length, *rest

    def state_dict(self):
        return {"length": self.length}

    def load_state_dict(self, state):
        self.length = state["length"]


class EverySpace(gym.Env):
    observation_space = spaces.Dict(
        picture=spaces.Box(0, 255, (6, 8, 3), np.uint8),
        parts=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary([2, 2])]),
        inner=spaces.Dict(
            dials=spaces.MultiDiscrete([[2, 3]], start=[[1, 1]]), speed=spaces.Box(-1, 1, (2,))
        ),
    )
    action_space = spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        obs = self._observe()
        return obs, float(action), self.np_random.random() < 0.2, False, {"obs": obs}

    def _observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**30)))
        return self.observation_space.sample()


class Gallery(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    observation_space = spaces.Dict(picture=spaces.Box(0, 255, (6, 8, 3), np.uint8), room=spaces.Discrete(3))
    action_space = spaces.Discrete(3)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        picture = self.np_random.integers(256, size=(6, 8, 3), dtype=np.uint8)
        return {"picture": picture, "room": int(action)}, float(action), False, False, {}


for toy in (Counter, Unruly, Noisy, Curriculum, EverySpace):
    register_env(f"{toy.__name__}-v0", toy)


def spec_for(env_id, hyperparams=None, vec_env_type="dummy", **fields):
    data = {"algo": "ppo", "env_id": env_id, "preset": "defaults", "hyperparams": hyperparams or {}}
    return resolve({**data, "vec_env_type": vec_env_type, **fields}).spec


def random_actions(env, steps, seed=0):
    env.action_space.seed(seed)
    return [np.array([env.action_space.sample() for _ in range(env.n_envs)]) for _ in range(steps)]


def record(env, actions):
    """Everything that a learner can see of these steps, as values that compare exactly."""
    seen = [as_bytes(env.obs)]
    for action in actions:
        env.step(action)
        ended = env.terminated | env.truncated
        final_obs = map_obs(lambda part, ended=ended: part[ended], env.final_obs)
        arrays = (env.obs, env.raw_obs, final_obs, env.rewards, env.terminated, env.truncated)
        seen.append(([as_bytes(array) for array in arrays], env.pop_episodes()))
    return seen


def as_bytes(obs):
    return [part.tobytes() for part in obs_parts(obs).values()]
