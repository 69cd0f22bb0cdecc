"""What the API's and the worker's processes both do as they start."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pythonjsonlogger.json import JsonFormatter

from rldeck.settings import Settings

LAUNCHED_VARIABLE = "RLDECK_LAUNCHED"


def module_command(module: str, *arguments: str) -> list[str]:
    # -P keeps the current folder off the path, where a user's `random.py` would shadow the real one.
    return [sys.executable, "-P", "-m", module, *arguments]


@contextmanager
def loading() -> Iterator[None]:
    """Around imports. What they make lives for good, so it is not searched for garbage, now or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def configure_logging(part: str, settings: Settings) -> None:
    """Text is for a person at a terminal, and tells only of trouble. JSON also has each request and job."""
    handler = logging.StreamHandler()
    if settings.log_format == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(
            JsonFormatter(
                ["levelname", "name", "message"],
                rename_fields=names,
                static_fields={"part": part},
                timestamp=True,
            )
        )
        for package in ("rldeck", "rldeck_worker"):
            logging.getLogger(package).setLevel(logging.INFO)
    else:
        handler.setFormatter(logging.Formatter(f"%(asctime)s {part}: %(message)s", "%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])


def stop_with_launcher() -> None:
    """A launcher holds its children's standard input open. However it dies, they see the end, and stop.

    It sends a byte once it has migrated the stores, and this returns only then.
    """
    if not os.environ.pop(LAUNCHED_VARIABLE, None):
        return
    if not os.read(0, 1):
        sys.exit(1)

    def watch() -> None:
        while os.read(0, 1):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, name="launcher-watch", daemon=True).start()
