"""`rldeck up`: everything on one machine, until it is told to stop."""

import time
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from rldeck.server.launcher.parent import Server
from rldeck.settings import Settings

_SLOW_START_SECONDS = 15


def up(settings: Settings, host: str, port: int, worker_arguments: Sequence[str]) -> None:
    with Server(settings, host, port).running(worker_arguments) as server:
        _say("Starting rldeck…")
        if _wait_until_ready(server):
            link = f"{server.address}/#token={quote(settings.server_token(), safe='')}"
            _say(f"\n  rldeck is ready:  {link}\n\n  Data is in {settings.data_dir}. Ctrl-C stops.\n")
        while not server.asked_to_stop:
            server.tend()
            time.sleep(0.1)
        _say("\nStopping. Runs save their state, and carry on at the next start.")


def _wait_until_ready(server: Server) -> bool:
    explain_at: float | None = time.monotonic() + _SLOW_START_SECONDS
    while not server.asked_to_stop:
        if server.tend():
            return True
        if explain_at and time.monotonic() > explain_at:
            _say("A first start compiles kernels and tries out environments, which can take a minute.")
            explain_at = None
        time.sleep(0.1)
    return False


def _say(text: str) -> None:
    # A terminal that is gone must not keep the runs from saving.
    with suppress(OSError):
        print(text, flush=True)
