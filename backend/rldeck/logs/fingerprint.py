"""Digests of a file, taken while it is read."""

import hashlib
import io
from collections.abc import Callable, Iterable
from typing import IO, Any

from rldeck.logs.found import FileKind, FoundFile
from rldeck.logs.limits import MIB


class Fingerprint(io.RawIOBase):
    """Passes a stream through, and digests all of it and its first N bytes for each N in `sizes`."""

    def __init__(self, stream: IO[bytes], sizes: Iterable[int], on_read: Callable[[], None]) -> None:
        self._stream, self._on_read = stream, on_read
        self._pending = sorted(set(sizes), reverse=True)
        self._hash = hashlib.sha256()
        self._size = 0
        self._prefixes: dict[int, str] = {}

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        """The stream is its owner's to close."""

    def readinto(self, buffer: Any) -> int:
        self._on_read()
        data = self._stream.read(min(len(buffer), MIB))
        rest = memoryview(data)
        while self._pending and self._pending[-1] <= self._size + len(rest):
            size = self._pending.pop()
            self._hash.update(rest[: size - self._size])
            rest, self._size = rest[size - self._size :], size
            self._prefixes[size] = self._hash.hexdigest()
        self._hash.update(rest)
        self._size += len(rest)
        buffer[: len(data)] = data
        return len(data)

    def found(self, path: str, kind: FileKind) -> FoundFile:
        return FoundFile(path, kind, self._size, self._hash.hexdigest(), self._prefixes)
