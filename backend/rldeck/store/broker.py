"""The Celery app and its queues. A message is a ticket for the first waiting job of one kind."""

from celery import Celery
from kombu import Connection

from rldeck.settings import Settings

TASK = "rldeck.run_job"
_TIMEOUT_SECONDS = 3


def common_queue(kind: str) -> str:
    """For the jobs that every worker can take."""
    return f"rldeck.{kind}"


def catalogue_queue(kind: str, digest: str) -> str:
    """For the jobs that workers with this catalogue can take, and some others cannot."""
    return f"rldeck.{kind}.{digest[:8]}"


def unfit_queue(kind: str) -> str:
    """For the jobs that none of the workers can take. Nobody consumes it."""
    return f"rldeck.{kind}.unfit"


def kind_of(queue: str) -> str:
    return queue.split(".")[1]


def create_app(settings: Settings) -> Celery:
    app = Celery("rldeck", set_as_current=False)
    url = settings.broker_url or "localhost"
    app.conf.update(
        accept_content=["json"],
        # Not `broker_url` alone, which another project's CELERY_BROKER_URL would override.
        broker_read_url=url,
        broker_write_url=url,
        broker_url=url,
        task_ignore_result=True,
        task_publish_retry=False,
        # A message that is not yet acknowledged counts against the prefetch limit. So a pool takes one only
        # while it has a free slot, and a busy worker never holds what an idle one could run.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        # Running jobs go on while the broker is down, and no slot is lost when it is back.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
        broker_channel_error_retry=True,
        broker_connection_retry_on_startup=True,
    )
    if settings.broker_url:
        app.conf.broker_transport_options = {
            # Leases find the jobs of a dead worker. Redis would deliver a long job's message again each hour.
            "ack_emulation": False,
            "socket_connect_timeout": _TIMEOUT_SECONDS,
            "socket_timeout": _TIMEOUT_SECONDS,
        }
    else:
        app.conf.broker_transport = "rldeck.store.embedded_broker:Transport"
        app.conf.broker_transport_options = {"file": str(settings.embedded_broker_file)}
    return app


def connect(app: Celery) -> Connection:
    """Raises at once if the broker is down, where kombu would keep trying."""
    return app.connection_for_write().ensure_connection(max_retries=0)


def length(connection: Connection, queue: str) -> int:
    return int(connection.default_channel.queue_declare(queue).message_count)


def check(settings: Settings) -> None:
    with create_app(settings) as app, connect(app) as connection:
        length(connection, common_queue("train"))
