"""The broker of one machine: a kombu transport whose queues are rows in a SQLite file.

kombu's SQLAlchemy transport keeps every delivered row, takes the write lock at each poll, and fails when
several processes create its tables at once.
"""

import json
import sqlite3
import threading
from contextlib import suppress
from functools import cached_property
from queue import Empty
from typing import Any
from weakref import WeakSet

from kombu.transport import virtual

_POLL_SECONDS = 0.05
_BUSY_SECONDS = 2
_SCHEMA = """
    PRAGMA journal_mode=WAL;
    PRAGMA synchronous=NORMAL;
    CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, queue TEXT NOT NULL, payload TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS messages_by_queue ON messages (queue);
"""


class Channel(virtual.Channel):  # type: ignore[misc]
    @cached_property
    def _file(self) -> sqlite3.Connection:
        path = self.connection.client.transport_options["file"]
        file = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        file.executescript(_SCHEMA)
        return file

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        self._file.execute("INSERT INTO messages VALUES (NULL, ?, ?)", (queue, json.dumps(message)))
        _stir(queue)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Read first, so that an idle consumer never takes the write lock.
        oldest = "SELECT id, payload FROM messages WHERE queue = ? ORDER BY id LIMIT 1"
        while row := self._file.execute(oldest, (queue,)).fetchone():
            if self._file.execute("DELETE FROM messages WHERE id = ? AND payload = ?", row).rowcount:
                return json.loads(row[1])
        raise Empty

    def _size(self, queue: str) -> int:
        (size,) = self._file.execute("SELECT count(*) FROM messages WHERE queue = ?", (queue,)).fetchone()
        return int(size)

    def _purge(self, queue: str) -> int:
        return self._file.execute("DELETE FROM messages WHERE queue = ?", (queue,)).rowcount

    def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
        super().basic_ack(delivery_tag, multiple)
        if self.connection:
            self.connection.stirred.set()

    def close(self) -> None:
        super().close()
        if file := self.__dict__.pop("_file", None):
            file.close()


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    driver_type = driver_name = "sqlite"
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.DatabaseError)

    def __init__(self, client: Any, **options: Any) -> None:
        super().__init__(client, **options)
        self.stirred = threading.Event()
        with _lock:
            _transports.add(self)

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        """Polls for other processes' messages. A slot that comes free, or one of our own, ends the wait."""
        self.stirred.clear()
        with suppress(Empty):
            self.cycle.get(self._deliver)
            return
        self.stirred.wait(_POLL_SECONDS)
        raise TimeoutError


_lock = threading.Lock()
_transports: WeakSet[Transport] = WeakSet()


def _stir(queue: str) -> None:
    with _lock:
        for transport in _transports:
            if queue in transport._callbacks:
                transport.stirred.set()
