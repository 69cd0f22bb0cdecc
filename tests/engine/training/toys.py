"""Small environments whose right answers are known, and a short way to write specs for them."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck.spec import BUILT_IN_ALGORITHMS
from rldeck_engine import Trainer

N_CUES = 3


def make_spec(algo, env_id="CartPole-v1", steps=1000, *, hyperparams=None, **fields):
    """Stepped from Python unless it says otherwise. `test_leaps.py` holds compiled collection to that."""
    quiet = {"eval_freq": 0, "n_final_episodes": 0, "save_freq": 0, "vec_env_type": "dummy"}
    budget = {} if "n_episodes" in fields else {"n_timesteps": steps}
    spec = {"algo": algo, "env_id": env_id, "preset": "defaults", "hyperparams": hyperparams or {}}
    return spec | budget | quiet | fields


def small(algo, **hyperparams):
    """Hyperparameters with which a few hundred steps see several updates."""
    common = {"policy_kwargs": {"net_arch": [16, 16], **hyperparams.pop("policy_kwargs", {})}}
    off_policy = {"buffer_size": 200, "learning_starts": 30, "batch_size": 16, "train_freq": 4}
    own = {
        "ppo": {"n_steps": 32, "batch_size": 16, "n_epochs": 2},
        "a2c": {},
        "trpo": {"n_steps": 32, "batch_size": 16, "n_critic_updates": 2, "cg_max_steps": 4},
        "dqn": off_policy | {"target_update_interval": 50},
        "qrdqn": off_policy | {"target_update_interval": 50},
        "ars": {"n_delta": 2},
        "es": {"population_size": 4, "elite_fraction": 0.5},
    }
    if algo == "ppo_lstm":
        common["policy_kwargs"] = {"lstm_hidden_size": 8} | common["policy_kwargs"]
        own[algo] = own["ppo"]
    return common | own.get(algo, off_policy) | hyperparams


def small_trainer(algo, steps=200, *, seed=0, hyperparams=None, hooks=(), **fields):
    discrete = "discrete" in BUILT_IN_ALGORITHMS[algo].action_spaces
    env_id = fields.pop("env_id", "CartPole-v1" if discrete else "toys/Point-v0")
    spec = make_spec(algo, env_id, steps, hyperparams=small(algo, **hyperparams or {}), **fields)
    return Trainer(spec, seed, callbacks=hooks)


def curves(trainer):
    """Every series but the speed, with values as text so that NaN equals NaN."""
    return {
        tag: [[step, repr(value)] for step, value in points]
        for tag, points in trainer.writer.series.items()
        if tag != "time/fps"
    }


def picture(cue):
    image = np.zeros((36, 36, 1), np.uint8)
    image[12 * cue : 12 * cue + 12] = 255
    return image


def one_hot(cue):
    return np.eye(N_CUES, dtype=np.float32)[cue]


IMAGE, VECTOR = spaces.Box(0, 255, (36, 36, 1), np.uint8), spaces.Box(0, 1, (N_CUES,))
OBSERVATIONS = {
    "box": (VECTOR, one_hot),
    "matrix": (
        spaces.Box(0, 1, (N_CUES, 2), np.float64),
        lambda cue: np.eye(N_CUES)[cue][:, None].repeat(2, 1),
    ),
    "discrete": (spaces.Discrete(N_CUES, start=5), lambda cue: cue + 5),
    "multi_discrete": (spaces.MultiDiscrete([2, N_CUES]), lambda cue: np.array([1, cue])),
    "multi_binary": (spaces.MultiBinary(N_CUES), lambda cue: one_hot(cue).astype(np.int8)),
    "image": (IMAGE, picture),
    "dict": (
        spaces.Dict(blank=VECTOR, cue=spaces.Discrete(N_CUES)),
        lambda cue: {"blank": one_hot(0), "cue": cue},
    ),
    "tuple": (spaces.Tuple([spaces.Discrete(2), VECTOR]), lambda cue: (0, one_hot(cue))),
    "dict_image": (
        spaces.Dict(blank=VECTOR, cue=IMAGE),
        lambda cue: {"blank": one_hot(0), "cue": picture(cue)},
    ),
}
ACTIONS = {
    "discrete": (spaces.Discrete(N_CUES, start=-1), lambda action, cue: action == cue - 1),
    "box": (spaces.Box(-1, 3, (1,)), lambda action, cue: 1 - abs(action[0] - cue)),
    "multi_discrete": (spaces.MultiDiscrete([N_CUES, 2]), lambda action, cue: list(action) == [cue, cue % 2]),
    "multi_binary": (spaces.MultiBinary(2), lambda action, cue: list(action) == [cue // 2, cue % 2]),
}


class Cue(gym.Env):
    """Shows one of three cues at each of ten steps, and pays up to 1 for the action that goes with it."""

    def __init__(self, obs="box", action="discrete"):
        self.observation_space, self._show = OBSERVATIONS[obs]
        self.action_space, self._pay = ACTIONS[action]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._cue = int(self.np_random.integers(N_CUES))
        return self._show(self._cue), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = float(self._pay(action, self._cue))
        self._cue = int(self.np_random.integers(N_CUES))
        return self._show(self._cue), reward, False, False, {}


class Point(gym.Env):
    """Steer to the origin. An action shows in the next step's reward only, so values must be bootstrapped."""

    observation_space = spaces.Box(-5, 5, (2,))
    action_space = spaces.Box(np.float32([-2, 0]), np.float32([2, 10]))

    def __init__(self, cost=1.0):
        self._cost = cost

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._position = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return self._position, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = -self._cost * float(np.linalg.norm(self._position))
        self._position = np.clip(self._position + (action - [0, 5]) / [8, 20], -5, 5).astype(np.float32)
        return self._position, reward, False, False, {}


