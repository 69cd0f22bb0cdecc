"""Logging from a training script of your own."""

import json
import multiprocessing.util
import secrets
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, Self, SupportsFloat, SupportsInt

import pydantic_core

from rldeck.client import termination
from rldeck.client.delivery import Delivery
from rldeck.client.joined import JoinedRun
from rldeck.journal import own_journal
from rldeck.logs.limits import Limits
from rldeck.media.items import Item, check_tag
from rldeck.media.methods import MediaMethods
from rldeck.text import storable


class Writer(MediaMethods):
    """Scalars, images, videos, histograms and text as on torch's `SummaryWriter`, sent to an rldeck server.

    A thread of its own sends the points. While the server is away they are also kept in a CSV file, which
    `rldeck import` gives back to the run if the script ends first. The run ends at `close`, or when the
    script does; either waits up to `close_timeout` seconds for the server. A run that the server does not
    hear from for `silence_timeout` seconds is marked failed, until it is heard from again.

    Inside a script that a worker runs, it needs no arguments, and joins that run unless it is given a `url`.
    """

    def __init__(
        self,
        experiment: str | None = None,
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
        self._tags: set[str] = set()
        self._is_closed = False
        self._delivery: Delivery | None = None
        """None in a forked copy, until that logs."""
        self._points: JoinedRun | deque[tuple[str, int, float, float]]
        if url is None and (journal := own_journal()):
            self._points = JoinedRun(journal)
            return
        if experiment is None:
            raise TypeError("Outside a script that a worker runs, a Writer needs the name of an experiment.")
        new_run = {
            "experiment": experiment,
            "seed": None if seed is None else int(seed),
            "config": None if config is None else dict(config),
            "project": project,
            "labels": labels,
            "timeout_seconds": silence_timeout,
            "key": secrets.token_hex(16),
        }
        self._new_run = json.loads(pydantic_core.to_json(new_run, inf_nan_mode="strings", fallback=_plain))
        self._address = (url, token)
        self._close_timeout = close_timeout
        self._start_time = time.time()
        self._earlier_error = getattr(sys, "last_value", None)
        self._starting = threading.RLock()
        self._original = self._start(ends_run=True)

    @property
    def run_id(self) -> str | None:
        """Known once the server has answered; `flush` waits for that."""
        if isinstance(self._points, JoinedRun):
            return self._points.run_id
        return (self._delivery or self._original).run_id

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
        if self._is_closed:
            raise RuntimeError("This Writer is closed.")
        if tag not in self._tags:
            self._admit(tag)
        step = 0 if global_step is None else int(global_step)
        if not -(2**63) <= step < 2**63:
            raise ValueError(f"The step {step} does not fit in 64 bits.")
        value = float(scalar_value.item() if hasattr(scalar_value, "item") else scalar_value)
        self._points.append((tag, step, value, time.time() if walltime is None else float(walltime)))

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
        return self._delivery is None or self._delivery.flush(timeout)

    def close(self, error: BaseException | None = None) -> None:
        """Delivers what is left and ends the run: as finished, or as this exception says."""
        if self._is_closed:
            return
        self._is_closed = True
        if isinstance(self._points, JoinedRun):
            return
        self._at_exit.cancel()
        if self._delivery:
            self._delivery.close(_ending_for(error), self._close_timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.close(error)

    def _add_media(self, item: Item) -> None:
        if self._is_closed:
            raise RuntimeError("This Writer is closed.")
        if item.tag not in self._tags:
            self._admit(item.tag)
        if isinstance(self._points, JoinedRun):
            self._points.add_media(item)
        else:
            assert self._delivery is not None
            self._delivery.outbox.media.append(item)

    def _admit(self, tag: str) -> None:
        """Refuses here what would make the server refuse a whole batch."""
        check_tag(tag)
        if len(self._tags) >= Limits.tags_per_run:
            raise ValueError(f"A run has at most {Limits.tags_per_run:,} tags.")
        if not isinstance(self._points, JoinedRun):
            self._deliver_from_here()
        self._tags.add(tag)

    def _close_at_exit(self) -> None:
        error = getattr(sys, "last_value", None)  # an interactive session outlives its errors
        self.close(None if error is self._earlier_error or hasattr(sys, "ps1") else error)

    def _start(self, *, ends_run: bool) -> Delivery:
        delivery = Delivery(self._new_run, self._address, self._start_time, self._forget_parent, ends_run)
        self._points, self._delivery = delivery.outbox.points, delivery
        # Unlike atexit, this also runs when a multiprocessing child ends, and never in a forked copy.
        self._at_exit = multiprocessing.util.Finalize(None, self._close_at_exit, exitpriority=10)
        termination.listen(delivery)
        return delivery

    def _deliver_from_here(self) -> None:
        with self._starting:
            termination.listen(self._delivery or self._start(ends_run=False))

    def _forget_parent(self) -> None:
        """In a forked copy, which has no threads. Its first point starts its own, since every tag is new."""
        self._delivery, self._tags, self._starting = None, set(), threading.RLock()


def _plain(value: Any) -> Any:
    """For a config's values that JSON lacks: numpy's as numbers, the rest as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _ending_for(error: BaseException | None) -> dict[str, str]:
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return {"status": "finished"}
    if isinstance(error, KeyboardInterrupt):
        return {"status": "cancelled"}
    return {"status": "failed", "error": storable(f"{type(error).__name__}: {error}")[:2000]}
