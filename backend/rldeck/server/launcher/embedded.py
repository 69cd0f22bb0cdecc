"""The server that commands start for themselves. They share it, and it stops with the last of them.

Every command holds a share of the `users` lock. The server holds `server` for its life, and stops by
itself once it can take `users`, so that a command that is killed leaves nothing behind either.
"""

import json
import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

from rldeck import privacy
from rldeck.errors import UserError
from rldeck.process import module_command
from rldeck.server.launcher.locks import Lock, in_turn
from rldeck.server.launcher.prepare import FolderInUseError, data_dir_lock, make_data_dir
from rldeck.settings import Settings

_LOG_LINES = 20


class EmbeddedFiles:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.embedded_dir
        self.users = self.folder / "users"
        self.server = self.folder / "server"
        """Holds the server's process id."""
        self.worker = self.folder / "worker"
        """Holds the worker's arguments, once a command wants a worker."""
        self.log = self.folder / "log"

    def worker_arguments(self) -> list[str] | None:
        try:
            return list(json.loads(self.worker.read_text()))
        except (FileNotFoundError, ValueError):  # not wanted, or half written
            return None


class LocalServer:
    """The data folder's server, for as long as the context lasts: `rldeck up`, or else the embedded one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._files = EmbeddedFiles(settings)
        self._process: subprocess.Popen[bytes] | None = None
        self.is_embedded = False

    def __enter__(self) -> Self:
        make_data_dir(self._settings)
        privacy.make_folder(self._files.folder)
        self._users = Lock(self._files.users)
        self._users.share()  # waits out a server that is stopping
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._users), closing(Lock(self._files.server)) as server:
            if self._users.take() and not server.take():
                with suppress(ProcessLookupError, ValueError):
                    os.kill(int(self._files.server.read_text()), signal.SIGTERM)
                server.share()
                if self._process:
                    self._process.wait()

    def find(self, *, start: bool) -> bool:
        """Whether there is a server now. It may not answer yet."""
        with in_turn(self._files.folder), closing(Lock(self._files.server)) as server:
            if server.take():
                if self._folder_is_in_use():
                    return True
                if not start:
                    return False
                self._start(server)
        self.is_embedded = True
        return True

    @property
    def started_here(self) -> bool:
        return self._process is not None

    def want_worker(self, arguments: Sequence[str]) -> bool:
        """Whether the embedded worker has these arguments. The first command to ask decides."""
        try:
            with self._files.worker.open("x") as file:
                privacy.restrict(self._files.worker)
                json.dump(list(arguments), file)
        except FileExistsError:
            return set(arguments) <= set(self._files.worker_arguments() or arguments)
        return True

    def check(self) -> None:
        """Raises what the embedded server last said, if it has ended."""
        with closing(Lock(self._files.server)) as server:
            if self.is_embedded and server.take():
                if self._process:
                    self._process.wait()
                raise EndedError("The server", self._files.log)

    def _folder_is_in_use(self) -> bool:
        try:
            with data_dir_lock(self._settings):
                return False
        except FolderInUseError:
            return True

    def _start(self, server: Lock) -> None:
        self._files.worker.unlink(missing_ok=True)
        self._files.server.write_text("")
        command = module_command("rldeck.server.launcher")
        self._process = start_apart(command, self._settings, self._files.log, server)
        self._files.server.write_text(str(self._process.pid))


def start_apart(command: list[str], settings: Settings, log: Path, life: Lock) -> subprocess.Popen[bytes]:
    """It holds `life` until it ends, and outlives this command's Ctrl-C and its terminal."""
    privacy.make_file(log)
    with log.open("wb") as output:
        return subprocess.Popen(
            command,
            env={**os.environ, "RLDECK_DATA_DIR": str(settings.data_dir)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[life.descriptor],
            start_new_session=True,
        )


class EndedError(UserError):
    def __init__(self, what: str, log: Path) -> None:
        self.log = log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
        super().__init__(f"{what} has stopped." + (" It said:" if self.log else ""))
