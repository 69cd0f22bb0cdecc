"""Hearing of SIGTERM off the main thread, where Python sets no handlers.

`faulthandler` sets one from any thread, and all that it does is write to a file. Here that is a pipe, which
wakes a thread. The thread then puts the earlier handler back, and sends the signal again.
"""

import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable


class Tripwire:
    def __init__(self, on_signal: Callable[[object], None]) -> None:
        """`on_signal` is given the handler that the signal goes to afterwards."""
        self._on_signal = on_signal
        self._lock = threading.RLock()
        self._pipe: tuple[int, int] | None = None
        self._handler: object = None

    @property
    def is_laid(self) -> bool:
        return self._pipe is not None

    def lay(self) -> None:
        if sys.platform == "win32":  # which ends a process without a signal
            return
        with self._lock:
            if self._pipe:
                return
            self._pipe, self._handler = os.pipe(), signal.getsignal(signal.SIGTERM)
            os.set_blocking(self._pipe[1], False)
            threading.Thread(target=self._wait, args=self._pipe[:1], name="rldeck-term", daemon=True).start()
            # To read the stacks of other threads while they run could crash the process.
            faulthandler.register(signal.SIGTERM, self._pipe[1], all_threads=False)

    def remove(self) -> None:
        """Unless a handler has been set over it since, which taking it away would undo."""
        with self._lock:
            if self._pipe and signal.getsignal(signal.SIGTERM) is self._handler:
                faulthandler.unregister(signal.SIGTERM)
                os.close(self._pipe[1])
                self._pipe = None

    def forget_parent(self) -> None:
        """In a forked copy, whose signals would otherwise wake its parent."""
        self._lock = threading.RLock()
        self.remove()

    def _wait(self, pipe: int) -> None:
        if not os.read(pipe, 1):
            os.close(pipe)
            return
        try:
            self._on_signal(self._handler)
        finally:
            self.remove()
            os.close(pipe)
            os.kill(os.getpid(), signal.SIGTERM)
