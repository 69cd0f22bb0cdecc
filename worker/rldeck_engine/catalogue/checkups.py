"""Checks of plugins' environments. They are made on request, so that no start or submission waits for one."""

import threading
import time
from collections.abc import Mapping
from pathlib import Path

from rldeck.spec.catalogue import needed_plugins
from rldeck.spec.env_report import EnvReport
from rldeck.spec.inspection import Check, Checkup
from rldeck_engine.catalogue.plugin_set import PluginSet
from rldeck_engine.catalogue.trial import Trial
from rldeck_engine.code.data import digest_of

_TURN_SECONDS, _CHECK_SECONDS, _PLAY_SECONDS = 15, 35, 4
_MAX_REMEMBERED = 256


class Checkups:
    """One at a time. One that found no fault holds until its code or its data change."""

    def __init__(self, plugins: PluginSet) -> None:
        self._plugins = plugins
        self._turn = threading.Lock()
        self._remembered: dict[str, tuple[Checkup, Mapping[Path, str]]] = {}

    def answer(self, question: Check) -> Checkup:
        names = [f"env:{question.env_id}"]
        for plugin in needed_plugins(self._plugins.catalogue().plugins, names):
            self._plugins.refresh(plugin.location)
        needed = needed_plugins(self._plugins.catalogue().plugins, names)
        if not needed:
            return _faulty(question, "Its plugin no longer registers it.")
        if error := next((plugin.error for plugin in needed if plugin.error), None):
            return _faulty(question, error)
        key = " ".join([question.model_dump_json(exclude={"again"}), *(plugin.digest for plugin in needed)])
        known, data = self._remembered.get(key, (None, {}))
        if known and not question.again and all(digest_of(file) == data[file] for file in data):
            return known
        if not self._turn.acquire(timeout=_TURN_SECONDS):
            return Checkup()
        try:
            sources = (self._plugins.watched[each.location].versions[each.digest].sources for each in needed)
            arguments = {"env_kwargs": question.env_kwargs}
            return self._make(
                question, key, Trial(tuple(sources), None, question.env_id, arguments, _PLAY_SECONDS)
            )
        finally:
            self._turn.release()

    def _make(self, question: Check, key: str, trial: Trial) -> Checkup:
        deadline = time.monotonic() + _CHECK_SECONDS
        report = self._plugins.attempt(trial, lambda: time.monotonic() > deadline)
        if report.gave_up:
            slow = (
                f"Its check took over {_CHECK_SECONDS} s, and was given up. `rldeck check` has no such limit."
            )
            found = EnvReport(env_id=question.env_id, warnings=(slow,))
        else:
            found = report.checkup or EnvReport(env_id=question.env_id, faults=(str(report.refusal),))
        checkup = Checkup(report=found, checked_at=time.time())
        self._remembered.pop(key, None)
        if not found.faults:
            self._remembered[key] = checkup, report.files.data
            if len(self._remembered) > _MAX_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        return checkup


def _faulty(question: Check, fault: str) -> Checkup:
    return Checkup(report=EnvReport(env_id=question.env_id, faults=(fault,)), checked_at=time.time())
