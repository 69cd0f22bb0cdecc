"""rldeck as a user runs it: a real server, and experiments posted to its API."""

import os
import platform
import signal
import tempfile
from collections.abc import Iterator, Set
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tests.support.server import Server
from tests.support.waiting import wait_until

Json = dict[str, Any]

_PACKAGES = ("rldeck", "numba", "numpy", "torch", "gymnasium")
_A_DAY = 86_400


@contextmanager
def pinned(cores: Set[int]) -> Iterator[None]:
    """Processes that are started inside run on these cores only."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def serve(slots: int, data_dir: Path | None = None, **options: Any) -> Iterator[Server]:
    """A server whose worker is ready; in a temporary folder unless one is given."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped with us
    with (
        tempfile.TemporaryDirectory(prefix="rldeck-benchmark-") as scratch,
        Server((data_dir or Path(scratch, "data")).resolve(), slots=slots, **options) as server,
    ):
        wait_until(lambda: server.get("/health")["workers"], "a worker", timeout=900)
        yield server


def running(checkout: Path) -> dict[str, str]:
    """The variables with which a server runs another checkout's code."""
    return {"PYTHONPATH": os.pathsep.join(str(checkout.resolve() / each) for each in ("backend", "worker"))}


def has_ended(thing: Json) -> bool:
    return thing["status"] not in ("queued", "running")


def finished(server: Server, experiment: Json) -> Json:
    """The experiment once it has ended. Asks seldom, since the API may share its core with the training."""

    def look() -> Json | None:
        current: Json = server.get(f"/experiments/{experiment['id']}")
        return current if has_ended(current) else None

    result = wait_until(look, "the experiment to end", timeout=_A_DAY, every=1)
    for run in result["runs"]:
        if run["status"] != "finished":
            raise SystemExit(f"Seed {run['seed']} of {result['name']} is {run['status']}: {run['error']}")
    return result


def seconds_between(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def describe_machine() -> Json:
    processor = platform.processor()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        pairs = (line.partition(":") for line in cpuinfo.read_text().splitlines())
        fields = {name.strip(): value.strip() for name, _, value in pairs}
        processor = fields.get("model name", processor)
        if "avx512f" in fields.get("flags", "").split():
            processor += " with AVX-512"
    return {
        "processor": processor,
        "cores": os.cpu_count(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
    }
