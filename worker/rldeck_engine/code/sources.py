"""Reads the files that make up a plugin: its own, and those beside it that it may import."""

import hashlib
import importlib.util
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rldeck_engine.code.mentions import mentions_in
from rldeck_engine.code.places import Place, absolute, is_file, is_own, module_file
from rldeck_engine.plugins import PluginError

MAX_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Seen:
    """What running a plugin has shown, and reading it could not."""

    files: frozenset[Path] = frozenset()
    """The sources that it loaded."""
    folders: frozenset[Path] = frozenset()
    """Those of users' own that were on its import path."""
    programs: frozenset[Path] = frozenset()
    """The Python files that its commands run."""

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(self.files | other.files, self.folders | other.folders, self.programs | other.programs)


@dataclass
class Sources:
    place: Place
    files: dict[str, str] = field(default_factory=dict)
    """Text, by the path from the plugin's folder."""
    saved_at: float = 0.0
    libraries: set[str] = field(default_factory=set)
    """The top-level modules that it imports from elsewhere."""
    scripts: set[Path] = field(default_factory=set)
    """The Python files that it names by their path, and may run without importing them."""
    programs: frozenset[Path] = frozenset()

    @property
    def digest(self) -> str:
        content = [self.place.name, self.place.version] if self.place.version else sorted(self.files.items())
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    @property
    def paths(self) -> list[Path]:
        return [absolute(self.place.folder / name) for name in self.files]

    def holds(self, plugin: Place) -> bool:
        return os.path.relpath(plugin.folder / plugin.entry, self.place.folder) in self.files

    def texts(self) -> Iterator[tuple[Path, str]]:
        """Every short text in the code, with the folder of the file that holds it."""
        for path, source in zip(self.paths, self.files.values(), strict=True):
            yield from ((path.parent, text) for text in mentions_in(source, path in self.programs).texts)


def read_sources(place: Place, seen: Seen) -> Sources:
    """Raises `PluginError` if it is gone, or a file that it imports does not parse."""
    if place.version:
        return Sources(place, libraries={place.name.partition(".")[0]})
    reader = _Reader(place, [place.folder, *sorted(seen.folders - {place.folder})], seen.programs)
    entry = place.folder / place.entry
    reader.add(entry, imported=True)
    if place.module:
        reader.add_module(place.module, entry, imported=True)
    if entry.name == "__init__.py":
        reader.add_all(_modules_under(entry.parent))
    reader.add_all(filter(Path.is_file, sorted(seen.files | seen.programs)))
    return reader.finish()


class _Reader:
    def __init__(self, place: Place, roots: list[Path], programs: frozenset[Path]) -> None:
        self._sources = Sources(place, programs=programs)
        self._roots = roots
        self._texts: dict[Path, str] = {}
        self._imported: set[Path] = set()
        self._waiting: list[tuple[Path, bool]] = []
        self._size = 0

    def add(self, path: Path, *, imported: bool) -> None:
        """A file that is only there in case may be half typed."""
        self._waiting.append((path, imported))

    def add_all(self, paths: Iterable[Path]) -> None:
        self._waiting += ((path, False) for path in paths if is_own(path))

    def add_module(self, name: str, importer: Path, *, imported: bool) -> bool:
        """With the packages around it. Its last part may be a name in a module. False if it is not here."""
        folders, parts = self._search_for(name, importer)
        if name.startswith(".") and (package := module_file(folders[0], [])):
            self.add(package, imported=imported)
        for folder in folders:
            chain = (module_file(folder, parts[: count + 1]) for count in range(len(parts)))
            if found := [file for file in chain if file]:
                self._waiting += ((file, imported) for file in found)
                return True
        return False

    def finish(self) -> Sources:
        while self._waiting:
            path, imported = self._waiting.pop()
            if path not in self._texts or (imported and path not in self._imported):
                self._follow(path, imported)
        folder = self._sources.place.folder
        self._sources.files = {os.path.relpath(path, folder): text for path, text in self._texts.items()}
        self._sources.scripts -= self._imported
        return self._sources

    def _follow(self, path: Path, imported: bool) -> None:
        if path not in self._texts:
            self._texts[path] = self._read(path)
        mentions = mentions_in(self._texts[path], path in self._sources.programs)
        if imported:
            self._imported.add(path)
            if fault := mentions.fault:
                raise self._refusal(f"{type(fault).__name__}: {fault.msg} ({path}, line {fault.lineno})")
        for name in mentions.imports:
            if not self.add_module(name, path, imported=imported) and not name.startswith("."):
                self._sources.libraries.add(name.partition(".")[0])
        for name in mentions.guesses:
            self.add_module(name, path, imported=False)
        for start in mentions.computed:
            self.add_all(self._modules_beginning(start, path))
        for text in mentions.texts:
            if "" in mentions.computed and all(map(str.isidentifier, text.split("."))):
                self.add_module(text, path, imported=False)
            if text.endswith(".py") and is_file(script := absolute(path.parent / text)):
                self._sources.scripts.add(script)
                self.add_all([script])

    def _read(self, path: Path) -> str:
        try:
            self._sources.saved_at = max(self._sources.saved_at, path.stat().st_mtime)
            text = importlib.util.decode_source(path.read_bytes())
        except OSError as error:
            raise self._refusal(f"{path} cannot be read: {error.strerror}") from None
        except (SyntaxError, UnicodeError) as error:
            raise self._refusal(f"{path} is not text in the encoding that Python expects: {error}") from None
        self._size += len(text)
        if self._size > MAX_BYTES:
            raise self._refusal(
                f"with the modules that it imports it has over {MAX_BYTES >> 20} MiB of source. "
                "Install the larger ones as packages"
            )
        return text

    def _search_for(self, name: str, importer: Path) -> tuple[list[Path], list[str]]:
        """The folders in which an import looks, and the path from there."""
        bare = name.lstrip(".")
        levels = len(name) - len(bare)
        beside = {each.parent for each in self._sources.programs if importer.is_relative_to(each.parent)}
        roots = [*sorted(beside, reverse=True), *self._roots]  # a program's folder comes first for it
        folders = [absolute(importer.joinpath(*[".."] * levels))] if levels else roots
        return folders, bare.split(".")

    def _modules_beginning(self, start: str, importer: Path) -> Iterator[Path]:
        folders, (*packages, beginning) = self._search_for(start, importer)
        if not start:  # it could be anything, so all that lies beside the importer is kept
            in_package = importer.with_name("__init__.py").is_file()
            yield from _modules_under(importer.parent) if in_package else importer.parent.glob("*.py")
            return
        for folder in folders:
            package = folder.joinpath(*packages)
            for entry in package.iterdir() if package.is_dir() else ():
                if entry.name.startswith(beginning) and entry.stem.isidentifier():
                    yield from _modules_under(entry) if entry.is_dir() else filter(_is_module, [entry])
            yield from filter(Path.is_file, [package / "__init__.py"])

    def _refusal(self, cause: str) -> PluginError:
        return PluginError(f"The plugin {self._sources.place.name} could not be loaded: {cause}")


def _is_module(path: Path) -> bool:
    """Not so an editor's `.#env.py`."""
    return path.suffix == ".py" and path.stem.isidentifier() and path.is_file()


def _modules_under(package: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(package):
        folders[:] = [name for name in folders if name.isidentifier() and is_own(Path(parent, name))]
        yield from filter(_is_module, (Path(parent, name) for name in names))
