"""The trial of a user's compiled environment: that it compiles, and then does what its Python does."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from rldeck.spec import Spec
from rldeck_engine.envs.checkup.play import Play, is_valid, play_randomly
from rldeck_engine.envs.compiled.vec_env import CompiledVecEnv
from rldeck_engine.envs.factory import make_env, make_vec_env


def try_compiled(spec: Spec, play: Play, found: dict[str, Any]) -> Iterator[str]:
    """Raises `CompileError`, and yields warnings."""
    with make_vec_env(spec.model_copy(update={"vec_env_type": "compiled"}), 0) as env:
        if not isinstance(env, CompiledVecEnv):
            yield f"It will be stepped from Python, since {env.not_compiled}."
            return
        env.reset()
        with closing(make_env(spec)) as plain:
            yield from _differences(env, plain.unwrapped, play)
        found["compiled_steps_per_second"] = play_randomly(env, len(play.actions), math.inf).steps_per_second


def _differences(env: CompiledVecEnv, plain: Any, play: Play) -> Iterator[str]:
    """Each step begins in the same state, so that rounding does not add up."""
    for step, action in enumerate(play.actions, 1):
        if not is_valid(env, action):
            return
        state = env.state_dict()
        plain.load_state_dict({name: values[0] for name, values in state["compiled"].items()})
        plain.np_random.bit_generator.state = state["generators"][0]
        expected = plain.step(action[0])
        obs = env.final_obs if env.step(action) else env.obs
        given = {"observation": obs[0], "reward": env.rewards[0], "terminated": env.terminated[0]}
        for (name, ours), theirs in zip(given.items(), expected, strict=False):
            if not np.allclose(np.ravel(ours), np.ravel(theirs), rtol=1e-4, atol=1e-6):
                yield (
                    f"At step {step:,}, its {name} was {ours} when compiled and {theirs} as Python, so a "
                    "training and its closing evaluation play different games. Look for an integer that "
                    "overflows, or a variable that is read before it is set."
                )
                return
