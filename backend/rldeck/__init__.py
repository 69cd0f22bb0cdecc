"""rldeck: a self-hosted workbench for reinforcement-learning experiments."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rldeck.client.client import Client
    from rldeck.client.writer import Writer
    from rldeck.logs.frames import read_folder

__all__ = ["Client", "Writer", "__version__", "read_folder"]
__version__ = "0.2.0"

_HOMES = {"Client": "client.client", "Writer": "client.writer", "read_folder": "logs.frames"}


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that the command and the server's parts start without them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
