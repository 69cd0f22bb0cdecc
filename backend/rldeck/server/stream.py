"""Server-sent events. One reader per process follows the outbox, and every open stream is fed from it."""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import AsyncGenerator
from itertools import takewhile
from typing import Annotated, NamedTuple

import pydantic_core
from fastapi import APIRouter, Header, HTTPException, Request
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool

from rldeck.features.operations.tokens import service as tokens
from rldeck.store import events, series
from rldeck.store.database import Database
from rldeck.store.tables import Event

router = APIRouter(tags=["server"])
logger = logging.getLogger(__name__)

MAX_POINTS_PER_EVENT = 10_000
MAX_STREAMS = 200
_POLL_SECONDS = 0.05
_PAGE = 200
_RECENT_BYTES = 8 << 20


class _Message(NamedTuple):
    id: int
    wire: bytes


class EventHub:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.streams = 0
        self._reader: asyncio.Task[None] | None = None
        self._arrived = asyncio.Event()
        self._newest = 0
        self._revoked: set[str] = set()
        # Every event after `_recent_after` is in `_recent`; streams further behind read the database.
        self._recent: deque[_Message] = deque()
        self._recent_after = 0
        self._recent_bytes = 0

    async def newest_id(self) -> int:
        return await run_in_threadpool(self._read_newest_id)

    async def follow(self, position: int, token_id: str) -> AsyncGenerator[bytes]:
        """Ends when the token is revoked, with no event from after that."""
        self.streams += 1
        try:
            newest = await self.newest_id()
            self._ensure_reader(newest)
            # Carries an id, so that a stream that is cut before its first event still resumes from here.
            yield _encode("reset" if position > newest else "ready", min(position, newest), {}).wire
            position = min(position, newest)
            while token_id not in self._revoked:
                if position >= self._newest:
                    await self._arrived.wait()
                    continue
                if position >= self._recent_after:
                    batch = self._recent_since(position)
                else:
                    batch = await self._fetch(position)
                if token_id in self._revoked:
                    return
                position = batch[-1].id
                yield b"".join(message.wire for message in batch)
        finally:
            self.streams -= 1

    def _recent_since(self, position: int) -> list[_Message]:
        return list(takewhile(lambda message: message.id > position, reversed(self._recent)))[::-1]

    def _ensure_reader(self, newest: int) -> None:
        if self._reader is None or self._reader.done():
            self._recent.clear()
            self._recent_bytes = 0
            self._recent_after = self._newest = newest
            self._reader = asyncio.create_task(self._read_while_followed())

    async def _read_while_followed(self) -> None:
        while self.streams:
            try:
                batch = await self._fetch(self._newest)
            except SQLAlchemyError as error:
                logger.warning("The event stream waits for the database: %s", error)
                await asyncio.sleep(1)
                continue
            if batch:
                self._remember(batch)
            if len(batch) < _PAGE:
                await asyncio.sleep(_POLL_SECONDS)

    def _remember(self, batch: list[_Message]) -> None:
        self._recent.extend(batch)
        self._recent_bytes += sum(len(message.wire) for message in batch)
        while self._recent_bytes > _RECENT_BYTES:
            dropped = self._recent.popleft()
            self._recent_after = dropped.id
            self._recent_bytes -= len(dropped.wire)
        self._newest = batch[-1].id
        self._wake_streams()

    def _wake_streams(self) -> None:
        arrived, self._arrived = self._arrived, asyncio.Event()
        arrived.set()

    def _read_newest_id(self) -> int:
        with self._database.read() as session:
            return events.newest_id(session)

    async def _fetch(self, position: int) -> list[_Message]:
        batch, revoked = await run_in_threadpool(self._read, position)
        if not revoked <= self._revoked:
            self._revoked |= revoked
            self._wake_streams()
        return batch

    def _read(self, position: int) -> tuple[list[_Message], set[str]]:
        """The next events, and the tokens that were revoked at that same moment."""
        with self._database.read() as session:
            return _messages_after(session, position), tokens.revoked_ids(session)


def _messages_after(session: Session, position: int) -> list[_Message]:
    rows = events.after(session, position, _PAGE)
    if rows and rows[0].id > position + 1 and rows[0].id == events.oldest_id(session):
        return [_encode("reset", events.newest_id(session), {})]
    tags = defaultdict[str, set[str]](set)
    for row in filter(_carries_points, rows):
        tags[row.data["run_id"]].update(row.data["ranges"])
    states = series.states(session, tags)
    return [_encode(row.kind, row.id, _data(session, row, states)) for row in rows]


def _carries_points(event: Event) -> bool:
    ranges = event.data["ranges"].values() if event.kind == "points" else ()
    return 0 < sum(stop - start for start, stop in ranges) <= MAX_POINTS_PER_EVENT


def _data(session: Session, event: Event, states: dict[str, series.States]) -> dict[str, object]:
    if event.kind != "points":
        return event.data
    run_id = event.data["run_id"]
    known = states[run_id] if _carries_points(event) else {}
    changed = []
    for tag, (start, stop) in event.data["ranges"].items():
        points = series.read_from(session, known.get(tag), start, stop)
        columns = {name: points[name].tolist() for name in ("step", "value", "wall_time")}
        changed.append({"tag": tag, "start": start, "count": stop, **columns})
    return {"run_id": run_id, "experiment_id": event.data["experiment_id"], "series": changed}


def _encode(kind: str, event_id: int, data: object) -> _Message:
    text = pydantic_core.to_json(data, inf_nan_mode="strings").decode()
    return _Message(event_id, ServerSentEvent(text, event=kind, id=str(event_id)).encode())


@router.get(
    "/events",
    response_class=EventSourceResponse,
    responses={200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}},
)
async def stream_events(
    request: Request, last_event_id: Annotated[int | None, Header(ge=0, lt=2**63)] = None
) -> EventSourceResponse:
    """Points and states as they change, from now or from `Last-Event-ID`.

    - `ready`: the first event of a stream.
    - `points`: `{run_id, experiment_id, series: [{tag, start, count, step, value, wall_time}]}`. The series
      now has `count` points, and the arrays replace all from index `start`. They are empty where an event
      would hold over 10,000 points; read those from `/runs/{id}/series`.
    - `run`: the run, whole. `experiment`: `{id}`. `job`: `{id, kind, status, run_id, experiment_id}`.
    - `reset`: the events since `Last-Event-ID` are no longer kept, so read everything again.
    """
    hub: EventHub = request.app.state.event_hub
    if hub.streams >= MAX_STREAMS:
        raise HTTPException(
            429, f"This server has {MAX_STREAMS} streams open, its limit.", {"Retry-After": "30"}
        )
    position = await hub.newest_id() if last_event_id is None else last_event_id
    return EventSourceResponse(hub.follow(position, request.user.id), ping=10, send_timeout=30)
