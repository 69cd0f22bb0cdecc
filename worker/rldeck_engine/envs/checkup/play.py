"""A random policy's steps, and the figures that they give."""

import math
import zlib
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
from gymnasium import spaces

from rldeck.spec.env_report import Scale
from rldeck_engine.envs.base import EnvError, Episode, VecEnv
from rldeck_engine.envs.masks import MaskFormat, random_action
from rldeck_engine.envs.spaces import Array, describe_space, obs_parts, space_parts

_BLOCK_STEPS = 25


class Tally:
    """Running figures, since pictures are too large to keep."""

    def __init__(self) -> None:
        self._count, self._sum, self._squares = 0, 0.0, 0.0
        self._low, self._high = math.inf, -math.inf

    def add(self, values: Array) -> None:
        values = values.astype(np.float64)
        self._count += values.size
        self._sum += float(values.sum())
        self._squares += float(np.square(values).sum())
        self._low, self._high = min(self._low, float(values.min())), max(self._high, float(values.max()))

    @property
    def scale(self) -> Scale | None:
        if not self._count:
            return None
        mean = self._sum / self._count
        std = math.sqrt(max(self._squares / self._count - mean**2, 0))
        return Scale(low=self._low, high=self._high, mean=mean, std=std)


@dataclass
class Play:
    """What one environment gave for `actions`."""

    actions: list[Array] = field(default_factory=list)
    digests: list[int] = field(default_factory=list)
    """Of each step's answer, to compare another play with."""
    seconds: list[float] = field(default_factory=list)
    """Of each step, in the environment alone."""
    observations: dict[str, Tally] = field(default_factory=dict)
    rewards: Tally = field(default_factory=Tally)
    valid: Tally = field(default_factory=Tally)
    """The masks, if it gives any."""
    episodes: list[Episode] = field(default_factory=list)
    outside: dict[str, str] = field(default_factory=dict)
    """For each Box whose bounds were passed, the first value that did so."""

    @property
    def steps_per_second(self) -> float:
        """The median over blocks of steps, so that other work on the machine hardly counts."""
        blocks = np.array_split(self.seconds, max(len(self.seconds) // _BLOCK_STEPS, 1))
        return 1 / max(float(np.median([block.mean() for block in blocks])), 1e-9)


def play_randomly(env: VecEnv, steps: int, seconds: float) -> Play:
    """From a reset, for that many steps or about that long."""
    play = Play(observations={key: Tally() for key in obs_parts(env.obs)})
    rng, deadline = np.random.default_rng(0), perf_counter() + seconds
    env.reset()
    _note_observation(play, env)
    while len(play.actions) < steps and (not play.actions or perf_counter() < deadline):
        play.actions.append(action := _random_action(env, rng))
        if env.masks is not None:
            play.valid.add(env.masks)
        play.seconds.append(_timed_step(env, action))
        play.digests.append(digest(env))
        play.episodes += env.pop_episodes()
        _note_observation(play, env)
        _require_finite(play, "a reward", env.rewards)
        play.rewards.add(env.rewards)
    if sum(play.seconds) < 1:  # The tallies between such quick steps leave the processor's caches cold.
        play.seconds = [
            _timed_step(env, _random_action(env, rng) if env.masks is not None else action)
            for action in play.actions
        ]
    return play


def _timed_step(env: VecEnv, action: Array) -> float:
    started = perf_counter()
    env.step(action)
    return perf_counter() - started


def is_valid(env: VecEnv, action: Array) -> bool:
    """One that was valid in another play need not be, if the two have gone apart."""
    return env.masks is None or MaskFormat(env.action_space).allows(env.masks[0], action[0])


def digest(env: VecEnv) -> int:
    masks = [] if env.masks is None else [env.masks]
    arrays = (*obs_parts(env.obs).values(), *masks, env.rewards, env.terminated, env.truncated)
    return zlib.crc32(b"".join(array.tobytes() for array in arrays))


def _random_action(env: VecEnv, rng: np.random.Generator) -> Array:
    space = env.action_space
    if env.masks is not None:
        return np.array([random_action(space, env.masks[0], rng)])
    if isinstance(space, spaces.Box):
        info = describe_space(space)
        if info.bounded and not info.huge_bounds:
            values = rng.uniform(space.low, space.high, space.shape)
        else:  # as a new policy acts
            values = rng.normal(size=space.shape)
        values = values if np.issubdtype(space.dtype, np.floating) else np.rint(values)
        return np.clip(values, space.low, space.high).astype(space.dtype)[None]
    choices = getattr(space, "nvec", 2 if isinstance(space, spaces.MultiBinary) else getattr(space, "n", 2))
    return rng.integers(choices, size=(1, *(space.shape or ()))).astype(space.dtype)


def _note_observation(play: Play, env: VecEnv) -> None:
    parts = space_parts(env.observation_space)
    if play.actions and (env.terminated[0] or env.truncated[0]):
        for values in obs_parts(env.final_obs).values():
            _require_finite(play, "an observation", values)
    for key, values in obs_parts(env.obs).items():
        _require_finite(play, "an observation", values)
        play.observations[key].add(values)
        space = parts[key]
        if key not in play.outside and isinstance(space, spaces.Box):
            for place in np.argwhere((values[0] < space.low) | (values[0] > space.high))[:1].tolist():
                value, low, high = (each[tuple(place)] for each in (values[0], space.low, space.high))
                play.outside[key] = f"{key}{place} was {value:g}, and its bounds are {low:g} and {high:g}"


def _require_finite(play: Play, what: str, values: Array) -> None:
    if not np.isfinite(values).all():
        kind = "NaN" if np.isnan(values).any() else "infinite, or too large for float32"
        raise EnvError(f"At step {len(play.actions):,}, the environment gave {what} that is {kind}.")
