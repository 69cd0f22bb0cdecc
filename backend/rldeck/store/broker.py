"""Celery, which only wakes workers: the queue itself is in SQL."""

import logging
import sqlite3
import threading
from contextlib import closing
from queue import Empty
from typing import Any

from celery import Celery
from kombu.transport import sqlalchemy as embedded_transport

from rldeck.settings import Settings

WAKE_TASK = "rldeck.wake"
_QUEUE = "rldeck"

logger = logging.getLogger(__name__)


class _SparingChannel(embedded_transport.Channel):  # type: ignore[misc]
    """Asks SQLite whether the file has changed before each poll, which would keep an idle core 4% busy."""

    _watcher: sqlite3.Connection | None = None
    _empty_at: int | None = None

    def _get(self, queue: str) -> Any:
        if self._watcher is None:
            self._watcher = sqlite3.connect(self.session.bind.url.database, check_same_thread=False)
        (version,) = self._watcher.execute("PRAGMA data_version").fetchone()
        if version == self._empty_at:
            raise Empty
        try:
            return super()._get(queue)
        except Empty:
            self._empty_at = version
            raise


def create_celery(settings: Settings) -> Celery:
    embedded = f"sqla+sqlite:///{settings.embedded_broker_file}"
    if not settings.broker_url:
        # The transport rejects the interval as an option, and its default of 1 s would delay every start.
        embedded_transport.Transport.polling_interval = 0.05
        embedded_transport.Transport.Channel = _SparingChannel
    celery = Celery("rldeck", broker=settings.broker_url or embedded, set_as_current=False)
    celery.conf.update(
        accept_content=["json"],
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_default_queue=_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
    )
    return celery


def prepare_embedded(settings: Settings) -> None:
    """Makes the embedded broker's tables, which fails when several processes try at once."""
    if settings.broker_url:
        return
    with closing(sqlite3.connect(settings.embedded_broker_file)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    with create_celery(settings) as celery, celery.connection() as connection:
        connection.default_channel.queue_declare(_QUEUE)


def check(settings: Settings) -> None:
    with create_celery(settings) as celery, celery.connection(connect_timeout=2) as connection:
        connection.ensure_connection(max_retries=0)


def prune_embedded(settings: Settings) -> None:
    """The embedded transport never deletes what it has delivered."""
    file = settings.embedded_broker_file
    if not settings.broker_url and file.exists() and file.stat().st_size:
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("DELETE FROM kombu_message WHERE NOT visible")


class Waker:
    """Sends wake-up calls from a thread of its own, so that a broker that is down delays no request."""

    def __init__(self, settings: Settings) -> None:
        self._celery = create_celery(settings)
        self._wanted = threading.Event()
        threading.Thread(target=self._send, name="waker", daemon=True).start()

    def __call__(self) -> None:
        self._wanted.set()

    def _send(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                self._celery.send_task(WAKE_TASK)
            except Exception as error:
                logger.warning("The broker took no message; workers will find the job themselves: %s", error)
