"""The API and a worker on one data folder, as children of this process."""

import hashlib
import json
import os
import signal
import socket
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPException
from typing import Self

from rldeck import privacy
from rldeck.errors import UserError
from rldeck.process import configure_logging, loading, module_command
from rldeck.server.launcher.children import Child
from rldeck.server.launcher.prepare import (
    address_of,
    check_receivers,
    data_dir_lock,
    listen,
    migrate_stores,
    stores_file,
    stores_in,
)
from rldeck.settings import Settings

_STOP_SECONDS = 90


class Server:
    def __init__(self, settings: Settings, host: str, port: int) -> None:
        self._settings, self._host, self._port = settings, host, port
        self._environment = {**os.environ, "RLDECK_DATA_DIR": str(settings.data_dir)}
        self._children: list[Child] = []
        self._signals = 0
        self._is_ready = False
        self.has_worker = False
        self.address = ""
        # The same at each start on this data folder, so that the worker takes back its own jobs at once.
        place = f"{socket.gethostname()} {settings.data_dir}"
        self._worker_id = f"local-{hashlib.sha256(place.encode()).hexdigest()[:8]}"

    @property
    def asked_to_stop(self) -> bool:
        return self._signals > 0

    @contextmanager
    def running(self, worker_arguments: Sequence[str] | None) -> Iterator[Self]:
        """Without arguments for a worker, the API alone."""
        configure_logging("launcher", self._settings)
        check_receivers(self._settings)
        self._count_signals()
        with data_dir_lock(self._settings), listen(self._host, self._port) as listener:
            self.address = address_of(listener) + self._settings.path_prefix
            self._settings.server_token()
            api = module_command("rldeck.server", str(listener.fileno()))
            try:
                self._children.append(Child("API", api, self._environment, [listener.fileno()]))
                if worker_arguments is not None:
                    self._start_worker(worker_arguments)
                self._prepare_stores()
                for child in self._children:
                    child.release()
                self._write_address()
                yield self
            finally:
                self._stop()
                self._settings.url_file.unlink(missing_ok=True)

    def add_worker(self, arguments: Sequence[str]) -> None:
        self._start_worker(arguments).release()
        self._is_ready = False

    def tend(self) -> bool:
        """Whether all has come up. Until then a child's death is an error; afterwards it is started again."""
        for child in self._children:
            if self._is_ready:
                child.restart_if_dead()
            elif not child.running:
                raise UserError(f"The {child.name} could not start.{child.fatal_signal()}")
        self._is_ready = self._is_ready or self._answers()
        return self._is_ready

    def _write_address(self) -> None:
        privacy.make_folder(self._settings.embedded_dir)
        privacy.make_file(stores_file(self._settings))
        stores_file(self._settings).write_text(stores_in(self._settings))
        privacy.make_file(self._settings.url_file)
        self._settings.url_file.write_text(self.address + "\n")

    def _answers(self) -> bool:
        # Not httpx, which takes longer to load than all else here. This opener also knows no proxy.
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPHandler())
        try:
            with opener.open(f"{self.address}/api/v1/health", timeout=0.5) as answer:
                return answer.status == 200 and (not self.has_worker or json.load(answer)["workers"] > 0)
        except (OSError, HTTPException):
            return False

    def _count_signals(self) -> None:
        def note(*_: object) -> None:
            self._signals += 1

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup a hang-up is ignored, and must stay so.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, note)

    def _start_worker(self, arguments: Sequence[str]) -> Child:
        command = module_command("rldeck_worker", "--id", self._worker_id, *arguments)
        self._children.append(worker := Child("worker", command, self._environment))
        self.has_worker = True
        return worker

    def _prepare_stores(self) -> None:
        with loading():
            from rldeck.store import workers
            from rldeck.store.database import Database

        migrate_stores(self._settings)
        with closing(Database(self._settings.database)) as database, database.write() as session:
            workers.mark_stopped(session, self._worker_id)

    def _stop(self) -> None:
        """A second signal does not wait for the runs to save."""
        deadline = time.monotonic() + _STOP_SECONDS
        for child in self._children:
            child.ask_to_stop()
        while (
            any(child.running for child in self._children)
            and time.monotonic() < deadline
            and self._signals < 2
        ):
            time.sleep(0.02)
        for child in self._children:
            child.kill()
