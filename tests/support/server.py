"""A real `rldeck up`, in processes of its own."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil

from tests.support.waiting import wait_until

ENDED = ("finished", "failed", "cancelled")
QUICK_SPEC = {
    "algo": "ppo",
    "env_id": "CartPole-v1",
    "preset": "defaults",
    "n_timesteps": 4096,
    "eval_freq": 2048,
    "n_eval_episodes": 2,
    "n_final_episodes": 2,
    "video": False,
}
_RLDECK = (sys.executable, "-m", "rldeck.cli")


class Server:
    """Keeps its port and data folder when it is stopped and started again."""

    def __init__(
        self,
        data_dir: Path,
        *,
        slots: int = 2,
        plugins: Sequence[str | Path] = (),
        port: int = 0,
        env: Mapping[str, str] | None = None,
        command: Sequence[str] = (*_RLDECK, "up"),
        cwd: Path | None = None,
    ) -> None:
        self.data_dir = data_dir
        self.port = port
        self.log_file = data_dir.with_name(f"{data_dir.name}.log")
        self._command = [*command, f"--data-dir={data_dir}", f"--slots={slots}"]
        self._command += [f"--plugin={plugin}" for plugin in plugins]
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("RLDECK_")}
        self._env |= env or {}
        self._cwd = cwd

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        self.data_dir.parent.mkdir(parents=True, exist_ok=True)
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(
                [*self._command, f"--port={self.port}"],
                env=self._env,
                cwd=self._cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            link = wait_until(self._printed_link, "the server's link", timeout=900)
        except BaseException:
            self.kill()
            raise
        self.link, self.url, self.port, self.token = link[0], link[1], int(link[2]), link[3]
        headers = {"Authorization": f"Bearer {self.token}"}
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=120, trust_env=False)
        return self

    def stop(self) -> int:
        """As Ctrl-C does. Returns the exit status."""
        self.api.close()
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        try:
            return self.process.wait(120)
        except subprocess.TimeoutExpired:
            self.kill()
            raise

    def kill(self) -> None:
        """Everything at once, as a power cut does."""
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def processes(self) -> list[psutil.Process]:
        """The launcher, and all that descends from it now."""
        if self.process.poll() is not None:
            return []
        launcher = psutil.Process(self.process.pid)
        return [launcher, *launcher.children(recursive=True)]

    @property
    def output(self) -> str:
        return self.log_file.read_text()

    @property
    def client_env(self) -> dict[str, str]:
        """The environment for a command or script that is to talk to this server."""
        return self._env | {"RLDECK_URL": self.url, "RLDECK_TOKEN": self.token}

    def get(self, path: str, **params: Any) -> Any:
        return _json(self.api.get(path, params=params or None))

    def post(self, path: str, body: object = None) -> Any:
        return _json(self.api.post(path, json=body))

    def submit(self, **fields: Any) -> Any:
        """A new experiment: `QUICK_SPEC`, with these fields laid over it."""
        return self.post("/experiments", QUICK_SPEC | fields)

    def wait(self, path: str, status: str = "finished", timeout: float = 300) -> Any:
        """The experiment, run or job at `path`, once it has the status. Any other end is an error."""

        def look() -> Any:
            thing = self.get(path)
            if thing["status"] != status and thing["status"] in ENDED:
                raise AssertionError(f"{path} is {thing['status']}, not {status}: {_causes(thing)}")
            return thing if thing["status"] == status else None

        return wait_until(look, f"{path} to be {status}", timeout)

    def train(self, **fields: Any) -> Any:
        """A finished experiment."""
        return self.wait(f"/experiments/{self.submit(**fields)['id']}")

    def _printed_link(self) -> re.Match[str] | None:
        if self.process.poll() is not None:
            raise RuntimeError(f"The server did not start:\n{self.output}")
        return re.search(r"(http://\S+:(\d+))/#token=(\S+)\n", self.output)


def _json(response: httpx.Response) -> Any:
    if response.is_error:
        raise AssertionError(
            f"{response.request.method} {response.url}: {response.status_code} {response.text}"
        )
    return response.json()


def _causes(thing: dict[str, Any]) -> str:
    parts = [thing, *thing.get("runs", [])]
    return "\n".join(cause for part in parts if (cause := part.get("traceback") or part.get("error")))
