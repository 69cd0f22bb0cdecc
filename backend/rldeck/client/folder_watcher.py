"""Watching a folder of logs, for uploads that bring only what is new."""

import hashlib
import secrets
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rldeck.logs.limits import MIB
from rldeck.logs.paths import (
    LocalFile,
    LogPaths,
    Piece,
    Selection,
    finished_size,
    folder_of,
    format_of,
    is_worth_sending,
    name_of,
    select_files,
)

_WRITING_SECONDS = 120
"""After this long without a change, a last row with no line break is taken to be whole."""


class _State(NamedTuple):
    size: int
    modified: int
    is_being_written: bool


class LogWatcher:
    def __init__(self, logs: LogPaths) -> None:
        self._logs, self._key = logs, secrets.token_hex(16)
        self._sent: dict[str, tuple[_State, Piece]] = {}
        self._sending: dict[str, tuple[_State, Piece]] = {}

    def changes(self) -> Selection:
        """What is new since `mark_sent`. A run is read whole, so its other files come as empty pieces."""
        selection = select_files(self._logs)
        states = {}
        for path, file in selection.files:
            with suppress(FileNotFoundError):
                if is_worth_sending(LocalFile(path, file)):
                    status, has_rows = file.stat(), format_of(path) in ("sheet", "lines")
                    is_open = has_rows and time.time() < status.st_mtime + _WRITING_SECONDS
                    states[path] = _State(status.st_size, status.st_mtime_ns, is_open)
        pieces = {
            path: self._piece(path, file, states[path]) for path, file in selection.files if path in states
        }
        # Isaac Lab keeps a run's settings in a folder beside that of its events.
        folders = {folder_of(f) if name_of(f) == "params" else f for f in map(folder_of, states)}

        def outermost(path: str) -> str:
            return next(
                str(folder) for folder in reversed(PurePosixPath(path).parents) if str(folder) in folders
            )

        changed = {outermost(path) for path, piece in pieces.items() if piece.start < piece.stop}
        files = [file for file in selection.files if file.path in states and outermost(file.path) in changed]
        self._sending = {path: (states[path], pieces[path]) for path, _ in files}
        self._sent |= {p: (states[p], piece) for p, piece in pieces.items() if piece.start == piece.stop}
        return selection._replace(files=files, follower=self._key, pieces=pieces)

    def mark_sent(self) -> None:
        self._sent |= self._sending

    def start_again(self) -> bool:
        """After a failure that may come of the server's copies. Whether there is anything to send whole."""
        partial = [path for path, (_, piece) in self._sending.items() if piece.start]
        for path in partial:
            del self._sent[path]
        return bool(partial)

    def _piece(self, path: str, file: Path, state: _State) -> Piece:
        """A file that was written anew, as `progress.csv` is when it gets a column, is new from its start."""
        earlier, sent = self._sent.get(path, (None, Piece(0, 0, "")))
        if state == earlier:
            return sent._replace(start=sent.stop)
        stop = finished_size(path, file) if state.is_being_written else state.size
        digest, start = hashlib.sha256(), 0
        with file.open("rb") as stream:
            for end in (min(sent.stop, stop), stop):
                while block := stream.read(min(end - stream.tell(), MIB)):
                    digest.update(block)
                if digest.hexdigest() == sent.digest:
                    start = sent.stop
        return Piece(start, stop, digest.hexdigest())
