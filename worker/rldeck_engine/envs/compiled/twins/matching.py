"""Whether a twin still does what the installed Gymnasium does."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rldeck_engine.envs.compiled.base import PlainEnv
from rldeck_engine.envs.compiled.twins.twin import Twin

_STARTS, _STEPS = 2, 48
_PARTS = ("observation", "reward", "terminated", "truncated")


def mismatch(twin: Twin, original: Any) -> str | None:
    """What first differs between the two, from the same seeds and in states all over their range.

    The twin runs as Python here, so that a worker can list it without compiling it.
    """
    if (twin.observation_space, twin.action_space) != (original.observation_space, original.action_space):
        return "spaces"
    plain, rng, space = PlainEnv(twin), np.random.default_rng(0), twin.action_space
    for seed in range(_STARTS):
        if not _same(plain.reset(seed=seed)[0], original.reset(seed=seed)[0]):
            return "first observation"
    for _ in range(_STEPS):
        vars(twin).update(twin.scatter(original, rng))
        if isinstance(space, spaces.Box):
            action: Any = rng.uniform(space.low, space.high).astype(np.float32)
        else:
            action = int(rng.integers(getattr(space, "n")))  # noqa: B009
        *ours, our_info = plain.step(action)
        *theirs, their_info = original.step(action)
        for part, a, b in zip(_PARTS, ours, theirs, strict=True):
            if not _same(a, b):
                return part
        if our_info.keys() != their_info.keys() or not all(
            _same(our_info[k], their_info[k]) for k in our_info
        ):
            return "info"
        if theirs[2] and not _same(plain.reset()[0], original.reset()[0]):
            return "first observation"
    return None


def _same(ours: Any, theirs: Any) -> bool:
    """Up to the rounding of a float32, since sines differ in their last bit between libraries."""
    a, b = np.ravel(ours).tolist(), np.ravel(theirs).tolist()
    return len(a) == len(b) and all(abs(x - y) <= 1e-7 + 1e-6 * abs(y) for x, y in zip(a, b, strict=True))
