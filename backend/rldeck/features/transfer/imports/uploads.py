"""An upload on its way to a worker: its files, stored by number, and its job's payload."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rldeck.logs.paths import LocalFile
from rldeck.schemas.base import Body
from rldeck.schemas.requests.transfer import ImportOptions
from rldeck.store.artifacts import Artifacts

KIND = "import"
_NAMES = "names.json"


class ImportTask(Body):
    options: ImportOptions
    folder: str
    """In the artifact store: the files by their number, and their names in a list."""
    files: int
    bytes: int
    names: list[str]


class Upload(NamedTuple):
    folder: Path
    """On this machine, with a file for each path, named by its number."""
    paths: list[str]
    sizes: list[int]

    def store(self, artifacts: Artifacts, key: str) -> None:
        (self.folder / _NAMES).write_text(json.dumps(self.paths))
        for name in (*map(str, range(len(self.paths))), _NAMES):
            artifacts.move_in(self.folder / name, f"{key}/{name}")


def uploaded_files(artifacts: Artifacts, key: str) -> Iterator[LocalFile]:
    """Each file is on this machine until the next is asked for."""
    with artifacts.open(f"{key}/{_NAMES}") as names:
        paths = json.load(names)
    for number, path in enumerate(paths):
        with artifacts.fetch(f"{key}/{number}") as file:
            yield LocalFile(path, file)
