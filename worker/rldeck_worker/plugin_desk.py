"""Keeps a worker's catalogue true to its plugins' files, and answers the API's questions about them."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy.exc import OperationalError

from rldeck.spec.inspection import Check, Inspect, Inspection, Look
from rldeck.store import questions, snapshots
from rldeck.store.database import Database
from rldeck.store.tables import Question
from rldeck_engine.catalogue.checkups import Checkups
from rldeck_engine.catalogue.plugin_set import PluginSet
from rldeck_worker.job_process import run_forked_trial
from rldeck_worker.presence import Presence

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.5
_POLL_SECONDS = 0.1
# One question is mostly followed by another.
_EAGER_POLL_SECONDS, _EAGER_FOR_SECONDS = 0.01, 1.0
_SECONDS_FOR_THE_REST = 15
_INSPECTIONS_AT_ONCE = 4


class PluginDesk:
    """It has threads of its own, so it answers while every slot is busy, and while the broker is down."""

    def __init__(self, database: Database, presence: Presence, plugins: PluginSet) -> None:
        self._database = database
        self._presence = presence
        self._plugins = plugins
        self._checkups = Checkups(plugins)
        self._publishing = threading.Lock()
        self._inspecting = threading.Semaphore(_INSPECTIONS_AT_ONCE)
        self._taken: set[str] = set()

    def open(self) -> None:
        self._publish()
        for plugin in self._presence.catalogue.plugins:
            if not plugin.registers:
                logger.warning("The plugin %s registers nothing, so no job loads it.", plugin.name)
        for location in self._plugins.watched:
            _in_thread(partial(self._watch, location))
        if self._plugins.watched:
            _in_thread(self._listen)

    def use_fork_server(self, handles: threading.Lock) -> None:
        """Once it has loaded. Until then each trial takes a new interpreter."""
        self._plugins.launch = partial(run_forked_trial, handles)

    def _publish(self) -> None:
        with self._publishing:
            if (catalogue := self._plugins.catalogue()) == self._presence.catalogue:
                return
            known = {plugin.error for plugin in self._presence.catalogue.plugins}
            self._presence.publish(catalogue)
        for error in {plugin.error for plugin in catalogue.plugins} - known - {None}:
            logger.warning("%s. Experiments that are pinned to its earlier code go on.", error)

    def _watch(self, location: str) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            try:
                if self._plugins.watched[location].was_touched():
                    self._plugins.refresh(location)
                self._publish()
            except OperationalError:
                pass
            except Exception:  # nothing may end this thread
                logger.exception("The plugin %s could not be looked at.", location)
                time.sleep(10)

    def _listen(self) -> None:
        eager_until = 0.0
        while True:
            time.sleep(_EAGER_POLL_SECONDS if time.monotonic() < eager_until else _POLL_SECONDS)
            taken = set(self._taken)
            if taken:
                eager_until = time.monotonic() + _EAGER_FOR_SECONDS
            with suppress(OperationalError):
                with self._database.read() as session:
                    waiting = questions.waiting_for(session, self._presence.worker_id, taken)
                for question in waiting:
                    eager_until = time.monotonic() + _EAGER_FOR_SECONDS
                    self._taken.add(question.id)
                    _in_thread(partial(self._answer, question))

    def _answer(self, row: Question) -> None:
        try:
            with suppress(OperationalError):  # it is taken up again
                found = self._answer_to(row.question)
                with self._database.write() as session:
                    questions.answer(session, row.id, found)
        finally:
            self._taken.discard(row.id)

    def _answer_to(self, question: dict[str, Any]) -> dict[str, Any]:
        try:
            if question["kind"] == "look":
                self._look(Look.model_validate(question))
                return {}
            if question["kind"] == "check":
                return self._checkups.answer(Check.model_validate(question)).model_dump(mode="json")
            return self._inspect(Inspect.model_validate(question)).model_dump(mode="json")
        except OperationalError:
            raise
        except Exception as error:
            logger.exception("A question about a plugin could not be answered.")
            return {
                "refusal": f"The worker {self._presence.worker_id} could not look at its plugins: {error}"
            }

    def _look(self, question: Look) -> None:
        """A plugin that hangs holds up only those who are known to need it."""
        deadline = time.monotonic() + _SECONDS_FOR_THE_REST
        rest = self._plugins.watched.keys() - question.locations if question.also_the_rest else ()
        threads = [_in_thread(partial(self._plugins.refresh, location, retry=True)) for location in rest]
        for location in self._plugins.watched.keys() & question.locations:
            self._plugins.refresh(location, retry=True)
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        self._publish()

    def _inspect(self, question: Inspect) -> Inspection:
        with self._inspecting:
            inspection, listings = self._plugins.inspect(question)
        with self._database.write() as session:
            for each in sorted(listings, key=lambda each: each.sources.digest):
                snapshots.store(session, each.sources.digest, each.sources.files, each.catalogue)
        return inspection


def _in_thread(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, name="plugins", daemon=True)
    thread.start()
    return thread
