"""The video of a recorded episode: its actions are played again, in an environment that draws."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from rldeck.spec import Spec
from rldeck.spec.video import VideoOptions
from rldeck_engine.envs.carryover import reset_with_seed
from rldeck_engine.envs.global_generators import OwnGenerators
from rldeck_engine.envs.recording import Recording, fingerprint, same_return
from rldeck_engine.envs.spaces import Array, allocate, copy_obs
from rldeck_engine.rendering.film import Video, film
from rldeck_engine.rendering.stage import Stage
from rldeck_engine.traces.replaying import TraceError, not_repeated


def film_episode(
    spec: Spec, recording: Recording, index: int, path: Path, options: VideoOptions, pause: Callable[[], None]
) -> Video:
    """With `fps`, frame n shows what the agent acted on in step n, and one more shows the end."""
    with OwnGenerators().in_place():
        stage = Stage(spec, {})
    stage.env = env = _Replayed(stage, spec, recording, index, pause)
    with closing(env), OwnGenerators(recording.cuts[index].seed).in_place():
        video = film(stage, lambda *_: env.next_action(), path, options, pause)
    if not video.returns:
        raise TraceError(video.note)
    if not env.has_ended_alike:
        raise not_repeated(spec, "the same actions lead to other observations or rewards")
    return video


class _Replayed(gym.Wrapper[Any, Any, Any, Any]):
    """Its first reset plays the episodes before that one."""

    def __init__(
        self, stage: Stage, spec: Spec, recording: Recording, index: int, pause: Callable[[], None]
    ) -> None:
        super().__init__(stage.env)
        self._monitor, self._spec, self._pause = stage.monitor, spec, pause
        self._pipeline, self._cut = recording.pipeline, recording.cuts[index]
        self._actions = self._own_actions(recording.actions[self._cut.reset : self._cut.end, self._cut.env])
        self._row = self._cut.reset
        self._obs: Any = None
        self.has_ended_alike = False

    def _own_actions(self, actions: Array) -> Iterator[Any]:
        converted = self._pipeline.actions(actions)
        return iter(converted.tolist() if isinstance(self.action_space, spaces.Discrete) else converted)

    def next_action(self) -> Any:
        if self._row == self._cut.end:
            raise not_repeated(self._spec, "it no longer ends where it did")
        self._row += 1
        return next(self._actions)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if seed is None:
            self._obs, info = self.env.reset()
            return self._obs, info
        self._obs, _ = reset_with_seed(self.env, self._cut.seed + self._cut.env)
        while self._row < self._cut.start:
            self._pause()
            if any(self.step(self.next_action())[2:4]):
                self.reset()
        if self._fingerprint(self._obs) != self._cut.first_obs:
            raise not_repeated(self._spec, "it starts with another observation")
        return self._obs, {}

    def step(self, action: Any) -> Any:
        obs, _, terminated, truncated, _ = result = self.env.step(action)
        if self._row == self._cut.end and (terminated or truncated):
            is_alike = same_return(self._monitor.reward, self._cut.reward)
            self.has_ended_alike = is_alike and self._fingerprint(obs) == self._cut.last_obs
        return result

    def _fingerprint(self, obs: Any) -> int:
        batch = allocate(self._pipeline.observation_space, 1)
        copy_obs(batch, self._pipeline.adapter(obs))
        return fingerprint(batch, 0)
