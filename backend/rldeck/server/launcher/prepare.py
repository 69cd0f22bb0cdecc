"""What must be in place before a server starts. Each failure is one line for the user.

The stores take over a second to import, so only the functions that open them do.
"""

import errno
import hashlib
import re
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rldeck import privacy
from rldeck.errors import UserError
from rldeck.extras import how_to_install
from rldeck.server.launcher.locks import Lock
from rldeck.settings import WORKER_SCRATCH_PREFIX, Settings

if TYPE_CHECKING:
    from rldeck.store.database import Database

UP_ADDRESS = "http://127.0.0.1:8000"
"""Where `rldeck up` listens by default, and so where to look once an embedded server has stopped."""

# A worker has a folder, and a lock beside it. Those of 0.1.0 had no prefix.
_SCRATCH_NAMES = re.compile(rf"uploads|{WORKER_SCRATCH_PREFIX}.+|local-[0-9a-f]+(\.lock)?")
_EMBEDDED_FILES = ("users", "server", "turn", "worker", "log", "stores")


class FolderInUseError(UserError):
    """Another server, or a restore, holds the data folder."""


@contextmanager
def data_dir_lock(settings: Settings) -> Iterator[None]:
    make_data_dir(settings)
    with closing(Lock(settings.data_dir / "lock")) as lock:
        if not lock.take():
            where = f" at {settings.url_file.read_text().strip()}" if settings.url_file.exists() else ""
            raise FolderInUseError(
                f"The data folder {settings.data_dir} is in use by another rldeck{where}. "
                "Stop that one, or choose another --data-dir."
            )
        settings.url_file.unlink(missing_ok=True)  # left by a server that was killed
        yield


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


def public_address(settings: Settings, listener: socket.socket) -> str:
    """Where people open the dashboard."""
    if settings.public_url:
        return settings.public_url
    host, port = listener.getsockname()[:2]
    own = f"http://{socket.gethostname()}:{port}" if host in ("0.0.0.0", "::") else address_of(listener)
    return own + settings.path_prefix


def check_receivers(settings: Settings) -> None:
    if settings.notify:
        from rldeck.features.notifications.sender import receivers_at

        receivers_at(settings.notify)


def migrate_stores(settings: Settings) -> None:
    from rldeck.store.migrate import migrate

    with _opened(settings) as database:
        migrate(database)


def check_stores(settings: Settings) -> None:
    from rldeck.store.migrate import require_current

    with _opened(settings) as database:
        require_current(database)


@contextmanager
def _opened(settings: Settings) -> Iterator["Database"]:
    from sqlalchemy.exc import ArgumentError, DBAPIError

    from rldeck.store.artifacts import Artifacts
    from rldeck.store.database import Database

    make_data_dir(settings)
    try:
        artifacts = Artifacts(settings.artifacts)
    except (ValueError, ImportError) as error:
        advice = f" S3 needs an extra. {how_to_install('s3')}" if isinstance(error, ImportError) else ""
        raise UserError(f"RLDECK_ARTIFACTS_URL: {error}.{advice}") from None
    try:
        database = Database(settings.database)
    except ArgumentError:
        raise UserError("RLDECK_DATABASE_URL must be a sqlite:/// or postgresql:// address.") from None
    artifacts.restrict(is_own_folder=not settings.artifacts_url)
    if database.engine.name == "sqlite" and (file := database.engine.url.database) not in (
        None,
        "",
        ":memory:",
    ):
        with suppress(OSError):  # SQLite then says what is wrong
            privacy.make_sqlite_file(Path(str(file)))
    try:
        yield database
    except DBAPIError as error:
        raise UserError(f"Cannot use the database: {' '.join(str(error.orig).split())}") from None
    finally:
        database.close()


def make_data_dir(settings: Settings) -> None:
    try:
        settings.make_data_dir()
        privacy.restrict(settings.token_file)
        privacy.make_folder(settings.scratch_dir / "uploads")
        privacy.restrict_folder(settings.scratch_dir, _is_scratch)
        privacy.restrict_folder(settings.embedded_dir, _is_embedded_file)
        if not settings.broker_url:
            privacy.make_sqlite_file(settings.embedded_broker_file)
    except OSError as error:
        raise UserError(f"Cannot use {settings.data_dir} as the data folder: {error.strerror}.") from None


def _is_scratch(entry: Path) -> bool:
    return bool(_SCRATCH_NAMES.fullmatch(entry.name))


def _is_embedded_file(entry: Path) -> bool:
    return entry.name in _EMBEDDED_FILES or bool(re.fullmatch(r"command-[0-9a-f]+", entry.name))


def stores_file(settings: Settings) -> Path:
    """Holds `stores_in` of the running server's settings."""
    return settings.embedded_dir / "stores"


def stores_in(settings: Settings) -> str:
    """As a digest, since an address may hold a password."""
    addresses = [settings.database, settings.artifacts, settings.broker_url or ""]
    return hashlib.sha256("\n".join(addresses).encode()).hexdigest()
