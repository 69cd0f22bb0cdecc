"""What a bundle holds."""

from __future__ import annotations

import platform
from dataclasses import dataclass, field

import gymnasium
import numpy as np

import rldeck
from rldeck.spec import Spec
from rldeck_engine.arrays import Floats
from rldeck_engine.code.running import pinned_here
from rldeck_engine.envs.pipeline import ObsPipeline
from rldeck_engine.nets.architecture import Architecture


@dataclass(frozen=True)
class Score:
    """A mean return. It has a `seed` when an evaluation measured it, which can then be repeated."""

    mean: float
    std: float | None = None
    episodes: int | None = None
    success_rate: float | None = None
    seed: int | None = None
    deterministic: bool | None = None


def package_versions() -> dict[str, str]:
    versions = {"rldeck": rldeck.__version__, "gymnasium": gymnasium.__version__, "numpy": np.__version__}
    return versions | {"python": platform.python_version()}


def _pinned_plugins() -> dict[str, str]:
    pinned = pinned_here()
    return dict(pinned.digests) if pinned else {}


@dataclass(frozen=True, kw_only=True)
class Bundle:
    spec: Spec
    """With the environment's id, arguments and wrappers."""
    architecture: Architecture
    weights: dict[str, Floats]
    pipeline: ObsPipeline
    """The wrapped environment's spaces, frame stacking, and this checkpoint's normaliser."""
    step: int = 0
    episodes: int = 0
    seed: int = 0
    compute: str = "auto"
    """The learner that trained it, which is also the one that plays it."""
    exploration_rate: float = 0.0
    """An epsilon-greedy policy's epsilon at this step, for actions that are not deterministic."""
    score: Score | None = None
    versions: dict[str, str] = field(default_factory=package_versions)
    plugins: dict[str, str] = field(default_factory=_pinned_plugins)
    """The digest of each plugin that it was trained with, by name. A script's model has none."""
