"""Keeps the files of a script's folder in the artifact store, as it runs and when it ends."""

import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, insert
from sqlalchemy.orm import Session

from rldeck.store.artifacts import StoredFile
from rldeck.store.tables import Run, RunFile
from rldeck.text import storable
from rldeck_worker.running_job import RunningJob

MAX_FILES = 10_000


class Entry(NamedTuple):
    file: Path
    size: int
    changed_at: int


def entries_in(folder: Path) -> dict[str, Entry]:
    """Its plain files by their paths, those nearest to the top first. A link may lead anywhere."""
    found = {}
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            if entry := _entry(file):
                found[storable(file.relative_to(folder).as_posix())] = entry
    return dict(sorted(found.items(), key=lambda item: (item[0].count("/"), item[0])))


def _entry(file: Path) -> Entry | None:
    with suppress(OSError):
        if stat.S_ISREG((status := file.lstat()).st_mode):
            return Entry(file, status.st_size, status.st_ctime_ns)
    return None


class KeptFiles:
    """A file's key is a number, since a script's names may be anything."""

    def __init__(self, job: RunningJob) -> None:
        self.has_news = False
        self._job = job
        self._kept: dict[str, tuple[Entry, StoredFile]] = {}
        self._outdated: list[str] = []
        self._numbers = count()

    def update(self, entries: Mapping[str, Entry], *, ended: bool) -> None:
        """Raises OSError if the store takes no file. What was stored by then stays."""
        wanted = dict(list(entries.items())[:MAX_FILES])
        for path in self._kept.keys() - wanted.keys():
            self._give_up(path)
        for path, entry in wanted.items():
            if self._job.stop_requested and not ended:
                return
            self._job.pulse()
            if (path not in self._kept or self._kept[path][0] != entry) and (draft := self._copy(entry)):
                stored = self._job.artifacts.put(draft, self._job.key(f"file-{next(self._numbers)}"))
                self._give_up(path)
                self._kept[path], self.has_news = (entry, stored), True

    def _copy(self, entry: Entry) -> Path | None:
        """None for one that is being written, of which the copy could be half old and half new."""
        with suppress(FileNotFoundError, PermissionError):
            draft = shutil.copyfile(entry.file, self._job.scratch / "file")
            return draft if _entry(entry.file) == entry else None
        return None

    def _give_up(self, path: str) -> None:
        if path in self._kept:
            self._outdated.append(self._kept.pop(path)[1].key)
            self.has_news = True

    def store(self, session: Session, run: Run) -> None:
        if self.has_news:
            session.execute(delete(RunFile).filter_by(run_id=run.id))
            rows = [{"run_id": run.id, "path": path, **vars(file)} for path, (_, file) in self._kept.items()]
            if rows:
                session.execute(insert(RunFile), rows)

    def mark_stored(self) -> None:
        self.has_news = False
        with suppress(OSError):
            while self._outdated:
                self._job.artifacts.delete(self._outdated[-1])
                self._outdated.pop()
