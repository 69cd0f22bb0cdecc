"""For operators: a log line and a timing per request, and Prometheus metrics."""

import logging
import time
from collections.abc import Iterator

from fastapi import APIRouter, Request
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rldeck.server.stream import EventHub
from rldeck.store import workers
from rldeck.store.database import Database
from rldeck.store.tables import Job, Series, utc_now

router = APIRouter(tags=["server"])
logger = logging.getLogger("rldeck.requests")


class Metrics(Collector):
    def __init__(self, database: Database, hub: EventHub) -> None:
        self._database = database
        self._hub = hub
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "rldeck_request_seconds",
            "Time to the start of an answer, in this API process.",
            ["route", "status"],
            registry=self.registry,
        )

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._database.read() as session:
            counts = session.execute(
                select(Job.kind, Job.status, func.count()).group_by(Job.kind, Job.status)
            ).all()
            oldest = session.scalar(select(func.min(Job.created_at)).where(Job.status == "queued"))
            points = session.scalar(select(func.sum(Series.count)))
            ready = workers.ready(session)
        by_state = GaugeMetricFamily("rldeck_jobs", "Jobs.", labels=["kind", "status"])
        for kind, status, count in counts:
            by_state.add_metric([kind, status], count)
        yield by_state
        waited = (utc_now() - oldest).total_seconds() if oldest else 0
        yield GaugeMetricFamily("rldeck_oldest_queued_seconds", "The age of the oldest queued job.", waited)
        yield GaugeMetricFamily("rldeck_workers", "Workers that are ready to take a job.", len(ready))
        yield GaugeMetricFamily("rldeck_slots", "Their training slots.", sum(each.slots for each in ready))
        yield GaugeMetricFamily("rldeck_points", "Points stored.", int(points or 0))
        yield GaugeMetricFamily(
            "rldeck_streams", "Event streams open on this API process.", self._hub.streams
        )


class Monitoring:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._note(scope, message["status"], time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, send_and_note)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's name and never the address, where someone may have put a token.
        route = getattr(scope.get("route"), "name", "other")
        self._metrics.requests.labels(route, str(status)).observe(seconds)
        user = scope.get("user")
        fields = {"route": route, "status": status, "seconds": round(seconds, 4), "by": user and user.name}
        logger.info("Answered a request.", extra=fields)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request) -> PlainTextResponse:
    """For Prometheus. A read-only token is enough."""
    return PlainTextResponse(generate_latest(request.app.state.metrics.registry))
