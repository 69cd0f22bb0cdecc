"""The set-up for many machines, on one: parts that share only a database, a broker and an artifact store."""

import secrets
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import httpx
import psutil

from tests.support import forking
from tests.support.api import NO_TLS, ApiCalls, plain_environment
from tests.support.commands import run_command
from tests.support.ports import free_port
from tests.support.server import PLUGINS, RLDECK
from tests.support.waiting import wait_until


class Part:
    """One `rldeck api` or `rldeck worker`, with a data folder of its own, as on another host."""

    def __init__(self, folder: Path, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        self.log_file = folder.with_name(f"{folder.name}.log")
        self._command = [*RLDECK, *arguments, f"--data-dir={folder}"]
        self._env = env
        self.start()

    def start(self) -> None:
        self.process = forking.start(self._command, self._env, self.log_file)

    def restart_if_dead(self) -> None:
        if self.process.poll() is not None:
            self.start()

    def processes(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                return [top := psutil.Process(self.process.pid), *top.children(recursive=True)]
        return []

    def stop(self) -> None:
        left = self.processes()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(90)
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Lab(ApiCalls):
    """`settings` names the database, the broker and the artifact store."""

    starts_servers = True

    def __init__(self, folder: Path, settings: Mapping[str, str]) -> None:
        self._folder = folder
        self._env = plain_environment() | {"RLDECK_TOKEN": secrets.token_hex(16), **settings}
        self.apis: list[Part] = []
        self.workers: list[Part] = []

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        self.run("migrate")
        self.connect(self.add_api(), self._env["RLDECK_TOKEN"])
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()
        for part in (*self.workers, *self.apis):
            part.stop()

    def run(self, *arguments: str) -> None:
        status, _, err = run_command(*arguments, f"--data-dir={self._folder / 'operator'}", **self._env)
        assert status == 0, err

    def add_api(self) -> str:
        port = free_port()
        self.apis.append(Part(self._folder / f"api-{len(self.apis)}", ["api", f"--port={port}"], self._env))
        wait_until(lambda: _health(f"http://127.0.0.1:{port}"), "the API")
        return f"http://127.0.0.1:{port}"

    def add_worker(self, slots: int = 1, plugins: Sequence[Path] = PLUGINS) -> Part:
        arguments = ["worker", f"--slots={slots}", *(f"--plugin={plugin}" for plugin in plugins)]
        self.workers.append(Part(self._folder / f"worker-{len(self.workers)}", arguments, self._env))
        return self.workers[-1]

    def run_batch_worker(self) -> None:
        """One with no plugins, until it has nothing to do."""
        worker = Part(self._folder / "batch-worker", ["worker", "--slots=1", "--exit-when-idle=0"], self._env)
        try:
            assert worker.process.wait(300) == 0, worker.log_file.read_text()
        finally:
            worker.stop()

    def wait_for_workers(self, count: int) -> None:
        wait_until(lambda: (_health(self.url) or {}).get("workers") == count, f"{count} workers", timeout=600)

    def processes(self) -> list[psutil.Process]:
        return [process for part in (*self.workers, *self.apis) for process in part.processes()]


def _health(url: str) -> dict[str, object] | None:
    with suppress(httpx.HTTPError):
        return dict(
            httpx.get(f"{url}/api/v1/health", trust_env=False, verify=NO_TLS).raise_for_status().json()
        )
    return None
