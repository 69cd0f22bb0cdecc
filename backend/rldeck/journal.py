"""The file through which a script's processes report to the worker that runs it.

It takes the place of a token: whoever has its path can add to this one run, and do nothing else. Each entry
is a line of JSON that is appended in one write, so any number of processes can share the file, and an entry
outlives a crash that follows it.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

PATH_VARIABLE = "RLDECK_RUN_JOURNAL"
RUN_VARIABLE = "RLDECK_RUN_ID"

Kind = Literal["point", "media", "steps", "episode", "score", "evaluation", "video", "note", "error", "exit"]


class Journal:
    def __init__(self, path: str | Path) -> None:
        self._path = path
        self._file = open(path, "ab", buffering=0)  # noqa: PTH123, SIM115 (it lasts as long as this does)

    def __reduce__(self) -> tuple[Any, ...]:
        return Journal, (self._path,)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def add(self, kind: Kind, *content: Any) -> None:
        line = f"{json.dumps([kind, *content])}\n".encode()
        if self._file.write(line) < len(line):
            raise OSError(f"The disk of {self._path} is full.")


def own_journal() -> Journal | None:
    """That of the run that this process belongs to, if a worker has started it as a script."""
    path = os.environ.get(PATH_VARIABLE)
    return Journal(path) if path else None


class JournalReader:
    def __init__(self, path: Path) -> None:
        path.touch()
        self._path, self._position = path, 0

    def entries(self) -> Iterator[list[Any]]:
        """The whole ones that are new, up to those that were there when this was called."""
        end = self._path.stat().st_size
        with self._path.open("rb") as file:
            file.seek(self._position)
            while self._position < end and (line := file.readline()).endswith(b"\n"):
                self._position += len(line)
                yield json.loads(line)
