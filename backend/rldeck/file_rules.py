"""Which of a worker's files a spec may hand to a plugin's environment."""

# pathlib raises on much that a request may hold, such as a very long name.
# ruff: noqa: PTH100, PTH110
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

_VARIABLE = "RLDECK_FILE_RULES"
_OWN = "is rldeck's own data, which no environment may read"
_ADVICE = "To let environments read another, give the workers --allow-folder DIR, or RLDECK_ALLOW_FOLDERS"
OUTSIDE = f"lies outside the plugin's folder. {_ADVICE}"


@dataclass(frozen=True)
class FileRules:
    data_dir: str
    stores: Sequence[str]
    """What rldeck keeps, in the data folder or elsewhere."""
    folders: Sequence[str] = ()
    """Those that the operator has named."""
    allow_paths: bool = False

    @property
    def environment(self) -> dict[str, str]:
        """The variables that impose them on a process, and on those that it starts."""
        return {_VARIABLE: json.dumps(asdict(self))}

    @staticmethod
    def lift() -> None:
        del os.environ[_VARIABLE]

    @classmethod
    def imposed(cls) -> Self | None:
        """None in a user's own script."""
        return cls(**json.loads(os.environ[_VARIABLE])) if _VARIABLE in os.environ else None

    def obstacle(self, path: Path, plugin_folders: Sequence[Path]) -> str | None:
        """Why it may not be read, as the rest of a sentence. It tells nothing of what lies outside."""
        real, roots = real_path(path), self._roots(plugin_folders)
        if escape := self.escape(path, plugin_folders):
            return escape
        if self.allow_paths:
            return None
        if not (root := _innermost(real, roots)):
            return OUTSIDE
        # A plugin may lie in a home folder or a checkout, beside keys and passwords.
        if any(part.startswith(".") for part in real.relative_to(root).parts):
            return "is hidden, or in a hidden folder. To have it read, name its folder with --allow-folder"
        if real.suffix == ".py":
            return "is code, and only data can be an argument"
        if os.path.exists(real) and not (real.is_file() or real.is_dir()):
            return "is neither a file nor a folder"
        for entry in _entries_under(real):
            if escape := self.escape(entry, plugin_folders):
                return f"holds {entry.name}, which {escape}"
        return None

    def escape(self, path: Path, plugin_folders: Sequence[Path]) -> str | None:
        """Likewise, but only for rldeck's own data and for a link that leads out."""
        real, roots = real_path(path), self._roots(plugin_folders)
        if any(map(real.is_relative_to, map(real_path, self.stores))):
            return _OWN
        if self.allow_paths:
            return None
        if not (root := _innermost(real, roots)):
            begins_inside = _innermost(
                Path(os.path.abspath(path)), [*roots, *plugin_folders, *map(Path, self.folders)]
            )
            return f"leads by a link out of the plugin's folder. {_ADVICE}" if begins_inside else None
        # A data folder is closed as a whole, unless it is where the plugin or a named folder lies.
        for folder in (real, *real.parents):
            is_data_dir = folder == real_path(self.data_dir) or os.path.exists(folder / "rldeck.db")
            if is_data_dir and not root.is_relative_to(folder):
                return _OWN
        return None

    def _roots(self, plugin_folders: Sequence[Path]) -> list[Path]:
        return [*map(real_path, plugin_folders), *map(real_path, self.folders)]


def real_path(path: Path | str) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links


def _innermost(path: Path, roots: Sequence[Path]) -> Path | None:
    return max(filter(path.is_relative_to, roots), key=lambda root: len(root.parts), default=None)


def _entries_under(folder: Path) -> Iterator[Path]:
    """Everything beneath a folder, also by way of links, with each folder entered once."""
    entered = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := real_path(parent)) in entered:
            folders.clear()
            continue
        entered.add(real)
        yield from (Path(parent, name) for name in (*folders, *files))
