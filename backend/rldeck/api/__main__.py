"""`python -m rldeck.api DESCRIPTOR`: the API under uvicorn, on a listening socket that it inherits."""

import ipaddress
import socket
import sys

import uvicorn

from rldeck.api.app import create_app
from rldeck.process import configure_logging, stop_with_launcher
from rldeck.settings import Settings
from rldeck.store.artifacts import Artifacts
from rldeck.store.broker import Waker
from rldeck.store.database import Database


def main(descriptor: int) -> None:
    configure_logging("api")
    stop_with_launcher()
    settings = Settings()
    listener = socket.socket(fileno=descriptor)
    public = not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    database = Database(settings.database, wake_workers=Waker(settings))
    app = create_app(settings, database, Artifacts(settings.artifacts), public=public)
    # An open event stream would otherwise hold up the shutdown for ever.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run(sockets=[listener])


if __name__ == "__main__":
    main(int(sys.argv[1]))
