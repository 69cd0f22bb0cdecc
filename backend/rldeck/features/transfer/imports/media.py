"""The media of an imported run's event files. An item is known again by its file and its position there."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile

from sqlalchemy.orm import Session

from rldeck.errors import UserError
from rldeck.features.transfer.imports import event_files
from rldeck.logs.found import FoundRun, Report
from rldeck.logs.media_log import MediaLog
from rldeck.media.items import RUN_IS_FULL, batches
from rldeck.store import media, runs
from rldeck.store.artifacts import Artifacts
from rldeck.store.database import Database, Write
from rldeck.store.tables import ImportedRun, MediaPack, Run
from rldeck.text import counted


@dataclass
class ImportedMedia:
    database: Database
    write: Write
    artifacts: Artifacts
    report: Report
    run_id: str
    found: FoundRun

    def add(self) -> int:
        """Stores those that are new, and returns how many. If it is cut off, the next import goes on."""
        if not self.found.has_media:
            return 0
        with self.database.read() as session:
            known = session.get_one(ImportedRun, self.run_id).files
            logs = {
                part.path: part.media
                for part in self.found.event_parts
                if part.media and part.files[0].size >= known.get(part.path, {}).get("size", 0)
            }
            stored = media.counts(session, self.run_id, logs)
            room = media.room_in(session.get_one(Run, self.run_id))
        added = sum(self._add_file(path, log, stored.get(path, 0), room) for path, log in logs.items())
        if room.is_full:
            self.report.warn(self.found.source, RUN_IS_FULL)
        return added

    def arrange(self, gone: Collection[str]) -> None:
        """Call once the run's event files are recorded. Those that are `gone` are of another training."""
        with self.database.read() as session:
            if not session.get_one(Run, self.run_id).media_count:
                return
        with self.write() as session:
            run = runs.get_run(session, self.run_id)
            outdated = media.drop(session, run, MediaPack.origin.in_(gone))
            replaced = mark_replaced(session, run)
        for key in outdated:
            self.artifacts.delete(key)
        if replaced > 0:
            cause = f"a later event file replaced {counted(replaced, 'media item')}"
            advice = "They are kept aside: if this is another training, split the run on its page"
            self.report.warn(self.found.source, f"{cause}. {advice}")

    def _add_file(self, path: str, log: MediaLog, position: int, room: media.Room) -> int:
        if dropped := log.dropped_before(position):
            with self.write() as session:
                media.drop_items(session, runs.get_run(session, self.run_id), path, dropped)
        added = 0
        for batch in batches(takewhile(room.takes, log.items(position))):
            pack = media.pack(self.artifacts, self.run_id, path, position, batch)
            try:
                with self.write() as session:
                    media.add(session, runs.get_run(session, self.run_id), pack)
            except UserError:  # the run was deleted meanwhile
                self.artifacts.delete(pack.key)
                raise
            position, added = pack.stop, added + len(pack.rows)
        return added


def mark_replaced(session: Session, run: Run) -> int:
    files = [(row.paths, row.restart_step) for row in event_files.of_run(session, run.id)]
    return media.mark_replaced(session, run, [files])
