"""What must be in place before a server starts. Each failure is one line for the user."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout
from sqlalchemy.exc import ArgumentError, DBAPIError

from rldeck.errors import UserError
from rldeck.settings import Settings
from rldeck.store import broker
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database
from rldeck.store.migrate import migrate, require_current


@contextmanager
def data_dir_lock(settings: Settings) -> Iterator[None]:
    _make_data_dir(settings)
    lock = FileLock(settings.data_dir / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        where = f" at {settings.url_file.read_text().strip()}" if settings.url_file.exists() else ""
        raise UserError(
            f"The data folder {settings.data_dir} is in use by another rldeck{where}. "
            "Stop that one, or choose another --data-dir."
        ) from None
    try:
        yield
    finally:
        lock.release()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"Port {port} on {host} is in use. Choose another with --port.") from None
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    # Accepted connections inherit this; without it an answer can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """Where a client on this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def migrate_stores(settings: Settings) -> None:
    with _opened(settings) as database:
        migrate(database)
    broker.prepare_embedded(settings)


def check_stores(settings: Settings) -> None:
    with _opened(settings) as database:
        require_current(database)


@contextmanager
def _opened(settings: Settings) -> Iterator[Database]:
    _make_data_dir(settings)
    try:
        Artifacts(settings.artifacts)
    except (ValueError, ImportError) as error:
        advice = " S3 needs the `s3` extra: ./scripts/setup s3" if isinstance(error, ImportError) else ""
        raise UserError(f"RLDECK_ARTIFACTS_URL: {error}.{advice}") from None
    try:
        database = Database(settings.database)
    except ArgumentError:
        raise UserError("RLDECK_DATABASE_URL must be a sqlite:/// or postgresql:// address.") from None
    try:
        yield database
    except DBAPIError as error:
        raise UserError(f"Cannot use the database: {' '.join(str(error.orig).split())}") from None
    finally:
        database.close()


def _make_data_dir(settings: Settings) -> None:
    try:
        settings.make_data_dir()
    except OSError as error:
        raise UserError(f"Cannot use {settings.data_dir} as the data folder: {error.strerror}.") from None
