"""A worker that commands start beside a running server, for plugins that the server's workers lack.

Commands with the same plugins share one, and each holds a share of its `users` lock. It leaves once it has no
work and can take that lock, so it sees queued work through however its commands end.
"""

import hashlib
import json
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from rldeck import privacy
from rldeck.errors import UserError
from rldeck.process import module_command
from rldeck.server.launcher.embedded import EndedError, start_apart
from rldeck.server.launcher.locks import Lock, in_turn
from rldeck.server.launcher.prepare import stores_file, stores_in
from rldeck.settings import Settings


class GuestWorker:
    """A command's side. The worker stays until `release`, or until the command ends."""

    def __init__(self, settings: Settings, arguments: Sequence[str]) -> None:
        if not stores_file(settings).exists() or stores_file(settings).read_text() != stores_in(settings):
            raise UserError(
                "The server lacks this plugin, and a worker that is started here would not share its stores. "
                "Set RLDECK_DATABASE_URL, RLDECK_BROKER_URL and RLDECK_ARTIFACTS_URL as the server has "
                "them, or give --plugin to `rldeck up`."
            )
        self._settings, self._arguments = settings, arguments
        identity = json.dumps([socket.gethostname(), str(settings.data_dir), str(Path.cwd()), *arguments])
        self.id = f"command-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
        self._folder = _folder_of(settings, self.id)
        self._process: subprocess.Popen[bytes] | None = None
        privacy.make_folder(self._folder)
        self._users: Lock | None = Lock(self._folder / "users")
        self._users.share()  # waits out one that is leaving

    def check(self) -> None:
        """Starts it, unless another command has. Raises what it last said, if it has ended since."""
        with in_turn(self._folder), closing(Lock(self._folder / "worker")) as life:
            if not life.take():
                return
            if self._process:
                self._process.wait()
                raise EndedError("The worker for --plugin", self._folder / "log")
            command = module_command("rldeck_worker", "--guest", f"--id={self.id}", *self._arguments)
            self._process = start_apart(command, self._settings, self._folder / "log", life)

    def release(self) -> None:
        if self._users:
            self._users.close()
            self._users = None

    def await_leaving(self, seconds: float) -> None:
        """Only where it was started here, and no other command holds it."""
        self.release()
        deadline = time.monotonic() + seconds
        while self._process and self._process.poll() is None and time.monotonic() < deadline:
            if _is_shared(self._folder / "users"):
                return
            time.sleep(0.05)


class Stay:
    """The worker's side."""

    def __init__(self, settings: Settings, worker_id: str) -> None:
        self._url_file = settings.url_file
        self._users_file = _folder_of(settings, worker_id) / "users"
        self._users = Lock(self._users_file)

    @property
    def is_over(self) -> bool:
        """Whether the server has stopped."""
        return not self._url_file.exists()

    def is_wanted(self) -> bool:
        return _is_shared(self._users_file)

    def end(self) -> bool:
        """False if a command has come meanwhile. A later one waits for this process to end."""
        return self._users.take()


def _folder_of(settings: Settings, worker_id: str) -> Path:
    return settings.embedded_dir / worker_id


def _is_shared(file: Path) -> bool:
    """Whether commands hold the lock, and not the worker that is leaving."""
    with closing(Lock(file)) as lock:
        return not lock.take() and lock.try_to_share()
