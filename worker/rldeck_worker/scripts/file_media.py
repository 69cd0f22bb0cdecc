"""Keeps a run's media in step with the event files in its script's folder."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy.orm import Session

from rldeck.logs.found import FoundRun, Part
from rldeck.store import media
from rldeck.store.tables import Run
from rldeck_worker.training.held_media import HeldMedia


class _Seen(NamedTuple):
    size: int
    digest: str
    names: Mapping[str, str]
    dropped: list[int]


class FileMedia:
    def __init__(self, held: HeldMedia) -> None:
        self._held = held
        self._seen: dict[str, _Seen] = {}
        self._trainings: list[list[media.File]] = []
        self._has_news = False

    def sizes(self, path: str) -> list[int]:
        return [self._seen[path].size] if path in self._seen else []

    def take(self, runs: Mapping[FoundRun, Mapping[str, str]]) -> None:
        """All that the files hold now, with each run's names for its tags. Mostly they have only grown."""
        gone = set(self._seen)
        for run, names in runs.items():
            for part in run.event_parts:
                self._take_file(part, names)
                gone.discard(part.path)
        for path in gone:
            self._drop(path)
        trainings: list[list[media.File]] = [
            [([part.path], part.restart_step) for part in run.event_parts] for run in runs
        ]
        self._has_news |= trainings != self._trainings or (
            self._held.has_news and any(len(files) > 1 for files in trainings)
        )
        self._trainings = trainings

    def store(self, session: Session, run: Run) -> None:
        """Call after the held items are stored."""
        if self._has_news:
            media.mark_replaced(session, run, self._trainings)

    def mark_stored(self) -> None:
        self._has_news = False

    def _take_file(self, part: Part, names: Mapping[str, str]) -> None:
        file, log = part.files[0], part.media
        if (seen := self._seen.get(file.path)) and not (
            log
            and file.extends(seen.size, seen.digest)
            and seen.names.items() <= names.items()
            and seen.dropped == log.dropped_before(self._held.counts[file.path])
        ):
            self._drop(file.path)
        if log:
            for item in log.items(self._held.counts[file.path]):
                self._held.add(item and item._replace(tag=names[item.tag]), file.path)
            own = {tag: names[tag] for tag in log.tags}
            dropped = log.dropped_before(self._held.counts[file.path])
            self._seen[file.path] = _Seen(file.size, file.digest, own, dropped)

    def _drop(self, path: str) -> None:
        del self._seen[path]
        self._held.drop(path)
