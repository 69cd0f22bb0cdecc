"""The Python files that a plugin's command runs. They are part of its snapshot, and run from a copy."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from rldeck_engine.code.places import absolute, is_file, is_own
from rldeck_engine.code.running import Copy
from rldeck_engine.plugins import SCRIPTS, Command


def registered_programs() -> set[Path]:
    """Those of every command in this process."""
    commands = [each for each in SCRIPTS.values() if isinstance(each, Command)]
    return {file for each in commands for file in _programs_of(each) if is_file(file) and is_own(file)}


def _programs_of(command: Command) -> Iterator[Path]:
    for before, argument in zip(("", *command.argv), command.argv, strict=False):
        if argument.endswith(".py"):
            yield absolute(command.folder / argument)
        elif before == "-m":
            parts = argument.split(".")
            yield command.folder.joinpath(*parts[:-1], f"{parts[-1]}.py")
            yield command.folder.joinpath(*parts, "__main__.py")
            yield from (command.folder.joinpath(*parts[: n + 1], "__init__.py") for n in range(len(parts)))


def lay_out(copy: Copy, folder: Path) -> Copy:
    """The sources in `folder`, with a link to each thing beside the originals that is no code.

    Another interpreter cannot be told that a module's `__file__` is its original's, and so finds data there.
    """
    own = Copy(shutil.copytree(copy.folder, folder), copy.places, copy.originals)
    homes = [place.folder for place in copy.places]
    above = {parent for original in copy.originals for parent in original.parents}
    inside = {each for each in above if any(map(each.is_relative_to, homes))}
    for parent in filter(Path.is_dir, inside | {original.parent for original in copy.originals}):
        for entry in parent.iterdir():
            if not (_is_code(entry) or own.of(entry).exists()):
                own.of(entry).symlink_to(entry)
    return own


def _is_code(entry: Path) -> bool:
    return entry.suffix == ".py" or entry.name == "__pycache__" or is_file(entry / "__init__.py")


def arguments_to_run(command: Command, copy: Copy, fill: Callable[[str], str]) -> list[str]:
    """It runs in another folder, so a program that is named from the plugin's gets its whole path."""

    def located(index: int, argument: str) -> str:
        path = absolute(command.folder / argument)
        if path in copy.originals:
            return str(copy.of(path))
        is_program = argument.endswith((".py", ".sh")) or (index == 0 and "/" in argument)
        return str(path) if is_program and is_file(path) else fill(argument)

    return [located(index, argument) for index, argument in enumerate(command.argv)]
