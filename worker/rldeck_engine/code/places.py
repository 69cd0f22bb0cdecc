"""Where a plugin lies, and which files on this machine are users' own."""

import functools
import importlib.metadata
import importlib.util
import os
import site
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from rldeck_engine.plugins import PluginError, plugin_file

# These may be checkouts too, and are never part of a plugin.
_LIBRARIES = ("rldeck", "rldeck_engine", "rldeck_worker", "gymnasium", "numba", "numpy", "torch")


@dataclass(frozen=True)
class Place:
    name: str
    """Without its folder, which differs between machines."""
    folder: Path
    """The folder from which it imports its neighbours."""
    entry: str
    """Its file, or its package's `__init__.py`, from that folder."""
    module: str | None = None
    """The name to import, where it was not given as a path."""
    version: str | None = None
    """That of an installed package, whose files are not copied."""

    @property
    def location(self) -> str:
        return self.name if self.version else str(self.folder / self.entry)


def locate(name: str) -> Place:
    """Imports nothing."""
    if file := plugin_file(name):
        own = file.parent if file.name == "__init__.py" else file
        return Place(own.name, own.parent, str(file.relative_to(own.parent)))
    top, *inner = name.split(".")
    found = importlib.util.find_spec(top) if top.isidentifier() else None
    for home in (found.submodule_search_locations or [found.origin or ""]) if found else ():
        folder = Path(home).parent.resolve()
        if not is_own(Path(home)) and (versions := distributions_of(top)):
            return Place(name, folder, "", name, ", ".join(versions.values()))
        if file := module_file(folder, [top, *inner]):
            return Place(name, folder, str(file.relative_to(folder)), name)
    raise PluginError(f"The plugin {name} could not be loaded: there is no module of that name")


def module_file(folder: Path, parts: list[str]) -> Path | None:
    path = folder.joinpath(*parts)
    return next((file for file in (path / "__init__.py", Path(f"{path}.py")) if file.is_file()), None)


def absolute(path: str | Path) -> Path:
    """With no `..` left, and links as they are: a plugin's file is known by the name that it imports."""
    return Path(os.path.normpath(Path(path).absolute()))


def is_file(path: Path) -> bool:
    """For any text that may be a path, also one that is too long for it."""
    return os.path.isfile(path)  # noqa: PTH113


def is_own(path: Path) -> bool:
    """Whether it is neither installed, nor Python's or rldeck's."""
    return "site-packages" not in path.parts and not f"{path}/".startswith(_foreign_folders())


@functools.cache
def _foreign_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    for name in _LIBRARIES:
        if found := importlib.util.find_spec(name):
            folders += found.submodule_search_locations or ()
    return tuple({f"{each}/" for folder in folders for each in (folder, Path(folder).resolve())})


def distributions_of(module: str) -> dict[str, str]:
    """The versions of the installed packages that bring this top-level module."""
    if module in sys.stdlib_module_names:
        return {}
    try:
        return {module: importlib.metadata.version(module)}
    except importlib.metadata.PackageNotFoundError:
        names = _distributions_by_module(tuple(installed())).get(module, [])
        return {name: importlib.metadata.version(name) for name in names}


def installed() -> list[str]:
    """Every installed distribution with its version."""
    return sorted(entry.name for folder in sys.path for entry in Path(folder).glob("*.dist-info"))


@functools.lru_cache(maxsize=1)
def _distributions_by_module(_installed: tuple[str, ...]) -> dict[str, list[str]]:
    """Reads every package's list of files, which is slow."""
    return dict(importlib.metadata.packages_distributions())
