"""The peer of each algorithm in Stable-Baselines3 or sb3-contrib."""

import pytest

from rldeck.spec import BUILT_IN_ALGORITHMS


def sb3_class(algo):
    package, _, name = BUILT_IN_ALGORITHMS[algo].sb3_class.partition(".")
    return getattr(pytest.importorskip(package), name)
