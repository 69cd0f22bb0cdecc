"""Logging from a training script of your own."""

import logging
import multiprocessing.util
import secrets
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self, SupportsFloat, SupportsInt

import pydantic_core

from rldeck.client.connection import ApiError, Connection, NoServerError
from rldeck.client.outbox import Outbox, make_batch
from rldeck.errors import UserError
from rldeck.logs.limits import Limits
from rldeck.text import storable

logger = logging.getLogger("rldeck")

_SEND_SECONDS = 0.25
_RETRY_SECONDS = 1.0
_HEARTBEAT_SECONDS = 5.0
_REQUEST_SECONDS = 30
_PATIENT_SECONDS = 5.0
_TRY_AGAIN = (408, 429, 500, 502, 503, 504)


class Writer:
    """`add_scalar` and `add_scalars` as on torch's `SummaryWriter`, sent to an rldeck server.

    A thread of its own sends the points, and keeps them for as long as the server is away. The run ends at
    `close`, or when the script does. Points that cannot be delivered within `close_timeout` seconds by then
    are saved to a CSV file. A run that the server does not hear from for `silence_timeout` seconds is marked
    failed, until it is heard from again.
    """

    def __init__(
        self,
        experiment: str,
        seed: SupportsInt | None = None,
        config: Mapping[str, Any] | None = None,
        *,
        project: str = "default",
        labels: Sequence[str] = (),
        url: str | None = None,
        token: str | None = None,
        close_timeout: float = 60,
        silence_timeout: float = 30,
    ) -> None:
        self.run_id: str | None = None
        """Known once the server has answered; `flush` waits for that."""
        self._name, self._seed = experiment, None if seed is None else int(seed)
        new_run = {
            "experiment": experiment,
            "seed": self._seed,
            "config": None if config is None else dict(config),
            "project": project,
            "labels": labels,
            "timeout_seconds": silence_timeout,
        }
        self._new_run = pydantic_core.to_json(new_run, inf_nan_mode="strings", fallback=_plain)
        self._key = secrets.token_hex(16)
        self._address = (url, token)
        self._connection: Connection | None = None
        self._close_timeout, self._heartbeat = close_timeout, min(_HEARTBEAT_SECONDS, silence_timeout / 4)
        self._start_time = time.time()
        self._earlier_error = getattr(sys, "last_value", None)
        self._outbox = Outbox()
        self._tags: set[str] = set()
        self._ending: dict[str, str] | None = None
        self._wake = threading.Event()
        # Guards the outbox's packing, and tells `flush` of each delivery.
        self._progress = threading.Condition()
        self._refused = False
        self._thread = threading.Thread(target=self._work, name="rldeck-writer", daemon=True)
        self._thread.start()
        # Unlike atexit, this also runs when a multiprocessing child ends, and never in a forked copy.
        self._at_exit = multiprocessing.util.Finalize(None, self._close_at_exit, exitpriority=10)

    def add_scalar(
        self,
        tag: str,
        scalar_value: SupportsFloat,
        global_step: SupportsInt | None = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """The last two arguments change nothing: every value is kept as a double."""
        if self._ending is not None:
            raise RuntimeError("This Writer is closed.")
        if tag not in self._tags:
            self._admit(tag)
        step = 0 if global_step is None else int(global_step)
        if not -(2**63) <= step < 2**63:
            raise ValueError(f"The step {step} does not fit in 64 bits.")
        value = float(scalar_value.item() if hasattr(scalar_value, "item") else scalar_value)
        self._outbox.points.append((tag, step, value, time.time() if walltime is None else float(walltime)))

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, SupportsFloat],
        global_step: SupportsInt | None = None,
        walltime: float | None = None,
    ) -> None:
        """Logs each value under `main_tag/key`."""
        walltime = time.time() if walltime is None else walltime
        for key, value in tag_scalar_dict.items():
            self.add_scalar(f"{main_tag}/{key}", value, global_step, walltime)

    def flush(self, timeout: float = 10) -> bool:
        """Waits until the points so far are stored, and returns whether they are."""
        with self._progress:
            self._outbox.pack()
            batches = self._outbox.batches
            last = batches[-1] if batches else None

            def is_stored() -> bool:
                return self.run_id is not None and last not in batches

            self._wake.set()
            self._progress.wait_for(lambda: is_stored() or self._refused, timeout)
            return is_stored()

    def close(self, error: BaseException | None = None) -> None:
        """Delivers what is left and ends the run: as finished, or as this exception says."""
        if self._ending is not None:
            return
        self._ending = _ending_for(error)
        self._at_exit.cancel()
        self._wake.set()
        try:
            self._thread.join(min(_PATIENT_SECONDS, self._close_timeout))
            if self._thread.is_alive():
                logger.warning(
                    "rldeck: waiting for the server. Ctrl-C saves the last points to a file instead."
                )
            left = None
            # The timeout is for a server that is away, not for a backlog that is shrinking.
            while self._thread.is_alive() and left != (left := len(self._outbox.batches)):
                self._thread.join(self._close_timeout)
        finally:
            self._save_undelivered()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.close(error)

    def _admit(self, tag: str) -> None:
        """Refuses here what would make the server refuse a whole batch."""
        if not isinstance(tag, str) or not 0 < len(tag) <= Limits.tag_length or storable(tag) != tag:
            raise ValueError(
                f"A tag is text of 1 to {Limits.tag_length} characters, with no NUL: {tag!r:.80}"
            )
        if len(self._tags) >= Limits.tags_per_run:
            raise ValueError(f"A run has at most {Limits.tags_per_run:,} tags.")
        self._tags.add(tag)

    def _close_at_exit(self) -> None:
        error = getattr(sys, "last_value", None)  # an interactive session outlives its errors
        self.close(None if error is self._earlier_error or hasattr(sys, "ps1") else error)

    def _work(self) -> None:
        last_contact, is_away = 0.0, False
        while not self._refused:
            self._wake.clear()
            ending = self._ending
            with self._progress:
                self._outbox.pack()
            try:
                if self.run_id is None or self._outbox.batches or ending:
                    self._deliver(ending)
                    last_contact = time.monotonic()
                elif time.monotonic() - last_contact > self._heartbeat:
                    self._post(f"/runs/{self.run_id}/metrics", make_batch([]).body)
                    last_contact = time.monotonic()
            except UserError as error:
                if self._is_passing(error) and not is_away:
                    logger.warning(
                        "rldeck: %s Points are kept until it is back.", str(error).rstrip(".") + "."
                    )
                is_away = True
                self._disconnect()
                self._wake.wait(_RETRY_SECONDS)
                continue
            if ending:
                break
            is_away = False
            self._wake.wait(_SEND_SECONDS)
        self._disconnect()

    def _deliver(self, ending: dict[str, str] | None) -> None:
        if self.run_id is None:
            run = self._post("/runs", self._new_run, self._key)
            with self._progress:
                self.run_id, self._seed = run["id"], run["seed"]
                self._progress.notify_all()
        for batch in list(self._outbox.batches):
            self._post(f"/runs/{self.run_id}/metrics", batch.body, batch.key)
            with self._progress:
                self._outbox.batches.popleft()
                self._progress.notify_all()
        if ending:
            self._post(f"/runs/{self.run_id}/finish", pydantic_core.to_json(ending))

    def _post(self, path: str, body: bytes, key: str = "") -> Any:
        self._connection = self._connection or Connection(*self._address)
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        return self._connection.request("POST", path, content=body, headers=headers, timeout=_REQUEST_SECONDS)

    def _disconnect(self) -> None:
        """The next request looks for the server anew: it may come back on another port."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def _is_passing(self, error: UserError) -> bool:
        if isinstance(error, NoServerError) or (isinstance(error, ApiError) and error.status in _TRY_AGAIN):
            return True
        logger.error("rldeck: %s Training goes on; the points will be saved to a file at the end.", error)
        with self._progress:
            self._refused = True
            self._progress.notify_all()
        return False

    def _save_undelivered(self) -> None:
        with self._progress:
            self._refused = True
            self._outbox.pack()
            if not self._outbox.batches:
                return
            name = f"rldeck-undelivered-{self._key[:8]}.csv"
            for folder in (Path.cwd(), Path(tempfile.gettempdir())):
                try:
                    count = self._outbox.save(folder / name, self._name, self._seed or 0, self._start_time)
                except OSError as error:
                    logger.error("rldeck: cannot save the points in %s: %s", folder, error)
                else:
                    logger.error(
                        "rldeck: %d points were not delivered. Run: rldeck import %s", count, folder / name
                    )
                    return


def _plain(value: Any) -> Any:
    """For a config's values that JSON lacks: numpy's as numbers, the rest as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _ending_for(error: BaseException | None) -> dict[str, str]:
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return {"status": "finished"}
    if isinstance(error, KeyboardInterrupt):
        return {"status": "cancelled"}
    return {"status": "failed", "error": storable(f"{type(error).__name__}: {error}")[:2000]}
