"""Atari preprocessing after Mnih et al. (2015), with the frames of Stable-Baselines3's AtariWrapper."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.families import find_env, is_game
from rldeck_engine.envs.spaces import Array, Env, State

_NOOP, _FIRE, _MOVE = 0, 1, 2


def with_own_frameskip(env_id: str, env_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, stating the frames that the id itself skips. Left unstated, a spec turns those off."""
    try:
        registration = find_env(env_id)
    except EnvError:  # Resolving the spec says why.
        return dict(env_kwargs)
    skip = registration.kwargs.get("frameskip", 4) if is_game(registration) else 1
    own = {} if skip == 1 else {"frameskip": list(skip) if isinstance(skip, tuple) else skip}
    return {**own, **env_kwargs}


def opening_actions(env: Env) -> tuple[int, ...]:
    """What is played before each life. Some games wait for FIRE, and a few for one more action."""
    bare: Any = env.unwrapped
    return (_FIRE, _MOVE) if "FIRE" in bare.get_action_meanings() else ()


class AtariPreprocessing(gym.Wrapper[Array, int, Any, int]):
    """Reads the screen from the emulator, and only for the two frames of each step that are looked at.

    After a lost life, `reset` carries on with the same game.
    """

    def __init__(
        self,
        env: Env,
        noop_max: int,
        frame_skip: int,
        screen_size: int,
        terminal_on_life_loss: bool,
        clip_reward: bool,
        action_repeat_probability: float,
    ) -> None:
        super().__init__(env)
        bare: Any = env.unwrapped
        if not hasattr(bare, "ale"):
            raise ValueError("The atari wrapper needs an Atari game, such as PongNoFrameskip-v4")
        import cv2

        self._cv2 = cv2
        self._ale = bare.ale
        self._opening = opening_actions(env)
        self._noop_max, self._frame_skip, self._size = noop_max, frame_skip, screen_size
        self._lives_end_episodes, self._clip_reward = terminal_on_life_loss, clip_reward
        self._stickiness = action_repeat_probability
        self._screens = np.zeros((min(frame_skip, 2), *self._ale.getScreenDims(), 3), np.uint8)
        self._lives, self._life_lost, self._held_action = 0, False, _NOOP
        self.observation_space = spaces.Box(0, 255, (screen_size, screen_size, 1), np.uint8)

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated, info = self._play(action)
        if self._clip_reward:
            reward = float((reward > 0) - (reward < 0))
        return self._frame(), reward, terminated, truncated, info

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._life_lost &= seed is None
        self._next_life(seed)
        for action in self._opening:
            _, terminated, truncated, _ = self._play(action)
            if terminated or truncated:
                self._next_life(None)
        return self._frame(), {}

    def _next_life(self, seed: int | None) -> None:
        plays_on = False
        if self._life_lost:
            _, terminated, truncated, _ = self._repeat(_NOOP)
            plays_on = not (terminated or truncated)
        if not plays_on:
            self._new_game(seed)
        self._lives, self._life_lost = self._ale.lives(), False

    def _new_game(self, seed: int | None) -> None:
        self.env.reset(seed=seed)
        self._held_action = _NOOP
        for _ in range(self.np_random.integers(1, self._noop_max + 1) if self._noop_max else 0):
            _, _, terminated, truncated, _ = self.env.step(self._sticky(_NOOP))
            if terminated or truncated:
                self.env.reset()
        self._screens[:] = self._ale.getScreenRGB()

    def _play(self, action: int) -> tuple[float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated, info = self._repeat(action)
        before, self._lives = self._lives, self._ale.lives()
        # With no life left, some games run on for a few frames; those end by themselves.
        self._life_lost = (
            self._lives_end_episodes and 0 < self._lives < before and not (terminated or truncated)
        )
        return reward, terminated or self._life_lost, truncated, info

    def _repeat(self, action: int) -> tuple[float, bool, bool, dict[str, Any]]:
        total = 0.0
        for frames_left in range(self._frame_skip - 1, -1, -1):
            _, reward, terminated, truncated, info = self.env.step(self._sticky(action))
            total += float(reward)
            if frames_left < 2:
                self._ale.getScreenRGB(self._screens[frames_left])
            if terminated or truncated:
                break
        return total, terminated, truncated, info

    def _sticky(self, action: int) -> int:
        if not self._stickiness or self.np_random.random() >= self._stickiness:
            self._held_action = int(action)
        return self._held_action

    def _frame(self) -> Array:
        cv2 = self._cv2
        # Games draw some sprites on every other frame only.
        grey = cv2.cvtColor(np.maximum(self._screens[0], self._screens[-1]), cv2.COLOR_RGB2GRAY)
        small: Array = cv2.resize(grey, (self._size, self._size), interpolation=cv2.INTER_AREA)
        return small[:, :, None]

    def state_dict(self) -> State:
        return {"life_lost": self._life_lost, "held_action": self._held_action}

    def load_state_dict(self, state: State) -> None:
        self._life_lost, self._held_action = state["life_lost"], state["held_action"]
