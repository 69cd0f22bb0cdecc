"""Records an evaluation while it is played.

The actions are always kept. They are small, and give the episodes again where an environment repeats from its
seed, whatever has become of the model, and on whichever device it was run. Where that is not known, the steps
are kept too.
"""

from collections.abc import Collection, Container
from typing import Protocol

import numpy as np

from rldeck.spec import Spec
from rldeck_engine.arrays import Masks
from rldeck_engine.envs.base import Episode
from rldeck_engine.envs.families import family_of, find_env
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.envs.processed import ProcessedVecEnv
from rldeck_engine.envs.recording import Cut, Recording, Steps, fingerprint
from rldeck_engine.envs.spaces import Array, Obs, obs_parts
from rldeck_engine.envs.traits import Traits
from rldeck_engine.plugins import WRAPPERS

ROOM = 64_000_000
"""In bytes before compression: for an evaluation's actions, and again for its steps."""
_BYTES_PER_STEP = 100


class Watched(Protocol):
    """What a tape reads of a `VecEnv`."""

    n_envs: int
    pipeline: ObsPipeline
    obs: Obs
    final_obs: Obs
    masks: Masks | None
    active: Array | None
    rewards: Array
    terminated: Array
    truncated: Array
    episodes: list[Episode]

    def packed_infos(self, needed: Collection[str]) -> list[bytes]: ...

    def returns_so_far(self) -> list[float]: ...

    def traits(self) -> Traits: ...


def is_known_to_repeat(spec: Spec) -> bool:
    """Whether its episodes follow from a seed and the actions. Of a user's code, that cannot be known."""
    has_own_wrapper = any(wrapper.name in WRAPPERS.factories for wrapper in spec.hyperparams.env_wrapper)
    return family_of(find_env(spec.env_id)) is not None and not has_own_wrapper


class Tape:
    """Call `watch` after a seeded reset, `before` and `after` around a step, and `keep` for an episode."""

    def __init__(self, in_full: bool, room: int = ROOM) -> None:
        self.in_full: Container[int] | bool = in_full
        """Of which environments it keeps the steps too, from their next episodes on."""
        self._room = room
        self.rewind()

    def rewind(self) -> None:
        self.cuts: list[Cut] = []
        self._actions, self._rows = bytearray(), 0
        self._dtype: np.dtype[np.generic] | None = None
        self._episodes: dict[int, Steps] = {}
        self._sizes: dict[int, int] = {}
        self._held = 0
        self._is_full = False

    def watch(self, env: Watched, seed: int) -> None:
        while isinstance(env, ProcessedVecEnv):
            env = env.source
        self._env, self._seed, self._reset, self._traits = env, seed, self._rows, env.traits()
        self._starting = set(range(env.n_envs))
        self._begun: dict[int, tuple[int, int]] = {}
        self._takes: dict[int, _Take] = {}
        self._ended: dict[int, tuple[Cut, _Take | None]] = {}

    def before(self, actions: Array) -> None:
        if self._is_full:
            return
        if self._starting:
            self._begin(actions)
        self._actions += actions.tobytes()
        self._rows += 1
        for take in self._takes.values():
            take.before(actions)

    def _begin(self, actions: Array) -> None:
        env = self._env
        self._dtype = actions.dtype
        for index in [each for each in self._starting if env.active is None or env.active[each]]:
            self._starting.remove(index)
            self._begun[index] = self._rows, fingerprint(env.obs, index)
            if self.in_full if isinstance(self.in_full, bool) else index in self.in_full:
                self._takes[index] = _Take(env, index)

    def after(self, ended: bool) -> None:
        if self._is_full:
            return
        env = self._env
        if self._takes:
            returns = dict(enumerate(env.returns_so_far())) | {each.env: each.reward for each in env.episodes}
            infos = env.packed_infos(())
            for index, take in self._takes.items():
                take.after(returns[index], infos[index])
            self._make_room()
        for episode in env.episodes if ended else ():
            index = episode.env
            start, first = self._begun.pop(index)
            marks = episode.reward, episode.length, first, fingerprint(env.final_obs, index)
            cut = Cut(self._seed, self._reset, start, self._rows, index, *marks)
            self._ended[index] = cut, self._takes.pop(index, None)
            self._starting.add(index)
        if len(self._actions) > self._room:
            self._is_full, self._takes, self._ended = True, {}, {}

    def keep(self, episode: Episode) -> None:
        """It is one of the evaluation's, and has ended in the last step."""
        if episode.env not in self._ended:
            return
        cut, take = self._ended.pop(episode.env)
        if take:
            self._episodes[len(self.cuts)], self._sizes[len(self.cuts)] = take.finish(), take.size
            self._held += take.size
        self.cuts.append(cut)

    def _make_room(self) -> None:
        """The worst and the best episode are the likeliest to be looked at, so they are not given up."""
        while self._held + sum(take.size for take in self._takes.values()) > self._room:
            if ordinary := sorted(self._sizes, key=lambda index: (self.cuts[index].reward, index))[1:-1]:
                del self._episodes[max(ordinary)]
                self._held -= self._sizes.pop(max(ordinary))
            else:
                self._takes.popitem()

    def recording(self) -> Recording:
        env = self._env
        shape = self._rows, env.n_envs, *(env.pipeline.actions.space.shape or ())
        actions = np.frombuffer(bytes(self._actions), self._dtype).reshape(shape)
        return Recording(env.pipeline, self._traits, actions, self.cuts, self._episodes)


class _Take:
    """The steps of one environment's episode so far."""

    def __init__(self, env: Watched, index: int) -> None:
        self._env, self._index = env, index
        self._parts = [(part, bytearray()) for part in obs_parts(env.obs).values()]
        self._row_size = _BYTES_PER_STEP + sum(part[index].nbytes for part, _ in self._parts)
        self._actions, self._masks, self._infos = bytearray(), bytearray(), bytearray()
        self._outcomes: list[tuple[float, float, bool, bool]] = []
        self.size = 0

    def before(self, actions: Array) -> None:
        index = self._index
        for part, rows in self._parts:
            rows.extend(part[index].tobytes())
        self._dtype = actions.dtype
        self._actions += actions[index].tobytes()
        if self._env.masks is not None:
            self._masks += self._env.masks[index].tobytes()

    def after(self, return_so_far: float, info: bytes) -> None:
        env, index = self._env, self._index
        self._outcomes.append(
            (return_so_far, env.rewards.item(index), env.terminated.item(index), env.truncated.item(index))
        )
        self._infos += info + b"\n"
        self.size += self._row_size + len(info)

    def finish(self) -> Steps:
        env, count = self._env, len(self._outcomes)
        observations = {}
        for (key, last), (part, rows) in zip(obs_parts(env.final_obs).items(), self._parts, strict=True):
            rows.extend(last[self._index].tobytes())
            observations[key] = np.frombuffer(rows, part.dtype).reshape(-1, *part.shape[1:])
        returns, paid, terminated, truncated = np.array(self._outcomes).T
        # A difference of two totals has their rounding in it, so the reward itself counts where it fits.
        before = np.concatenate([[0.0], returns[:-1]])
        return Steps(
            observations,
            np.frombuffer(self._actions, self._dtype).reshape(
                count, *(env.pipeline.actions.space.shape or ())
            ),
            np.where(before + paid == returns, paid, returns - before),
            paid,
            terminated.astype(np.bool_),
            truncated.astype(np.bool_),
            np.frombuffer(self._masks, np.bool_).reshape(count, len(self._masks) // count),
            np.frombuffer(self._infos, np.uint8),
        )
