"""Starts rldeck's processes as forks of one that has loaded it. Imports are three quarters of a start.

Each is still a process of its own, with its own arguments, environment and place in the tree of processes.
"""

import gc
import logging
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import dropwhile, pairwise
from multiprocessing import forkserver, resource_tracker, util
from pathlib import Path
from typing import Any, NoReturn

_CONTEXT = multiprocessing.get_context("forkserver")

allowed = False
"""Set for the tests. Benchmarks start their servers as users do."""


def start(
    command: Sequence[str], env: Mapping[str, str], log: Path, cwd: Path | None = None, *, fresh: bool = False
) -> "Fork | subprocess.Popen[bytes]":
    """In a session of its own, with its output added to `log`. A `fresh` one loads all that it needs."""
    if allowed and not fresh and sys.platform == "linux":
        return Fork(command, env, log, cwd or Path.cwd())
    with log.open("ab") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        return subprocess.Popen(command, env=env, cwd=cwd, start_new_session=True, **streams)


class Fork:
    """What the tests use of `subprocess.Popen`."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], log: Path, cwd: Path) -> None:
        _CONTEXT.set_forkserver_preload(["tests.support.loaded"])
        self._process = _CONTEXT.Process(target=_enter, args=(command, env, log, cwd))
        self._process.start()
        assert self._process.pid
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        if (status := self.poll()) is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return status


class _Popen(subprocess.Popen):
    """Python is not loaded again, unless this process has threads, which a fork would not."""

    def __init__(self, command: Any, **options: Any) -> None:
        if command[0] == sys.executable and threading.active_count() == 1:
            env, kept = options.get("env") or dict(os.environ), options.get("pass_fds", ())
            options["preexec_fn"] = partial(_start_over, command, env, kept)
        super().__init__(command, **options)


def _enter(command: Sequence[str], env: Mapping[str, str], log: Path, cwd: Path) -> NoReturn:
    os.setsid()
    os.chdir(cwd)
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for descriptor, file in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
        os.dup2(file, descriptor)
    # The three ways in which rldeck starts its other parts.
    subprocess.Popen = _Popen
    os.execve = lambda _path, command, env: _become(command, env)
    util.spawnv_passfds = lambda _path, command, kept: (
        _Popen(list(map(os.fsdecode, command)), pass_fds=list(map(int, kept))).pid
    )
    _start_over(command, env, ())


def _start_over(command: Sequence[str], env: Mapping[str, str], kept: Sequence[int]) -> NoReturn:
    """The caller's objects are never freed, or one of them might close a descriptor's next file."""
    gc.freeze()
    for low, high in pairwise([2, *sorted(each for each in kept if each > 2), os.sysconf("SC_OPEN_MAX")]):
        os.closerange(low + 1, high)
    _become(command, env)


def _become(command: Sequence[str], env: Mapping[str, str]) -> NoReturn:
    os.environ.clear()
    os.environ.update(env)
    # Without the interpreter's own flags, such as the -B that multiprocessing passes on.
    arguments = list(dropwhile(lambda word: word not in ("-m", "-c"), command))
    Path("/proc/self/comm").write_text(arguments[1] if arguments[0] == "-m" else "python")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Popen has undone this, which a new interpreter does. Without it a client that hangs up kills the server.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_IGN)
    logging.root.handlers.clear()
    forkserver._forkserver.__init__()
    resource_tracker._resource_tracker.__init__()
    status = _run(arguments)
    sys.stdout.flush()
    os._exit(status)


def _run(arguments: list[str]) -> int:
    option, target, *rest = arguments
    sys.argv = [option, *rest]
    try:
        if option == "-m":
            warnings.filterwarnings("ignore", ".*found in sys.modules", RuntimeWarning)
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            exec(target, {"__name__": "__main__"})
    except SystemExit as leaving:
        if not isinstance(leaving.code, int | None):
            print(leaving.code, file=sys.stderr)
            return 1
        return leaving.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    return 0
