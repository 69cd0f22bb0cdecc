"""`rldeck up`: everything on one machine, until it is told to stop."""

import hashlib
import os
import signal
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from urllib.parse import quote

import httpx

from rldeck.errors import UserError
from rldeck.launcher.children import Child
from rldeck.launcher.prepare import address_of, data_dir_lock, listen, migrate_stores
from rldeck.process import configure_logging, module_command
from rldeck.settings import Settings
from rldeck.store import workers
from rldeck.store.database import Database

_STOP_SECONDS = 90
_SLOW_START_SECONDS = 15


class _StopSignals:
    def __init__(self) -> None:
        self.count = 0
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup a hang-up is ignored, and must stay so.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._note)

    def _note(self, *_: object) -> None:
        self.count += 1


def up(settings: Settings, host: str, port: int, worker_arguments: Sequence[str]) -> None:
    configure_logging("launcher", settings)
    signals = _StopSignals()
    with data_dir_lock(settings), listen(host, port) as listener:
        migrate_stores(settings)
        address = address_of(listener) + settings.path_prefix
        link = f"{address}/#token={quote(settings.server_token(), safe='')}"
        worker_id = _embedded_worker_id(settings)
        with closing(Database(settings.database)) as database, database.write() as session:
            workers.mark_stopped(session, worker_id)

        environment = {**os.environ, "RLDECK_DATA_DIR": str(settings.data_dir)}
        worker = module_command("rldeck_worker", "--id", worker_id, *worker_arguments)
        api = module_command("rldeck.api", str(listener.fileno()))
        children = [Child("worker", worker, environment), Child("API", api, environment, [listener.fileno()])]
        try:
            settings.url_file.write_text(address + "\n")
            if _wait_until_ready(address, children, signals):
                _say(f"\n  rldeck is ready:  {link}\n\n  Data is in {settings.data_dir}. Ctrl-C stops.\n")
            while not signals.count:
                for child in children:
                    child.restart_if_dead()
                time.sleep(0.1)
            _say("\nStopping. Runs save their state, and carry on at the next start.")
        finally:
            _stop(children, hurry=lambda: signals.count > 1)
            settings.url_file.unlink(missing_ok=True)


def _embedded_worker_id(settings: Settings) -> str:
    """The same at each start on this data folder, whose lock proves that the last holder is gone."""
    return f"local-{hashlib.sha256(f'{socket.gethostname()} {settings.data_dir}'.encode()).hexdigest()[:8]}"


def _wait_until_ready(address: str, children: list[Child], signals: _StopSignals) -> bool:
    explain_at: float | None = time.monotonic() + _SLOW_START_SECONDS
    _say("Starting rldeck…")
    with httpx.Client(timeout=1, trust_env=False) as client:
        while not signals.count:
            for child in children:
                if not child.running:
                    raise UserError(f"The {child.name} could not start.")
            try:
                if client.get(f"{address}/api/v1/health").raise_for_status().json()["workers"]:
                    return True
            except httpx.HTTPError:
                pass
            if explain_at and time.monotonic() > explain_at:
                _say("A first start compiles kernels and tries out environments, which can take a minute.")
                explain_at = None
            time.sleep(0.1)
    return False


def _stop(children: list[Child], hurry: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    for child in children:
        child.ask_to_stop()
    while any(child.running for child in children) and time.monotonic() < deadline and not hurry():
        time.sleep(0.02)
    for child in children:
        child.kill()


def _say(text: str) -> None:
    # A terminal that is gone must not keep the runs from saving.
    with suppress(OSError):
        print(text, flush=True)
