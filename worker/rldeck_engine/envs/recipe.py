"""How to make one wrapped Gymnasium environment, here or in another process."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from rldeck.spec import Spec
from rldeck.spec.stock_wrappers import find_stock_wrapper
from rldeck.spec.time_limits import evaluation_cut
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.carryover import FreshWorld, is_plain
from rldeck_engine.envs.checked import Checked, check_beneath_limits
from rldeck_engine.envs.data_files import with_data_files
from rldeck_engine.envs.families import family_of, find_env, is_game, prepare_for
from rldeck_engine.envs.masks import keeping_masks
from rldeck_engine.envs.monitor import Monitor
from rldeck_engine.envs.single import SingleEnv
from rldeck_engine.envs.spaces import Env
from rldeck_engine.envs.stock_wrappers import wrap_in_stock
from rldeck_engine.envs.wrappers import BUILT_IN_WRAPPERS
from rldeck_engine.plugins import WRAPPERS

NO_LIMIT = 2**31 - 1
"""The time limit for vector environments, which have no way to say that there is none."""


class ConstructorError(EnvError):
    """An environment's constructor raised an exception."""


class _Cut(TimeLimit[Any, Any]):
    """A time limit that the wrappers above it cannot read, since training had none for them to read."""

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]  # read-only in every wrapper
        return self.env.spec


@dataclass(frozen=True)
class EnvRecipe:
    registration: EnvSpec
    kwargs: dict[str, Any]
    wrappers: tuple[tuple[str, Callable[..., Env], dict[str, Any]], ...]
    cut: int | None = None
    """The steps of the bare environment after which an episode ends, where training has no time limit."""
    keeps_masks: bool = False

    @classmethod
    def of(cls, spec: Spec, env_kwargs: Mapping[str, Any], must_end: bool = False) -> Self:
        registration = find_env(spec.env_id)
        named = spec.hyperparams.env_wrapper
        kwargs = dict(env_kwargs)
        if is_game(registration):
            if named and named[0].name == "atari":
                # The wrapper reads the screen itself, so the game is asked for its cheapest observation.
                kwargs["obs_type"] = "ram"
            if isinstance(kwargs.get("frameskip"), list):  # ALE takes a range as a tuple only.
                kwargs["frameskip"] = tuple(kwargs["frameskip"])
        trains_unlimited = registration.entry_point and _time_limit(registration, spec.env_kwargs) is None
        cut = _time_limit(registration, kwargs) if trains_unlimited else None
        if cut:
            kwargs["max_episode_steps"] = -1
        elif must_end:
            cut = default_cut(spec, env_kwargs)
        wrappers = tuple((wrapper.name, _find_wrapper(wrapper.name), wrapper.kwargs) for wrapper in named)
        return cls(registration, kwargs, wrappers, cut, bool(spec.hyperparams.masking))

    @property
    def step_limit(self) -> int | None:
        """The most steps that the bare environment takes in an episode."""
        return self.cut or _time_limit(self.registration, self.kwargs)

    def make(self) -> Env:
        if self.registration.entry_point is None:
            return SingleEnv(self.make_vector(1))
        env_id = self.registration.id
        prepare_for(self.registration)
        kwargs = with_data_files(self.kwargs)
        try:
            env = gym.make(self.registration, **{**kwargs, "disable_env_checker": True})
        except Exception as error:
            lacks_one = isinstance(error, TypeError) and re.search(r"missing \d+ required", str(error))
            advice = ". Give it in env_kwargs." if lacks_one else ""
            raise ConstructorError(f"{env_id} could not be made: {describe(error)}{advice}") from error
        try:
            return self._wrapped(env)
        except BaseException:
            env.close()
            raise

    def _wrapped(self, env: Env) -> Env:
        env_id = self.registration.id
        from_plugins = any(name in WRAPPERS.factories for name, _, _ in self.wrappers)
        if family_of(self.registration) is None and not is_plain(env):
            env = check_beneath_limits(env, env_id, observations=not from_plugins)
        if self.cut:
            env = (_Cut if self.wrappers else TimeLimit)(env, self.cut)
        if self.registration.entry_point in FreshWorld.ENTRY_POINTS:
            env = FreshWorld(env)
        if self.wrappers:
            env = Monitor(env)
        for name, wrap, kwargs in self.wrappers:
            try:
                env = keeping_masks(partial(wrap, **kwargs), env) if self.keeps_masks else wrap(env, **kwargs)
            except Exception as error:
                raise EnvError(f"The wrapper {name} does not fit {env_id}: {describe(error)}") from error
        return Checked(env, f"{env_id} under its wrappers") if from_plugins else env

    def make_copies(self, count: int) -> list[Env]:
        """If one fails, those before it are closed, since they may hold a port or a licence."""
        copies = [self.make()]
        try:
            if count > 1 and allows_one_instance(copies[0]):
                raise EnvError(f"{self.registration.id} allows only one instance. Set n_envs to 1.")
            while len(copies) < count:
                copies.append(self.make())
        except BaseException as error:
            for env in copies:
                env.close()
            if isinstance(error, ConstructorError):
                error.add_note(f"That was copy {len(copies) + 1}. If it allows only one, set n_envs to 1.")
            raise
        return copies

    def make_vector(self, n_envs: int) -> Any:
        env_id = self.registration.id
        if self.wrappers:
            raise EnvError(f"Wrappers apply to single environments, so not to the vector form of {env_id}")
        if is_game(self.registration):
            raise EnvError(f"The vector form of {env_id} has preprocessing of its own. Use envpool instead.")
        kwargs = with_data_files(self.kwargs)
        # `gymnasium.make` reads None as the id's limit and -1 as none. A vector form gets them as they are.
        if kwargs.pop("max_episode_steps", None) is not None:
            kwargs["max_episode_steps"] = self.step_limit or NO_LIMIT
        try:
            return gym.make_vec(self.registration, n_envs, "vector_entry_point", **kwargs)
        except Exception as error:
            message = f"The vector form of {env_id} could not be made: {describe(error)}"
            raise ConstructorError(message) from error


def _find_wrapper(name: str) -> Callable[..., Env]:
    if name in BUILT_IN_WRAPPERS:
        return BUILT_IN_WRAPPERS[name]
    if name not in WRAPPERS.factories and (stock := find_stock_wrapper(name)):
        return partial(wrap_in_stock, stock)
    return WRAPPERS.get(name)


def allows_one_instance(env: Env) -> bool:
    """Whether it says so, as one must whose second instance would hang or take over from the first."""
    return bool(env.unwrapped.metadata.get("single_instance"))


def default_cut(spec: Spec, env_kwargs: Mapping[str, Any]) -> int | None:
    """The step at which an evaluation ends an episode that nothing else is known to end."""
    registration = find_env(spec.env_id)
    # Atari games state theirs in frames.
    has_own_limit = registration.max_episode_steps or registration.kwargs.get("max_num_frames_per_episode")
    return None if registration.entry_point is None or has_own_limit else evaluation_cut(spec, env_kwargs)


def _time_limit(registration: EnvSpec, kwargs: Mapping[str, Any]) -> int | None:
    limit = kwargs.get("max_episode_steps") or registration.max_episode_steps
    return None if limit == -1 else limit


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
