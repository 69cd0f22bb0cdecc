"""A worker's folder for its jobs' temporary files."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rldeck import privacy


@contextmanager
def own_scratch(root: Path, worker_id: str) -> Iterator[Path]:
    """Waits for an earlier worker of this id that is still saving its runs, and clears up after dead ones."""
    privacy.make_folder(root)
    folder = root / worker_id
    privacy.make_file(own_lock := root / f"{worker_id}.lock")
    with own_lock.open("a") as own:
        fcntl.flock(own, fcntl.LOCK_EX)
        shutil.rmtree(folder, ignore_errors=True)
        for lock in root.glob("*.lock"):
            with suppress(OSError), lock.open() as other:
                fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
                lock.unlink()
        privacy.make_folder(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
