"""A process that the launcher keeps running."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

from rldeck.errors import UserError
from rldeck.process import LAUNCHED_VARIABLE

logger = logging.getLogger(__name__)

_MAX_QUICK_DEATHS = 5
_QUICK_SECONDS = 30


class Child:
    """It loads its code at once, and waits for `release` before it touches the stores."""

    def __init__(
        self, name: str, command: Sequence[str], environment: Mapping[str, str], inherit: Sequence[int] = ()
    ) -> None:
        self.name = name
        self._command = command
        self._environment = {**environment, LAUNCHED_VARIABLE: "1"}
        self._inherit = inherit
        self._quick_deaths = 0
        self._start()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def fatal_signal(self) -> str:
        """A sentence if a signal ended it, since it then had no chance to say why."""
        status = self._process.returncode or 0
        return f" It was ended by a signal: {signal.strsignal(-status)}." if status < 0 else ""

    def release(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), b"\n")

    def restart_if_dead(self) -> None:
        if self.running:
            return
        quick = time.monotonic() - self._started < _QUICK_SECONDS
        self._quick_deaths = self._quick_deaths + 1 if quick else 0
        if self._quick_deaths >= _MAX_QUICK_DEATHS:
            raise UserError(f"The {self.name} keeps dying. The cause should be above.")
        logger.warning("The %s ended with status %d. Starting it again.", self.name, self._process.returncode)
        self.kill()
        self._start()
        self.release()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        """Ends the process, what it left in its group, and its jobs, which have groups of their own."""
        with suppress(psutil.NoSuchProcess):
            for each in psutil.Process(self._process.pid).children(recursive=True) if self.running else []:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def _start(self) -> None:
        self._started = time.monotonic()
        # In a session of its own, so that Ctrl-C reaches the launcher alone, which stops the rest in order.
        self._process = subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.PIPE,
            pass_fds=self._inherit,
            start_new_session=True,
        )
