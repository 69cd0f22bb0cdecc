"""Ending all that a script has started, also what has left its process group or lost its parent."""

import ctypes
import os
import sys
import time
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_LOOK_SECONDS = 0.02
_SECONDS_TO_DIE = 10


def adopt_orphans() -> None:
    """So that they stay this process's descendants."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants(grace_seconds: float) -> None:
    """Asks them, and kills those that are left after that time."""
    known = _living(set())
    for process in known:
        with suppress(psutil.Error):
            process.terminate()
    kill_at = time.monotonic() + grace_seconds
    while (known := _living(known)) and time.monotonic() < kill_at + _SECONDS_TO_DIE:
        for process in known if time.monotonic() >= kill_at else ():
            with suppress(psutil.Error):
                process.kill()
        time.sleep(_LOOK_SECONDS)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _living(known: set[psutil.Process]) -> set[psutil.Process]:
    found = set()
    for process in known.union(psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.add(process)
    return found
