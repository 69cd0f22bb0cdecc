"""This worker's Celery nodes: one for each kind of job, whose pool has a thread for each slot."""

import pkgutil
import threading
from collections.abc import Callable
from typing import Any

from celery import shared_task
from celery.worker import state
from celery.worker.consumer import Consumer
from celery.worker.control import inspect_command
from kombu import Connection
from kombu.asynchronous import set_event_loop

from rldeck.settings import Settings
from rldeck.store import broker, workers
from rldeck_worker import jobs
from rldeck_worker.presence import Presence

KINDS = tuple(module.name for module in pkgutil.iter_modules(jobs.__path__))


class Node:
    def __init__(self, settings: Settings, presence: Presence, kind: str) -> None:
        self._kind, self._presence = kind, presence
        self._queues = self._own_queues()
        app = broker.create_app(settings)
        app.set_default()  # where a pool's threads look the task up
        set_event_loop(None)  # or this node would share the one before's
        self._controller = app.WorkController(
            hostname=f"{kind}@{presence.worker_id}",
            queues=self._queues,
            pool="threads",  # a prefork pool's children may not have children of their own
            concurrency=workers.slots_for(kind, presence.slots),
            consumer_cls=_EagerConsumer,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        self._thread = threading.Thread(target=self._controller.start, name=f"celery-{kind}", daemon=True)

    @property
    def exit_status(self) -> int | None:
        """None while it runs. It ends on `celery control shutdown`, or on an error that it cannot pass."""
        return None if self._thread.is_alive() else int(self._controller.exitcode or 0)

    def start(self) -> None:
        self._thread.start()

    def consume(self, wanted: bool) -> None:
        """It follows the worker's catalogue, which changes when a plugin is saved."""
        before, now = self._queues, self._own_queues() if wanted else []
        if now != before:
            self._queues = now
            queues = self._controller.app.amqp.queues  # what it subscribes to when it connects
            queues.select(now) if now else queues.deselect(before)
            self._controller.consumer.call_soon(self._subscribe, before, now)

    def _own_queues(self) -> list[str]:
        return [broker.common_queue(self._kind), broker.catalogue_queue(self._kind, self._presence.digest)]

    def _subscribe(self, before: list[str], now: list[str]) -> None:
        consumer = self._controller.consumer
        for queue in sorted(set(before) ^ set(now)) if consumer.task_consumer else ():
            (consumer.add_task_queue if queue in now else consumer.cancel_task_queue)(queue)


def make_nodes(settings: Settings, presence: Presence, run_job: Callable[[str], None]) -> list[Node]:
    @shared_task(name=broker.TASK)  # type: ignore[untyped-decorator]
    def task(kind: str) -> None:
        run_job(kind)

    return [Node(settings, presence, kind) for kind in KINDS]


class _EagerConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Connection) -> Connection:
        """Tries each second, where Celery would log every try, and come to wait 30 s between two."""
        conn.ensure_connection(interval_start=1, interval_step=0, interval_max=1)
        # When the connection is lost, kombu would put running jobs' tickets back, or dump them to a file.
        conn.default_channel.do_restore = False
        return conn


@inspect_command(name="active", alias="dump_active")  # type: ignore[untyped-decorator]
def _active(node: Any, safe: bool = False, **_: Any) -> list[dict[str, Any]]:
    """List of tasks currently being executed."""
    # Celery's own answer has the whole process's tasks, so every node would report them all.
    return [each.info(safe=safe) for each in tuple(state.active_requests) if each.hostname == node.hostname]
