"""Keeping rldeck's files from other accounts, also in a folder that a user made and that stays as it is.

Modes are set file by file. A umask would also reach what plugins write, and caches that accounts share.
"""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_SHARED_FOLDER = stat.S_ISGID | stat.S_IWGRP


def sharing_group(folder: Path) -> int | None:
    """The group of a folder that is set up to be shared, as by `chmod 2770`."""
    status = folder.stat()
    return status.st_gid if status.st_mode & _SHARED_FOLDER == _SHARED_FOLDER else None


def make_file(path: Path) -> None:
    """Empty, unless it is there. One that is there is not opened: closing it would drop SQLite's locks."""
    try:
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        restrict(path.resolve())


def make_sqlite_file(path: Path) -> None:
    """SQLite gives new side files the mode of the database."""
    make_file(path)
    for suffix in ("-wal", "-shm", "-journal"):
        restrict(Path(f"{path.resolve()}{suffix}"))


def make_folder(path: Path, group: int | None = None) -> None:
    """With those above it. One that is there stays as it is."""
    if not path.is_dir():
        make_folder(path.parent, group)
        path.mkdir(mode=0o700, exist_ok=True)
        restrict(path, group)


def restrict(path: Path, group: int | None = None) -> None:
    """To its owner, and to the group if one is given. A link is not followed."""
    # It may be gone, or another account's, or on a file system that has no modes.
    with suppress(OSError):
        status = path.lstat()
        mode = _private_mode(status, group)
        if stat.S_ISLNK(status.st_mode):
            return
        if stat.S_IMODE(status.st_mode) != mode:
            path.chmod(mode)
        if group not in (None, status.st_gid):
            os.chown(path, -1, group)


def restrict_folder(folder: Path, is_ours: Callable[[Path], object], group: int | None = None) -> None:
    """The entries that are ours, with all in them; and the folder too, unless it holds anything else."""
    with suppress(OSError):
        status = folder.stat()
        if stat.S_IMODE(status.st_mode) == _private_mode(status, group):
            return  # so a large store is walked once
        entries = list(folder.iterdir())
        ours = list(filter(is_ours, entries))
        for entry in ours:
            if entry.is_dir() and not entry.is_symlink():
                restrict_folder(entry, lambda _: True, group)
            else:
                restrict(entry, group)
        if len(ours) == len(entries):
            restrict(folder, group)


def _private_mode(status: os.stat_result, group: int | None) -> int:
    if stat.S_ISDIR(status.st_mode):
        return 0o700 if group is None else 0o2770
    return 0o600 if group is None else 0o660
