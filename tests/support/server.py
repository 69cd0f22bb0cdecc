"""A real `rldeck up`, in processes of its own."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from tests.support import forking
from tests.support.api import ApiCalls, plain_environment
from tests.support.waiting import wait_until

PLUGINS = sorted((Path(__file__).parent / "plugins").glob("*.py"))
RLDECK = (sys.executable, "-m", "rldeck.cli")


class Server(ApiCalls):
    """Keeps its port and data folder when it is stopped and started again."""

    starts_servers = True

    def __init__(
        self,
        data_dir: Path,
        *,
        slots: int = 2,
        plugins: Sequence[str | Path] = (),
        port: int = 0,
        env: Mapping[str, str] | None = None,
        command: Sequence[str] = (*RLDECK, "up"),
        cwd: Path | None = None,
        fresh: bool = False,
    ) -> None:
        self.data_dir = data_dir
        self.port = port
        self.log_file = data_dir.with_name(f"{data_dir.name}.log")
        self._command = [*command, f"--data-dir={data_dir}", f"--slots={slots}"]
        self._command += [f"--plugin={plugin}" for plugin in plugins]
        self._env = plain_environment() | dict(env or {})
        self._cwd, self._fresh = cwd, fresh

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        self.data_dir.parent.mkdir(parents=True, exist_ok=True)
        self.log_file.write_text("")
        command = [*self._command, f"--port={self.port}"]
        self.process = forking.start(command, self._env, self.log_file, self._cwd, fresh=self._fresh)
        try:
            link = wait_until(self._printed_link, "the server's link", timeout=900)
        except BaseException:
            self.kill()
            raise
        self.link, self.port = link[0], int(link[2])
        self.connect(link[1], link[3])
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

    def _printed_link(self) -> re.Match[str] | None:
        if self.process.poll() is not None:
            raise RuntimeError(f"The server did not start:\n{self.output}")
        return re.search(r"(http://\S+:(\d+)\S*)/#token=(\S+)\n", self.output)
