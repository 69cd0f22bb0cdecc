"""The files that a plugin reads. They may be large, so they are not copied: their digests are checked."""

import hashlib
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import accumulate
from pathlib import Path
from typing import Any

from rldeck_engine.code.places import absolute, is_file, is_own
from rldeck_engine.code.sources import Sources

_SYSTEM = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/", "/System/", "/Library/")
# Compiled libraries open these by themselves, which Python does not see.
_READ_UNSEEN = {".dll", ".dylib", ".fmu", ".mjb", ".mjcf", ".onnx", ".sdf", ".so", ".urdf", ".xml"}
_READ_UNSEEN |= {".arrow", ".feather", ".h5", ".hdf5", ".mat", ".nc", ".parquet", ".pt", ".safetensors"}
_TOOLS_FOLDER = re.compile(r"\..*|__pycache__|.*\.(dist|egg)-info")
_WRITING = os.O_WRONLY | os.O_RDWR
_MAX_NAMED_FILES, _MAX_NAMED_BYTES = 1000, 256 * 2**20

_on_use: Callable[[Path], None] = lambda _: None  # noqa: E731
_digests: dict[Path, tuple[tuple[int, ...], str]] = {}


class NotPinned(BaseException):
    """A job has met code or data that is not its experiment's. A plugin's `except Exception` lets it pass."""


@dataclass(frozen=True)
class Expected:
    """Digests, by the path on this machine."""

    data: Mapping[Path, str] = field(default_factory=dict)
    named: Mapping[Path, str] = field(default_factory=dict)
    """These matter only if they are read."""


def uses(path: Path) -> None:
    """Says that a file, or all in a folder, is read, also if not by Python. It does nothing in a script."""
    path = absolute(path)
    for each in (path, *_files_under(path)):
        _on_use(each)


def digest_of(file: Path) -> str | None:
    """Of a folder, that of its files' names. None if it cannot be read."""
    if file.is_dir():
        names = (os.fsencode(each.relative_to(file)) for each in _files_under(file))
        return hashlib.sha256(b"\0".join(names)).hexdigest()
    try:
        status = file.stat()
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if file not in _digests or _digests[file][0] != stamp:
            with file.open("rb") as content:
                _digests[file] = stamp, hashlib.file_digest(content, "sha256").hexdigest()
    except OSError:
        return None
    return _digests[file][1]


def _files_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _TOOLS_FOLDER.fullmatch(name)]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def hold_to(expected: Expected) -> None:
    """Raises `NotPinned` if a file differs: now, and whenever this process opens one later."""
    global _on_use
    digests = {**expected.named, **expected.data}
    if not digests:
        return
    by_target = {path.resolve(): path for path in digests}
    names = {path.name for path in (*digests, *by_target)}

    def check(path: Path) -> None:
        known = path if path in digests else by_target.get(path.resolve()) if path.name in names else None
        if known and (found := digest_of(path)) != digests[known]:
            what = f"The list of files in {path}" if path.is_dir() else f"The data file {path}"
            raise NotPinned(
                f"{what} {'has changed' if found else 'has gone'} since this experiment was "
                "submitted, and all its runs must read the same. Put it back and retry, or run the "
                "experiment again with the current code."
            )

    def on_open(path: Path, writing: bool) -> None:
        if not writing:
            check(path)
        elif path in digests and path not in expected.data:  # it is an output
            del digests[path]
            by_target.pop(path.resolve(), None)

    for path in expected.data:
        check(path)
    _on_use = check
    _watch_opening(on_open)


