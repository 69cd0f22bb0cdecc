"""torch, imported when it is first used.

An algorithm's file holds its torch loss, and its fused form subclasses it. Importing torch from here spares a
fused run the seconds and the memory that torch takes to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["functional", "torch"]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # tools that inspect a module's contents ask for these
            raise AttributeError(name)
        found = vars(self)[name] = getattr(import_module(self._module), name)
        return found


if TYPE_CHECKING:
    import torch
    from torch.nn import functional
else:
    torch, functional = _Deferred("torch"), _Deferred("torch.nn.functional")
