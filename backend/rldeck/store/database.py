"""Connections and transactions, alike on SQLite and PostgreSQL."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, Self

import pydantic_core
from sqlalchemy import (
    Connection,
    Dialect,
    Engine,
    ExceptionContext,
    Executable,
    Select,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.orm import Session
from sqlalchemy.util import LRUCache

from rldeck.store import events, notices
from rldeck.store.tables import Base

Write = Callable[[], AbstractContextManager[Session]]
"""Opens a transaction that writes: a database's own, or one that is fenced by a job's attempt."""

_QUEUE_CHANGED = "queue_changed"
_ACTOR = "actor"
_SQLITE_BUSY_SECONDS = 60
_SQLITE_STATEMENTS: LRUCache[Any, Any] = LRUCache(500)
_CLOCKS = {
    "sqlite": "SELECT (julianday('now') - 2440587.5) * 86400",
    "postgresql": "SELECT extract(epoch FROM clock_timestamp())",
}


class _WritingSession(Session):
    pass


@event.listens_for(_WritingSession, "transient_to_pending")
def _sign(session: Session, row: Any) -> None:
    if getattr(row, "created_by", "") is None:
        row.created_by = session.info[_ACTOR]


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _create_engine(url)
        self.queue_changed = threading.Event()
        """Set after a commit of this process that changed which jobs wait, or who can take them."""
        self._actor: str | None = None
        self._writer = self.engine.execution_options(writing=True)
        # A read sees one moment, as it does on SQLite: a series' chunks must match its tail.
        snapshot = {"isolation_level": "REPEATABLE READ"} if self.engine.name == "postgresql" else {}
        self._reader = self.engine.execution_options(**snapshot)
        self._turn = threading.Lock()

    def acting_as(self, actor: str | None) -> Self:
        """The same database, where new rows that have a `created_by` get this name."""
        acting = copy.copy(self)
        acting._actor = actor
        return acting

    def for_migrating(self) -> Self:
        """SQLite alters a table by copying and dropping it, and here that deletes no row of another."""
        migrating = copy.copy(self)
        migrating._writer = self._writer.execution_options(migrating=True)
        return migrating

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self._reader, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed with its events when the block ends. SQLite has one writer: be brief."""
        with (
            self._turn_to_write(),
            _WritingSession(self._writer, expire_on_commit=False, info={_ACTOR: self._actor}) as session,
        ):
            with session.begin():
                yield session
                session.flush()
                notices.store_noted(session)
                events.store_announced(session)
            if session.info.get(_QUEUE_CHANGED):
                self.queue_changed.set()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Queues this process's writers. SQLite would have each sleep and try again, ever more seldom."""
        ours = self.engine.name == "sqlite" and self._turn.acquire(timeout=_SQLITE_BUSY_SECONDS)
        try:
            yield
        finally:
            if ours:
                self._turn.release()


def note_queue_change(session: Session) -> None:
    session.info[_QUEUE_CHANGED] = True


def clock(session: Session) -> float:
    """Seconds since 1970 by the database, the one clock that all hosts share."""
    connection = session.connection()
    return float(connection.exec_driver_sql(_CLOCKS[connection.dialect.name]).scalar_one())


def insert_if_absent(session: Session, table: type[Base], **values: Any) -> bool:
    """Whether the row was inserted. Waits for a transaction that is inserting the same key."""
    return bool(insert_absent(session, table, [values]))


def insert_absent(session: Session, table: type[Base], rows: list[dict[str, Any]]) -> set[tuple[Any, ...]]:
    """Inserts the rows whose keys are free, and returns those keys."""
    if not rows:
        return set()
    session.flush()
    statement = _insert_or_skip(session.get_bind().dialect.name, table)
    return set(map(tuple, session.connection().execute(statement, rows)))


@cache
def _insert_or_skip(dialect: str, table: type[Base]) -> Executable:
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return statement.on_conflict_do_nothing().returning(*table.__table__.primary_key)


def _create_engine(address: str) -> Engine:
    url = make_url(address.replace("postgres://", "postgresql://", 1))
    if url.get_backend_name() not in ("sqlite", "postgresql"):
        raise ArgumentError(f"{url.get_backend_name()} is not supported")
    options: dict[str, Any] = {
        "json_serializer": _to_json,
        "hide_parameters": True,
        "pool_size": 10,
        "max_overflow": 40,
    }
    if url.get_backend_name() != "sqlite":
        url = url.set(drivername="postgresql+psycopg")
        engine = create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 5}, **options)
        event.listen(engine, "begin", _begin_postgres)
        event.listen(engine, "handle_error", _as_outage, retval=True)
        return engine
    engine = create_engine(url, connect_args={"timeout": _SQLITE_BUSY_SECONDS}, **options)
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    # SQLAlchemy keeps compiled statements by the dialect's instance. With one for all files, a job finds
    # those that its fork server has compiled.
    engine.dialect = _sqlite_dialect()
    engine.update_execution_options(compiled_cache=_SQLITE_STATEMENTS)
    return engine


@cache
def _sqlite_dialect() -> Dialect:
    engine = create_engine("sqlite://", json_serializer=_to_json)
    engine.connect().close()  # which tells the dialect what this SQLite can do
    engine.dispose()
    return engine.dialect


def _to_json(value: Any) -> str:
    return pydantic_core.to_json(value, inf_nan_mode="strings").decode()


def _begin_postgres(connection: Connection) -> None:
    # A process that is frozen in a write would otherwise hold its locks, and so everyone, until it woke.
    if connection.get_execution_options().get("writing"):
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '15s'")


def _as_outage(context: ExceptionContext) -> BaseException | None:
    """Every lost connection becomes the one error that callers take for an outage."""
    if context.is_disconnect and context.sqlalchemy_exception and not context.is_pre_ping:
        return OperationalError(
            context.statement, None, context.original_exception, connection_invalidated=True
        )
    return None


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # transactions begin in `_begin_sqlite`
    for pragma in (
        "journal_mode=WAL",
        "synchronous=NORMAL",
        "foreign_keys=ON",
        "journal_size_limit=67108864",
    ):
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's own lower() knows only ASCII.
    connection.create_function("lower", 1, lambda value: value and value.lower(), deterministic=True)


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    if options.get("migrating"):
        connection.detach()  # so that no other transaction gets it from the pool
        connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
    # A plain BEGIN that later writes fails at once when another writer came between; IMMEDIATE waits.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writing") else "BEGIN")


def page_of(
    session: Session, query: "Select[*tuple[Any, ...]]", offset: int, limit: int
) -> tuple[Sequence[Any], int]:
    """Some of the query's rows, and how many it has in all."""
    total = session.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    return session.execute(query.offset(offset).limit(limit)).all(), total
