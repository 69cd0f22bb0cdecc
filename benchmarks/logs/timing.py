"""Wall and CPU time of work that spans processes."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    wall: float
    cpu: float
    """Of this process and the server's together; it says more than the wall time on a busy machine."""


def measure(work: Callable[[], object], server_pid: int | None = None) -> Cost:
    before = cpu_seconds(server_pid)
    own, began = time.thread_time(), time.perf_counter()
    work()
    wall, own = time.perf_counter() - began, time.thread_time() - own
    if server_pid:
        time.sleep(0.3)  # a job's process is counted once its parent has reaped it
    return Cost(wall, own + cpu_seconds(server_pid) - before)


def cpu_seconds(pid: int | None) -> float:
    """Of a process and all that it has started, ended or not."""
    total = 0.0
    for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)) if pid else ():
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total
