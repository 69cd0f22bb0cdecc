"""An exception as a user should read it: its message, and the line of their own code."""

import sysconfig
import traceback
from pathlib import Path

import gymnasium as gym
import numpy as np

from rldeck import spec
from rldeck.spec import SpecError
from rldeck_engine.envs.base import EnvError
from rldeck_engine.envs.recipe import describe
from rldeck_engine.plugins import PluginError

_PACKAGES = (Path(gym.__file__), Path(np.__file__), Path(spec.__file__).parent, Path(__file__).parent)
_NEVER_THEIRS = ("<", *(f"{file.parent}/" for file in _PACKAGES))
_INSTALLED = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


def explain(error: BaseException) -> str:
    """A line of an installed package is named only where no other is, since a plugin may be one."""
    if isinstance(error, SpecError | PluginError):
        return str(error)
    message = str(error) if isinstance(error, EnvError) else describe(error)
    frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
    others = [frame for frame in frames if not frame.filename.startswith(_NEVER_THEIRS)]
    own = [frame for frame in others if not frame.filename.startswith(_INSTALLED)] or others
    return f"{message} (in {own[-1].name}, {own[-1].filename} line {own[-1].lineno})" if own else message
