"""Files, in a folder or anywhere else that fsspec reaches. Keys are made by the product, never by a user."""

import errno
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from rldeck import privacy
from rldeck.errors import NotFoundError

_TOP_FOLDERS = ("runs", "jobs", "uploads")
_ID = re.compile(r"[0-9a-f]{16}")


@dataclass(frozen=True)
class StoredFile:
    key: str
    size: int
    sha256: str


def run_folder(run_id: str) -> str:
    """All of a run's files lie under this key, and go when the run does."""
    return f"runs/{run_id}"


def job_folder(job_id: str) -> str:
    """The same for a job that has no run."""
    return f"jobs/{job_id}"


def attempts_folder(job_id: str, run_id: str | None) -> str:
    """Holds a folder for each attempt of the job."""
    return f"{run_folder(run_id)}/{job_id}" if run_id else job_folder(job_id)


class Artifacts:
    def __init__(self, url: str) -> None:
        self._files, self._root = url_to_fs(url, use_listings_cache=False)

    def local_path(self, key: str) -> Path | None:
        """Where the file lies, if the store is a folder."""
        return Path(self._address(key)) if isinstance(self._files, LocalFileSystem) else None

    def put(self, source: Path, key: str) -> StoredFile:
        """Moves a local file into the store."""
        with source.open("rb") as file:
            stored = StoredFile(key, source.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())
        self.move_in(source, key)
        return stored

    def move_in(self, source: Path, key: str) -> None:
        """As `put`, without reading the file for its digest."""
        if target := self.local_path(key):
            privacy.make_folder(root := Path(self._root))
            group = privacy.sharing_group(root)
            privacy.make_folder(target.parent, group)
            privacy.restrict(source, group)
            shutil.move(source, target)
        else:
            try:
                self._files.put_file(str(source), self._address(key))
            except Exception as error:  # each backend has errors of its own for a store that is down
                raise OSError(f"The artifact store took no file: {error}") from error
            source.unlink()

    def write(self, key: str, pieces: Iterable[bytes]) -> None:
        with tempfile.TemporaryDirectory(prefix="rldeck-") as folder:
            with (draft := Path(folder, "draft")).open("wb") as file:
                file.writelines(pieces)
            self.move_in(draft, key)

    def copy(self, key: str, new_key: str) -> None:
        """In a folder it takes no time and no room, since a stored file never changes."""
        with _named_if_missing(key):
            if (source := self.local_path(key)) and (target := self.local_path(new_key)):
                privacy.make_folder(target.parent, privacy.sharing_group(Path(self._root)))
                try:
                    os.link(source, target)
                except OSError:  # the file system has no links
                    shutil.copy(source, target)
            else:
                self._files.cp_file(self._address(key), self._address(new_key))

    def restrict(self, *, is_own_folder: bool) -> None:
        """Closes what lies open to other accounts. A folder that a user named keeps its own mode."""
        if (root := self.local_path("")) and root.is_dir():
            group = None if is_own_folder else privacy.sharing_group(root)
            for name in _TOP_FOLDERS:
                privacy.restrict_folder(root / name, lambda entry: _ID.fullmatch(entry.name), group)
            if is_own_folder and {entry.name for entry in root.iterdir()} <= set(_TOP_FOLDERS):
                privacy.restrict(root)

    def check(self) -> None:
        """Raises unless a file can be stored."""
        with tempfile.TemporaryDirectory(prefix="rldeck-") as folder:
            probe = Path(folder, "probe")
            probe.write_text("probe")
            self.move_in(probe, key := f"probe-{probe.parent.name}")
        self.delete(key)

    def exists(self, key: str) -> bool:
        return bool(self._files.exists(self._address(key)))

    def size(self, key: str) -> int:
        with _named_if_missing(key):
            return int(self._files.size(self._address(key)))

    def sizes(self, folder: str = "") -> dict[str, int]:
        """Every file under a folder, by key."""
        found = self._files.find(self._address(folder).rstrip("/"), detail=True)
        return {name.removeprefix(f"{self._root}/"): int(info["size"]) for name, info in found.items()}

    def open(self, key: str) -> BinaryIO:
        with _named_if_missing(key):
            file: BinaryIO = self._files.open(self._address(key), "rb")
        return file

    def read_parts(self, parts: Sequence[tuple[str, int, int]]) -> list[bytes]:
        """Each is a key, a start and a size. A store elsewhere is asked for all at once."""
        wanted = [(self._address(key), start, start + size) for key, start, size in parts if size]
        answers = iter(self._files.cat_ranges(*map(list, zip(*wanted, strict=True))) if wanted else ())
        found = [next(answers) if size else b"" for _, _, size in parts]
        for (key, _, size), answer in zip(parts, found, strict=True):
            with _named_if_missing(key):
                if isinstance(answer, Exception):
                    raise answer
            if len(answer) != size:
                raise NotFoundError(f"The file {key} in the artifact store is cut short.")
        return found

    @contextmanager
    def fetch(self, key: str) -> Iterator[Path]:
        """A local path to read the file at, for as long as the block lasts."""
        if path := self.local_path(key):
            with _named_if_missing(key):
                path.stat()
            yield path
            return
        with tempfile.TemporaryDirectory(prefix="rldeck-") as folder:
            path = Path(folder, Path(key).name)
            with _named_if_missing(key):
                self._files.get_file(self._address(key), str(path))
            yield path

    def delete(self, key: str) -> None:
        """Removes a file, or a folder with all in it."""
        with suppress(FileNotFoundError):
            path = self.local_path(key)
            if path is None:
                self._files.rm(self._address(key), recursive=True)
            elif path.is_dir():
                _remove_tree(path)
            else:
                path.unlink()

    def _address(self, key: str) -> str:
        return f"{self._root}/{key}"


def _remove_tree(folder: Path) -> None:
    """A job that is stopping may add and delete files meanwhile. It clears what it adds as it ends."""
    try:
        shutil.rmtree(folder)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
            raise
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _named_if_missing(key: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFoundError(f"The file {key} is missing from the artifact store.") from None
