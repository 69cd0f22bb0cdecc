"""Environments that raise on an invalid action. What they observe is their mask, which is drawn at random."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper

from rldeck_engine.plugins import register_env, register_wrapper

LENGTH = 9


class Strict(gym.Env):
    """`sizes` has one entry for Discrete actions. At the step `stuck_at` of an episode, none is valid."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, source="method", sizes=(5,), start=0, stuck_at=-1, touchy=True, render_mode=None):
        self.source, self.sizes, self.stuck_at, self.touchy = source, sizes, stuck_at, touchy
        self.render_mode = render_mode
        self.action_space = (
            spaces.Discrete(sizes[0], start=start) if len(sizes) == 1 else spaces.MultiDiscrete(sizes)
        )
        self.observation_space = spaces.Box(0, 1, (sum(sizes),))
        if source == "observation":
            entries = {"action_mask": spaces.MultiBinary(sum(sizes)), "observation": self.observation_space}
            self.observation_space = spaces.Dict(entries)
        if source == "method":
            self.action_masks = self.allowed

    def allowed(self):
        if self.is_over and self.touchy:
            raise RuntimeError("Asked for a mask after the end")
        return np.concatenate(self.parts).astype(bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.is_over = 0, False
        return self._observe()

    def step(self, action):
        choices = np.ravel(action - self.action_space.start)
        if not all(choice >= 0 and part[choice] for part, choice in zip(self.parts, choices, strict=True)):
            raise RuntimeError(f"The action {action} is invalid")
        self.steps += 1
        self.is_over = self.stuck_at < 0 and self.np_random.random() < 0.1
        obs, info = self._observe()
        return obs, -float(choices.sum()), self.is_over, False, info

    def _observe(self):
        self.parts = tuple((self.np_random.random(size) < 0.3).astype(np.int8) for size in self.sizes)
        for part in self.parts:
            part[self.np_random.integers(len(part))] = 1
        if self.is_over or self.steps == self.stuck_at:
            self.parts[-1][:] = 0
        flat = np.concatenate(self.parts)
        obs = flat.astype(np.float32)
        if self.source == "observation":
            obs = {"action_mask": flat, "observation": obs}
        given = self.parts if len(self.parts) > 1 else flat
        return obs, {"action_mask": given} if self.source == "info" else {}

    def render(self):
        return np.zeros((16, 16, 3), np.uint8)


def strict_vector(num_envs, max_episode_steps=LENGTH, mode="NextStep", **kwargs):
    """The wrapper hides that its copies can be reset singly, so that `NextStep` has idle steps."""

    def make():
        return gym.wrappers.TimeLimit(Strict(touchy=False, **kwargs), max_episode_steps)

    return VectorWrapper(SyncVectorEnv([make] * num_envs, autoreset_mode=AutoresetMode(mode)))


@register_wrapper("hidden_masks")
class HiddenMasks(gym.Wrapper):
    """Gives masks that the environment itself does not announce."""

    def action_masks(self):
        return np.arange(self.action_space.n) == 1


register_env("Strict-v0", Strict, max_episode_steps=LENGTH)
gym.register("StrictVector-v0", vector_entry_point=strict_vector, max_episode_steps=LENGTH)
