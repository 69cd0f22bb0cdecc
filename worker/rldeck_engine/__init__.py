"""The reinforcement-learning library behind rldeck. It needs no server: see docs/engine.md.

Names are imported on first use, so that plugins and environment subprocesses load neither numba nor torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rldeck_engine.errors import BundleError, CheckpointError, DivergenceError, MismatchError
    from rldeck_engine.training.callbacks.base import Callback
    from rldeck_engine.training.evaluation import Evaluation
    from rldeck_engine.training.policy import Policy, load_policy
    from rldeck_engine.training.supervision import (
        CheckpointFolder,
        CheckpointKind,
        MemoryWriter,
        Supervisor,
        Writer,
    )
    from rldeck_engine.training.trainer import Result, Trainer
    from rldeck_engine.training.warming import warm_up

__all__ = [
    "BundleError",
    "Callback",
    "CheckpointError",
    "CheckpointFolder",
    "CheckpointKind",
    "DivergenceError",
    "Evaluation",
    "MemoryWriter",
    "MismatchError",
    "Policy",
    "Result",
    "Supervisor",
    "Trainer",
    "Writer",
    "load_policy",
    "warm_up",
]

_MODULES = {
    "training.callbacks.base": ("Callback",),
    "errors": ("BundleError", "CheckpointError", "DivergenceError", "MismatchError"),
    "training.evaluation": ("Evaluation",),
    "training.policy": ("Policy", "load_policy"),
    "training.supervision": ("CheckpointFolder", "CheckpointKind", "MemoryWriter", "Supervisor", "Writer"),
    "training.trainer": ("Result", "Trainer"),
    "training.warming": ("warm_up",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
