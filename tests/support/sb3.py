"""The peer of each algorithm in Stable-Baselines3 or sb3-contrib."""

import pytest


def sb3_class(algo):
    name, sb3 = algo.upper(), pytest.importorskip("stable_baselines3")
    return getattr(sb3, name, None) or getattr(pytest.importorskip("sb3_contrib"), name)
