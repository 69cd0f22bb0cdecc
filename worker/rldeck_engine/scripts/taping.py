"""Shows a tape the plain environment in which a script's `predict` plays, as if it were a batch of one."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rldeck_engine.arrays import Masks
from rldeck_engine.envs.base import Episode
from rldeck_engine.envs.carryover import layers
from rldeck_engine.envs.infos import pack_info
from rldeck_engine.envs.monitor import Monitor
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.envs.spaces import Array, Env, allocate, copy_obs
from rldeck_engine.envs.tape import Tape
from rldeck_engine.envs.traits import Traits, traits_of


class Taping:
    """Raises ValueError for spaces that only a script can work with, such as Text."""

    n_envs = 1

    def __init__(self, env: Env, tape: Tape) -> None:
        self.pipeline = ObsPipeline(env.observation_space, env.action_space)
        self.obs, self.final_obs = (allocate(self.pipeline.observation_space, 1) for _ in range(2))
        self.masks: Masks | None = None
        self.active: Array | None = None
        self.rewards: Array = np.zeros(1, np.float32)
        self.terminated: Array = np.zeros(1, np.bool_)
        self.truncated: Array = np.zeros(1, np.bool_)
        self.episodes: list[Episode] = []
        self._env, self._tape, self._info = env, tape, b""
        self._monitor = next(layer for layer in layers(env) if isinstance(layer, Monitor))

    def begin(self, seed: int) -> None:
        self._tape.watch(self, seed)

    def saw(self, obs: Any) -> None:
        """Before `predict` does, which may change it."""
        copy_obs(self.obs, self.pipeline.adapter(obs))

    def acted(self, action: Any, mask: Masks | None) -> None:
        adapter = self.pipeline.actions
        from_zero = np.asarray(action) if adapter.start is None else action - adapter.start
        self.masks = None if mask is None else mask[None]
        self._tape.before(np.asarray(from_zero, adapter.space.dtype)[None])

    def stepped(self, obs: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]) -> None:
        """Before the reset, which may reuse the observation's array and the info."""
        self.rewards[0], self._info = float(reward), pack_info(info, ())
        self.terminated[0], self.truncated[0] = terminated, truncated and not terminated
        if terminated or truncated:
            copy_obs(self.final_obs, self.pipeline.adapter(obs))

    def went_on(self, finished: list[Episode]) -> None:
        """After the reset, which alone shows whether a game has ended, or only a life."""
        self.episodes = finished
        self._tape.after(bool(finished))
        for episode in finished:
            self._tape.keep(episode)

    def packed_infos(self, needed: Collection[str]) -> list[bytes]:
        return [self._info]

    def returns_so_far(self) -> list[float]:
        return [self._monitor.reward]

    def traits(self) -> Traits:
        return traits_of(self._env)
