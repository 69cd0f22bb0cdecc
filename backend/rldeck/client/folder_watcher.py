"""Watching a folder of logs for what has changed."""

from contextlib import suppress
from pathlib import PurePosixPath

from rldeck.logs.paths import LogPaths, Selection, folder_of, format_of, select_files


class LogWatcher:
    def __init__(self, logs: LogPaths) -> None:
        self._logs = logs
        self._seen: dict[str, tuple[int, int]] = {}
        self._sent: dict[str, tuple[int, int]] = {}

    def changes(self) -> Selection:
        """All files of each run that has changed since `mark_sent`, since a run is read as a whole."""
        selection = select_files(self._logs)
        self._seen = {}
        for path, file in selection.files:
            if format_of(path):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    self._seen[path] = (status.st_size, status.st_mtime_ns)
        folders = set(map(folder_of, self._seen))

        def outermost(path: str) -> str:
            return next(
                str(folder) for folder in reversed(PurePosixPath(path).parents) if str(folder) in folders
            )

        changed = {outermost(path) for path, state in self._seen.items() if self._sent.get(path) != state}
        files = [
            file for file in selection.files if file.path in self._seen and outermost(file.path) in changed
        ]
        return selection._replace(files=files)

    def mark_sent(self) -> None:
        self._sent = self._seen
