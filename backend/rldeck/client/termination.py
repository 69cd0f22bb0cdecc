"""Hearing of forks, and of SIGTERM, a scheduler's usual stop, without changing what it does."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, Protocol

from rldeck.client.tripwire import Tripwire

GRACE_SECONDS = 2.0
"""How long a process that was told to stop may wait for the server. Its points are in a file by then."""


class Listener(Protocol):
    def on_warning(self) -> None:
        """A kill may follow at any moment."""

    def on_stop(self) -> None:
        """The script's own handler is ending it."""

    def on_death(self, deadline: float) -> None:
        """The process ends when this returns, with no clean-up."""

    def on_fork(self) -> None:
        """This is a copy in a new process."""


_listeners: list[Listener] = []
_forking = threading.local()
no_fork = threading.Lock()
"""Held while a thread imports modules or loads certificates. A child would inherit their locks, and hang."""


class _Handler:
    def __init__(self, previous: Callable[[int, FrameType | None], Any] | signal.Handlers) -> None:
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        listeners = list(_listeners)
        # A handler that replaced this one may pass the signal on, and expects to live. Process 1, as in a
        # container, is not ended by a signal that it does not handle.
        is_fatal = not callable(self.previous) and signal.getsignal(number) is self and os.getpid() != 1
        try:
            _tell(listeners, is_fatal)
        finally:
            if is_fatal:
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)
        if callable(self.previous):
            try:
                self.previous(number, frame)
            except BaseException:
                for each in listeners:
                    each.on_stop()
                raise


def _tell(listeners: list[Listener], is_fatal: bool) -> None:
    for each in listeners:
        each.on_warning()
    deadline = time.monotonic() + GRACE_SECONDS
    for each in listeners if is_fatal else ():
        each.on_death(deadline)


_tripwire = Tripwire(lambda handler: _tell(list(_listeners), not callable(handler) and os.getpid() != 1))


def listen(listener: Listener) -> None:
    """Can be repeated, to get ahead of a handler that was set since."""
    if listener not in _listeners:
        _listeners.append(listener)
    previous = signal.getsignal(signal.SIGTERM)  # None for a handler that is not Python's
    if previous in (None, signal.SIG_IGN) or isinstance(previous, _Handler):
        return
    if _is_main_thread():
        _tripwire.remove()
        signal.signal(signal.SIGTERM, _Handler(previous if callable(previous) else signal.SIG_DFL))
    else:
        _tripwire.lay()


def leave(listener: Listener) -> None:
    if listener in _listeners:
        _listeners.remove(listener)
    if not _listeners and _is_main_thread():
        _restore()


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _restore() -> None:
    _tripwire.remove()
    if isinstance(handler := signal.getsignal(signal.SIGTERM), _Handler):
        signal.signal(signal.SIGTERM, handler.previous)


def _before_fork() -> None:
    no_fork.acquire()
    is_heard = bool(_listeners) or _tripwire.is_laid
    # Python forgets a signal that it has caught in a child that is not running yet, as from `terminate()`.
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]) if is_heard else None


def _after_fork() -> None:
    no_fork.release()
    if _forking.mask is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _after_fork_in_child() -> None:
    while _listeners:
        _listeners.pop().on_fork()
    _tripwire.forget_parent()
    _restore()
    _after_fork()


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