class BitFlip(gym.Env):
    """Flip one bit a step until they equal the goal's. Random play almost never sees a reward."""

    def __init__(self, bits=10):
        row = spaces.Box(0, 1, (bits,))
        self.observation_space = spaces.Dict(observation=row, achieved_goal=row, desired_goal=row)
        self.action_space = spaces.Discrete(bits)
        self._bits = bits

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._state, self._goal = self.np_random.integers(2, size=(2, self._bits)).astype(np.float32)
        self._steps = 0
        return self._obs(), {}

    def _obs(self):
        state = self._state.copy()
        return {"observation": state, "achieved_goal": state, "desired_goal": self._goal}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -np.any(achieved_goal != desired_goal, axis=-1).astype(np.float32)

    def step(self, action):
        self._state[action] = 1 - self._state[action]
        self._steps += 1
        reward = float(self.compute_reward(self._state, self._goal, None))
        return self._obs(), reward, reward == 0, self._steps == self._bits, {"is_success": reward == 0}


class Constant(gym.Env):
    """Pays 1 a step whatever happens, ends after `length` steps, and goes wrong at step `fault_at`."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, length=5, ending="truncated", fault=None, fault_at=0, continuous=False):
        self.action_space = spaces.Box(2, 6, (1,)) if continuous else spaces.Discrete(2)
        self._length, self._ending, self._fault, self._fault_at = length, ending, fault, fault_at
        self._total = 0
        self.actions = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.actions.append(np.copy(action))
        self._steps += 1
        self._total += 1
        fault = self._fault if self._total == self._fault_at else None
        if fault == "exception":
            raise OSError("the simulator has gone")
        ended = self._steps == self._length
        obs = np.full(1, np.nan if fault == "observation" else 1, np.float32)
        reward = {"reward": np.nan, "infinite reward": np.inf}.get(fault, 1.0)
        return obs, reward, ended and self._ending == "terminated", ended and self._ending == "truncated", {}


class Unrepeatable(Constant):
    """Its observations do not follow from its seed, as with a real robot's."""

    calls = 0

    def step(self, action):
        _, *rest = super().step(action)
        Unrepeatable.calls += 1
        return np.float32([Unrepeatable.calls % 1009]), *rest


gym.register("toys/Cue-v0", Cue, max_episode_steps=10)
gym.register("toys/Point-v0", Point, max_episode_steps=15)
gym.register("toys/BitFlip-v0", BitFlip)
gym.register("toys/Constant-v0", Constant)
gym.register("toys/Unrepeatable-v0", Unrepeatable)