class Reads:
    """Notes what a plugin reads from now on. Its code runs from a folder under `copies`."""

    def __init__(self, copies: Path) -> None:
        global _on_use
        self._copies = copies
        self._began = time.time()
        self._modules = set(sys.modules)
        self._declared: set[Path] = set()
        self._read: set[Path] = set()
        self._read_by_others: set[Path] = set()
        self._written: set[Path] = set()
        self._listed: set[Path] = set()
        _on_use = self._declared.add
        sys.addaudithook(self._note_listing)
        _watch_opening(self._note_opening)

    def of(self, plugins: Iterable[Sources], imported: set[Path]) -> Expected:
        plugins = list(plugins)
        homes = [each.place.folder for each in plugins if not each.place.version]
        named = {absolute(folder / text) for each in plugins for folder, text in each.texts()}
        named |= {absolute(Path.cwd() / text) for each in plugins for _, text in each.texts()}
        named = {path for path in named if path.suffix != ".py" and self._is_input(path, homes)}
        modules = [sys.modules[name] for name in sys.modules.keys() - self._modules]
        files = [str(getattr(module, "__dict__", {}).get("__file__")) for module in modules]
        read = {
            *self._read,
            *(path for path in tuple(self._read_by_others) if any(map(path.is_relative_to, homes))),
            *(Path(file) for file in files if file.endswith(tuple(EXTENSION_SUFFIXES))),
            *(script for each in plugins for script in each.scripts),
            *(path for path in named if path.suffix.lower() in _READ_UNSEEN),
        }
        read = {path for path in read - imported if self._is_input(path, homes)} | self._declared
        # A folder that it lists and reads from holds data, of which another episode may take another file.
        code = [*imported, *(path for each in plugins for path in each.paths), *self._written]
        folders = {
            folder
            for folder in tuple(self._listed)
            if any(path.parent == folder for path in read)
            and not any(path.is_relative_to(folder) for path in code)
        }
        named |= {path for folder in folders for path in _files_under(folder) if is_file(path)}
        others = set(self._read_by_others)
        expected = Expected(_digests_of(read | folders), _digests_of(_smallest(named - read)))
        self._read_by_others = others  # taking a file's digest does not make it one that the plugin reads
        return expected

    def _note_opening(self, path: Path, writing: bool) -> None:
        (self._written if writing else self._read if self._is_plugins_call() else self._read_by_others).add(
            path
        )

    def _is_plugins_call(self) -> bool:
        """Not so where a library reads its own cache as it is imported, even by the plugin."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_filename.startswith(f"{self._copies}/"):
                return True
            if frame.f_code.co_name == "<module>":
                break
        return False

    def _note_listing(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.listdir", "os.scandir") and isinstance(arguments[0], str | bytes | os.PathLike):
            self._listed.add(absolute(os.fsdecode(arguments[0])))

    def _is_input(self, path: Path, homes: list[Path]) -> bool:
        """Not what the plugin or its simulator writes, and not a library's settings or cache."""
        if path in self._written or path.is_relative_to(self._copies) or not is_own(path):
            return False
        home = next(filter(path.is_relative_to, homes), None)
        if home is None and str(path).startswith((*_SYSTEM, f"{sys.prefix}/")):
            return False
        folders = path.relative_to(home).parent.parts if home else path.parts
        if path.suffix in (".nbc", ".nbi", ".pyc") or any(map(_TOOLS_FOLDER.fullmatch, folders)):
            return False
        return is_file(path) and path.stat().st_ctime < self._began


def _smallest(paths: set[Path]) -> set[Path]:
    """As many as can be read quickly at each submission."""
    by_size = sorted((path.stat().st_size, path) for path in paths)[:_MAX_NAMED_FILES]
    totals = accumulate(size for size, _ in by_size)
    return {path for total, (_, path) in zip(totals, by_size, strict=True) if total <= _MAX_NAMED_BYTES}


def _digests_of(paths: set[Path]) -> dict[Path, str]:
    return {path: digest for path in sorted(paths) if (digest := digest_of(path))}


def _watch_opening(notice: Callable[[Path, bool], None]) -> None:
    """For the rest of this process's life."""
    state = threading.local()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not getattr(state, "busy", False):
            state.busy = True  # a check opens the file too
            try:
                notice(absolute(os.fsdecode(arguments[0])), bool(arguments[2] & _WRITING))
            finally:
                state.busy = False

    sys.addaudithook(audit)
