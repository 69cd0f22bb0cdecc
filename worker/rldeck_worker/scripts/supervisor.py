"""Follows a running script, and stores what it reports and writes."""

import base64
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from rldeck.journal import JournalReader
from rldeck.logs.return_tags import guess_return_tag
from rldeck.media.items import Item
from rldeck.spec import Spec
from rldeck.store import runs
from rldeck.store.tables import Run, Series
from rldeck_engine.envs.base import Episode
from rldeck_worker.running_job import RunningJob
from rldeck_worker.scripts.child import Launch
from rldeck_worker.scripts.curves import Curves
from rldeck_worker.scripts.file_media import FileMedia
from rldeck_worker.scripts.files import MAX_FILES, Entry, KeptFiles, entries_in
from rldeck_worker.scripts.log_files import LogFiles, is_log
from rldeck_worker.stopwatch import Stopwatch
from rldeck_worker.training.held_media import HeldMedia
from rldeck_worker.training.recorder import PATIENCE_SECONDS, Addition, Recorder

_SHARE_OF_TIME = 0.05
_LOOK_SECONDS = 0.5
_QUIET_SECONDS = 2
_WARNINGS_NOTED = 5


class _Chore:
    """Done at an interval, or less often where it would take more than its share of the time."""

    def __init__(self, work: Callable[[], None], seconds: float, first_after: float) -> None:
        self._work, self._seconds, self._due = work, seconds, time.monotonic() + first_after

    def do_if_due(self) -> None:
        if (began := time.monotonic()) >= self._due:
            with suppress(OSError):  # the script has moved a file, or the store is down: next time will do
                self._work()
            self._due = began + max(self._seconds, (time.monotonic() - began) / _SHARE_OF_TIME)


class ScriptSupervisor:
    def __init__(
        self, job: RunningJob, launch: Launch, spec: Spec, media: HeldMedia, *, keeps_files: bool
    ) -> None:
        self.outcome: dict[str, list[Any]] = {}
        """The journal's `exit`, `error`, `score`, `evaluation` and `video`, of those that it has had."""
        self.notes: list[str] = []
        self.curves = Curves(spec, self.notes.append)
        self.recorder = Recorder(job, {}, media, Stopwatch([], 0.0))
        self.return_tag = ""
        self._job, self._launch, self._spec, self._keeps_files = job, launch, spec, keeps_files
        self._journal = JournalReader(launch.journal_file)
        self._file_media = FileMedia(media)
        self._logs, self._logs_read = LogFiles(job.scratch, job.pulse, self._file_media), dict[str, Entry]()
        self._files = KeptFiles(job)
        self._tags: set[str] = set()
        self._stored_at = 0.0
        self._chores = [_Chore(self._read_logs, _LOOK_SECONDS, 0)]
        if keeps_files:
            self._chores.append(_Chore(self._keep_files, job.settings.checkpoint_seconds, _QUIET_SECONDS))

    def poll(self) -> bool:
        """Whether all that is known of the curves is stored."""
        self._job.pulse()  # how long a script may be silent is its own matter
        self._read_journal()
        for chore in self._chores:
            chore.do_if_due()
        if (
            self.curves.has_news
            or self._files.has_news
            or self.recorder.media.has_news
            or time.monotonic() > self._stored_at + _QUIET_SECONDS
        ):
            return self.flush(wait=False)
        return True

    def gather(self) -> None:
        """All that is left, once the script's processes have ended."""
        self._read_journal()
        self.curves.end_episodes()
        self._read_logs(ended=True)
        self.notes += self._logs.warnings[:_WARNINGS_NOTED]
        if self._keeps_files:
            self._keep_last_files()
        self.flush(wait=True)

    def flush(self, also: Addition | None = None, *, wait: bool) -> bool:
        def store(session: Session, run: Run) -> None:
            self._store_curves(session, run)
            self._files.store(session, run)
            self._file_media.store(session, run)
            self._report(run)
            if also:
                also(session, run)

        if stored := self.recorder.flush(store, wait=wait):
            self._tags, self._stored_at = set(self.curves.last_steps), time.monotonic()
            self.curves.mark_stored()
            self._files.mark_stored()
            self._file_media.mark_stored()
        return stored

    def _read_journal(self) -> None:
        for kind, *content in self._journal.entries():
            if kind == "point":
                self.curves.add_point(*content)
            elif kind == "media":
                logged = Item(*content)
                self.recorder.media.add(logged._replace(content=base64.b64decode(logged.content)))
            elif kind in ("steps", "episode"):
                steps, wall_time, *episode = content
                self.curves.add_steps(steps, wall_time, Episode(*episode) if episode else None)
            elif kind == "note":
                self.notes += content
            else:
                self.outcome[kind] = content

    def _read_logs(self, *, ended: bool = False) -> None:
        logs = {path: entry for path, entry in entries_in(self._launch.folder).items() if is_log(path)}
        if ended or self.curves.rereads_files or logs != self._logs_read:
            files = {path: entry.file for path, entry in logs.items()}
            self.curves.take_files(self._logs.read(files, ended=ended))
            self._logs_read = logs

    def _keep_files(self) -> None:
        self._files.update(entries_in(self._launch.folder), ended=False)

    def _keep_last_files(self) -> None:
        """Waits for a disk that is full, or a store that is down."""
        entries, deadline = entries_in(self._launch.folder), time.monotonic() + PATIENCE_SECONDS
        if len(entries) > MAX_FILES:
            self.notes.append(
                f"Its folder held {len(entries):,} files. The {MAX_FILES:,} nearest to the top were kept."
            )
        while True:
            try:
                return self._files.update(entries, ended=True)
            except OSError:
                if self._job.stop_requested or time.monotonic() > deadline:
                    raise
                self.recorder.stopwatch.wait(2)

    def _store_curves(self, session: Session, run: Run) -> None:
        """An experiment's return tag is the best guess so far, unless its script or a user has named one."""
        experiment, plugin = run.experiment, self._spec.plugin
        if self._tags == self.curves.last_steps.keys() or (plugin and plugin.return_tag):
            self.curves.store(session, run)
        else:
            logged = select(Series.tag).join(Run).where(Run.experiment_id == experiment.id).distinct()
            before = set(session.scalars(logged))
            self.curves.store(session, run)
            was_guessed = experiment.return_tag == guess_return_tag(before)
            guess = guess_return_tag(now := set(session.scalars(logged)))
            if guess not in (None, experiment.return_tag) and (
                was_guessed or experiment.return_tag not in now
            ):
                experiment.return_tag = guess
                runs.refresh_experiment(session, experiment.id)
        self.return_tag = experiment.return_tag or ""

    def _report(self, run: Run) -> None:
        steps = self.curves.last_steps
        logged = steps.get(self.return_tag) or max(steps.values(), default=0)
        run.step = max(self.curves.env_steps or logged, 0)
        run.progress = min(run.step / (self._spec.n_timesteps or 1), 1.0)
        run.notes = list(dict.fromkeys([*run.notes, *self.notes]))
        if run.progress > 0:
            run.seconds_left = self.recorder.stopwatch.seconds * (1 - run.progress) / run.progress
