"""The algorithms, a folder each, and the base classes of a user's own.

A folder's `__init__.py` registers its algorithm as a plugin would, so adding one changes no list.
"""

import pkgutil
from importlib import import_module

from rldeck_engine.algorithms.base import Algorithm, Stats
from rldeck_engine.algorithms.definition import Setup
from rldeck_engine.algorithms.off_policy import ContinuousAlgorithm, OffPolicyAlgorithm
from rldeck_engine.algorithms.on_policy import ActorCriticAlgorithm, OnPolicyAlgorithm
from rldeck_engine.buffers.rollout import Rollout
from rldeck_engine.nets.batches import Samples, Transitions

__all__ = [
    "ActorCriticAlgorithm",
    "Algorithm",
    "ContinuousAlgorithm",
    "OffPolicyAlgorithm",
    "OnPolicyAlgorithm",
    "Rollout",
    "Samples",
    "Setup",
    "Stats",
    "Transitions",
]

for _found in pkgutil.iter_modules(__path__, f"{__name__}."):
    if _found.ispkg:
        import_module(_found.name)
