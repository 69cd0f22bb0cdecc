"""The plugin that a release's pinned experiments were trained with."""

import gymnasium as gym
import numpy as np

from rldeck_engine.plugins import register_env, register_script


class Lanes(gym.Env):
    """One of three lanes is closed at each step, and the rightmost pays best."""

    observation_space = gym.spaces.Box(-9, 9, (2,))
    action_space = gym.spaces.Discrete(3)

    def __init__(self, toll=0.0):
        self.toll = toll

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        assert action != self.closed
        return self._observe(), float(action) - self.toll, False, False, {"lane": int(action)}

    def action_masks(self):
        return np.arange(3) != self.closed

    def _observe(self):
        self.closed = self.np_random.integers(3)
        return np.array([self.closed, self.toll], np.float32)


register_env("Lanes-v0", Lanes, max_episode_steps=8)


@register_script("lean", hyperparams={"side": 1})
def train(run):
    run.writer.add_scalar("loss", 0.5, run.n_timesteps)
    (run.folder / "notes.txt").write_text("It leans into the fall.\n")
    return lambda obs: int(obs[2] * run.hyperparams["side"] > 0)
