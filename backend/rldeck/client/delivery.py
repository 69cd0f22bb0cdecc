"""A Writer's two threads: one sends its points, and one keeps them in a file while they cannot be sent.

A signal handler may interrupt the script anywhere, so the script's threads hold no lock that saving needs.
They ask through SimpleQueue, which is safe there.
"""

import encodings.idna  # noqa: F401  (a first request would import it, and a fork may come just then)
import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import pydantic_core

from rldeck.client import termination
from rldeck.client.connection import ApiError, Connection, NoServerError
from rldeck.client.outbox import Outbox
from rldeck.client.rescue_file import RescueFile
from rldeck.errors import UserError
from rldeck.text import counted

logger = logging.getLogger("rldeck")

_SEND_SECONDS = 0.25
_RETRY_SECONDS = 1.0
_HEARTBEAT_SECONDS = 5.0
_REQUEST_SECONDS = 30
_OVERDUE_SECONDS = 1.0
_PATIENT_SECONDS = 5.0
_TRY_AGAIN = (408, 429, 500, 502, 503, 504)
_TERMINATED = {"status": "cancelled", "error": "Its script was stopped by SIGTERM."}
_KILLED = {"status": "failed", "error": "Its script was killed, or cut off, before it delivered its points."}


class Delivery:
    def __init__(
        self,
        new_run: Mapping[str, Any],
        address: tuple[str | None, str | None],
        start_time: float,
        on_fork: Callable[[], None],
        ends_run: bool,
    ) -> None:
        self.outbox = Outbox()
        self.run_id: str | None = None
        self._ending: dict[str, str] | None = None
        self._is_away = self._is_warned = self._is_terminated = False
        self._warning = ""
        self._on_fork = on_fork
        self._new_run, self._address, self._ends_run = new_run, address, ends_run
        self._file = RescueFile(self.outbox, new_run, start_time)
        self._connection: Connection | None = None
        self._has_stopped = False
        self._flushes: SimpleQueue[SimpleQueue[bool] | None] = SimpleQueue()
        self._saves: SimpleQueue[SimpleQueue[OSError | None] | None] = SimpleQueue()
        self._keeper = threading.Thread(target=self._keep, name="rldeck-rescue", daemon=True)
        self._keeper.start()
        threading.Thread(target=self._send, name="rldeck-writer", daemon=True).start()

    def flush(self, timeout: float) -> bool:
        """Waits until the points so far, and any ending, are stored. Returns whether they are."""
        answer: SimpleQueue[bool] = SimpleQueue()
        self._flushes.put(answer)
        if self._has_stopped:
            return self.run_id is not None and not self._has_backlog()
        try:
            return answer.get(timeout=max(0, timeout))
        except Empty:
            return False

    def close(self, ending: dict[str, str], timeout: float) -> None:
        self._ending = _TERMINATED if self._is_terminated else ending
        try:
            if self._is_warned:
                self._save()
            self._wait_for_server(min(timeout, termination.GRACE_SECONDS) if self._is_warned else timeout)
        finally:
            self._stop()
            termination.leave(self)

    def on_warning(self) -> None:
        self._is_warned = True
        self._save()

    def on_stop(self) -> None:
        self._is_terminated = True

    def on_death(self, deadline: float) -> None:
        self._ending = self._ending or _TERMINATED
        if not self._is_away:
            self.flush(deadline - time.monotonic())
        self._stop()

    def on_fork(self) -> None:
        self._on_fork()

    def _wait_for_server(self, timeout: float) -> None:
        """The timeout is for a server that is away, not for a backlog that is shrinking."""
        patience = min(_PATIENT_SECONDS, timeout)
        deadline, delivered = time.monotonic() + timeout, self.outbox.delivered
        if self.flush(patience) or self._has_stopped:
            return
        if timeout > patience:
            logger.warning("rldeck: waiting for the server. Ctrl-C leaves the last points in a file instead.")
        while not self.flush(deadline - time.monotonic()) and self.outbox.delivered > delivered:
            deadline, delivered = time.monotonic() + timeout, self.outbox.delivered

    def _save(self) -> OSError | None:
        """Waits until the file holds all that is not delivered, or says why it cannot."""
        answer: SimpleQueue[OSError | None] = SimpleQueue()
        self._saves.put(answer)
        while self._keeper.is_alive():
            with suppress(Empty):
                return answer.get(timeout=_SEND_SECONDS)
        return None

    def _stop(self) -> None:
        """Gives up on the server, and tells the user where the rest is."""
        self._has_stopped = True
        self._flushes.put(None)
        error = self._save()
        self._saves.put(None)
        if self.outbox.media:
            logger.error(
                "rldeck: the disk is full, so %s are lost.", counted(len(self.outbox.media), "media item")
            )
        if not (count := self.outbox.points_waiting):
            return
        lost = counted(count, "point")
        if error:
            logger.error("rldeck: %s could be neither delivered nor saved: %s", lost, error)
        else:
            logger.error("rldeck: %s could not be delivered. Run: rldeck import %s", lost, self._file.path)

    def _has_backlog(self) -> bool:
        return bool(self.outbox.points or self.outbox.media or self.outbox.points_waiting)

    def _keep(self) -> None:
        """Saves unasked too, since a kill may give no warning that this process can hear."""
        error = None
        while True:
            answer = None
            with suppress(Empty):
                if (answer := self._saves.get(timeout=_SEND_SECONDS)) is None:
                    return
            self._file.remove_if_delivered()
            is_stuck = self._is_away or self.outbox.seconds_waited() > _OVERDUE_SECONDS
            if answer or (is_stuck and not error):
                self.outbox.pack()
                ending = self._ending or (_TERMINATED if self._is_warned else _KILLED)
                try:
                    self._file.save(ending if self._ends_run else None)
                    error = None
                except OSError as failure:
                    error = failure
            elif not is_stuck:
                self.outbox.pack()  # the sender may be in a request that hangs
                error = None
            if answer:
                answer.put(error)

    def _send(self) -> None:
        heartbeat = min(_HEARTBEAT_SECONDS, self._new_run["timeout_seconds"] / 4)
        last_contact = 0.0
        flushes: list[SimpleQueue[bool]] = []
        try:
            while not self._has_stopped:
                ending = self._ending
                self.outbox.pack()
                try:
                    is_due = time.monotonic() - last_contact > heartbeat
                    if self.run_id is None or self.outbox.points_waiting or ending or is_due:
                        self._deliver(ending)
                        last_contact = time.monotonic()
                except UserError as error:
                    if not self._can_pass(error):
                        return
                    flushes += self._wait(_RETRY_SECONDS)
                    continue
                self._is_away = False
                while flushes:
                    flushes.pop().put(True)
                if ending:
                    return
                flushes = self._wait(_SEND_SECONDS)
        finally:
            self._has_stopped = True
            self._disconnect()
            for each in flushes + self._wait(0):
                each.put(self.run_id is not None and not self._has_backlog())

    def _wait(self, seconds: float) -> list[SimpleQueue[bool]]:
        """For flushes, which it returns."""
        asked = []
        with suppress(Empty):
            asked.append(self._flushes.get(timeout=seconds))
            while True:
                asked.append(self._flushes.get_nowait())
        return [each for each in asked if each]

    def _deliver(self, ending: dict[str, str] | None) -> None:
        packed = self.outbox.packed
        if self.run_id is None:
            self.run_id = self._post("/runs", pydantic_core.to_json(self._new_run))["id"]
        elif self.outbox.delivered == packed and not ending:
            self._post(f"/runs/{self.run_id}/metrics", b'{"series":[]}')
        while self.outbox.delivered < packed and not self._has_stopped:
            batch = self.outbox.next_batch()
            answer = self._post(f"/runs/{self.run_id}/{batch.route}", batch.body, batch.key)
            self.outbox.mark_delivered(batch)
            if answer.get("warning") not in (None, self._warning):
                self._warning = answer["warning"]
                logger.warning("rldeck: %s", self._warning)
        if ending and self._ends_run and not self._has_stopped:
            self._post(f"/runs/{self.run_id}/finish", pydantic_core.to_json(ending))

    def _post(self, path: str, body: bytes, key: str = "") -> Any:
        if self._connection is None:
            with termination.no_fork:
                self._connection = Connection(*self._address)
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        return self._connection.request("POST", path, content=body, headers=headers, timeout=_REQUEST_SECONDS)

    def _disconnect(self) -> None:
        """The next request looks for the server anew: it may come back on another port."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def _can_pass(self, error: UserError) -> bool:
        self._disconnect()
        was_away, self._is_away = self._is_away, True
        status = error.status if isinstance(error, ApiError) else None
        may_leave_the_trash = status == 404 and self.run_id is not None and not self._ending
        if isinstance(error, NoServerError) or status in _TRY_AGAIN or may_leave_the_trash:
            if not was_away:
                logger.warning(
                    "rldeck: %s. Points are kept, also in a file rldeck-undelivered-*.csv, until it is back.",
                    str(error).rstrip("."),
                )
            return True
        logger.error("rldeck: %s Training goes on, and the points are saved to a file.", error)
        return False
