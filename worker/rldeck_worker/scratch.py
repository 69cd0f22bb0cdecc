"""A worker's folder for its jobs' temporary files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rldeck import privacy
from rldeck.settings import WORKER_SCRATCH_PREFIX


@contextmanager
def own_scratch(root: Path, worker_id: str) -> Iterator[Path]:
    """Waits for an earlier worker of this id that is still saving its runs, and clears up after dead ones."""
    privacy.make_folder(root)
    folder = root / f"{WORKER_SCRATCH_PREFIX}{worker_id}"
    with FileLock(f"{folder}.lock", mode=0o600):
        shutil.rmtree(folder, ignore_errors=True)
        for lock in root.glob(f"{WORKER_SCRATCH_PREFIX}*.lock"):
            if lock.stem != folder.name:
                _clear_if_dead(lock)
        privacy.make_folder(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _clear_if_dead(lock: Path) -> None:
    with suppress(Timeout, OSError), FileLock(lock, mode=0o600, blocking=False):
        shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
        lock.unlink()
