"""Makes this process run a snapshot of plugins, whatever their files hold today.

Modules are compiled from a copy, so tracebacks, bytecode and numba's cache belong to the snapshot. Their
`__file__` is the original's, so that data files beside them are found.
"""

import hashlib
import importlib.util
import inspect
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader
from pathlib import Path
from types import ModuleType

from rldeck.text import write_source
from rldeck_engine.code import data
from rldeck_engine.code.data import NotPinned
from rldeck_engine.code.mentions import mentions_in
from rldeck_engine.code.places import Place, absolute, is_own
from rldeck_engine.plugins import load_plugins

_COPY_LIFE_SECONDS = 3600


@dataclass(frozen=True)
class Copy:
    """Plugins' sources in a folder, each under its original's whole path."""

    folder: Path
    places: tuple[Place, ...]
    originals: frozenset[Path]

    def of(self, original: Path) -> Path:
        return self.folder / original.relative_to(original.anchor)

    def name_to_load(self, place: Place) -> str:
        return place.module or str(self.of(place.folder / place.entry))


def write_copy(parent: Path, plugins: Sequence[tuple[Place, Mapping[str, str]]]) -> Copy:
    """Those who run the same code share a copy, which never changes. A later plugin's file wins."""
    texts = {absolute(place.folder / name): text for place, files in plugins for name, text in files.items()}
    digest = hashlib.sha256(json.dumps(sorted((str(path), text) for path, text in texts.items())).encode())
    copy = Copy(
        parent.resolve() / f"code-{digest.hexdigest()[:16]}",
        tuple(place for place, _ in plugins),
        frozenset(texts),
    )
    try:
        os.utime(copy.folder)
    except FileNotFoundError:
        draft = Path(tempfile.mkdtemp(dir=parent))
        for original, text in texts.items():
            write_source(draft / original.relative_to(original.anchor), text)
        try:
            draft.rename(copy.folder)
        except OSError:
            shutil.rmtree(draft)
            if not copy.folder.exists():  # else another process was quicker
                raise
    return copy


def remove_old_copies(parent: Path) -> None:
    """Call while no job runs."""
    for folder in parent.glob("code-*"):
        if time.time() - folder.stat().st_mtime > _COPY_LIFE_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Pinned:
    """All that a process needs to run a snapshot."""

    copy: Copy
    files: data.Expected
    digests: Mapping[str, str] = field(default_factory=dict)
    """Of each plugin's sources, by its name."""

    def load(self) -> None:
        global _pinned
        _pinned = self
        data.hold_to(self.files)
        Importer(self.copy, strict=True).install()
        load_plugins(map(self.copy.name_to_load, self.copy.places))


_pinned: Pinned | None = None


def pinned_here() -> Pinned | None:
    """For a process that this one starts."""
    return _pinned


class Importer:
    """Sees every import of a source file, since a plugin may change `sys.path`, or load one by its path."""

    def __init__(self, copy: Copy, *, strict: bool) -> None:
        self.loaded: set[Path] = set()
        """The originals of the users' own files that were loaded."""
        self._copy = copy
        self._strict = strict
        self._homes = list(dict.fromkeys(place.folder for place in copy.places if not place.version))
        self._folders = {original.parent for original in copy.originals}

    def install(self) -> None:
        # After what is installed, as ever, but before the working folder, which may gain a file of any name.
        last = max(index for index, entry in enumerate(sys.path) if not is_own(Path(entry).absolute()))
        for home in reversed(self._homes):
            if str(home) not in sys.path:
                sys.path.append(str(home))  # for compiled modules, which are not copied
            sys.path.insert(min(last + 1, sys.path.index(str(home))), str(self._copy.of(home)))
        importlib.invalidate_caches()
        usual = SourceFileLoader.exec_module

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            if (original := self._original_of(absolute(loader.path))) is None:
                usual(loader, module)
            else:
                self._run(original, loader, module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]

    def _original_of(self, path: Path) -> Path | None:
        if path.is_relative_to(self._copy.folder):
            return path.anchor / path.relative_to(self._copy.folder)
        if path in self._copy.originals:
            return path
        if not is_own(path):
            return None
        return path if path.resolve() not in self._copy.originals else path.resolve()

    def _run(self, original: Path, loader: SourceFileLoader, module: ModuleType) -> None:
        self.loaded.add(original)
        if original in self._copy.originals:
            source = self._copy.of(original)
            code = SourceFileLoader(module.__name__, str(source)).get_code(module.__name__)
            module.__file__ = loader.path = str(original)
            # Else its frames belong to no module, and pydantic finds no descriptions of a model's fields.
            inspect.modulesbyfile[str(source)] = module.__name__
            if module.__spec__:
                module.__spec__.origin = str(source)
            if hasattr(module, "__path__"):
                has_compiled = any(any(original.parent.glob(f"*{each}")) for each in EXTENSION_SUFFIXES)
                vars(module)["__path__"][:] = map(str, [source.parent, *[original.parent] * has_compiled])
        else:
            if self._strict and (
                original.parent in self._folders or any(map(original.is_relative_to, self._homes))
            ):
                raise self._refusal(module.__name__, original)
            # Not from its bytecode, which Python trusts if the file's size and second are the same.
            code = compile(original.read_bytes(), original, "exec", dont_inherit=True)
        assert code is not None
        exec(code, vars(module))

    def _refusal(self, name: str, original: Path) -> BaseException:
        sources = (
            importlib.util.decode_source(self._copy.of(each).read_bytes()) for each in self._copy.originals
        )
        imports = {each for source in sources for each in mentions_in(source).imports}
        if any(f"{each}.".startswith(f"{name}.") for each in imports):
            # It would be in the snapshot had it been there, so the code must meet what it met then.
            return ModuleNotFoundError(f"No module named {name!r}", name=name)
        return NotPinned(
            f"The plugin imports {original}, which is not in the code that this experiment is pinned to. "
            "Name it in an import statement, and start a new experiment."
        )
