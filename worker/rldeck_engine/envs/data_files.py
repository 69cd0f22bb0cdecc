"""Finds the files that an environment's arguments name, and holds them to a worker's rules."""

# pathlib raises on much that a request may hold, such as a very long name.
# ruff: noqa: PTH100, PTH110, PTH111
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rldeck.file_rules import OUTSIDE, FileRules, real_path
from rldeck.spec.arguments import looks_like_path
from rldeck.spec.errors import show
from rldeck_engine.code.data import uses
from rldeck_engine.envs.base import EnvError
from rldeck_engine.plugins import plugin_folders

_OUTPUT_KEY = re.compile(r"(?:^|_)(?:log|out|output|record|result|save|trace|write)s?(?:_|$)", re.IGNORECASE)
_WRITING = os.O_WRONLY | os.O_RDWR

_read_only: set[Path] = set()


def with_data_files(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with each file's whole path. Raises EnvError for one that this process may not read."""
    rules = FileRules.imposed()
    return {key: _located(key, value, rules) for key, value in kwargs.items()}


def _located(key: str, value: Any, rules: FileRules | None) -> Any:
    if type(value) is dict:
        return {name: _located(str(name), item, rules) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_located(key, item, rules) for item in value)
    if not isinstance(value, str) or not value:
        return value
    homes = plugin_folders()
    if rules:
        # A plain word may be taken for a file's name too.
        for path in _candidates(value, homes, rules):
            if os.path.lexists(path) and (escape := rules.escape(path, homes)):
                raise _refusal(key, value, escape)
    is_hidden = value.startswith(".") and any(map(os.path.lexists, _candidates(value, homes, rules)))
    if not (is_hidden or looks_like_path(key, value)):
        return value
    if rules and not rules.allow_paths:
        return str(_admitted(key, value, homes, rules))
    # It may be anything then, such as an address or a file to write, so what works as it is stays as it is.
    found = next(filter(os.path.exists, _candidates(value, homes, rules)), None)
    if found is None or _OUTPUT_KEY.search(key):
        return value
    if found.is_file():
        uses(found)
    return value if os.path.exists(value) else str(found)


def _candidates(text: str, homes: list[Path], rules: FileRules | None) -> list[Path]:
    bases = [Path.cwd(), *homes, *map(Path, rules.folders if rules else ())]
    return list(dict.fromkeys(base / os.path.expanduser(text) for base in bases))


def _admitted(key: str, text: str, homes: list[Path], rules: FileRules) -> Path:
    obstacles = {path: rules.obstacle(path, homes) for path in _candidates(text, homes, rules)}
    found = {real_path(path): path for path in obstacles if not obstacles[path] and os.path.exists(path)}
    if not found:
        if telling := next((each for each in obstacles.values() if each not in (None, OUTSIDE)), None):
            raise _refusal(key, text, telling)
        if all(obstacles.values()):
            raise _refusal(key, text, OUTSIDE)
        places = " or ".join(map(str, [*homes, *rules.folders]))
        reason = (
            f"looks like a path, and there is no such file in {places}. Another folder needs --allow-folder, "
            "and a file to write or text that is no path needs RLDECK_ALLOW_PATHS=1, where workers start"
        )
        raise _refusal(key, text, reason)
    if len(found) > 1:
        raise _refusal(key, text, f"may be {' or '.join(map(str, found))}. Give the whole path")
    [(real, path)] = found.items()
    # A link is pinned by its own name, so that pointing it elsewhere counts as a change.
    named = Path(os.path.abspath(path))
    path = named if real_path(named) == real else real
    uses(path)
    _keep_from_writing(real)
    return path


def _refusal(key: str, text: str, reason: str) -> EnvError:
    return EnvError(f"The argument {key}, {show(text)}, {reason}.")


def _keep_from_writing(path: Path) -> None:
    """Or a request could have a file overwritten, by naming it where the environment keeps a log."""
    if not _read_only:
        sys.addaudithook(_refuse_writing)
    _read_only.add(path)


def _refuse_writing(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and arguments[2] & _WRITING and not isinstance(arguments[0], int):
        path = real_path(os.fsdecode(arguments[0]))
        if any(map(path.is_relative_to, _read_only)):
            raise PermissionError(
                f"{path} was named by an argument, so it may only be read. A file to write needs "
                "RLDECK_ALLOW_PATHS=1 where the workers start."
            )
