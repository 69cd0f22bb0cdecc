"""What the API's and the worker's processes both do as they start."""

import logging
import os
import signal
import sys
import threading

LAUNCHED_VARIABLE = "RLDECK_LAUNCHED"


def module_command(module: str, *arguments: str) -> list[str]:
    # -P keeps the current folder off the path, where a user's `random.py` would shadow the real one.
    return [sys.executable, "-P", "-m", module, *arguments]


def configure_logging(part: str) -> None:
    logging.basicConfig(level=logging.WARNING, format=f"%(asctime)s {part}: %(message)s", datefmt="%H:%M:%S")
    for package in ("rldeck", "rldeck_worker"):
        logging.getLogger(package).setLevel(logging.INFO)


def stop_with_launcher() -> None:
    """A launcher holds its children's standard input open. However it dies, they see the end, and stop."""
    if not os.environ.pop(LAUNCHED_VARIABLE, None):
        return

    def watch() -> None:
        while os.read(0, 1):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, name="launcher-watch", daemon=True).start()
