"""Locks on files, which the system gives up however their holder ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


class Lock:
    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def take(self) -> bool:
        """Holds it alone, if nobody else holds it. A failure may drop this holder's share."""
        return self._try(fcntl.LOCK_EX)

    def try_to_share(self) -> bool:
        return self._try(fcntl.LOCK_SH)

    def _try(self, kind: int) -> bool:
        try:
            fcntl.flock(self.descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def share(self) -> None:
        """Waits until nobody holds it alone."""
        fcntl.flock(self.descriptor, fcntl.LOCK_SH)

    def close(self) -> None:
        """Gives it up, unless a child has inherited it."""
        os.close(self.descriptor)


@contextmanager
def in_turn(folder: Path) -> Iterator[None]:
    """One command at a time, so that another's look at a lock in the folder is never taken for its holder."""
    with closing(Lock(folder / "turn")) as turn:
        fcntl.flock(turn.descriptor, fcntl.LOCK_EX)
        yield
