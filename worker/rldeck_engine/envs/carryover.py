"""The state that an environment carries from one episode into the next."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rldeck_engine.envs.checked import Checked
from rldeck_engine.envs.local_generators import LocalGenerators, seed_spaces
from rldeck_engine.envs.spaces import Env, State

_PLAIN_MODULES = ("gymnasium.envs.", "gymnasium.wrappers.common", "ale_py.", "rldeck_engine.")


def layers(env: Env) -> Iterator[Env]:
    """The wrappers from the outermost inwards, then the bare environment."""
    while isinstance(env, gym.Wrapper):
        if not isinstance(env, Checked):
            yield env
        env = env.env
    yield env


def is_plain(env: Env) -> bool:
    """Whether it is known to draw from `np_random` alone, and to leave its actions as they are."""
    return all(type(layer).__module__.startswith(_PLAIN_MODULES) for layer in layers(env))


def reset_with_seed(env: Env, seed: int) -> tuple[Any, dict[str, Any]]:
    """Begin the episode that a batch's environment begins with this seed."""
    if not is_plain(env):
        seed_spaces(layers(env), seed)
    return env.reset(seed=seed)


class Carryover:
    """The random generators, and the state of each layer that has `state_dict` and `load_state_dict`."""

    def __init__(self, env: Env) -> None:
        self._env, self._bare = env, env.unwrapped
        self._generators: LocalGenerators | None = None
        self._parts: dict[str, Any] = {
            str(depth): layer
            for depth, layer in enumerate(layers(env))
            if hasattr(type(layer), "state_dict") and hasattr(type(layer), "load_state_dict")
        }
        if hasattr(self._bare, "ale"):
            self._parts["emulator"] = _Emulator(self._bare.ale)

    def follow_generators(self) -> None:
        """Call after a seeded reset, which is where environments make generators of their own."""
        if not is_plain(self._env):
            self._parts["generators"] = self._generators = LocalGenerators(layers(self._env))

    def digest(self) -> int | None:
        """Of where those generators stand."""
        return self._generators.digest() if self._generators else None

    def state_dict(self) -> State:
        generator = self._bare.np_random
        state: State = {
            "rng": generator.bit_generator.state if isinstance(generator, np.random.Generator) else None
        }
        for name, part in self._parts.items():
            state[name] = part.state_dict()
        return state

    def load_state_dict(self, state: State) -> None:
        if state["rng"] is not None:
            self._bare.np_random.bit_generator.state = state["rng"]
        for name, part in self._parts.items():
            part.load_state_dict(state.get(name, {}))


class FreshWorld(gym.Wrapper[Any, Any, Any, Any]):
    """Gives each episode of BipedalWalker or CarRacing a new Box2D world, as LunarLander does by itself.

    A used world orders its contacts by what it held before, which no saved state can bring back.
    """

    ENTRY_POINTS = (
        "gymnasium.envs.box2d.bipedal_walker:BipedalWalker",
        "gymnasium.envs.box2d.car_racing:CarRacing",
    )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        bare: Any = self.unwrapped
        bare._destroy()
        bare.world = type(bare.world)(gravity=tuple(bare.world.gravity))
        return self.env.reset(seed=seed, options=options)


class _Emulator:
    """The Atari console, which has a generator of its own and plays on after a lost life."""

    def __init__(self, ale: Any) -> None:
        self._ale = ale

    def state_dict(self) -> State:
        return {"console": np.frombuffer(self._ale.cloneState(include_rng=True).serialize(), np.uint8)}

    def load_state_dict(self, state: State) -> None:
        from ale_py import ALEState

        self._ale.restoreState(ALEState(state["console"].tobytes()))
