"""`platforms.py [EXTRA...]` fails, and says why, where this Python cannot have the pinned packages."""

import importlib.util
import platform
import sys
from collections.abc import Sequence
from typing import NamedTuple

_OTHER = "Install Python 3.13, delete .venv if there is one, and run this again."
_UNPINNED = "`pip install .` in a virtual environment of your own takes other versions, which are untested."


class Machine(NamedTuple):
    python: tuple[int, ...]
    system: str
    processor: str
    release: tuple[int, ...]
    """That of macOS, or on Linux that of glibc. It is empty where Linux has another C library."""


def this_machine() -> Machine:
    library, version = platform.libc_ver()
    release = platform.mac_ver()[0] or (version if library == "glibc" else "")
    numbers = tuple(int(part) for part in release.split(".")[:2] if part)
    return Machine(sys.version_info[:2], platform.system(), platform.machine(), numbers)


def obstacle(extras: Sequence[str], machine: Machine | None = None) -> str | None:
    machine = machine or this_machine()
    return _of_rldeck(machine) or (_of_box2d(machine) if "box2d" in extras else None)


def _of_rldeck(machine: Machine) -> str | None:
    if machine.system == "Darwin" and machine.processor != "arm64":
        return (
            "PyTorch is no longer made for Macs with Intel processors, so rldeck cannot be installed on one. "
            "If this Mac has Apple silicon, name a Python that is built for it with PYTHON=/path/to/python."
        )
    if machine.system == "Linux" and machine.release < (2, 28):
        return "PyTorch needs a Linux with glibc 2.28 or newer, which Alpine and CentOS 7 do not have."
    if machine.system == "Darwin" and machine.release < (14,):
        return f"The versions that rldeck is tested with need macOS 14 or newer. {_UNPINNED}"
    if machine.python > (3, 14):
        return f"rldeck needs Python 3.11 to 3.14 for its tested versions. {_OTHER} {_UNPINNED}"
    return None


def _of_box2d(machine: Machine) -> str | None:
    lacks = "LunarLander, BipedalWalker and CarRacing need Box2D, which is not made for"
    if machine.system == "Linux" and machine.processor != "x86_64":
        return f"{lacks} Linux on {machine.processor}. All else works without the extra box2d."
    return f"{lacks} Python 3.14. {_OTHER}" if machine.python > (3, 13) else None


if __name__ == "__main__":
    if not importlib.util.find_spec("ensurepip"):
        sys.exit("This Python cannot make virtual environments. On Debian and Ubuntu, install python3-venv.")
    sys.exit(obstacle(sys.argv[1:]))
