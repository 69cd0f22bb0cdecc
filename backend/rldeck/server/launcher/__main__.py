"""`python -m rldeck.server.launcher`: the embedded server. Commands start it; see `embedded.py`."""

import os
import sys
import time

from rldeck.errors import UserError
from rldeck.server.launcher.embedded import EmbeddedFiles
from rldeck.server.launcher.locks import Lock
from rldeck.server.launcher.parent import Server
from rldeck.server.launcher.prepare import UP_ADDRESS
from rldeck.settings import Settings


def main() -> None:
    settings = Settings()
    os.environ["RLDECK_PUBLIC_URL"] = settings.public_url or UP_ADDRESS
    files = EmbeddedFiles(settings)
    users = Lock(files.users)  # once taken, held to the end: a new command then waits, and starts afresh
    with Server(settings, "127.0.0.1", 0).running(files.worker_arguments()) as server:
        while not (server.asked_to_stop or users.take()):
            if not server.has_worker and (arguments := files.worker_arguments()) is not None:
                server.add_worker(arguments)
            server.tend()
            time.sleep(0.05)


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(str(error))
