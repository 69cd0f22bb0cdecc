"""`python -m rldeck.server DESCRIPTOR`: the API under uvicorn, on a listening socket that it inherits."""

import ipaddress
import socket
import sys

from rldeck.process import configure_logging, loading, stop_with_launcher
from rldeck.settings import Settings

with loading():
    import uvicorn

    from rldeck.features.notifications.sender import Sender
    from rldeck.features.notifications.service import Notifier
    from rldeck.features.operations.workers.reconciler import Chore, Reconciler
    from rldeck.features.operations.workers.tickets import Tickets
    from rldeck.server.app import create_app
    from rldeck.server.chores import server_chores
    from rldeck.server.launcher.prepare import public_address
    from rldeck.store.artifacts import Artifacts
    from rldeck.store.database import Database


def main(descriptor: int) -> None:
    settings = Settings()
    configure_logging("api", settings)
    stop_with_launcher()
    listener = socket.socket(fileno=descriptor)
    public = not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    database = Database(settings.database)
    artifacts = Artifacts(settings.artifacts)
    with loading():
        app = create_app(settings, database, artifacts, public=public)
    # Here as well as in the workers, since they may all be gone.
    tickets = Tickets(settings, database)
    tickets.start()
    chores = server_chores(database, artifacts, tickets)
    if settings.notify:
        notifier = Notifier(database, Sender(settings.notify), public_address(settings, listener))
        chores.append(Chore(notifier, 0.5))
        app.router.on_shutdown.append(notifier)  # a command's own server stops as soon as its work ends
    Reconciler(settings, database, chores).start()
    # An open event stream would otherwise hold up the shutdown for ever.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run(sockets=[listener])


if __name__ == "__main__":
    main(int(sys.argv[1]))
