"""The Celery worker, whose one task wakes the dispatcher."""

import threading
from collections.abc import Callable

from rldeck.settings import Settings
from rldeck.store.broker import WAKE_TASK, create_celery


def consume_in_background(settings: Settings, worker_id: str, wake: Callable[[], None]) -> None:
    """Messages hold nothing and are acknowledged early, so the thread can simply end with the process."""
    celery = create_celery(settings)

    def wake_dispatcher() -> None:
        wake()

    celery.task(name=WAKE_TASK, shared=False)(wake_dispatcher)
    # The threads pool, because a prefork pool's children may not have children of their own.
    controller = celery.WorkController(
        hostname=f"rldeck@{worker_id}",
        pool="threads",
        concurrency=1,
        prefetch_multiplier=1,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    threading.Thread(target=controller.start, name="celery", daemon=True).start()
