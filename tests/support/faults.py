"""Things to do to a server in training, and what must hold afterwards. Tests and a benchmark share them."""

import io
import secrets
import threading
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil

from rldeck.settings import Settings
from rldeck.store import broker
from tests.support.api import ApiCalls
from tests.support.lab import Lab
from tests.support.server import Server
from tests.support.waiting import wait_until

LEASE_SECONDS = 4
STALL_SECONDS = 8
PAST_ALL_LIMITS = max(LEASE_SECONDS, STALL_SECONDS) + 1
SPEC = {
    "env_id": "FaultyCartPole-v0",
    "n_timesteps": 10_000,
    "eval_freq": 1000,
    "n_eval_episodes": 1,
    "callbacks": ["slow_checkpoint"],
    "hyperparams": {"n_steps": 256, "n_epochs": 2, "normalize": True},
}


def fault_settings(cues: Path) -> dict[str, str]:
    cues.mkdir(parents=True, exist_ok=True)
    return {
        "TEST_CUES": str(cues),
        "RLDECK_LEASE_SECONDS": str(LEASE_SECONDS),
        "RLDECK_STALL_SECONDS": str(STALL_SECONDS),
        "RLDECK_CHECKPOINT_SECONDS": "1",
    }


@contextmanager
def cue(cues: Path, name: str) -> Iterator[None]:
    (cues / name).touch()
    try:
        yield
    finally:
        (cues / name).unlink()


def deliver_ten_times(settings: Settings) -> None:
    with broker.create_app(settings) as app:
        for _ in range(10):
            app.send_task(broker.TASK, ["train"], queue="rldeck.train", task_id="the-same-message")


def queue_length(settings: Settings, queue: str) -> int:
    with broker.create_app(settings) as app, broker.connect(app) as connection:
        return broker.length(connection, queue)


def outcome(calls: ApiCalls, run_id: str) -> dict[str, Any]:
    """All of a run that does not depend on the clock."""
    tags = [item["tag"] for item in calls.get(f"/runs/{run_id}/tags")["items"]]
    series = {tag: calls.get(f"/runs/{run_id}/series", tag=tag) for tag in tags}
    kept = calls.get(f"/runs/{run_id}/checkpoints")["items"]
    weights = {}
    for name in ("best", "final"):
        response = calls.api.get(f"/runs/{run_id}/model", params={"checkpoint": name}).raise_for_status()
        with zipfile.ZipFile(io.BytesIO(response.content)) as bundle:
            weights |= {
                (name, each): bundle.read(each) for each in bundle.namelist() if "safetensors" in each
            }
    assert weights
    return {
        "steps": {tag: each["step"] for tag, each in series.items()},
        "values": {tag: each["value"] for tag, each in series.items() if not tag.startswith("time/")},
        "checkpoints": [(each["kind"], each["step"], each["score"]) for each in kept],
        "score": calls.get(f"/runs/{run_id}")["score"],
        "weights": weights,
    }


def parts(setup: Server | Lab, module: str) -> list[psutil.Process]:
    """The processes that were started as `python -m MODULE`, or forked under that name."""
    return [process for process in setup.processes() if module in _command(process)[:5]]


def job_processes(setup: Server | Lab) -> list[psutil.Process]:
    """They are the fork server's children."""
    found = []
    for worker in parts(setup, "rldeck_worker"):
        with suppress(psutil.NoSuchProcess):
            found += [job for child in worker.children() for job in child.children()]
    return found


def signal_all(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def wait_until_gone(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        wait_until(lambda process=process: not _command(process), f"{_command(process)} to end", timeout=90)


def bring_back(setup: Server | Lab) -> None:
    """What an operator's process manager would do. `rldeck up` restarts its own children."""

    def answers() -> bool:
        if isinstance(setup, Lab):
            for part in (*setup.apis, *setup.workers):
                part.restart_if_dead()
        elif setup.process.poll() is not None:
            setup.start()
        with suppress(httpx.TransportError):
            return bool(setup.api.get("/health").json().get("workers"))
        return False

    wait_until(answers, "the API and a worker")


def _command(process: psutil.Process) -> list[str]:
    """Empty for one that has ended."""
    with suppress(psutil.NoSuchProcess):
        if process.is_running():
            return (words := process.cmdline()) and [process.name(), *words]
    return []


class Script:
    """Logs 0, 1, 2... over HTTP, as a user's script would, and sends each batch until it is acknowledged."""

    def __init__(self, calls: ApiCalls) -> None:
        self._calls = calls
        self._run = calls.post("/runs", {"experiment": f"script-{secrets.token_hex(4)}", "seed": 0})["id"]
        self._acknowledged = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._log, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(120)

    def check(self) -> int:
        """No point is lost or doubled. Returns how many there are."""
        steps = self._calls.get(f"/runs/{self._run}/series", tag="count")["step"]
        assert steps
        assert steps == list(range(self._acknowledged))
        self._calls.post(f"/runs/{self._run}/finish")
        return len(steps)

    def _log(self) -> None:
        with self._calls.client(self._calls.token) as client:
            while not self._stop.wait(0.2):
                steps = list(range(self._acknowledged, self._acknowledged + 5))
                body = {"series": [{"tag": "count", "step": steps, "value": steps}]}
                while not self._sent(client, body):
                    time.sleep(0.2)
                self._acknowledged += len(steps)

    def _sent(self, client: httpx.Client, body: object) -> bool:
        headers = {"Idempotency-Key": str(self._acknowledged)}
        with suppress(httpx.TransportError):
            return client.post(f"/runs/{self._run}/metrics", json=body, headers=headers).is_success
        return False
